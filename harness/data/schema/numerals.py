"""Numbers as people write them: decimal commas, thousands marks, signs, currencies and units."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from harness.data.schema.cells import normalise
from harness.errors import InputError

# A number as programs write it.
PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_UNIT = r"^[-+(]?[\d.,' ]*\d\)?( ?[^\d\s.,:;+()-][^\d\s]{0,11}\d?)$"
_CURRENCY = (
    r"(?:US|NZ|HK|[RAC])?\$|[€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN"
)


def _pattern(decimal: str) -> str:
    thousands = "," if decimal == "." else r"\."
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    if decimal == ".":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Indian grouping: 12,34,567
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[+-]?(?:(?:{digits})(?:[eE][+-]?\d+)?|(?i:inf|infinity))"


def bare_numerals(text: pd.Series, unit: str | None = None) -> pd.Series:
    """Cells without unit, currency, per cent sign or footnote mark, and with any minus in front."""
    text = normalise(text, "NFKC")
    if unit:
        text = text.str.replace(rf"(?i) ?{_spellings(unit)}$", "", regex=True)
    for pattern, replacement in (
        (r"^([A-Z]{3})(\d+)$", r"\1_\2"),  # CAD1 is a label
        ("[−–]", "-"),
        (rf"^(?:{_CURRENCY}) *-$", "0"),  # as the accounting format writes it
        (r"(\d)[*†]+$", r"\1"),
        ("’", "'"),
        (rf"^'| ?(?:{_CURRENCY}|%) ?", ""),
        (r"^\((.*)\)$", r"-\1"),
        (r"^([\d., ]+)-$", r"-\1"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _spellings(unit: str) -> str:
    """A pattern for a unit, and for its singular or plural if it is a word."""
    return re.escape(unit.removesuffix("s")) + "s?" if len(unit) > 2 else re.escape(unit)


def parse_numerals(bare: pd.Series, decimal: str) -> np.ndarray:
    """Floats, with NaN for the cells that are no number.

    Files are pasted together, so the other decimal mark is read too, if no cell hangs on it.
    """
    values = _parse(bare, decimal)
    if np.isnan(values).any():
        other = _parse(bare, "," if decimal == "." else ".")
        if not ((values < other) | (values > other)).any():
            return np.where(np.isnan(values), other, values)
    return values


def _parse(bare: pd.Series, decimal: str) -> np.ndarray:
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


def ambiguous_mark(cell: str, column: str) -> InputError:
    return InputError(
        f"{cell!r} in column {column} is ambiguous: the {'comma' if ',' in cell else 'point'} may "
        "mark decimals or thousands. Set dataset.decimal=comma or dataset.decimal=point."
    )


def shared_unit(text: pd.Series) -> str | None:
    """The unit that follows the number in most cells, if hardly any has another."""
    sample = normalise(text.iloc[:200], "NFKC")
    units = sample.str.extract(_UNIT, expand=False).dropna()
    if 2 * len(units) <= len(sample):
        return None
    unit = units.str.strip().mode().iloc[0]
    if unit == "%" or units.str.fullmatch(rf"(?i) ?{_spellings(unit)}").mean() < 0.9:
        return None
    # A few cells such as 1A, 2A and 3A are labels.
    return unit if units.str.startswith(" ").all() or len(units) > 20 else None


def has_percent_sign(text: pd.Series) -> np.ndarray:
    return text.str.contains("[%％]").to_numpy(dtype=bool)


def are_points(values: np.ndarray) -> Any:
    """Whether the numbers (of each column) are too large to be shares. Zeros say nothing."""
    return (4 * (np.abs(values) > 1).sum(axis=0) > (np.abs(values) > 0).sum(axis=0)).tolist()


def matches_as_points(marked: np.ndarray, unmarked: np.ndarray) -> bool:
    """Whether 12% is nearer to the unmarked numbers of its column as 12 than as 0.12."""
    sizes = [np.abs(values[np.abs(values) > 0]) for values in (marked, unmarked)]
    if not all(map(len, sizes)):
        return are_points(unmarked)
    return bool(np.median(sizes[0]) < 10 * np.median(sizes[1]))


def currencies(text: pd.Series) -> list[str]:
    return text.iloc[:2000].str.extract(f"({_CURRENCY})")[0].dropna().unique().tolist()


def odd_one_out(text: pd.Series) -> str | None:
    """Where most cells are a number, with or without a unit, a cell that differs from the rest."""
    sample = text.iloc[:200]
    bare = bare_numerals(sample)
    is_plain = ~np.isnan(parse_numerals(bare, "."))
    units = bare.str.extract(_UNIT, expand=False).str.strip().mask(is_plain, "")
    if units.notna().mean() < 0.5:
        return None
    return next(iter(sample[(units != units.mode().iloc[0]).to_numpy()]), None)


def table_decimal(columns: Iterable[pd.Series]) -> str | None:
    """The convention of the numbers that a table of stored values holds as text."""
    heads = (column.iloc[:200].tolist() for column in columns if column.dtype.kind == "O")
    text = [cell.strip() for head in heads for cell in head if isinstance(cell, str)]
    return evident_decimal(bare_numerals(pd.Series(text, dtype="str"))) if text else None
