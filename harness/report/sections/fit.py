"""How well the selected subset fits: fold by fold, on training rows, and by other metrics."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from harness.evidence.metrics import METRICS
from harness.report import plots
from harness.report.blocks import Block, Chart, Table
from harness.report.drawing import BLUE, FAINT, GREY, add_legend, canvas, legend_room
from harness.runs.wording import Result, direction, format_number, score_text


def fit_blocks(result: Result) -> list[Block]:
    note = "Each fold selected its own columns. The numbers are under The folds, below."
    if not _shows_baseline(result):
        note += f" The {result['baseline_label']} scores the same in every fold, and is not drawn."
    return [
        Chart("fold_scores", "Scores by fold", partial(_by_fold, result), note),
        _scores(result),
    ]


def _shows_baseline(result: Result) -> bool:
    """A constant that every fold beats would only flatten the differences between them."""
    folds, sign = result["validation"]["by_fold"], 1 if result["higher_is_better"] else -1
    own, baseline = (np.array([f[key] for f in folds], float) for key in ("score", "baseline"))
    return not (np.ptp(baseline) < 1e-9 and (sign * (own - baseline) > 0).all())


def _by_fold(result: Result) -> Figure:
    folds = result["validation"]["by_fold"]
    x = np.arange(1, len(folds) + 1)
    own, baseline = (np.array([f[key] for f in folds], float) for key in ("score", "baseline"))
    figure, axes = canvas(2.5, left=0.9, top=legend_room(2 * _shows_baseline(result)))
    axes.plot(x, own, "o", color=BLUE, ms=6, label="selected", zorder=3)
    if _shows_baseline(result):
        axes.vlines(x, own, baseline, color=FAINT)
        axes.plot(x, baseline, "s", color=GREY, mfc="white", ms=6, label=result["baseline_label"])
        add_legend(figure)
    axes.set_xticks(x[:: -(-len(x) // 10)])
    axes.set(xlabel="fold", xlim=(0.5, len(x) + 0.5))
    plots.score_axis(axes, f"{result['metric_label']} ({direction(result)})")
    return figure


def _scores(result: Result) -> Table:
    fit, label = result["fit"], result["metric_label"]
    rows = [
        [label, "unseen rows", score_text(result, result["score"]["value"])],
        [label, "training rows", score_text(result, fit["training"])],
        *(
            [METRICS[name].label, "unseen rows", format_number(value, value)]
            for name, value in result["scores"].items()
            if name != result["metric"]
        ),
    ]
    note = "A training score far better than that of unseen rows means that the model memorises. "
    note += "Only the first row allows for luck in picking a subset."
    if fit.get("out_of_bag") is not None:
        # A forest reports this in its own metric, whatever the run's is.
        metric = "accuracy" if result["dataset"]["classes"] else "r2"
        rows.append([METRICS[metric].label, "out of bag", format_number(fit["out_of_bag"], 0.5)])
        note += " Out-of-bag rows helped to select the columns, so their score flatters."
    return Table("Other scores", ["Metric", "Scored on", "Score"], "wlr", rows, note)
