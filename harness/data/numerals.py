"""Numbers as people write them: decimal commas, thousands marks, signs, currencies and units."""

import numpy as np
import pandas as pd

from harness.data.cells import normalise

_UNIT = r"^[-+(]?[\d.,' ]*\d\)?( ?[^\d\s.,:;+()-][^\d\s]{0,11}\d?)$"


def _pattern(decimal: str) -> str:
    thousands = "," if decimal == "." else r"\."
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    if decimal == ".":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Indian grouping: 12,34,567
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[+-]?(?:(?:{digits})(?:[eE][+-]?\d+)?|(?i:inf|infinity))"


def bare_numerals(text: pd.Series, unit: str | None = None) -> pd.Series:
    """Cells without unit, currency or per cent sign, and with any minus in front."""
    text = normalise(text, "NFKC")
    if unit:
        text = text.str.removesuffix(unit).str.rstrip()
    for pattern, replacement in (
        ("[−–]", "-"),
        ("’", "'"),
        (r"^'| ?[$€£¥₹₩₽%] ?", ""),
        (r"^\((.*)\)$", r"-\1"),
        (r"^([\d., ]+)-$", r"-\1"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def parse_numerals(bare: pd.Series, decimal: str) -> np.ndarray:
    """Floats, with NaN for the cells that are no number under this decimal mark."""
    valid = bare.str.fullmatch(_pattern(decimal)).to_numpy(dtype=bool)
    digits = _ungrouped(bare[valid], decimal)
    values = np.full(len(bare), np.nan)
    values[valid] = digits.astype("float64[pyarrow]").to_numpy(dtype=float)
    return values


def _ungrouped(numerals: pd.Series, decimal: str) -> pd.Series:
    marks = "[ ',+]" if decimal == "." else "[ '.+]"
    return numerals.str.replace(marks, "", regex=True).str.replace(",", ".")


def evident_decimal(bare: pd.Series) -> str | None:
    """The mark that the cells prove: 1,5 and 1.234,5 prove a comma, 1,234 proves nothing."""
    point = bare.str.fullmatch(_pattern("."))
    comma = bare.str.fullmatch(_pattern(","))
    lead = int((point & ~comma).sum()) - int((comma & ~point).sum())
    return None if lead == 0 else "." if lead > 0 else ","


def shared_unit(text: pd.Series) -> str | None:
    """The unit that follows the number in most cells, if no cell has another."""
    sample = normalise(text.iloc[:200], "NFKC")
    units = sample.str.extract(_UNIT, expand=False).dropna()
    if 2 * len(units) <= len(sample) or units.str.strip().nunique() > 1:
        return None
    # A few cells such as 1A, 2A and 3A are labels.
    spaced = units.str.startswith(" ").all()
    return units.iloc[0].strip() if spaced or len(units) > 20 else None
