"""Dates and times of day in their usual spellings."""

import numpy as np
import pandas as pd

from harness.data.column_types import LAST_YEAR

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
_ZONE = "[a-z]{1,3}t"  # EST, CEST, GMT. Such names are ambiguous, so the local time stands.
_TAIL = rf"(?:(?:t|,? +|:)(?:{_CLOCK}|\d\d\.\d\d\.\d\d) ?(?:z|utc|{_ZONE}|[+-]\d\d(?::?\d\d)?)?)?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
# Dotted dates with short years are padded, which tells them from versions such as 1.2.10.
_YEAR_LAST = r"\d{1,2}[/.-]\d{1,2}[/.-]\d{4}|\d{1,2}[/-]\d{1,2}[/-]\d\d|\d\d\.\d\d\.\d\d"
_SPELLINGS = (
    r"\d{4}[/.-]\d{1,2}[/.-]\d{1,2}",
    r"\d{4}年\d{1,2}月(?:\d{1,2}日)?",
    r"(?:19|20)\d\d(?:[/-](?:0[1-9]|1[0-2])|[ -]?q[1-4])",
    r"(?:(?:0?[1-9]|1[0-2])/|q[1-4][ /-]?)(?:19|20)\d\d",
    r"(?:19|20)\d\d[ -]?w[0-5]\d",
    _YEAR_LAST,
    rf"{_DAY}[ /-]?{_MONTH},?[ /-]?\d\d(?:\d\d)?",
    rf"{_MONTH}[ /-](?:{_DAY},?[ /-]\d\d(?:\d\d)?|\d{{4}}|\d\d)",
    rf"\d{{4}}[ /-]{_MONTH}(?:[ /-]\d{{1,2}})?",
)
DATE = rf"(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{'|'.join(_SPELLINGS)}){_TAIL})"
_DURATION = r"(?:-?\d+ days?,? \+?)?\d{1,4}:[0-5]\d:[0-5]\d(?:[.,]\d+)?"
CLOCK = rf"(?i:{_CLOCK}|{_DURATION}|(?:[01]\d|2[0-4])\.[0-5]\d\.[0-5]\d)"
_LAYOUTS = ("%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "%d %b %Y", "%b-%y", "%G-W%V-%u", "mixed")
_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d\d(?:\d\d)?)\b"


def parse_dates(text: pd.Series, dayfirst: bool, last_year: int = LAST_YEAR) -> np.ndarray:
    """Times in UTC without a zone, and NaT for the cells that are no date.

    A year of two digits falls in the hundred years up to `last_year`.
    """
    is_short, text = _has_short_year(text), text.where(text.str.fullmatch(DATE))
    if not text.dropna().str.fullmatch(r"\d{4}-\d\d-\d\d[T \d:]*").all():
        text = _year_first(text, dayfirst)
    dates = _to_datetime(text, "ISO8601")
    for layout in _LAYOUTS:
        left = np.isnat(dates) & text.notna().to_numpy()
        if not left.any():
            break
        dates[left] = _to_datetime(text[left], layout)
    if (late := is_short & (dates >= np.datetime64(str(last_year + 1)))).any():
        dates[late] = pd.DatetimeIndex(dates[late]) - pd.DateOffset(years=100)
    return dates


