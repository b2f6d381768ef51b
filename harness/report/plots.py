"""The kinds of plot that several sections share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from harness.report.blocks import Matrix, Table
from harness.report.drawing import (
    BLUE,
    FAINT,
    GREY,
    INK,
    ORANGE,
    WIDTH,
    canvas,
    distinct_labels,
    room_for,
    shortened,
)
from harness.runs.wording import setting_text, short_number

MAX_POINTS = 1000
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1.1, "dashes": (5, 3)}


def scale_x(axes: Axes, values: Any) -> None:
    """Ticks at the values themselves, on a logarithmic axis if they span a wide range."""
    distinct = np.unique(np.asarray(values, float))
    positive = distinct[distinct > 0]
    if len(positive) > 2 and distinct[0] >= 0 and positive[-1] >= 20 * positive[0]:
        if distinct[0] > 0:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=positive[0], linscale=0.3)
        axes.xaxis.set_minor_locator(NullLocator())
    places = axes.xaxis.get_transform().transform(distinct)
    longest = max(len(setting_text(value)) for value in distinct.tolist())
    gap, ticks = np.ptp(places) * (0.04 + 0.022 * longest), [0]
    for at, place in enumerate(places):
        if place - places[ticks[-1]] > gap:
            ticks.append(at)
    axes.set_xticks(distinct[ticks], [setting_text(value) for value in distinct[ticks].tolist()])


def score_axis(axes: Axes, label: str) -> None:
    axes.set_ylabel(shortened(label, 40))
    axes.yaxis.set_major_formatter(FuncFormatter(tick_text))
    axes.grid(axis="y")


def tick_text(value: float, _: object = None) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e6 and value % 1 == 0 else f"{value + 0:.6g}"


def limits_without_blow_ups(
    scores: Any, baseline: float, higher_is_better: bool
) -> tuple[float, float] | None:
    """For the score axis, if scores far worse than the baseline would flatten the rest."""
    sign = 1 if higher_is_better else -1
    signed = sign * np.asarray(scores, float)
    best = max(signed.max(), sign * baseline)
    span = max(best - sign * baseline, 0.5 * abs(baseline), best - signed.max()) or 1.0
    sound = signed >= sign * baseline - 3 * span
    if sound.all():
        return None
    worst = signed[sound].min(initial=sign * baseline)
    room = max(best - worst, 0.5 * span) / 2
    low, high = sorted([sign * (worst - room), sign * (best + room)])
    return low, high


def scatter(x: Any, y: Any, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """Of a fixed sample of the points, if there are many."""
    shown = np.random.default_rng(0).choice(len(x), min(len(x), MAX_POINTS), replace=False)
    figure, axes = canvas(2.7, left=0.9)
    alpha = 0.6 if len(shown) < 200 else 0.35
    axes.plot(np.asarray(x)[shown], np.asarray(y)[shown], "o", color=BLUE, alpha=alpha, mew=0)
    axes.set(xlabel=shortened(x_label, 46), ylabel=shortened(y_label, 36))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(FuncFormatter(tick_text))
    axes.locator_params(axis="x", nbins=4)
    axes.grid()
    return figure, axes


def unit_square(x_label: str, y_label: str, top: float = 0.2) -> tuple[Figure, Axes]:
    figure, axes = canvas(2.7, left=0.9, top=top)
    axes.set(xlabel=shortened(x_label, 46), ylabel=shortened(y_label, 36))
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.02))
    axes.grid()
    return figure, axes


def calibration(means: pd.DataFrame, x_label: str, y_label: str) -> Figure:
    """Of the table that `curves.group_means` gives, as is `means_table`."""
    figure, axes = scatter([], [], x_label, y_label)
    ends = [0, means[["predicted", "actual"]].max(axis=None)]
    axes.plot(ends, ends, **GUIDE)
    axes.plot(means["predicted"], means["actual"], "o-", color=BLUE)
    return figure


def means_table(means: pd.DataFrame) -> Table:
    rows = [[f"{n:,}", *map(short_number, pair)] for n, *pair in means.itertuples(index=False)]
    return Table("", ["Rows", "Mean prediction", "Actual mean"], "rrr", rows)


def heatmap(
    values: Any,
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    scale: str = "",
    x_label: str = "",
    y_label: str = "",
    **colours: Any,
) -> tuple[Figure, AxesImage]:
    """`scale` names the colour bar, if there is to be one. Without `rows`, no cell is named."""
    left, right = max(0.5, room_for(rows) + 0.25 * bool(y_label)), 0.9 if scale else 0.15
    width = WIDTH - left - right
    height = max(0.17 * len(rows), min(2.4, 0.9 * len(rows))) if rows else width
    slanted = _is_crowded(columns, width)
    bottom = 0.25 * bool(x_label) + (room_for(columns) if slanted else 0.3)
    figure, axes = canvas(height, left=left, right=right, top=0.12, bottom=bottom)
    image = axes.imshow(np.asarray(values, float), aspect="auto", interpolation="none", **colours)
    upright: dict[str, Any] = {
        "rotation": 90,
        "ha": "right",
        "va": "center",
        "rotation_mode": "anchor",
    }
    axes.set_xticks(range(len(columns)), columns, **(upright if slanted else {}))
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
    axes.set(xlabel=x_label, ylabel=y_label, facecolor="#e4e4e4")
    if scale:
        bar = axes.inset_axes((1 + 0.08 / width, 0, 0.1 / width, 1))
        figure.colorbar(image, cax=bar, label=scale, ticks=MaxNLocator(4))
        bar.spines[:].set_visible(False)
        bar.tick_params(length=0, labelsize=8.5)
    return figure, image


def matrix_figure(matrix: Matrix) -> Figure:
    pale, dark = matrix.limits
    rows, columns = distinct_labels(matrix.rows, 22), distinct_labels(matrix.columns, 16)
    if matrix.numbered:
        rows = [f"{label} · {at}" for at, label in enumerate(rows, 1)]
    if matrix.numbered and len(columns) > 10:
        columns = ["" if each.isdigit() and int(each) % 5 else each for each in columns]
    figure, image = heatmap(
        matrix.values,
        rows,
        columns,
        scale=matrix.scale,
        x_label=shortened(matrix.across, 36),
        y_label=shortened(matrix.down, 24),
        cmap="RdBu" if matrix.signed else "Blues" if dark >= pale else "Blues_r",
        vmin=-dark if matrix.signed else min(pale, dark),
        vmax=max(pale, dark),
    )
    _write_in_cells(image, matrix.texts)
    if matrix.marked:
        corner = (matrix.marked[1] - 0.5, matrix.marked[0] - 0.5)
        image.axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec=ORANGE, lw=2, clip_on=False))
    return figure


def _is_crowded(labels: Sequence[str], width: float) -> bool:
    return room_for(labels) - 0.2 > width / max(1, sum(map(bool, labels)))


def _write_in_cells(image: AxesImage, texts: Sequence[Sequence[str]]) -> None:
    """In smaller type where the cells are narrow, down to what can still be read."""
    axes = image.axes
    cell = axes.get_position().width * WIDTH / len(texts[0])
    size = 8.5 * min(1, cell / max(0.01, room_for(text for row in texts for text in row) - 0.2))
    if size < 3.5:
        return
    colours = image.to_rgba(np.ma.asarray(image.get_array()))
    is_dark = (colours[..., :3] @ (0.3, 0.59, 0.11) < 0.5) & (colours[..., 3] > 0)
    for (row, column), dark in np.ndenumerate(is_dark):
        colour = "white" if dark else INK
        axes.text(
            column, row, texts[row][column], color=colour, size=size, ha="center", va="center"
        )


def membership(chosen: Any, rows: Sequence[str], columns: Sequence[str], x_label: str) -> Figure:
    """A grid of squares, filled where `chosen`."""
    left = room_for(rows)
    figure, axes = canvas(0.2 * len(rows), left=left, top=0.1)
    size = min(10.0, 55 * (WIDTH - left - 0.15) / len(columns))
    for filled, colour in (True, BLUE), (False, FAINT):
        y, x = np.nonzero(np.asarray(chosen) == filled)
        axes.plot(x, y, "s", color=colour, ms=size, mew=0)
    step = -(-len(columns) // 12)
    axes.set_xticks(range(0, len(columns), step), columns[::step])
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel=x_label, xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
    return figure
