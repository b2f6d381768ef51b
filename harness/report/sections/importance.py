"""The leading features: their evidence, and the folds that chose them."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from harness.report import plots
from harness.report.blocks import Chart
from harness.report.drawing import BLUE, PALE, add_legend, canvas, distinct_labels, room_for
from harness.runs.reading import Run
from harness.runs.wording import short_number
from harness.selectors.collinear import CollinearSelector

_MAX_BARS = 30


class Bar(NamedTuple):
    name: str
    selected: bool
    value: float
    start: float  # in percent of the column, as is `length`
    length: float
    in_folds: list[bool]

    @property
    def text(self) -> str:
        return short_number(self.value)


@dataclass(frozen=True)
class Importance:
    evidence: str
    bars: list[Bar]
    note: str

    @property
    def charts(self) -> list[Chart]:
        """For saving. The page shows the same in HTML, where long names can wrap."""
        names = distinct_labels([bar.name for bar in self.bars])
        chosen = [bar.in_folds for bar in self.bars]
        folds = [str(at + 1) for at in range(len(chosen[0]))]
        grid = partial(plots.membership, chosen, names, folds, "fold (filled: chosen)")
        bars = partial(_draw_bars, self, names)
        return [Chart("importance", "Importance", bars), Chart("chosen_in_folds", "Folds", grid)]


def evidence_label(run: Run) -> str:
    stages = run.details.get("stages")
    return stages[-1]["evidence"] if stages else run.result["evidence"]


def importance(run: Run) -> Importance | None:
    """None for a method that neither ranks nor drops anything."""
    table = run.features[~run.features["keep"] & (run.features["kind"] != "excluded")]
    if table["rank"].isna().all() and table["selected"].all():
        return None
    table = table[table["selected"] | table["rank"].notna() | (table["share_of_folds"] > 0)]
    if table.empty:
        return None
    shown, folds = table.head(_MAX_BARS), range(len(run.result["validation"]["by_fold"]))
    # An unranked feature's evidence may come from another stage, on another scale.
    values = shown["evidence"].where(shown["rank"].notna() | shown["selected"]).to_numpy(float)
    starts, lengths = _extents(values)
    bars = [
        Bar(row.feature, row.selected, value, start, length, [at in row.in_folds for at in folds])
        for row, value, start, length in zip(
            shown.itertuples(), values, starts, lengths, strict=True
        )
    ]
    note = "In order of rank; blue bars are selected. A filled square is a fold that chose it too."
    note += f" Stability is {run.result['stability']:.2f}: 1 if all folds agree, 0 for chance."
    if len(shown) < len(table):
        note += f" The first {len(shown)} of {len(table):,} are shown."
    if run.result["dataset"]["keep"]:
        note += " Columns that are always kept are not ranked."
    evidence = evidence_label(run)
    if evidence == CollinearSelector.evidence:
        note += " Here a longer bar means more overlap with a column above, not more importance."
    return Importance(evidence, bars, note)


def _extents(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    finite = values[np.isfinite(values)]
    low, high = finite.min(initial=0), finite.max(initial=0)
    drawn, scale = np.nan_to_num(values, posinf=high, neginf=low), 100 / (high - low or 1)
    return ((np.minimum(drawn, 0) - low) * scale).round(1), (np.abs(drawn) * scale).round(1)


def _draw_bars(leading: Importance, names: list[str]) -> Figure:
    bars, axes = canvas(0.2 * len(names) + 0.2, left=room_for(names), top=0.35)
    for selected, colour, label in (True, BLUE, "selected"), (False, PALE, "not selected"):
        own = {
            at: bar.value if np.isfinite(bar.value) else 0
            for at, bar in enumerate(leading.bars)
            if bar.selected == selected
        }
        if own:
            axes.barh(list(own), list(own.values()), color=colour, label=label)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=leading.evidence, ylim=(len(names) - 0.4, -0.6))
    add_legend(bars)
    return bars
