"""What belongs to the method: its stages, curve, matrices and tuning."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from harness.report import plots
from harness.report.blocks import Block, Chart, Table
from harness.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    add_legend,
    canvas,
    legend_room,
    shortened,
)
from harness.runs import layout
from harness.runs.reading import Run
from harness.runs.wording import format_number, setting_text

_MAX_ROWS, _MAX_NAMED, _MAX_UNNAMED = 100, 20, 300


def method_blocks(run: Run) -> list[Block]:
    details = run.details
    blocks: list[Block] = []
    if "stages" in details:
        blocks.append(_stages(details["stages"]))
    if details.get("curve", {}).get("score"):
        blocks += [_curve(details["curve"], len(run.result["selected"])), _steps(details["curve"])]
    if "correlation" in details:
        blocks.append(_correlations(details["correlation"]))
    if "scatter" in details:
        blocks.append(_strongest_pair(details["scatter"]))
    if "grey" in details:
        blocks += _grey(details["grey"])
    if details.get("pairs"):
        blocks.append(_pairs(details["pairs"]))
    return blocks


def _stages(stages: list[dict[str, Any]]) -> Table:
    rows = [
        [each["name"], each["evidence"], f"{each['features_in']:,}", f"{each['features_out']:,}"]
        for each in stages
    ]
    return Table("Stages", ["Stage", "Judged by", "Features in", "Out"], "lwrr", rows, wide=True)


def _curve(curve: dict[str, Any], selected: int) -> Chart:
    sizes, scores = curve["n_features"], np.array(curve["score"], float)
    is_marked = selected in sizes
    chart, axes = canvas(top=legend_room(is_marked))
    axes.plot(sizes, scores, "o-" if len(sizes) <= 40 else "-", color=BLUE)
    if is_marked:
        axes.axvline(selected, color=ORANGE, linewidth=1.1, label=f"selected ({selected:,})")
        add_legend(chart)
    plots.scale_x(axes, sizes)
    axes.set_xlabel("features in the subset")
    plots.score_axis(axes, curve["label"])
    note = "What the selector saw as it chose, on its own training rows: not a held-out score."
    return Chart("search_path", "The path of the search", chart, note)


def _steps(curve: dict[str, Any]) -> Table:
    steps = list(zip(curve["n_features"], curve["feature"], curve["score"], strict=True))
    rows = [
        [f"{n:,}", name, format_number(score, steps[0][2])] for n, name, score in steps[:_MAX_ROWS]
    ]
    note = "Each subset is the one above it and one more feature."
    if len(rows) < len(steps):
        note += f" The first {len(rows)} of {len(steps):,}; {layout.DETAILS} has all."
    return Table("Step by step", ["Size", "Feature", curve["label"]], "rwr", rows, note)


def _named_matrix(matrix: dict[str, Any], **options: Any) -> Figure:
    """Rows are named and numbered, so that the columns need only numbers."""
    names = matrix["features"][:_MAX_NAMED]
    values = np.array(matrix["matrix"], float)[: len(names), : len(names)]
    rows = [f"{shortened(name, 21)} · {at}" for at, name in enumerate(names, 1)]
    step = 1 if len(names) <= 10 else 5
    columns = ["" if at % step else str(at) for at in range(1, len(names) + 1)]
    return plots.heatmap(values, rows, columns, **options)[0]


def _correlations(matrix: dict[str, Any]) -> Chart:
    scale = f"{matrix['method'].capitalize()} r"
    chart = _named_matrix(matrix, scale=scale, cmap="RdBu_r", vmin=-1, vmax=1)
    note = "The most collinear pairs come first. Columns are numbered as the rows are."
    if len(matrix["features"]) > _MAX_NAMED:
        note += f" Only {_MAX_NAMED} features are shown."
    return Chart("correlation", "Correlation between features", chart, note)


def _strongest_pair(pair: dict[str, Any]) -> Chart:
    chart, axes = plots.scatter(pair["x"], pair["y"], pair["x_name"], pair["y_name"])
    axes.text(1, 1.01, f"r = {pair['r']:.3f}", transform=axes.transAxes, ha="right", va="bottom")
    note = f"{pair['y_name']} was dropped in favour of {pair['x_name']}."
    return Chart("collinear_pair", "The strongest collinear pair", chart, note)


def _pairs(pairs: list[dict[str, Any]]) -> Table:
    rows = [[each["dropped"], each["kept"], f"{each['r']:.3f}"] for each in pairs[:_MAX_ROWS]]
    note = ""
    if len(rows) < len(pairs):
        note = f"The strongest {len(rows)} of {len(pairs):,}; {layout.FEATURES} has all."
    headers = ["Dropped", "In favour of", "|r|"]
    return Table("Dropped as collinear", headers, "wwr", rows, note, wide=True)


def _grey(matrix: dict[str, Any]) -> list[Chart]:
    options: dict[str, Any] = {"scale": "grey relational grade", "cmap": "Blues"}
    note = "How closely each column's feature follows the row's. The best features come first."
    charts = [Chart("grey", "Grey relational grades", _named_matrix(matrix, **options), note)]
    if len(matrix["features"]) > _MAX_NAMED:
        values = np.array(matrix["matrix"], float)[:_MAX_UNNAMED, :_MAX_UNNAMED]
        chart, _ = plots.heatmap(values, [], [], **options)
        title = f"Grey relational grades among {len(values)} features"
        charts.append(Chart("grey_overview", title, chart, "In the same order, from the top left."))
    return charts


def tuning_blocks(run: Run) -> list[Block]:
    if run.trials is None:
        return []
    last = run.trials["fold"].max()
    return [_history(run.result, run.trials[run.trials["fold"] == last]), _tuned(run, run.trials)]


def _history(result: dict[str, Any], trials: pd.DataFrame) -> Chart:
    complete, pruned = (trials[trials["state"] == state] for state in ("complete", "pruned"))
    best = complete["score"].cummax() if result["higher_is_better"] else complete["score"].cummin()
    chart, axes = canvas(top=legend_room(2 + bool(len(pruned))))
    axes.plot(complete["trial"] + 1, complete["score"], "o", color=BLUE, label="trial", zorder=3)
    axes.step(complete["trial"] + 1, best, where="post", color=ORANGE, label="best so far")
    if len(pruned):
        axes.plot(pruned["trial"] + 1, pruned["score"], "x", color=GREY, label="stopped early")
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel("trial")
    plots.score_axis(axes, f"inner {result['metric_label']}")
    add_legend(chart)
    note = "The last study, which tuned what is delivered. Each fold was tuned by its own."
    if failed := int((trials["state"] == "fail").sum()):
        note += f" Failed trials: {failed}."
    return Chart("tuning", "Tuning history", chart, note)


def _tuned(run: Run, trials: pd.DataFrame) -> Table:
    complete = trials[trials["state"] == "complete"]
    ordered = complete.sort_values(
        "score", ascending=not run.result["higher_is_better"], kind="stable"
    )
    bests = ordered.drop_duplicates("fold").sort_values("fold")
    rows = [
        [
            key,
            setting_text(run.result["tuned"].get(key, bests[key].iloc[-1])),
            ", ".join(map(setting_text, bests[key].tolist()[:-1])),
        ]
        for key in trials.columns[2 : trials.columns.get_loc("state")]
    ]
    note = "Values that differ widely between folds matter little, or are poorly determined."
    return Table("Tuned parameters", ["Key", "Delivered", "Best in each fold"], "lrw", rows, note)
