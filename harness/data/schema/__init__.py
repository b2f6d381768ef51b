"""Cells to typed columns: how the training columns were typed, and the same for new rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from harness.data.column_types import ColumnType
from harness.data.frames import as_frame, from_frame, is_frame, labels_of, with_index
from harness.data.names import loose_name, unique_names
from harness.data.notes import Note, count, listing
from harness.data.schema.inference import KINDS, clear_infinities
from harness.data.schema.kinds import Conventions
from harness.data.schema.parts import date_part
from harness.data.table import Table, clear_code
from harness.errors import InputError, suggest


@dataclass(frozen=True)
class Schema:
    """The type of each of `columns`, and the `na_values` and `decimal` mark of training.

    Rows without names are matched by `positions` among `width` columns, with or without `target`.
    """

    columns: dict[str, ColumnType]
    na_values: tuple[str, ...] = ()
    decimal: str | None = None
    has_header: bool = True
    width: int = 0
    target: str | None = None
    positions: dict[str, int] | None = None

    @property
    def inputs(self) -> list[str]:
        """The raw columns that these are read or derived from."""
        return list(dict.fromkeys(known.source or name for name, known in self.columns.items()))

    def only(self, names: Iterable[str]) -> Self:
        fewer = replace(self, columns={name: self.columns[name] for name in names})
        needed = {*fewer.inputs, self.target}
        positions = {name: at for name, at in (self.positions or {}).items() if name in needed}
        return replace(fewer, positions=positions or None)

    def to_dict(self) -> dict[str, Any]:
        columns = {name: _to_json(known) for name, known in self.columns.items()}
        return {**vars(self), "columns": columns, "na_values": list(self.na_values)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        columns = {name: _from_json(known) for name, known in saved["columns"].items()}
        return cls(**{**saved, "columns": columns, "na_values": tuple(saved["na_values"])})

    def conform(self, X: Any) -> pd.DataFrame:
        """Exactly these columns, typed as in training, from a frame, Arrow table or array."""
        frame = as_frame(X)
        index, labels = frame.index, labels_of(frame)
        numbered = frame.columns.tolist() == list(range(len(labels)))
        if not is_frame(X) or (numbered and not set(self.inputs) <= set(labels)):
            places = self.by_position(len(labels))
        else:
            frame = with_index(frame)
            places = self.by_name(labels_of(frame))
        raw = from_frame(frame.iloc[:, list(places.values())], list(places))
        typed, _ = self.apply(raw, Conventions(from_pandas=isinstance(X, pd.DataFrame)))
        self.refuse_empty(typed)
        return typed.set_axis(index)

    def by_position(self, width: int) -> dict[str, int]:
        """Where each input is among so many columns without names."""
        lacks_target = width == self.width - 1 and self.target is not None
        if not (self.positions or not self.has_header) or width + lacks_target != self.width:
            raise InputError(
                f"Training read {self.width} columns, and these rows have {width} without a "
                f"header. Give the same columns, with or without the target, or add a "
                f"header with the names {listing(self.inputs)}."
            )

        def place(name: str) -> int:
            return self.positions[name] if self.positions else int(name.split("_")[-1]) - 1

        gap = place(str(self.target)) if lacks_target else width
        return {name: place(name) - (place(name) > gap) for name in self.inputs}

    def by_name(self, labels: Sequence[str], required: bool = True) -> dict[str, int]:
        """Where each input is among `labels`. A date's part stands in for the date."""
        places, inputs = {label: at for at, label in reversed(list(enumerate(labels)))}, self.inputs
        if not places.keys() >= set(inputs):
            names, wanted = unique_names(labels)[0], set(inputs)
            places = {name: at for at, name in enumerate(names)} | places
            spare = {loose_name(name): at for name, at in places.items() if name not in wanted}
            spare |= _pandas_spellings(places)
            loose = {name: spare[key] for name in inputs if (key := loose_name(name)) in spare}
            places = loose | places
        needed = [
            known.source
            if known.source and (known.source in places or name not in places)
            else name
            for name, known in self.columns.items()
        ]
        if required and (absent := list(dict.fromkeys(n for n in needed if n not in places))):
            raise InputError(
                f"The new rows lack {count(len(absent), 'column')} that the model needs: "
                f"{listing(absent, 20)}. {suggest(absent[0], labels)}"
            )
        return {name: places[name] for name in needed if name in places}

    def apply(self, table: Table, given: Conventions) -> tuple[pd.DataFrame, list[Note]]:
        """Type a table of the raw inputs, which is used up. `given` is its own conventions."""
        given = replace(given, na_values=(*self.na_values, *given.na_values))
        sources = (known for known in self.columns.values() if known.source)
        types = {each.source: replace(each, kind="date") for each in sources} | self.columns
        notes: list[Note] = []
        coded: dict[float, list[int]] = {}
        for position, name in enumerate(table.names):
            known = types[name]
            if name in table.others or known.kind in ("date", "categorical") or known.max_share:
                kind = KINDS[known.kind](replace(known, decimal=known.decimal or self.decimal))
                typed = kind.apply(table.column(name), given)
                table.set_column(name, typed.values)
                notes += typed.notes
            for code in known.missing_codes:
                coded.setdefault(code, []).append(position)
        clear_infinities(table.numbers)
        for code, positions in coded.items():
            clear_code(table.numbers, code, np.array(positions))
        return self.frame(table, np.arange(len(table))), notes

    def frame(self, table: Table, rows: np.ndarray) -> pd.DataFrame:
        """These columns from a typed table, with the parts of its dates."""
        parts = {
            name: date_part(table.column(known.source).iloc[rows], str(known.part))
            for name, known in self.columns.items()
            if known.source and name not in table.positions
        }
        frame = table.frame(list(self.columns), rows, parts)
        # `type_table` must not bring back the parts that were dropped.
        frame.attrs["dates_with_parts"] = [n for n, t in self.columns.items() if t.kind == "date"]
        return frame

    def refuse_empty(self, typed: pd.DataFrame) -> None:
        """A column that never had a blank and now has nothing else was lost on the way."""
        doubtful = typed.columns[typed[:2].isna().all()] if len(typed) > 1 else ()
        if lost := [n for n in doubtful if self.columns[n].complete and not typed[n].count()]:
            raise InputError(
                f"All {len(typed):,} new rows are empty in {listing(self.only(lost).inputs)}, "
                "which the model needs and training always had. Check how they were exported."
            )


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
