"""How the training columns were typed, and the same typing for new rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from harness.data.column_types import ColumnType, Conventions
from harness.data.known_types import apply_type
from harness.data.missing_codes import clear_code
from harness.data.names import loose_name, unique_names
from harness.data.notes import Note, count, listing
from harness.data.reading import read_table
from harness.data.reading.request import Request
from harness.data.spec import DatasetSpec
from harness.data.table import Table, clear_infinities
from harness.errors import InputError, suggest


@dataclass(frozen=True)
class Schema:
    """A file without a header is matched by position, so its width and target are recorded."""

    columns: dict[str, ColumnType]
    na_values: tuple[str, ...] = ()
    decimal: str | None = None
    has_header: bool = True
    width: int = 0
    target: str | None = None

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in names})

    def to_dict(self) -> dict[str, Any]:
        columns = {name: _to_json(known) for name, known in self.columns.items()}
        return {**vars(self), "columns": columns, "na_values": list(self.na_values)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        columns = {name: _from_json(known) for name, known in saved["columns"].items()}
        return cls(**{**saved, "columns": columns, "na_values": tuple(saved["na_values"])})

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Exactly these columns, typed as in training, with the rows and index of `frame`."""
        labels = frame.columns.tolist()
        if not self.has_header and labels == list(range(len(labels))):
            labels = self._numbered(len(labels))
        positions = self._locate(labels)
        if positions != list(range(len(labels))):
            frame = frame.iloc[:, positions]
        table = Table.from_frame(frame, list(self.columns))
        return self._typed(table, Conventions(na_values=self.na_values)).set_axis(frame.index)

    def _numbered(self, width: int) -> list[str]:
        names = [f"column_{place}" for place in range(1, self.width + 1)]
        if width == self.width - 1:
            return [name for name in names if name != self.target]
        if width != self.width:
            raise InputError(
                f"Training read {self.width} columns without a header, and these rows have "
                f"{width}. Give the same columns, with or without the target, or add a header "
                f"with the names {listing(self.columns)}."
            )
        return names

    def _locate(self, labels: list[Any]) -> list[int]:
        """Where each needed column is among `labels`."""
        if labels == list(self.columns):
            return list(range(len(labels)))
        names, _ = unique_names(labels)
        places = {name: place for place, name in enumerate(names)}
        if absent := [name for name in self.columns if name not in places]:
            spare = {loose_name(name): places[name] for name in names if name not in self.columns}
            spare |= _pandas_spellings(places)
            places |= {
                name: spare[loose_name(name)] for name in absent if loose_name(name) in spare
            }
        if absent := [name for name in absent if name not in places]:
            raise InputError(
                f"The new rows lack {count(len(absent), 'column')} that the model needs: "
                f"{listing(absent, 20)}. {suggest(absent[0], names)}"
            )
        return [places[name] for name in self.columns]

    def _typed(self, table: Table, given: Conventions) -> pd.DataFrame:
        coded: dict[float, list[int]] = {}
        for position, (name, known) in enumerate(self.columns.items()):
            if name in table.others or known.kind in ("date", "categorical"):
                column = table.column(name)
                if known.kind == "numeric" and known.decimal is None:
                    known = replace(known, decimal=self.decimal)
                typed = apply_type(column, known, given)
                table.set_column(name, typed.values)
                table.warnings += typed.warnings
            for code in known.missing_codes:
                coded.setdefault(code, []).append(position)
        clear_infinities(table.numbers)
        for code, positions in coded.items():
            clear_code(table.numbers, code, np.array(positions))
        return table.frame(table.names, np.arange(len(table)))


def _pandas_spellings(places: dict[str, int]) -> dict[str, int]:
    """pandas names a repeat `a.1` and a blank `Unnamed: 0`, where we have `a_2` and `column_1`."""
    found = {}
    for name, place in places.items():
        stem, _, suffix = name.rpartition(".")
        if suffix.isdecimal() and stem in places:
            found[loose_name(f"{stem}_{int(suffix) + 1}")] = place
        elif name == f"Unnamed: {place}":
            found[f"column_{place + 1}"] = place
    return found


def _to_json(known: ColumnType) -> dict[str, Any]:
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in vars(known).items()
        if value != getattr(ColumnType, key) or key == "kind"
    }


def _from_json(saved: dict[str, Any]) -> ColumnType:
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()
    }
    return ColumnType(**fields)


class NewRows(NamedTuple):
    frame: pd.DataFrame
    warnings: list[Note]


def read_for_prediction(path: str | PathLike[str], schema: Schema, **reading_keys: Any) -> NewRows:
    """A new file, in its own dialect, as the schema's columns with a row for each record."""
    spec = DatasetSpec(path=path, **reading_keys)
    labelled = [name for name, known in schema.columns.items() if known.kind == "categorical"]
    request = Request(
        spec,
        expected=frozenset(map(loose_name, schema.columns)),
        as_text=tuple(labelled),
        predicting=True,
        likely_header=schema.has_header,
        likely_decimal=schema.decimal,
    )
    table = read_table(request)
    names = table.names
    if not schema.has_header and not table.reading["header_rows"]:
        names = schema._numbered(len(names))
    found = [table.names[position] for position in schema._locate(names)]
    needed = table.select(dict(zip(schema.columns, found, strict=True)))
    for name in labelled:
        # Here NaN is an empty cell, never the label NA.
        needed.set_column(name, needed.column(name).astype("category"))
    given = Conventions(
        table.reading.get("decimal"), spec.dayfirst, (*schema.na_values, *spec.na_values)
    )
    frame = schema._typed(needed, given)
    skipped = [note for note in needed.decisions if note.kind == "footer"]
    return NewRows(frame.set_axis(pd.RangeIndex(len(frame))), skipped + needed.warnings)
