"""Any table in memory as a `Table` of raw cells."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from harness.data.table import Table, slabs

# Beyond this a float merges neighbouring whole numbers.
MAX_EXACT = 2**53


def is_frame(source: Any) -> bool:
    """Whether its columns have labels: pandas, polars and Arrow tables all have this method."""
    return hasattr(source, "__arrow_c_stream__") and len(getattr(source, "shape", "  ")) == 2


def as_frame(source: Any) -> pd.DataFrame:
    """A pandas frame with the same cells. The columns of an array are x0, x1, ..."""
    if isinstance(source, pd.DataFrame):
        return source
    if is_frame(source):
        return _from_arrow(pa.table(source))
    array = check_array(source, dtype=None, ensure_all_finite=False)
    array = array.astype(float, copy=False) if array.dtype.kind in "biuf" else array
    return pd.DataFrame(array, columns=[f"x{at}" for at in range(array.shape[1])], copy=False)


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    """NumPy would make floats of whole numbers at the first blank, and so round long ones."""
    frame = table.to_pandas(date_as_object=False, safe=False)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and pa.types.is_integer(column.type) and name in frame.columns:
            frame[name] = pd.arrays.ArrowExtensionArray(column)
    return frame


def labels_of(frame: pd.DataFrame) -> list[str]:
    """The column labels as text."""
    return [
        " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        for label in frame.columns.tolist()
    ]


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The index in front, as `to_csv` writes it, unless it only numbers the rows."""
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    levels = [
        level
        for level in levels
        if (level.dtype.kind not in "iu" if level.name is None else level.name not in frame.columns)
    ]
    if not levels:
        return frame
    front = pd.concat([pd.Series(level, name=level.name or "") for level in levels], axis=1)
    return pd.concat([front, frame.reset_index(drop=True)], axis=1)


def from_frame(frame: pd.DataFrame, names: list[str]) -> Table:
    """A copy of `frame` under distinct `names`."""
    table, dtypes = Table.blank(names, len(frame)), frame.dtypes.tolist()
    kinds = np.array([dtype.kind for dtype in dtypes], dtype="U1")
    numeric = np.isin(kinds, list("iuf"))
    for slab in slabs(np.flatnonzero(numeric), len(frame)):
        values = frame.iloc[:, slab].to_numpy(dtype=float, na_value=np.nan)
        table.numbers[:, slab] = values
        whole = kinds[slab] != "f"
        numeric[slab[whole]] = ~(np.abs(values[:, whole]) >= MAX_EXACT).any(axis=0)
    for position in np.flatnonzero(~numeric):
        column = frame.iloc[:, position].reset_index(drop=True)
        table.set_column(names[position], _plain(column))
    declared = [n for n, c in table.others.items() if c.dtype == "category" and not c.cat.ordered]
    return Table(names, table.numbers, table.others, frozenset(declared))


def _plain(column: pd.Series) -> pd.Series:
    """Periods as their first day, and Arrow's types as pandas' own."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "iu":
        return pd.Series(pa.array(column).to_pandas(date_as_object=False))
    return column
