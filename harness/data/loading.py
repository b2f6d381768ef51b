"""From a spec to a typed table: every row and column, before any has a role."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.data.checks.missing_codes import find_missing_codes
from harness.data.checks.totals import find_totals
from harness.data.column_types import ColumnType
from harness.data.names import find_column, loose_name, match_columns
from harness.data.notes import Note, count
from harness.data.reading import read_table
from harness.data.reading.request import Read, Request
from harness.data.schema import Schema
from harness.data.schema.cells import spell
from harness.data.schema.inference import infer_types, with_parts
from harness.data.schema.kinds import Conventions
from harness.data.schema.numerals import PLAIN
from harness.data.spec import DatasetSpec
from harness.data.table import Table, clear_code
from harness.data.target import MAX_NUMBERED_CLASSES
from harness.errors import InputError


@dataclass(frozen=True)
class Loaded:
    """`schema` also has the parts of dates, which `table` lacks."""

    name: str
    table: Table
    schema: Schema
    target: str | None
    spellings: dict[str, str]
    reading: dict[str, Any]
    notes: list[Note]


def load_table(spec: DatasetSpec) -> Loaded:
    expected = [] if spec.target in (None, "last") else [loose_name(spec.target)]
    request = Request(spec, frozenset(expected), spec.categorical)
    read = read_table(request)
    raw, spellings = read.table, dict(zip(read.table.names, read.header, strict=True))
    # A column with neither name nor values comes from a trailing separator.
    names = [name for name in raw.names if spellings[name] or not _is_blank(raw.column(name))]
    target = _find_target(spec, names)
    forced = {*match_columns("categorical", spec.categorical, names), *(raw.declared - {target})}
    for name in forced - raw.others.keys():
        raw.others[name] = raw.column(name)
    table, types, notes = _typed(raw, read, spec, forced, target)
    if spec.totals and len(totals := find_totals(raw, table)):
        # Their labels have shaped the columns' types.
        raw = raw.take(np.delete(np.arange(len(raw)), totals))
        table, types, notes = _typed(raw, read, spec, forced, target)
        message = (
            f"Left out {count(len(totals), 'row')} of totals, or of notes below them; "
            "dataset.totals=null keeps them."
        )
        notes.insert(0, Note("totals", message))
    notes += _clear_missing(table, types, spec, target)
    schema = Schema(
        with_parts(table, {name: types[name] for name in names}, skipped=[str(target)]),
        na_values=spec.na_values,
        decimal=read.details["decimal"],
        has_header=read.details.get("header_rows") != [],
        width=len(table.names),
        target=target,
        positions=table.positions,
    )
    reading = read.details | {"rows": len(table), "columns": len(names)}
    return Loaded(request.name, table, schema, target, spellings, reading, read.notes + notes)


def _is_blank(column: pd.Series) -> bool:
    return not any(spell(cell).strip() for cell in column.dropna().unique()[:100])


def _find_target(spec: DatasetSpec, names: list[str]) -> str | None:
    if spec.target is None:
        return names[-1] if spec.path is None else None
    if len(names) < 2:
        raise one_column(names)
    is_last = spec.target == "last" and "last" not in names
    return names[-1] if is_last else find_column("target", spec.target, names)


def one_column(names: list[str]) -> InputError:
    return InputError(
        f"The table has only one column ({''.join(names)[:60]}), and needs a target and a feature. "
        "If its columns ran together, set dataset.separator."
    )


def _typed(
    raw: Table, read: Read, spec: DatasetSpec, forced: set[str], target: str | None
) -> tuple[Table, dict[str, ColumnType], list[Note]]:
    from_text = "header_rows" in read.details
    given = Conventions(read.details["decimal"], spec.dayfirst, spec.na_values, from_text)
    if target not in raw.others:
        return infer_types(raw, given, forced)
    column = raw.column(target)
    if column.dtype == "category":
        # The classes are the labels, and not their ranks.
        raw.others[target] = column.cat.as_unordered()
    is_quantity = spec.task == "regression" or column.nunique() > MAX_NUMBERED_CLASSES
    return infer_types(raw, given, forced, target if is_quantity else None)


def _clear_missing(
    table: Table, types: dict[str, ColumnType], spec: DatasetSpec, target: str | None
) -> list[Note]:
    """Turn codes into NaN, and record them in `types`."""

    def clear(code: float, columns: np.ndarray) -> np.ndarray:
        cleared = clear_code(table.numbers, code, columns)
        for at in (at for at in columns if types[table.names[at]].kind == "numeric"):
            known = types[table.names[at]]
            types[table.names[at]] = replace(
                known,
                missing_codes=(*known.missing_codes, code),
                complete=known.complete and not cleared[at],
            )
        return cleared

    everywhere = np.arange(len(table.names))
    for code in _numbers(spec.na_values):
        clear(code, everywhere)
    if spec.missing_codes == "auto":
        codes, notes = find_missing_codes(table, target)
    else:
        codes, notes = dict.fromkeys(spec.missing_codes, everywhere), []
    for code, columns in codes.items():
        cleared = clear(code, columns)
        if names := [table.names[at] for at in np.flatnonzero(cleared)]:
            message = (
                f"{spell(code)} means missing in {count(int(cleared.sum()), 'cell')} of "
                f"{count(len(names), 'column')}; dataset.missing_codes=null keeps it as a number."
            )
            notes.append(Note("missing_code", message, names))
    return notes


def _numbers(markers: Iterable[str]) -> list[float]:
    return [float(marker) for marker in markers if re.fullmatch(PLAIN, marker)]
