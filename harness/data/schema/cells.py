"""A raw column as its distinct cells, so that each spelling is parsed once."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

# Missing wherever they stand.
MISSING = frozenset(
    {"", "?", "n/a", "nan", "nat", "null", "<na>", "not available", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Missing among numbers and dates, but real categories among words.
MISSING_VALUE = MISSING | {
    *("na", "n.a.", "n.a", "n/d", "nd", "n.d.", "none", "nil", "missing", "unknown"),
    *("not applicable", "no data", "-", "--", "---", "–", "—", ".", "..", "...", "*", "/"),
}
_PADDING = " \t\r\n\0\x1a\xa0\u2009\u202f\u3000\u200b\ufeff"


@dataclass(frozen=True)
class Cells:
    """`codes` gives each row's place in `text`, or -1; `stored` is NaN unless it was a number."""

    name: str
    codes: np.ndarray
    text: pd.Series
    stored: np.ndarray
    counts: np.ndarray
    order: tuple[str, ...] = ()  # the labels of an ordered category

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        try:
            codes, found = pd.factorize(column)
        except TypeError:  # lists or records
            codes, found = pd.factorize(column.map(spell, na_action="ignore"))
        distinct = pd.Series(found)
        order: Any = ()
        if isinstance(distinct.dtype, pd.CategoricalDtype):
            if distinct.cat.ordered and distinct.cat.categories.dtype.kind == "O":
                order = map(spell, distinct.cat.categories)
            distinct = distinct.astype(distinct.cat.categories.dtype)
        stored = np.full(len(distinct), np.nan)
        if not isinstance(distinct.dtype, pd.StringDtype):
            values = distinct.tolist()
            stored[:] = [value if _is_number(value) else np.nan for value in values]
            distinct = pd.Series([spell(value) for value in values], dtype="str")
        text = normalise(distinct.astype("str").str.strip(_PADDING), "NFC")
        counts = np.bincount(codes + 1, minlength=len(text) + 1)[1:]
        return cls(str(column.name), codes, text, stored, counts, tuple(order))

    @cached_property
    def _lower(self) -> pd.Series:
        return self.text.str.lower()

    def among(self, markers: Iterable[str], exact: Iterable[str] = ()) -> np.ndarray:
        """Which distinct cells are one of `markers` in any case, or one of `exact`."""
        found = self._lower.isin(list(markers)).to_numpy()
        return found | self.text.isin(list(exact)).to_numpy() if exact else found

    def spread(self, values: np.ndarray, missing: object) -> np.ndarray:
        """A value for each row from a value for each distinct cell."""
        return np.append(values, np.array([missing], dtype=values.dtype))[self.codes]


def _is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def spell(value: object) -> str:
    """A cell as a person would type it: 20.0 is 20."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def normalise(text: pd.Series, form: str) -> pd.Series:
    """Unicode normalisation, which is slow, of only the cells that can need it."""
    foreign = ~text.str.isascii()
    return text.mask(foreign, text[foreign].str.normalize(form)) if foreign.any() else text
