"""What a page is made of. Every string here is plain text: the templates escape it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from matplotlib.figure import Figure

MAX_NAMES = 2000


class Cell(NamedTuple):
    text: str
    style: str = ""
    remark: str = ""
    link: str = ""


@dataclass(frozen=True)
class Table:
    """`columns` has a letter for each: `l` left, `r` a number, `w` text that may wrap."""

    title: str
    headers: Sequence[str]
    columns: str
    rows: Sequence[Sequence[str | Cell | list[Cell]]]
    note: str = ""
    marked: int | None = None
    wide: bool = False

    kind: ClassVar[str] = "table"


@dataclass(frozen=True)
class Chart:
    """Drawn only when it is asked for. `numbers` is None if another table of the page has them."""

    name: str  # of its file, when it is saved
    title: str
    draw: Callable[[], Figure]
    note: str = ""
    numbers: Table | None = None

    kind: ClassVar[str] = "chart"


@dataclass(frozen=True)
class Matrix:
    """A shaded table on the page, where names can wrap, and a heat map when it is saved."""

    name: str
    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: np.ndarray
    texts: Sequence[Sequence[str]]
    limits: tuple[float, float]  # the values of the palest and the darkest cell
    note: str = ""
    scale: str = ""
    across: str = ""
    down: str = ""
    signed: bool = False  # the mirror images of those values take a second colour
    numbered: bool = False  # each row shows its number, by which the columns name it
    marked: tuple[int, int] | None = None

    kind: ClassVar[str] = "matrix"

    @property
    def shades(self) -> list[list[int]]:
        """In percent, negative for the second colour."""
        pale, dark = self.limits
        shares = np.nan_to_num((self.values - pale) / (dark - pale or 1))
        return (100 * shares.clip(-self.signed, 1)).round().astype(int).tolist()


Block = Chart | Matrix | Table


class Name(NamedTuple):
    text: str
    style: str = ""
    sign: str = ""


@dataclass(frozen=True)
class Names:
    """Columns to show, and their `headers` in the user's file, which are what is copied."""

    title: str
    names: Sequence[Name]
    headers: Sequence[str]
    note: str = ""


def names_to_copy(
    title: str, names: Sequence[Name], spellings: Mapping[str, list[str]], note: str = ""
) -> Names:
    if len(names) > MAX_NAMES:
        note += f" Only the first {MAX_NAMES:,} are shown and copied; the run's folder has all."
    shown = names[:MAX_NAMES]
    headers = (header for name in shown for header in spellings.get(name.text, [name.text]))
    return Names(f"{title} ({len(names):,})", shown, list(dict.fromkeys(headers)), note)


def outcome_cell(outcome: str, remark: str = "") -> Cell:
    return Cell(outcome, {"yes": "better", "no": "unclear", "failed": "worse"}[outcome], remark)
