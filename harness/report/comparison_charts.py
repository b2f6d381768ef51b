"""The charts of one group of compared runs. A run is known by its rank."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from harness.report import plots
from harness.report.blocks import Chart, Table
from harness.report.drawing import (
    BLUE,
    ORANGE,
    PALE,
    PALETTE,
    add_legend,
    canvas,
    distinct_labels,
    legend_room,
    room_for,
)
from harness.runs import layout
from harness.runs.comparison_types import Group, Ranked
from harness.runs.reading import read_run
from harness.runs.verdict import group_result
from harness.runs.wording import direction, score_text, short_labels

_MAX_RUNS, _MAX_FEATURES, _MAX_CURVES, _MAX_SIZES = 20, 25, 500, 60
_MARKERS = "os^Dv*"


def comparison_charts(group: Group) -> list[Chart]:
    runs = group["runs"]
    short = distinct_labels(short_labels(runs)[1][:_MAX_RUNS], 21)
    labels = [f"{rank}. {label}" for rank, label in enumerate(short, 1)]
    # Runs that picked the same subset may still have tried different ones.
    paths = [run["path"] for run in runs] + [each["path"] for run in runs for each in run["same"]]
    curves = [_curve(path) for path in paths[:_MAX_CURVES]]
    charts = [_ranking(group, labels), _curves(group, labels, curves), _front(group, curves)]
    if len(runs) > 1 and any(run["selected"] for run in runs[:_MAX_RUNS]):
        charts.append(_agreement(runs))
    return charts


def _curve(path: str) -> pd.Series:
    """The run's best plain score at each size of subset."""
    run = read_run(path)
    with run.reading(layout.CANDIDATES):
        table = run.candidates[np.isfinite(run.candidates["score"])]
        if run.result["validation"]["holdout"]:
            # As in the ranking: the held-out rows must not be used to choose again.
            table = table[table["picked"]]
        by_size = table.groupby("n_features")["score"]
        return by_size.max() if run.result["higher_is_better"] else by_size.min()


def _baseline(group: Group) -> float:
    return group["winner"]["references"]["baseline"]["value"]


def _is_near_baseline(group: Group, scores: Any) -> bool:
    """A baseline further off than the scores are spread would only flatten their differences."""
    scores = np.asarray(scores, float)
    is_beaten = all(run["beats_baseline"] for run in group["runs"])
    return not is_beaten or np.abs(scores - _baseline(group)).min() <= np.ptp(scores)


def _baseline_note(group: Group, scores: Any) -> str:
    if _is_near_baseline(group, scores):
        return ""
    baseline = score_text(group_result(group), _baseline(group))
    return f" The {group['baseline_label']} ({baseline}) is far worse, and not drawn."


def _ranking(group: Group, labels: list[str]) -> Chart:
    runs = pd.DataFrame(group["runs"][:_MAX_RUNS])
    ends = runs[["low", "high"]]

    def draw() -> Figure:
        height = max(0.2 * len(runs), min(2.3, 0.45 * len(runs)))
        entries = 1 + runs["beats_baseline"].nunique()
        figure, axes = canvas(height, left=room_for(labels), right=0.25, top=legend_room(entries))
        axes.hlines(runs.index, runs["low"], runs["high"], color=BLUE, alpha=0.45, linewidth=2.5)
        for beats, own in runs.groupby("beats_baseline", sort=False):
            face, label = (BLUE, "beats the baseline") if beats else ("white", "not shown to")
            axes.plot(own["score"], own.index, "o", color=BLUE, mfc=face, ms=6, label=label)
        if _is_near_baseline(group, ends):
            axes.axvline(_baseline(group), label=group["baseline_label"], **plots.GUIDE)
        axes.set_yticks(runs.index, labels)
        axes.set_ylim(len(runs) - 0.5, -0.5)
        axes.set_xlabel(f"{group['metric_label']} ({direction(group)})")
        axes.locator_params(axis="x", nbins=4)
        axes.grid(axis="x")
        add_legend(figure)
        return figure

    note = "Overlapping runs may still differ: the table's gains compare them row by row."
    if len(runs) < len(group["runs"]):
        note += f" The best {len(runs)} runs are drawn."
    return Chart("ranking", "Scores, with 95% intervals", draw, note + _baseline_note(group, ends))


def _limits(group: Group, points: pd.Series) -> tuple[float, float] | None:
    return plots.limits_without_blow_ups(points, _baseline(group), group["higher_is_better"])


