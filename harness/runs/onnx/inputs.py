"""The graph's inputs, one for each raw column, typed as `Schema.apply` types new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from harness.data.column_types import ColumnType
from harness.data.encoding import Levels
from harness.data.schema import Schema
from harness.data.schema.categories import Categories
from harness.data.schema.cells import MISSING
from harness.data.schema.kinds import Conventions
from harness.data.schema.labels import ANSWERS
from harness.data.schema.parts import LABELS
from harness.runs.onnx.graph import ML, Graph, Tensor, side_by_side

_HOUR, _DAY = 3600, 86_400
_CASES = (str, str.lower, str.upper, str.title, str.capitalize)


@dataclass(frozen=True)
class Labels:
    """A vector of text or of numbers, and the label that each known value stands for."""

    values: Tensor
    labels: Mapping[Any, str]

    @classmethod
    def of_numbers(cls, values: Tensor, labels: Mapping[Any, str]) -> Self:
        # NaN equals no key, and infinity has been cleared.
        return cls(values.fill_blanks(np.inf), {**labels, np.inf: ""})

    def numbered(self, levels: Levels) -> Tensor:
        """As `Levels.of`."""
        numbers = {
            key: levels.numbers.get(label, len(levels)) for key, label in self.labels.items()
        }
        is_text = isinstance(next(iter(numbers)), str)
        keys = {"keys_strings": list(numbers)} if is_text else {"keys_tensor": np.array([*numbers])}
        return self.values.apply(
            "LabelEncoder",
            domain=ML,
            values_int64s=list(numbers.values()),
            default_int64=len(levels),
            **keys,
        )

    def positions(self, levels: Levels) -> Tensor:
        """The levels' numbers as doubles, with NaN for any other label."""
        return self.numbered(levels).rows_of(np.append(np.arange(len(levels)), np.nan))


class Inputs:
    """Declares the schema's raw columns in `graph`, and gives its typed columns by name."""

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._schema = schema
        self._raw = {
            name: graph.input(name, *_passed_as(schema.columns.get(name, ColumnType("date"))))
            for name in schema.inputs
        }

    def numbers(self, names: Sequence[str]) -> Tensor:
        """Rows x `names`, with NaN for blanks, infinities and codes for a missing value."""
        matrix = side_by_side([self._number(name).as_column() for name in names])
        codes = [self._schema.columns[name].missing_codes for name in names]
        for code in sorted(set().union(*codes)):
            where_used = np.array([code if code in own else np.nan for own in codes], float)
            matrix = matrix.replace(matrix.apply("Equal", where_used), np.nan)
        return matrix.replace(matrix.apply("IsInf"), np.nan)

    def labels(self, name: str, levels: Levels) -> Labels:
        """A categorical column, or a numeric one whose values are these `levels`."""
        known = self._schema.columns[name]
        if known.kind != "categorical":
            codes = {float(label): label for label in levels.numbers if label}
            return Labels.of_numbers(self.numbers([name]).columns(0), codes)
        if known.source:
            names = dict(enumerate(LABELS[str(known.part)]))
            return Labels.of_numbers(self._number(name), names)
        return self._text(name)

    def _number(self, name: str) -> Tensor:
        known = self._schema.columns[name]
        if known.source:
            return _date_part(self._raw[known.source], str(known.part))
        if known.kind == "ordinal":
            ranks = Levels({label: rank for rank, label in enumerate(known.labels)})
            return self._text(name).positions(ranks)
        return self._raw[name] / _DAY if known.kind == "date" else self._raw[name]

    def _text(self, name: str) -> Labels:
        """A graph cannot tidy text, so it lists the usual spellings and how they are read."""
        known, na_values = self._schema.columns[name], self._schema.na_values
        words = {*known.labels, *MISSING, *na_values}.union(*ANSWERS)
        spellings = sorted({case(word) for word in words for case in _CASES})
        typed = Categories(known).apply(pd.Series(spellings), Conventions(na_values=na_values))
        labels = zip(spellings, typed.values.astype("str").fillna(""), strict=True)
        seen = {*known.labels, ""}
        return Labels(self._raw[name], {text: label for text, label in labels if label in seen})


def _passed_as(known: ColumnType) -> tuple[type, str]:
    if known.kind in ("categorical", "ordinal"):
        return object, "text; empty if blank"
    what = {"date": "seconds since 1970-01-01 UTC", "clock": "hours"}.get(known.kind, "a number")
    if known.max_share is not None or known.in_points:
        what += f", 12% being {12 if known.in_points else 0.12}"
    return float, f"{what}; NaN if blank"


def _date_part(seconds: Tensor, part: str) -> Tensor:
    """Weekdays count from Monday and months from January, as 0."""
    if part == "hour":
        return seconds % _DAY // _HOUR
    days = seconds // _DAY
    if part == "weekday":
        return (days + 3) % 7
    # Years that start in March end with their leap day. The first began 719,468 days before 1970;
    # 4 centuries have 146,097 days, 4 years 1,461, and 5 months 153.
    in_century = ((days + 719_468) * 4 + 3) % 146_097 // 4
    in_year = (in_century * 4 + 3) % 1461 // 4
    fifths = in_year * 5 + 2
    return (fifths // 153 + 2) % 12 if part == "month" else fifths % 153 // 5 + 1
