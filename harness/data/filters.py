"""The declarative filter on rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from harness.data.column_types import ColumnType
from harness.data.names import find_column
from harness.data.notes import Note, listing
from harness.data.schema.cells import spell
from harness.data.schema.labels import label_key
from harness.data.table import Table
from harness.errors import InputError


def filter_rows(
    table: Table, types: Mapping[str, ColumnType], rules: Iterable[dict[str, Any]]
) -> tuple[np.ndarray, list[Note]]:
    """The positions of the rows that pass each rule in turn. A missing cell passes none."""
    rows = np.arange(len(table))
    names = []
    for rule in rules:
        names.append(find_column("filter.column", rule["column"], table.names))
        column = table.column(names[-1]).iloc[rows]
        if (known := types[names[-1]]).kind == "ordinal":
            column = column.map(dict(enumerate(known.labels))).astype("category")
        passed = [_passes(column, test, bound) for test, bound in rule.items() if test != "column"]
        rows = rows[np.all(passed, axis=0)]
        if not len(rows):
            raise InputError(
                f"dataset.filter leaves no rows at {rule}. The column has values such as "
                f"{listing(map(spell, column.dropna().unique()[:5].tolist()))}."
            )
    message = (
        f"The filter on {listing(names)} keeps {len(rows):,} of {len(table):,} rows; "
        "dataset.filter=null keeps all."
    )
    return rows, [Note("filter", message, names)] if names else []


def _passes(column: pd.Series, test: str, bound: Any) -> pd.Series:
    if test in ("equals", "one_of"):
        return _is_among(column, test, bound if test == "one_of" else [bound])
    if column.dtype == "category":
        raise InputError(
            f"dataset.filter has {test} for {column.name}, which holds text. Use equals or one_of."
        )
    if test == "within_iqr":
        low, high = column.quantile([0.25, 0.75])
        reach = bound * (high - low)
        return (column > low - reach) & (column < high + reach)
    limit = _comparable(column, test, bound)
    return column >= limit if test == "min" else column <= limit


def _is_among(column: pd.Series, test: str, wanted: Iterable[Any]) -> pd.Series:
    if column.dtype != "category":
        return column.isin([_comparable(column, test, value) for value in wanted])
    labels = column.cat.categories
    spelled = {spell(value) for value in wanted}
    loose = {label_key(value) for value in spelled if value not in labels}
    return column.isin([each for each in labels if each in spelled or label_key(each) in loose])


def _comparable(column: pd.Series, test: str, bound: Any) -> Any:
    dated = column.dtype.kind == "M"
    try:
        return pd.to_datetime(str(bound), utc=True).tz_localize(None) if dated else float(bound)
    except (TypeError, ValueError):
        raise InputError(
            f"dataset.filter has {test}={bound} for {column.name}. "
            f"Give {'a date such as 2024-01-31' if dated else 'a number'}."
        ) from None
