"""Parquet files, read a few columns at a time."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from harness.data.notes import Note, listing
from harness.data.reading import limits
from harness.data.reading.header import Layout
from harness.data.reading.request import Request
from harness.data.reading.tidying import empty_table
from harness.data.table import Table, slabs

_EXACT_INTEGERS = 2**53


def read_parquet(request: Request) -> Table:
    with pyarrow.parquet.ParquetFile(request.path) as file:
        _check_size(request.path.name, file.metadata)
        # pandas saves an unnamed index as a column, which is none of the user's.
        fields = [each for each in file.schema_arrow if not each.name.startswith("__index_level_")]
        table = empty_table(Layout([each.name for each in fields], [0], 1), file.metadata.num_rows)
        flat = np.array([not pa.types.is_nested(each.type) for each in fields], dtype=bool)
        homes: dict[str, list[str]] = {}
        for position in np.flatnonzero(flat):
            homes.setdefault(fields[position].name, []).append(table.names[position])
        stored = list(homes)
        for slab in slabs(np.arange(len(stored)), max(len(table), 1000)):
            wanted = [stored[position] for position in slab]
            part = file.read(wanted, use_pandas_metadata=False)
            for name, column in zip(part.column_names, part.columns, strict=True):
                if homes.get(name):
                    _store(table, homes[name].pop(0), column)
    if nested := [table.names[position] for position in np.flatnonzero(~flat)]:
        message = f"Columns of lists or records were not read: {listing(nested)}."
        table.warnings.append(Note("nested", message, nested))
    return table


def _check_size(name: str, metadata: pyarrow.parquet.FileMetaData) -> None:
    limits.check_shape(name, metadata.num_rows, metadata.num_columns)
    groups = range(metadata.num_row_groups)
    size = sum(metadata.row_group(group).total_byte_size for group in groups)
    limits.check(name, size, limits.MAX_UNPACKED_BYTES, "unpacked bytes")


def _store(table: Table, name: str, column: pa.ChunkedArray) -> None:
    kind = column.type
    if pa.types.is_duration(kind):
        table.set_column(name, column.to_pandas().dt.total_seconds())
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = column.cast(pa.float64(), safe=False).to_numpy()
        if pa.types.is_integer(kind) and (np.abs(values) > _EXACT_INTEGERS).any():
            table.others[name] = column.cast(pa.string()).to_pandas()
        else:
            table.numbers[:, table.positions[name]] = values
    else:
        table.others[name] = pd.Series(column.to_pandas(date_as_object=False)).rename(None)
