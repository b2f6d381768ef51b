"""A raw column as its distinct cells, so that each spelling is parsed once."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Self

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

    codes: np.ndarray
    text: pd.Series
    stored: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        codes, found = pd.factorize(column)
        distinct = pd.Series(found)
        if isinstance(distinct.dtype, pd.CategoricalDtype):
            distinct = distinct.astype(distinct.cat.categories.dtype)
        stored = np.full(len(distinct), np.nan)
        if not isinstance(distinct.dtype, pd.StringDtype):
            values = distinct.tolist()
            stored[:] = [value if _is_number(value) else np.nan for value in values]
            distinct = pd.Series([spell(value) for value in values], dtype="str")
        text = normalise(distinct.astype("str").str.strip(_PADDING), "NFC")
        return cls(codes, text, stored, np.bincount(codes + 1, minlength=len(text) + 1)[1:])

    def among(self, markers: Iterable[str], exact: Iterable[str] = ()) -> np.ndarray:
        """Which distinct cells are one of `markers` in any case, or one of `exact`."""
        found = self.text.str.lower().isin(list(markers)).to_numpy()
        return found | self.text.isin(list(exact)).to_numpy() if exact else found

    def spread(self, values: np.ndarray, missing: object) -> np.ndarray:
        """A value for each row from a value for each distinct cell."""
        return np.append(values, np.array([missing], dtype=values.dtype))[self.codes]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def spell(value: object) -> str:
    """A cell as a person would type it: 20.0 is 20."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def normalise(text: pd.Series, form: str) -> pd.Series:
    """Unicode normalisation, which is slow, of only the cells that can need it."""
    foreign = ~text.str.isascii()
    return text.mask(foreign, text[foreign].str.normalize(form)) if foreign.any() else text