def last_short_year(text: pd.Series, dayfirst: bool) -> int:
    """The end of a century that keeps years of two digits in one run, as births from 40 to 89."""
    dates = pd.DatetimeIndex(parse_dates(text[_has_short_year(text)], dayfirst))
    years = np.unique(dates.dropna().year % 100)
    if not len(years):
        return LAST_YEAR
    gaps = np.diff(years, append=years[0] + 100)
    latest = 2000 + years[gaps.argmax()]
    latest -= 100 * (latest >= 2050)
    return int(min(latest + gaps.max() // 2, LAST_YEAR))


def _has_short_year(text: pd.Series) -> np.ndarray:
    return ~text.str.contains(r"\d{4}").to_numpy(dtype=bool)


def _year_first(text: pd.Series, dayfirst: bool) -> pd.Series:
    # pandas takes `dayfirst` as a hint, cell by cell, and would mix both orders in one column.
    for pattern, replacement in (
        (_DAY_AND_MONTH, r"\3-\2-\1" if dayfirst else r"\3-\1-\2"),
        (r"^([0-6]\d-\d{1,2}-)", r"20\1"),
        (r"^([7-9]\d-\d{1,2}-)", r"19\1"),
        (r"^(\d{4})[年/.](\d{1,2})[月/.](\d{1,2})日?", r"\1-\2-\3"),
        (r"^(\d{4})年(\d{1,2})月$", r"\1-\2-1"),
        (r"^([qQ]\d)[ /-]?(\d{4})", r"\2\1"),
        (r"^(\d{4})[ -]?[wW](\d\d)$", r"\1-W\2-1"),
        (rf"(?i)(:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) ?{_ZONE}$", r"\1"),
        *((rf"^(\d{{4}})[ -]?[qQ]{each + 1}", rf"\1-{3 * each + 1}-1") for each in range(4)),
        (r" (\d\d)\.(\d\d)\.(\d\d)$", r" \1:\2:\3"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _to_datetime(text: pd.Series, layout: str) -> np.ndarray:
    if layout == "mixed":
        # The lenient parser would swap a thirteenth month for the day.
        text = text.mask(text.str.match(r"\d{4}-(?:1[3-9]|[2-9]\d)"))
    return as_dates(pd.to_datetime(text, format=layout, errors="coerce", utc=True))


def as_dates(column: pd.Series) -> np.ndarray:
    """Any datetime column in one unit and without a zone."""
    return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]").copy()


def evident_dayfirst(text: pd.Series) -> bool | None:
    """The order that the cells prove, or None where 01/02/2024 can be either."""
    day_then_month = text.str.match(r"(?:1[3-9]|[23]\d)[/.-]\d{1,2}[/.-]\d\d").sum()
    month_then_day = text.str.match(r"\d{1,2}[/.-](?:1[3-9]|[23]\d)[/.-]\d\d").sum()
    if day_then_month != month_then_day:
        return bool(day_then_month > month_then_day)
    return True if text.str.match(r"\d{1,2}\.\d{1,2}\.\d\d").any() else None


def of_either_order(text: pd.Series) -> pd.Series:
    """The cells that start with a day and a month."""
    return text[text.str.match(r"\d{1,2}[/-]\d{1,2}[/-]\d\d")]


def likelier_dayfirst(text: pd.Series) -> bool:
    """The order under which the cells, as they stand, take the smaller steps through time."""

    def travel(dayfirst: bool) -> float:
        days = parse_dates(text, dayfirst)
        steps = np.abs(np.diff(days[~np.isnat(days)]) / np.timedelta64(1, "D"))
        # Squares favour even steps: twelve months over twelve days and a jump of a year.
        return float(np.square(steps).sum())

    return travel(True) < travel(False)


def parse_clock(text: pd.Series) -> np.ndarray:
    """Times of day and durations as hours, and NaN for other cells."""
    parts = text.where(text.str.fullmatch(CLOCK)).str.lower()
    fields = parts.str.extract(r"(\d+)[:.](\d+)(?:[:.](\d+(?:\.\d+)?))?").astype(float).to_numpy()
    hours = np.where(parts.str.endswith("m"), fields[:, 0] % 12, fields[:, 0])
    hours += 12 * parts.str.endswith("pm").to_numpy(dtype=bool)
    hours += 24 * parts.str.extract(r"^(-?\d+) d")[0].astype(float).fillna(0).to_numpy()
    return hours + fields[:, 1] / 60 + np.nan_to_num(fields[:, 2]) / 3600