def _size_axes(axes: Axes, group: Group, points: pd.Series) -> None:
    if _is_near_baseline(group, points):
        axes.axhline(_baseline(group), label=group["baseline_label"], **plots.GUIDE)
    plots.scale_x(axes, points.index)
    axes.set_xlabel("columns")
    plots.score_axis(axes, f"{group['metric_label']} ({direction(group)})")
    axes.set_ylim(_limits(group, points))


def _size_note(group: Group, points: pd.Series) -> str:
    cropped = " Scores far worse than the baseline lie off the chart."
    return _baseline_note(group, points) + cropped * bool(_limits(group, points))


def _by_size(group: Group, columns: dict[str, pd.Series]) -> Table:
    table, result = pd.DataFrame(columns).sort_index().head(_MAX_SIZES), group_result(group)
    rows = [
        [f"{size:,}", *(score_text(result, y) for y in own)] for size, *own in table.itertuples()
    ]
    return Table("", ["Columns", *columns], "r" * (1 + len(columns)), rows)


def _curves(group: Group, labels: list[str], curves: list[pd.Series]) -> Chart:
    named = dict(zip(labels, curves[: len(PALETTE)], strict=False))
    points, rest = pd.concat(curves), curves[len(named) :]

    def draw() -> Figure:
        figure, axes = canvas(left=0.9, top=legend_room(len(named) + 1))
        if lines := [np.column_stack([curve.index, curve]) for curve in rest]:
            axes.add_collection(LineCollection(lines, colors=PALE, linewidths=0.7, zorder=1))
            lone = np.array([line[0] for line in lines if len(line) == 1]).reshape(-1, 2)
            axes.plot(*lone.T, "o", color=PALE, ms=3, zorder=1)
        for (label, curve), colour, marker in zip(named.items(), PALETTE, _MARKERS, strict=False):
            axes.plot(curve.index, curve, color=colour, marker=marker, label=label, linewidth=1.2)
        _size_axes(axes, group, points)
        add_legend(figure)
        return figure

    note = "Each run's best plain score at each size."
    note += f" The next {len(rest)} runs are grey." * bool(rest) + _size_note(group, points)
    return Chart("curves", "Every run's curve", draw, note, _by_size(group, named))


def pareto_front(points: pd.Series, higher_is_better: bool) -> pd.Series:
    """Of scores indexed by size, those that are better than every smaller subset's."""
    sign = 1 if higher_is_better else -1
    signed = (sign * points).groupby(level=0).max()
    return sign * signed[signed > signed.cummax().shift(fill_value=-np.inf)]


def _front(group: Group, curves: list[pd.Series]) -> Chart:
    points, smallest = pd.concat(curves), group["smallest"]
    front = pareto_front(points, group["higher_is_better"])
    shown = points.sample(min(len(points), plots.MAX_POINTS), random_state=0)

    def draw() -> Figure:
        figure, axes = canvas(left=0.9, top=legend_room(4))
        axes.plot(shown.index, shown, "o", color=PALE, mew=0, label="subsets tried")
        axes.step(front.index, front, "o-", where="post", color=BLUE, label="best so far")
        mark: dict[str, Any] = {"mfc": "none", "mec": ORANGE, "mew": 1.5, "ms": 10}
        axes.plot(smallest["n_features"], smallest["score"], "s", label="within tolerance", **mark)
        _size_axes(axes, group, points)
        add_legend(figure)
        return figure

    note = "On the line, no subset is both smaller and better. The square marks the smallest "
    note += "subset whose score is within the tolerance of the best."
    if len(shown) < len(points):
        note += f" The grey dots are a sample of {len(shown):,}."
    numbers = _by_size(group, {group["metric_label"]: front})
    return Chart("pareto", "Score against size", draw, note + _size_note(group, points), numbers)


def _agreement(runs: list[Ranked]) -> Chart:
    subsets = [set(run["selected"]) for run in runs[:_MAX_RUNS]]
    counts = Counter(name for run in runs[:_MAX_RUNS] for name in run["selected"])
    names = [name for name, _ in counts.most_common(_MAX_FEATURES)]
    chosen = [[name in subset for subset in subsets] for name in names]
    ranks = np.arange(1, len(subsets) + 1).astype(str)
    draw = partial(plots.membership, chosen, distinct_labels(names), ranks.tolist(), "run, by rank")
    note = "A filled square is a column that the run selected. The most agreed on come first."
    if len(names) < len(counts):
        note += f" {len(names)} of {len(counts):,} columns are shown."
    if len(subsets) < len(runs):
        note += f" Only the best {len(subsets)} runs count."
    rows = [[name, ", ".join(ranks[own])] for name, own in zip(names, chosen, strict=True)]
    numbers = Table("", ["Column", "Selected by runs"], "ww", rows)
    return Chart("agreement", "Where the runs agree", draw, note, numbers)
