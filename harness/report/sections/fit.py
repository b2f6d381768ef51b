"""How well the selected subset fits: on training rows, fold by fold, and row by row."""

from typing import Any

import numpy as np

from harness.evidence.metrics import METRICS
from harness.report import plots
from harness.report.blocks import Block, Chart, Table, direction
from harness.report.drawing import BLUE, GREY, add_legend, canvas, legend_room, shortened
from harness.runs.reading import Run
from harness.runs.wording import format_number

_MAX_CLASSES = 20


def fit_blocks(result: dict[str, Any]) -> list[Block]:
    return [_by_fold(result), _training_against_held_out(result), _metrics(result)]


def prediction_chart(run: Run) -> Chart:
    rows, predictions = run.predictions()
    predicted, classes = predictions[f"candidate_{run.result['candidate']}"], rows.target.classes
    note = "Each row is predicted by a model that never saw it."
    if len(np.unique(rows.row)) < len(rows.row):
        note += " A row appears once for each repeat."
    if classes is None:
        return _against_actual(rows.target.values, predicted, run.result["dataset"]["target"], note)
    return _confusion(rows.target.values, predicted.argmax(axis=1), classes, note)


def _against_actual(actual: np.ndarray, predicted: np.ndarray, target: str, note: str) -> Chart:
    chart, axes = plots.scatter(actual, predicted, f"actual {target}", "predicted")
    ends = [actual.min(), actual.max()]
    axes.plot(ends, ends, color=GREY, linewidth=1.1, dashes=(5, 3))
    note += " On the dashed line, the prediction is exact."
    if len(actual) > plots.MAX_POINTS:
        note += f" A sample of {plots.MAX_POINTS:,} of {len(actual):,} is drawn."
    return Chart("predictions", "Predicted against actual", chart, note)


def _confusion(actual: np.ndarray, predicted: np.ndarray, classes: np.ndarray, note: str) -> Chart:
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (actual, predicted), 1)
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MAX_CLASSES])
    counts, names = counts[np.ix_(shown, shown)], [shortened(name, 16) for name in classes[shown]]
    shares = counts / totals[shown, None].clip(1)
    chart, image = plots.heatmap(
        shares, names, names, x_label="predicted", y_label="actual", cmap="Blues", vmin=0, vmax=1
    )
    plots.write_in_cells(image, [[f"{count:,}" for count in row] for row in counts])
    note += " Cells count rows, and are shaded by their share of the actual class."
    if len(shown) < len(classes):
        note += f" The {len(shown)} largest of {len(classes)} classes are shown."
    return Chart("confusion", "Confusion matrix", chart, note)


def _by_fold(result: dict[str, Any]) -> Chart:
    folds = result["validation"]["by_fold"]
    x = np.arange(1, len(folds) + 1)
    own, baseline = (np.array([f[key] for f in folds], float) for key in ("score", "baseline"))
    chart, axes = canvas(2.5, top=legend_room(2))
    axes.vlines(x, own, baseline, color="#d5dbe1")
    axes.plot(x, own, "o", color=BLUE, ms=6, label="selected", zorder=3)
    axes.plot(x, baseline, "s", color=GREY, mfc="white", ms=6, label=result["baseline_label"])
    axes.set_xticks(x[:: -(-len(x) // 10)])
    axes.set(xlabel="fold", xlim=(0.5, len(x) + 0.5))
    plots.score_axis(axes, f"{result['metric_label']} ({direction(result)})")
    add_legend(chart)
    note = "Each fold selected its own features, on its own training rows."
    return Chart("fold_scores", "Scores by fold", chart, note)


def _training_against_held_out(result: dict[str, Any]) -> Table:
    fit, label = result["fit"], result["metric_label"]
    like = result["references"]["baseline"]["value"]
    rows = [
        ["training rows", label, format_number(fit["training"], like)],
        ["held-out rows", label, format_number(result["score"]["value"], like)],
    ]
    note = "A training score far better than the held-out one means that the model memorises."
    if "out_of_bag" in fit:
        # A forest reports this in its own metric, whatever the run's is.
        metric = "r2" if result["dataset"]["task"] == "regression" else "accuracy"
        rows.append(["out of bag", METRICS[metric].label, format_number(fit["out_of_bag"], 0.5)])
        note += " Out-of-bag rows helped to select the features, so their score flatters."
    return Table("Training against held-out", ["Scored on", "Metric", "Score"], "wlr", rows, note)


def _metrics(result: dict[str, Any]) -> Table:
    like = result["references"]["baseline"]["value"]
    rows = [
        [METRICS[name].label, format_number(value, like if name == result["metric"] else value)]
        for name, value in result["scores"].items()
    ]
    note = "Plain scores of the held-out rows, with no allowance for the pick."
    return Table("Every metric", ["Metric", "Score"], "wr", rows, note)
