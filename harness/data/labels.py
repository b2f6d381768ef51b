"""Categories: which spellings are one label."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from harness.data.cells import Cells, spell

_NUMERAL = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)")


def label_key(label: str) -> str:
    """Equal for 020 and 20.0, and for spellings that differ in case, width or a full stop."""
    if len(label) < 16 and _NUMERAL.fullmatch(label):
        return spell(float(label))
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def respellings(labels: Iterable[str], counts: Iterable[int]) -> dict[str, str]:
    """Maps `oslo` and `OSLO` to a commoner `Oslo`. Case can matter in codes such as Aa and AA."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label, rows in zip(labels, counts, strict=True):
        spellings[label_key(label)][label] += rows
    merged = {}
    for key, found in spellings.items():
        if len(found) > 1 and _is_word(key) and all(map(_is_plainly_cased, found)):
            usual = max(sorted(found), key=found.__getitem__)
            merged.update({label: usual for label in found if label != usual})
    return merged


def _is_word(key: str) -> bool:
    return key == "no" or (len(key) > 2 and any(map(str.isalpha, key)))


def _is_plainly_cased(label: str) -> bool:
    return label in (label.lower(), label.upper(), label.title(), label.capitalize())


def as_categories(cells: Cells, labels: pd.Series, blank: str | None = None) -> pd.Series:
    """A category column from a label, or NaN, for each distinct cell; `blank` fills NaN rows."""
    if blank is not None and (cells.codes < 0).any():
        labels = pd.concat([labels, pd.Series([blank], dtype="str")])
    codes, categories = pd.factorize(labels, sort=True)
    if len(codes) == len(cells.text):
        codes = np.append(codes, -1)
    return pd.Series(pd.Categorical.from_codes(codes[cells.codes], categories.astype("str")))
