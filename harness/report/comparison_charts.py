"""The charts of one group of compared runs. A run is known by its rank."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from harness.report import plots
from harness.report.blocks import Chart, direction
from harness.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    PALETTE,
    add_legend,
    canvas,
    legend_room,
    room_for,
    shortened,
)
from harness.runs import layout
from harness.runs.reading import read_run
from harness.runs.wording import short_labels

_MAX_RUNS, _MAX_FEATURES, _MAX_CURVES = 20, 25, 500
_MARKERS = "os^Dv*"


def comparison_charts(group: dict[str, Any]) -> list[Chart]:
    labels, curves = _labels(group["runs"]), [_curve(run["path"]) for run in group["runs"]]
    charts = [_ranking(group, labels), _curves(group, labels, curves), _front(group, curves)]
    if len(labels) > 1 and any(run["selected"] for run in group["runs"][:_MAX_RUNS]):
        charts.append(_agreement(group["runs"]))
    return charts


def _labels(runs: list[dict[str, Any]]) -> list[str]:
    return [
        f"{rank}. {shortened(label, 21)}" for rank, label in enumerate(short_labels(runs)[1], 1)
    ]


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


def _baseline(group: dict[str, Any]) -> float:
    return group["winner"]["references"]["baseline"]["value"]


def _baseline_style(group: dict[str, Any]) -> dict[str, Any]:
    return {"color": GREY, "linewidth": 1.1, "dashes": (5, 3), "label": group["baseline_label"]}


def _ranking(group: dict[str, Any], labels: list[str]) -> Chart:
    runs, labels = pd.DataFrame(group["runs"][:_MAX_RUNS]), labels[:_MAX_RUNS]
    height = max(0.2 * len(runs), min(2.3, 0.45 * len(runs)))
    entries = 1 + runs["beats_baseline"].nunique()
    chart, axes = canvas(height, left=room_for(labels), right=0.25, top=legend_room(entries))
    axes.hlines(runs.index, runs["low"], runs["high"], color=BLUE, alpha=0.45, linewidth=2.5)
    for beats, face, label in (True, BLUE, "beats the baseline"), (False, "white", "not shown to"):
        if len(own := runs[runs["beats_baseline"] == beats]):
            axes.plot(own["score"], own.index, "o", color=BLUE, mfc=face, ms=6, label=label)
    axes.axvline(_baseline(group), **_baseline_style(group))
    axes.set_yticks(runs.index, labels)
    axes.set_ylim(len(runs) - 0.5, -0.5)
    axes.set_xlabel(f"{group['metric_label']} ({direction(group)})")
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x")
    add_legend(chart)
    note = "Overlapping runs may still differ: the table's gains compare them row by row."
    if len(runs) < len(group["runs"]):
        note += f" The best {len(runs)} runs are drawn."
    return Chart("ranking", "Scores, with 95% intervals", chart, note)


def _size_axes(axes: Axes, group: dict[str, Any], points: pd.Series) -> str:
    axes.axhline(_baseline(group), **_baseline_style(group))
    plots.scale_x(axes, points.index)
    axes.set_xlabel("features in the subset")
    plots.score_axis(axes, f"{group['metric_label']} ({direction(group)})")
    return plots.crop_blow_ups(axes, points, _baseline(group), group["higher_is_better"])


def _curves(group: dict[str, Any], labels: list[str], curves: list[pd.Series]) -> Chart:
    chart, axes = canvas(top=legend_room(min(len(curves), len(PALETTE)) + 1))
    if rest := curves[len(PALETTE) : _MAX_CURVES]:
        lines = [np.column_stack([curve.index, curve]) for curve in rest]
        axes.add_collection(LineCollection(lines, colors=PALE, linewidths=0.7, zorder=1))
        lone = np.array([line[0] for line in lines if len(line) == 1]).reshape(-1, 2)
        axes.plot(*lone.T, "o", color=PALE, ms=3, zorder=1)
    for curve, label, colour, marker in zip(curves, labels, PALETTE, _MARKERS, strict=False):
        axes.plot(curve.index, curve, color=colour, marker=marker, label=label, linewidth=1.2)
    note = "Each run's best plain score at each size."
    if rest:
        note += f" The next {len(rest)} runs are grey."
    note += _size_axes(axes, group, pd.concat(curves[:_MAX_CURVES]))
    add_legend(chart)
    return Chart("curves", "Every run's curve", chart, note)


def pareto_front(points: pd.Series, higher_is_better: bool) -> pd.Series:
    """Of scores indexed by size, those that are better than every smaller subset's."""
    sign = 1 if higher_is_better else -1
    merits = (sign * points).groupby(level=0).max()
    return sign * merits[merits > merits.cummax().shift(fill_value=-np.inf)]


def _front(group: dict[str, Any], curves: list[pd.Series]) -> Chart:
    points = pd.concat(curves)
    front = pareto_front(points, group["higher_is_better"])
    shown = points.sample(min(len(points), plots.MAX_POINTS), random_state=0)
    chart, axes = canvas(top=legend_room(4))
    axes.plot(shown.index, shown, "o", color=PALE, mew=0, label="subsets tried")
    axes.step(front.index, front, "o-", where="post", color=BLUE, label="Pareto front")
    smallest = group["smallest"]
    mark: dict[str, Any] = {"mfc": "none", "mec": ORANGE, "mew": 1.5, "ms": 10}
    axes.plot(smallest["n_features"], smallest["score"], "s", label="smallest tied", **mark)
    note = "On the front, no subset is both smaller and better. The square marks the smallest "
    note += "subset that cannot be told apart from the winner."
    if len(shown) < len(points):
        note += f" The grey dots are a sample of {len(shown):,}."
    note += _size_axes(axes, group, points)
    add_legend(chart)
    return Chart("pareto", "Score against size", chart, note)


def _agreement(runs: list[dict[str, Any]]) -> Chart:
    shown = runs[:_MAX_RUNS]
    counts = Counter(name for run in shown for name in run["selected"])
    names = [name for name, _ in counts.most_common(_MAX_FEATURES)]
    subsets = [set(run["selected"]) for run in shown]
    chart = plots.membership(
        [[name in subset for subset in subsets] for name in names],
        [shortened(name) for name in names],
        [str(rank) for rank in range(1, len(shown) + 1)],
        "run, by rank",
    )
    note = "A filled square is a feature that the run selected. The most agreed on come first."
    if len(names) < len(counts):
        note += f" {len(names)} of {len(counts):,} features are shown."
    if len(shown) < len(runs):
        note += f" Only the best {len(shown)} runs count."
    return Chart("agreement", "Where the runs agree", chart, note)
