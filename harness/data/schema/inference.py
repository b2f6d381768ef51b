"""From raw cells to typed columns, and the schema that says how."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from harness.data.column_types import ColumnType
from harness.data.columns import blocks
from harness.data.names import has_id_name
from harness.data.notes import Doubt, Note
from harness.data.schema.categories import Categories, Ranks
from harness.data.schema.cells import MISSING, MISSING_VALUE, Cells
from harness.data.schema.kinds import (
    FEW_VALUES,
    Clock,
    Conventions,
    Dates,
    Kind,
    Numbers,
    Typed,
    are_codes,
)
from harness.data.schema.numerals import are_points, odd_one_out
from harness.data.schema.parts import part_types
from harness.data.table import Table

KINDS: dict[str, type[Kind]] = {
    "ordinal": Ranks,
    "clock": Clock,
    "date": Dates,
    "numeric": Numbers,
    "categorical": Categories,
}
_FLAGS = ColumnType("categorical", labels=("False", "True"))


def infer_column(column: pd.Series, given: Conventions, padded_codes: bool = True) -> Typed:
    """The first of `KINDS` that fits. With `padded_codes`, digits such as 020 are labels."""
    if column.dtype.kind == "M":
        return Dates(ColumnType("date")).apply(column, given)
    if column.dtype == bool and column.any() and not column.all():
        # As below, but quick enough for thousands of indicators.
        flags = pd.Categorical.from_codes(column.astype("int8"), pd.Index(_FLAGS.labels))
        return Typed(pd.Series(flags), _FLAGS)
    cells = Cells.of(column)
    text = cells.text[~cells.among(MISSING_VALUE, given.na_values)]
    # A column of dashes is empty; one of `None` and `unknown` is two categories.
    if not len(text) and (~cells.among(MISSING, given.na_values)).sum() <= 1:
        return Typed(pd.Series(np.full(len(column), np.nan)), ColumnType())
    has_values = text.str.contains("[0-9０-９]").any() and not are_codes(text, padded_codes)
    kinds = KINDS.values() if has_values else (Ranks, Categories)
    typed = next(filter(None, (kind.infer(cells, given) for kind in kinds)))
    is_many = typed.type.kind == "categorical" and has_values and len(text) > FEW_VALUES
    if not is_many or has_id_name(cells.name) or (odd := odd_one_out(text)) is None:
        return typed
    message = (
        f"{cells.name} looks like numbers, but was read as text because of cells such as "
        f"{odd[:40]!r}; give it one unit, or list such cells in dataset.na_values."
    )
    return typed._replace(notes=(*typed.notes, Doubt("nearly_numbers", message, [cells.name])))


def infer_types(
    raw: Table, given: Conventions, forced: Collection[str] = (), quantity: str | None = None
) -> tuple[Table, dict[str, ColumnType], list[Note]]:
    """`forced` columns are categories as spelled; padded digits in `quantity` are numbers.

    The typed table takes over the array of numbers from `raw`.
    """
    table, notes = replace(raw, others=dict(raw.others)), list[Note]()
    types = plain_types(table.names, table.numbers)
    for name in [name for name in raw.names if name in raw.others or name in forced]:
        column = raw.column(name)
        if name in forced:
            typed = Categories.infer(Cells.of(column), given, merge=False)
        else:
            typed = infer_column(column, given, padded_codes=name != quantity)
        table.set_column(name, typed.values)
        types[name] = replace(typed.type, complete=not typed.values.hasnans)
        notes += typed.notes
    clear_infinities(table.numbers)
    return table, types, notes


def plain_types(names: list[str], numbers: np.ndarray) -> dict[str, ColumnType]:
    """For columns that are stored as numbers. Wide tables share these four objects."""
    types = [ColumnType(complete=a, in_points=b) for a in (False, True) for b in (False, True)]
    with np.errstate(all="ignore"):
        complete = np.isfinite(np.ones(len(numbers)) @ numbers)
    places = 2 * complete + np.array(are_points(numbers[:100]), dtype=int)
    return dict(zip(names, map(types.__getitem__, places.tolist()), strict=True))


def with_parts(
    table: Table, types: dict[str, ColumnType], skipped: Collection[str] = ()
) -> dict[str, ColumnType]:
    """The types, and after them the parts of each date, unless a column has that name already."""
    dated = [n for n, known in types.items() if known.kind == "date" and n not in skipped]
    parts = (part_types(name, types[name], table.others[name]).items() for name in dated)
    return types | {name: known for name, known in chain(*parts) if name not in types}


def clear_infinities(numbers: np.ndarray) -> None:
    for block in blocks(numbers.shape[1], len(numbers)):
        view = numbers[:, block]
        view[np.isinf(view)] = np.nan
