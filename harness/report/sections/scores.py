"""The sweep as charts: the score against the first swept key, and a grid of the first two."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.report import plots
from harness.report.blocks import Block, Chart, Matrix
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
from harness.runs import subsets
from harness.runs.reading import Run
from harness.runs.wording import (
    Result,
    direction,
    key_label,
    reference_label,
    score_text,
    setting_text,
)

_MAX_CELLS_A_SIDE = 30
_MARKS: dict[str, dict[str, Any]] = {
    "picked": {"marker": "o", "ms": 11, "mec": ORANGE, "label": "delivered"},
    "best": {"marker": "s", "ms": 9, "mec": INK, "label": "best"},
    "tuned": {"marker": "D", "ms": 8, "mec": GREEN, "label": "the tuner's choice"},
}


def score_blocks(run: Run) -> list[Block]:
    table, keys = subsets.contenders(run), run.swept_keys
    swept = table[~table["tuned"]]
    blocks: list[Block] = []
    if keys and swept[keys[0]][swept["score"].notna()].nunique(dropna=False) > 1:
        curve = ScoreCurve.of(run, table[np.isfinite(table["score"])])
        title = f"Score against {'size' if keys[0] == 'k' else key_label(keys[0])}"
        blocks.append(Chart("scores", title, curve.draw, curve.note))
    if len(keys) > 1:
        blocks.append(_grid(run.result, swept, *keys[:2]))
    return blocks


@dataclass(frozen=True)
class ScoreCurve:
    """The band answers the open question: is the baseline beaten, or else, what is the cost?"""

    result: Result
    points: pd.DataFrame  # the candidates, with `x`, `leads`, and the band's `below` and `above`
    x_label: str
    shows_cost: bool

    @classmethod
    def of(cls, run: Run, table: pd.DataFrame) -> "ScoreCurve":
        result, key = run.result, run.swept_keys[0]
        sign = 1 if result["higher_is_better"] else -1
        shows_cost = subsets.has_costs(run) and bool(table["beats_baseline"].all())
        band = table[["band_low", "band_high"]].to_numpy().T
        if shows_cost:
            ends = [table["cost"] - table[end] for end in ("cost_low", "cost_high")]
            band = table["score"].to_numpy() + sign * np.nan_to_num(ends)
        x = table["n_features" if key == "k" else key]
        order = subsets.choosing_score(run)[table.index][~table["tuned"]].sort_values(
            ascending=False
        )
        leaders = x[order.index].map(setting_text).drop_duplicates().index
        points = table.assign(
            x=x,
            leads=table.index.isin(leaders),
            best=table["best"] & ~table["picked"],
            below=band.min(axis=0),
            above=band.max(axis=0),
        )
        return cls(result, points, "columns" if key == "k" else key_label(key), shows_cost)

    @property
    def note(self) -> str:
        result = self.result
        if self.shows_cost:
            baseline = score_text(result, result["references"]["baseline"]["value"])
            note = (
                "The band is the 95% range of each subset's cost against all columns. Every subset "
                f"beats the {result['baseline_label']} ({baseline}), which is not drawn."
            )
        else:
            note = (
                "The band is the 95% range of each subset's gain over the baseline. A filled dot "
                "is shown to beat the baseline, and a hollow one is not."
            )
        if (~self.points["leads"] & ~self.points["tuned"]).any():
            note += " The line follows the best setting of the other keys; grey dots are the rest."
        if result["references"].get("all_features", {}).get("blown_up"):
            note += " The model on all columns blew up, and is not drawn."
        return note + " Scores far worse than the baseline lie off the chart." * bool(self._limits)

    @property
    def _limits(self) -> tuple[float, float] | None:
        baseline = self.result["references"]["baseline"]["value"]
        higher = self.result["higher_is_better"]
        return plots.limits_without_blow_ups(self.points["score"], baseline, higher)

    def draw(self) -> Figure:
        result, lines = self.result, self._lines()
        marks = [mark for mark in _MARKS if self.points[mark].any()]
        figure, axes = canvas(2.5, left=0.9, top=legend_room(len(lines) + len(marks)))
        points = self.points.assign(x=_place_on_axis(axes, self.points["x"]))
        curve = points[points["leads"]].sort_values("x")
        band = curve[curve["score"].between(*self._limits or (-np.inf, np.inf))]
        axes.fill_between(band["x"], band["below"], band["above"], color=BLUE, alpha=0.16, lw=0)
        others = points[~points["leads"]].head(plots.MAX_POINTS)
        axes.plot(others["x"], others["score"], "o", color=PALE, ms=3)
        axes.plot(curve["x"], curve["score"], color=BLUE)
        for beats, own in curve.groupby("beats_baseline"):
            face = BLUE if beats else "white"
            axes.plot(own["x"], own["score"], "o", color=BLUE, mfc=face, ms=4.5, zorder=3)
        for line in lines:
            axes.axhline(**line)
        for mark in marks:
            own = points[points[mark]]
            axes.plot(own["x"], own["score"], ls="", mfc="none", mew=1.5, zorder=4, **_MARKS[mark])
        axes.set_xlabel(shortened(self.x_label, 46))
        plots.score_axis(axes, f"{result['metric_label']} ({direction(result)})")
        axes.set_ylim(self._limits)
        add_legend(figure)
        return figure

    def _lines(self) -> list[dict[str, Any]]:
        result, references = self.result, self.result["references"]
        styles: dict[str, dict[str, Any]] = {}
        if not self.shows_cost:
            # Of the predictors without columns, only the headline's and the hardest to beat.
            styles = {result["rival"]: plots.GUIDE | {"dashes": (1, 2)}, "baseline": plots.GUIDE}
        if not references.get("all_features", {}).get("blown_up"):
            styles["all_features"] = {"color": GREEN, "lw": 1.1}
        styles["kept_only"] = {"color": ORANGE, "lw": 1.1, "dashes": (6, 2, 1, 2)}
        styles["current"] = {"color": INK, "lw": 1.1, "dashes": (2, 2)}
        return [
            {"y": references[name]["value"], "label": shortened(reference_label(result, name), 36)}
            | style
            for name, style in styles.items()
            if name in references
        ]


def _place_on_axis(axes: Axes, values: pd.Series) -> pd.Series:
    """Numbers stand at their value, and anything else in the order given."""
    if values.dtype.kind in "if" and np.isfinite(values).all():
        plots.scale_x(axes, values)
        return values
    codes, labels = pd.factorize(values.map(setting_text))
    axes.set_xticks(range(len(labels)), [shortened(v, max(6, 48 // len(labels))) for v in labels])
    return pd.Series(codes, values.index)


def _grid(result: Result, table: pd.DataFrame, down: str, across: str) -> Matrix:
    higher = result["higher_is_better"]
    row, rows = pd.factorize(table[down].map(setting_text))
    column, columns = pd.factorize(table[across].map(setting_text))
    grid = np.full((len(rows), len(columns)), np.nan)
    (np.fmax if higher else np.fmin).at(grid, (row, column), table["score"].to_numpy())
    picked = [(int(row[at]), int(column[at])) for at in np.flatnonzero(table["picked"])]
    worst, best = np.nanquantile(grid, [0.1, 1] if higher else [0.9, 0])
    note = "The stronger the colour, the better. The delivered setting is outlined."
    if np.isnan(grid).any():
        note += " An empty cell failed, or repeats another subset."
    if table.duplicated([across, down]).any():
        note += " Each cell shows its best score over the other swept keys."
    if max(grid.shape) > _MAX_CELLS_A_SIDE:
        note += f" Only the first {_MAX_CELLS_A_SIDE} values of a key are shown."
        picked = [cell for cell in picked if max(cell) < _MAX_CELLS_A_SIDE]
    grid = grid[:_MAX_CELLS_A_SIDE, :_MAX_CELLS_A_SIDE]
    return Matrix(
        "score_grid",
        f"Score by {key_label(down)} and {key_label(across)}",
        list(rows[:_MAX_CELLS_A_SIDE]),
        list(columns[:_MAX_CELLS_A_SIDE]),
        grid,
        [["" if np.isnan(value) else score_text(result, value) for value in each] for each in grid],
        (worst, best),
        note,
        scale=result["metric_label"],
        across=key_label(across),
        down=key_label(down),
        marked=picked[0] if picked else None,
    )
