"""The sweep: score against what was swept, and the table of subsets."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from harness.data.notes import listing
from harness.evidence.metrics import METRICS
from harness.report import plots
from harness.report.blocks import Block, Cell, Chart, Table, direction, yes_or_no
from harness.report.drawing import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    PALE,
    add_legend,
    canvas,
    legend_room,
    shortened,
)
from harness.runs import layout
from harness.runs.reading import Run
from harness.runs.wording import format_number, interval, key_label, setting_text

_MAX_ROWS, _MAX_NAMES, _MAX_CELLS_A_SIDE = 100, 25, 20
_MARKS: dict[str, dict[str, Any]] = {
    "best": {"marker": "o", "ms": 11, "mec": ORANGE, "label": "best"},
    "smallest": {"marker": "s", "ms": 9, "mec": INK, "label": "smallest tied with it"},
    "tuned": {"marker": "D", "ms": 6, "mec": GREEN, "label": "tuned"},
}


def subset_blocks(run: Run) -> list[Block]:
    if len(run.candidates) < 2:
        return []
    scored, keys = run.candidates[np.isfinite(run.candidates["score"])], run.swept_keys
    blocks: list[Block] = []
    if keys and scored[keys[0]][~scored["tuned"]].nunique(dropna=False) > 1:
        blocks.append(_curve(run.result, scored, keys))
    if len(keys) > 1:
        blocks.append(_heatmap(run.result, run.candidates[~run.candidates["tuned"]], *keys[:2]))
    if not keys:
        keys = list(run.result["tuned"])
        keys = [key for key in (k.removeprefix("selector.") for k in keys) if key in scored]
    shown = _shown(run)
    return [*blocks, _scores(run, shown, keys), _members(shown, keys)]


def _curve(result: dict[str, Any], scored: pd.DataFrame, keys: list[str]) -> Chart:
    key, lines = keys[0], plots.baseline_lines(result)
    everything = result["references"].get("all_features")
    if everything and not everything.get("blown_up"):
        lines.append({"y": everything["value"], "label": "all features", "color": GREEN, "lw": 1.1})
    scored = scored.assign(smallest=scored["smallest"] & ~scored["best"])
    marks = [mark for mark in _MARKS if scored[mark].any()]
    chart, axes = canvas(top=legend_room(len(lines) + len(marks)))
    scored = scored.assign(x=_place_on_axis(axes, scored[key]))
    swept = scored[~scored["tuned"]].sort_values("score", ascending=not result["higher_is_better"])
    leaders = swept.drop_duplicates("x").sort_values("x")
    x, y, margin = leaders["x"], leaders["score"], (leaders["high"] - leaders["low"]) / 2
    low, high = np.clip([y - margin, y + margin], *METRICS[result["metric"]].bounds)
    axes.fill_between(x, low, high, color=BLUE, alpha=0.13, linewidth=0)
    others = swept.drop(leaders.index).head(plots.MAX_POINTS)
    axes.plot(others["x"], others["score"], "o", color=PALE, ms=3)
    axes.plot(x, y, "o-", color=BLUE, zorder=3)
    for line in lines:
        axes.axhline(**line)
    for mark in marks:
        own = scored[scored[mark]]
        axes.plot(own["x"], own["score"], ls="", mfc="none", mew=1.5, zorder=4, **_MARKS[mark])
    axes.set_xlabel("k (features chosen)" if key == "k" else shortened(key_label(key), 46))
    plots.score_axis(axes, f"{result['metric_label']} ({direction(result)})")
    add_legend(chart)
    note = (
        "The band is the 95% interval of each gain over the baseline: "
        "a subset beats the baseline where its band is clear of that line."
    )
    if len(others):
        note += " The line follows the best setting of the other keys; grey dots are the rest."
    if everything and everything.get("blown_up"):
        note += " The model on all features blew up, and is not drawn."
    note += plots.crop_blow_ups(axes, swept["score"], lines[0]["y"], result["higher_is_better"])
    return Chart("scores", f"Score against {key_label(key)}", chart, note)


def _place_on_axis(axes: Axes, values: pd.Series) -> pd.Series:
    """Numbers stand at their value, and anything else in the order given."""
    if values.dtype.kind in "if" and np.isfinite(values).all():
        plots.scale_x(axes, values)
        return values
    codes, labels = pd.factorize(values.map(setting_text))
    axes.set_xticks(range(len(labels)), [shortened(v, max(6, 48 // len(labels))) for v in labels])
    return pd.Series(codes, values.index)


def _heatmap(result: dict[str, Any], table: pd.DataFrame, across: str, down: str) -> Chart:
    higher, like = result["higher_is_better"], result["references"]["baseline"]["value"]
    row, rows = pd.factorize(table[down].map(setting_text))
    column, columns = pd.factorize(table[across].map(setting_text))
    grid = np.full((len(rows), len(columns)), np.nan)
    (np.fmax if higher else np.fmin).at(grid, (row, column), table["score"].to_numpy())
    chart, image = plots.heatmap(
        grid,
        _thinned(rows),
        _thinned(columns),
        scale=result["metric_label"],
        x_label=shortened(key_label(across), 36),
        y_label=shortened(key_label(down), 24),
        cmap="Blues" if higher else "Blues_r",
    )
    plots.write_in_cells(image, [[format_number(value, like) for value in each] for each in grid])
    for at in np.flatnonzero(table["best"]):
        corner = (column[at] - 0.5, row[at] - 0.5)
        image.axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec=ORANGE, lw=2, clip_on=False))
    note = "Darker is better, and the best setting is outlined."
    if np.isnan(grid).any():
        note += " A grey cell has no score of its own: it failed, or repeats another subset."
    if table.duplicated([across, down]).any():
        note += " Each cell shows its best score over the other swept keys."
    return Chart("score_grid", f"Score by {key_label(across)} and {key_label(down)}", chart, note)


def _thinned(labels: Any) -> list[str]:
    step = -(-len(labels) // _MAX_CELLS_A_SIDE)
    return ["" if at % step else shortened(label, 14) for at, label in enumerate(labels)]


def _shown(run: Run) -> pd.DataFrame:
    table = run.candidates
    place = table["score"].rank(
        method="first", ascending=not run.result["higher_is_better"], na_option="bottom"
    )
    return table[table["best"] | table["smallest"] | (place <= _MAX_ROWS)]


def _scores(run: Run, shown: pd.DataFrame, keys: list[str]) -> Table:
    result = run.result
    like = result["references"]["baseline"]["value"]
    # The column of sizes would only repeat k.
    keys = [key for key in keys if key != "k" or (shown["k"] != shown["n_features"]).any()]
    rows: list[list[str | Cell]] = [
        [
            *(setting_text(row[key]) for key in keys),
            f"{row['n_features']:,}",
            format_number(row["score"], like),
            "" if row["error"] else interval(row, like),
            _outcome(row),
        ]
        for row in shown.to_dict("records")
    ]
    headers = [*map(key_label, keys), "Features", result["metric_label"], "Gain, 95%"]
    note = "Plain scores; the one at the top of the page allows for having picked among them."
    if result["validation"]["holdout"]:
        note = "Scores of the held-out rows. The best was chosen in the folds, without those rows."
    if len(shown) < len(run.candidates):
        note += f" The best {len(shown)} of {len(run.candidates):,}; {layout.CANDIDATES} has all."
    marked = int(np.argmax(shown["picked"]))
    columns = "r" * len(keys) + "rrrl"
    wide = len("".join(map(key_label, keys))) > 12 or len(keys) > 1
    return Table("Subsets tried", [*headers, "Beats baseline"], columns, rows, note, marked, wide)


def _outcome(row: dict[Any, Any]) -> Cell:
    if row["error"]:
        return Cell("failed", "worse")
    marks = [mark for mark in _MARKS if row[mark] and not (mark == "smallest" and row["best"])]
    return yes_or_no(row["beats_baseline"])._replace(remark=", ".join(marks))


def _members(shown: pd.DataFrame, keys: list[str]) -> Table:
    rows = [
        [
            *(setting_text(row[key]) for key in keys),
            row["error"] or listing(row["features"], _MAX_NAMES),
        ]
        for row in shown.to_dict("records")
    ]
    headers, columns = [*map(key_label, keys), "Features"], "r" * len(keys) + "w"
    return Table("The features in each subset", headers, columns, rows, wide=True, folded=True)
