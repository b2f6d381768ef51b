"""The formats that a library reads into a frame."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from harness.data.frames import MAX_EXACT, as_frame, from_frame, labels_of, with_index
from harness.data.names import unique_names
from harness.data.notes import Doubt, Note, listing
from harness.data.reading import limits
from harness.data.reading.files import open_unpacked
from harness.data.reading.request import Read, Request
from harness.data.table import Table
from harness.errors import InputError


def read_frame(source: Any, name: str) -> Read:
    """A table in memory. Its index counts, as it does when the frame is saved as CSV."""
    limits.check_shape(name, *(*source.shape, 1)[:2])
    if isinstance(source, pa.Table):
        table, header = _arrow_cells(source)
    else:
        frame = with_index(as_frame(source))
        header = labels_of(frame)
        table = from_frame(frame, unique_names(header)[0])
    notes: list[Note] = []
    firsts = {name: next(iter(column[:1000].dropna()), 0) for name, column in table.others.items()}
    if nested := [name for name, cell in firsts.items() if pd.api.types.is_list_like(cell)]:
        for each in nested:
            del table.others[each]
        message = f"Columns of lists or records were not read: {listing(nested)}."
        notes.append(Doubt("nested", message, nested))
    return Read(table, header, notes=notes)


def _arrow_cells(source: pa.Table) -> tuple[Table, list[str]]:
    """Floats, the bulk of a large file, need not pass through pandas."""
    index = (source.schema.pandas_metadata or {}).get("index_columns", [])
    labels, kinds = source.column_names, source.schema.types
    stored = [at for at, label in enumerate(labels) if label not in index]
    is_float = np.array([pa.types.is_floating(kinds[at]) for at in stored], dtype=bool)
    floats = np.array(stored, dtype=int)[is_float].tolist()
    frame = with_index(as_frame(source.select(sorted({*range(len(labels))} - {*floats}))))
    front = frame.shape[1] - len(stored) + len(floats)
    header = labels_of(frame)[:front] + [labels[at] for at in stored]
    table = Table.blank(unique_names(header)[0], len(source))
    is_float = np.append(np.zeros(front, bool), is_float)
    for place, at in zip(np.flatnonzero(is_float), floats, strict=True):
        table.numbers[:, place] = source.column(at).to_numpy()
    rest = from_frame(frame, [table.names[at] for at in np.flatnonzero(~is_float)])
    table.numbers[:, ~is_float] = rest.numbers
    return Table(table.names, table.numbers, rest.others, rest.declared), header


def _parquet(request: Request) -> pa.Table:
    if not request.path.is_dir():
        return _parquet_file(request.path, request.name)
    from pyarrow import dataset

    def number_order(part: Any) -> list[str]:
        return [each.zfill(20) for each in re.split(r"(\d+)", part.path)]

    folder = dataset.dataset(request.path, partitioning="hive", exclude_invalid_files=True)
    parts = []
    for part in sorted(folder.get_fragments(), key=number_order):
        table = _parquet_file(part.path, request.name)
        for key, value in dataset.get_partition_keys(part.partition_expression).items():
            if key not in table.column_names:
                table = table.append_column(key, pa.repeat(value, len(table)))
        parts.append(table)
        limits.check_shape(request.name, sum(map(len, parts)), table.num_columns)
    if not parts:
        raise InputError(f"{request.path} is a folder without Parquet files. Name one table file.")
    return pa.concat_tables(parts, promote_options="permissive")


def _parquet_file(path: Any, name: str) -> pa.Table:
    # Spark's and Hive's times would wrap around outside 1677-2262 as nanoseconds.
    with pyarrow.parquet.ParquetFile(
        path, coerce_int96_timestamp_unit="us", pre_buffer=False
    ) as file:
        limits.check_shape(name, file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        limits.check(name, size, limits.MAX_UNPACKED_BYTES, "unpacked bytes")
        # Each column's reader holds buffers of its own, so a wide file is read in parts.
        schema = file.schema_arrow
        if len(schema) <= 1000 or len(set(schema.names)) < len(schema):
            return file.read().flatten()
        names = schema.names
        parts = [file.read(names[at : at + 1000]) for at in range(0, len(names), 1000)]
        return pa.table([each for part in parts for each in part.columns], schema=schema).flatten()


def _feather(request: Request) -> pa.Table:
    from pyarrow import feather

    return feather.read_table(request.path).flatten()


def _statistical(reader: str, request: Request) -> pd.DataFrame:
    """Values with a label are read as that label."""
    import pyreadstat

    options = {"apply_value_formats": True, "formats_as_category": False}
    options = options if reader in ("read_dta", "read_sav") else {}
    try:
        return getattr(pyreadstat, reader)(request.path, encoding=request.spec.encoding, **options)[
            0
        ]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from None


def _text(request: Request) -> str:
    with open_unpacked(request.path) as stream:
        content = stream.read(limits.MAX_WORKBOOK_BYTES + 1)
    limits.check(request.name, len(content), limits.MAX_WORKBOOK_BYTES, "unpacked bytes")
    return content.decode(request.spec.encoding or "utf-8").removeprefix("\ufeff")


def _arff(request: Request) -> pd.DataFrame:
    # SciPy's reader knows neither strings nor sparse rows. This one takes dates only as strings.
    from sklearn.externals import _arff

    text = re.sub(
        r"(?im)^(\s*@attribute\s+(?:'.*?'|\".*?\"|\S+)\s+)date\b.*", r"\1string", _text(request)
    )
    try:
        content = _arff.loads(text)
    except _arff.ArffException as error:
        raise ValueError(error) from None
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    nominal = [name for name, kind in content["attributes"] if isinstance(kind, list)]
    return frame.astype(dict.fromkeys(nominal, "category"))


def _json_lines(request: Request) -> pd.DataFrame:
    """Records within records give columns such as `address.city`."""
    decoder = json.JSONDecoder(parse_int=lambda x: int(x) if abs(int(x)) < MAX_EXACT else x)
    lines = filter(str.strip, re.split(r"[\r\n]", _text(request)))
    return pd.json_normalize(decoder.decode("[" + ",\n".join(lines) + "]"))


def _svmlight(request: Request) -> pd.DataFrame:
    """Columns are named by the file's own numbers. Absent ones hold zeros, in new rows too."""
    from sklearn.datasets import load_svmlight_file

    with open_unpacked(request.path) as stream:
        X, y, query = load_svmlight_file(stream, zero_based=True, query_id=True)
    wanted = [int(name[8:]) for name in request.expected if re.fullmatch(r"feature_\d+", name)]
    numbers = np.union1d(X.indices, wanted).astype(int)
    limits.check_shape(request.name, len(y), len(numbers))
    X.resize(len(y), numbers.max() + 1)
    frame = pd.DataFrame(X[:, numbers].toarray(), columns=[f"feature_{at}" for at in numbers])
    return frame.assign(**{"qid": query} if len(query) else {}, target=y)


READERS: dict[str, Callable[[Request], Any]] = {
    "parquet": _parquet,
    "feather": _feather,
    "stata": partial(_statistical, "read_dta"),
    "sas": partial(_statistical, "read_sas7bdat"),
    "xport": partial(_statistical, "read_xport"),
    "spss": partial(_statistical, "read_sav"),
    "arff": _arff,
    "jsonl": _json_lines,
    "svmlight": _svmlight,
}
