"""The look of every figure, and its way out as SVG or PNG.

Margins are fixed and pyplot is never imported: layout engines would double the time to draw.
"""

import contextlib
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK, AMBER, SKY = PALETTE = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)
# report.css finds these by their values, to give them others in the dark.
INK, GREY, PALE, FAINT = "#1d2733", "#5d6875", "#b9c2cc", "#e3e8ed"

# Inches. Two fit side by side on a page, and one is still legible on a phone.
WIDTH = 4.7
_INCHES_A_CHARACTER = 0.076
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Arial Unicode MS",
)
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": PALE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "grid.color": FAINT,
    "xtick.color": PALE,
    "ytick.color": PALE,
    "xtick.labelcolor": GREY,
    "ytick.labelcolor": GREY,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
}


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    """Figures are both built and written inside this, whatever the user's matplotlibrc says."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fallback = [name for name in _CJK_FONTS if name in installed][:1]
    fonts = {"font.family": ["DejaVu Sans", *fallback, "sans-serif"]}
    with style.context(["default", _STYLE | fonts]), warnings.catch_warnings():
        # SVG text is drawn by the reader's own fonts, so a glyph missing here is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class HouseFigure(Figure):
    """Shows itself in a notebook, which a figure made without pyplot would not."""

    def _repr_svg_(self) -> str:
        with house_style():
            return inline_svg(self)


def canvas(
    height: float = 2.3,
    *,
    left: float = 0.78,
    right: float = 0.15,
    top: float = 0.2,
    bottom: float = 0.52,
) -> tuple[Figure, Axes]:
    """One pair of axes of that `height`, inside margins given in inches."""
    total = height + top + bottom
    figure = HouseFigure(figsize=(WIDTH, total))
    axes = figure.add_axes(
        (left / WIDTH, bottom / total, 1 - (left + right) / WIDTH, height / total)
    )
    axes.locator_params(nbins=5)
    return figure, axes


def legend_room(entries: int) -> float:
    return 0.2 + 0.2 * -(-entries // 2)


def add_legend(figure: Figure, **options: Any) -> None:
    figure.legend(loc="upper left", ncols=2, borderaxespad=0, columnspacing=1.4, **options)


def shortened(name: object, most: int = 26) -> str:
    """One line, `most` Latin letters wide. The middle goes, as names often differ at the end."""
    text = "".join(each if each.isprintable() else " " for each in str(name))
    if _width(text) <= most:
        return text
    head, tail = text[: most * 3 // 5], text[-(most * 2 // 5 - 1) :]
    while _width(head) > most * 3 // 5:
        head = head[:-1]
    while _width(head + tail) >= most:
        tail = tail[1:]
    return f"{head}…{tail}"


def distinct_labels(names: Sequence[str], most: int = 26) -> list[str]:
    """Shortened, but never so that one label fits two names."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(shortened(name, most), []).append(name)
    labels = {}
    for label, group in alike.items():
        # Names that look alike are shown from just before the place where they differ.
        differs = (len(set(letters)) > 1 for letters in zip_longest(*group))
        start = next((at for at, differ in enumerate(differs) if differ), 0) - 4
        for name in group:
            labels[name] = shortened(f"…{name[start:]}", most) if start > 0 else label
    uses = Counter(labels.values())
    return [labels[name] + f" #{at}" * (uses[labels[name]] > 1) for at, name in enumerate(names, 1)]


def room_for(labels: Iterable[str]) -> float:
    return 0.2 + _INCHES_A_CHARACTER * max(map(_width, labels), default=0)


def _width(text: str) -> float:
    return sum(
        1.8 if unicodedata.east_asian_width(each) in "WF" else 1.2 if each.isupper() else 1
        for each in text
    )


def inline_svg(figure: Figure) -> str:
    """Without the XML prologue, and the group ids that would repeat from figure to figure."""
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    svg = text.getvalue()
    return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".svg":
        figure.savefig(path, metadata={"Date": None})
    else:
        figure.savefig(path, dpi=300)
