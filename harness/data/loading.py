"""From a spec to a typed table: every row and column, before any has a role."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from harness.data.column_types import ColumnType, Conventions, force_categories, infer_column
from harness.data.missing_codes import clear_code, clear_missing_codes
from harness.data.names import find_column, loose_name, match_columns
from harness.data.notes import Note, count
from harness.data.numerals import are_points
from harness.data.reading import read_table
from harness.data.reading.request import Request
from harness.data.schema import Schema
from harness.data.sources import bundled_frame
from harness.data.spec import DatasetSpec
from harness.data.table import Table, clear_infinities
from harness.data.target import MAX_NUMBERED_CLASSES
from harness.data.totals import find_totals, rows_called_total
from harness.errors import InputError


@dataclass(frozen=True)
class Loaded:
    name: str
    table: Table
    schema: Schema
    target: str | None


def load_table(spec: DatasetSpec) -> Loaded:
    name, table = _raw_table(spec)
    target = _find_target(spec, table.names)
    can_have_totals = spec.totals and table.reading["format"] not in ("bundled", "parquet")
    called_total = rows_called_total(table) if can_have_totals else None
    types = _type_columns(table, spec, target)
    if called_total is not None and len(totals := find_totals(table, called_total)):
        # Their labels have shaped the columns' types, so those are inferred again.
        table = _raw_table(spec)[1].take(np.delete(np.arange(len(table)), totals))
        message = (
            f"Left out {count(len(totals), 'row')} of totals, or of notes below them; "
            "dataset.totals=null keeps them."
        )
        table.decisions.append(Note("totals", message))
        types = _type_columns(table, spec, target)
    _clear_missing(table, types, spec)
    # A column with neither name nor values comes from a trailing separator.
    spare = {each for each in table.reading.pop("unnamed", ()) if is_empty(table, each)}
    if spec.target == "last" and target in spare and len(spare) < len(table.names):
        return load_table(replace(spec, target=[n for n in table.names if n not in spare][-1]))
    schema = Schema(
        {column: known for column, known in types.items() if column not in spare},
        na_values=spec.na_values,
        decimal=table.reading.get("decimal"),
        has_header=table.reading.get("header_rows") != [],
        width=len(table.names),
        target=target,
    )
    table.reading |= {"rows": len(table), "columns": len(schema.columns)}
    return Loaded(name, table, schema, target)


def is_empty(table: Table, name: str) -> bool:
    if name in table.others:
        return bool(table.others[name].isna().all())
    return bool(np.isnan(table.numbers[:, table.positions[name]]).all())


def _raw_table(spec: DatasetSpec) -> tuple[str, Table]:
    if spec.path is not None:
        expected = [] if spec.target in (None, "last") else [loose_name(spec.target)]
        request = Request(spec, frozenset(expected), spec.categorical)
        return request.path.name, read_table(request)
    if spec.source == "file":
        raise InputError("No file is named. Set dataset.path=FILE and dataset.target=COLUMN.")
    frame = bundled_frame(spec)
    table = Table.from_frame(frame, frame.columns.tolist())
    table.reading = {"format": "bundled"}
    return spec.source, table


def _find_target(spec: DatasetSpec, names: list[str]) -> str | None:
    if spec.target is None:
        return names[-1] if spec.path is None else None
    if spec.target == "last" and "last" not in names:
        return names[-1]
    if len(names) == 1:
        raise one_column(names[0])
    return find_column("target", spec.target, names)


def one_column(name: str) -> InputError:
    return InputError(
        f"The table has only one column ({name[:60]}), and needs a target and a feature. "
        "If its columns ran together, set dataset.separator."
    )


def _type_columns(table: Table, spec: DatasetSpec, target: str | None) -> dict[str, ColumnType]:
    conventions = Conventions(table.reading.get("decimal"), spec.dayfirst, spec.na_values)
    if table.reading["format"] == "parquet":
        conventions = replace(conventions, decimal=spec.decimal)
    forced = set(match_columns("categorical", spec.categorical, table.names))
    shares, points = ColumnType(), ColumnType(in_points=True)
    in_points = zip(table.names, are_points(table.numbers[:100]), strict=True)
    types = {name: points if is_large else shares for name, is_large in in_points}
    for name in [name for name in table.names if name in table.others or name in forced]:
        column = table.column(name)
        # A Parquet file says itself which columns are categories.
        declared = table.reading["format"] == "parquet" and column.dtype == "category"
        if name in forced or (declared and name != target):
            typed = force_categories(column, conventions)
        else:
            is_quantity = name == target and (
                spec.task == "regression" or column.nunique() > MAX_NUMBERED_CLASSES
            )
            typed = infer_column(column, conventions, padded_codes=not is_quantity)
        table.set_column(name, typed.values)
        types[name] = typed.type
        table.decisions += typed.decisions
        table.warnings += typed.warnings
    return types


def _clear_missing(table: Table, types: dict[str, ColumnType], spec: DatasetSpec) -> None:
    clear_infinities(table.numbers)
    found = {}
    for marker in spec.na_values:
        with suppress(ValueError):
            found[float(marker)] = np.arange(len(table.names))
    found = {code: columns for code, columns in found.items() if np.isfinite(code)}
    for code, columns in found.items():
        clear_code(table.numbers, code, columns)
    for code, columns in (found | clear_missing_codes(table, spec.missing_codes)).items():
        for name in (table.names[position] for position in columns):
            if types[name].kind == "numeric":
                types[name] = replace(types[name], missing_codes=(*types[name].missing_codes, code))
