"""What a page is made of. Every string here is plain text: the templates escape it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Chart:
    name: str  # of its file, when it is saved
    title: str
    figure: Figure
    note: str = ""

    kind: ClassVar[str] = "chart"


class Cell(NamedTuple):
    text: str
    style: str = ""
    remark: str = ""
    link: str = ""


@dataclass(frozen=True)
class Table:
    """`columns` has a letter for each: `l` left, `r` a figure, `w` text that may wrap."""

    title: str
    headers: Sequence[str]
    columns: str
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""
    marked: int | None = None
    wide: bool = False
    folded: bool = False

    kind: ClassVar[str] = "table"


@dataclass(frozen=True)
class Names:
    """Features ready to copy."""

    title: str
    names: Sequence[str]
    note: str = ""
    kept: frozenset[str] = field(default_factory=frozenset)


Block = Chart | Table
_MAX_NAMES = 2000


def names_to_copy(title: str, names: list[str], note: str = "", kept: Sequence[str] = ()) -> Names:
    if len(names) > _MAX_NAMES:
        note += f" Only the first {_MAX_NAMES:,} are shown and copied; the run's folder has all."
    return Names(f"{title} ({len(names):,})", names[:_MAX_NAMES], note, frozenset(kept))


def yes_or_no(beats: bool) -> Cell:
    return Cell("yes", "better") if beats else Cell("no", "unclear")


def direction(result: dict[str, Any]) -> str:
    return "higher is better" if result["higher_is_better"] else "lower is better"
