"""Diagnostics for classes: the confusion matrix, ROC, precision-recall and calibration."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from harness.data.target import Target
from harness.report import curves, plots
from harness.report.blocks import Block, Chart, Matrix, Table
from harness.report.drawing import PALETTE, add_legend, distinct_labels, legend_room
from harness.runs.predictions import MAX_CLASSES_IN_FULL
from harness.runs.wording import short_number

_MAX_CLASSES, _MAX_NAMED, _MAX_MISTAKES, _MAX_LISTED = 20, 5, 10, 200
_AXES = {
    "roc": ("false_alarms", "recall", "false alarms, as a share of the others", "share found"),
    "precision_recall": ("recall", "precision", "share found (recall)", "share right (precision)"),
}


def class_blocks(target: Target, predictions: np.ndarray, are_chances: bool) -> list[Block]:
    """`predictions` has a column for each class, and one more for the class decided."""
    scores, decided = predictions[:, :-1], predictions[:, -1].astype(int)
    names = [str(name) for name in np.asarray(target.classes)]
    sizes = np.bincount(target.values, target.row_weights, target.n_classes)
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    blocks: list[Block] = [_confusion(target, decided, names, np.sort(largest[:_MAX_CLASSES]))]
    if target.n_classes > _MAX_NAMED:
        blocks += [_by_class(target, decided, names, largest), *_mistakes(target, decided, names)]
    if target.n_classes > MAX_CLASSES_IN_FULL:
        return blocks
    if len(largest) > 1:
        shown = [target.positive] if target.n_classes == 2 else largest[: len(PALETTE)]
        blocks += _ranking_charts(target, scores, {names[code]: code for code in shown})
    if are_chances:
        blocks.append(_calibration(target, scores, names))
    return blocks


def _confusion(target: Target, decided: np.ndarray, names: list[str], shown: np.ndarray) -> Matrix:
    place = np.full(len(names), len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.zeros((len(shown) + 1, len(shown) + 1))
    np.add.at(counts, (place[target.values], place[decided]), target.row_weights)
    labels = [names[code] for code in shown]
    numbered = len(labels) > _MAX_NAMED and max(map(len, labels)) > 3
    columns = [str(at) for at in range(1, len(shown) + 1)] if numbered else labels
    has_others = bool(counts[:-1, -1].any())
    counts = counts[:-1, : len(shown) + has_others]
    unit = "count rows" if target.weights is None else "add up the rows' weights"
    note = f"Cells {unit}, and are shaded by their share of the actual class."
    note += " Columns are numbered as the rows are." * numbered
    if len(shown) == len(names) == 2:
        at = target.positive
        hits, actual, called = counts[at, at], counts[at].sum(), counts[:, at].sum()
        note += f" Of class {names[at]}, {hits / actual:.0%} is found"
        note += f", and {hits / called:.0%} of the alarms are right." if called else "."
    if len(shown) < len(names):
        note += f" The {len(shown)} largest of {len(names):,} classes are shown."
    return Matrix(
        "confusion",
        "Confusion matrix",
        labels,
        [*columns, *["other"] * has_others],
        counts / counts.sum(axis=1, keepdims=True),
        [[short_number(count) for count in row] for row in counts],
        (0, 1),
        note,
        across="predicted",
        down="actual",
        numbered=numbered,
    )


def _by_class(target: Target, decided: np.ndarray, names: list[str], largest: np.ndarray) -> Table:
    weights = target.row_weights
    hits = np.bincount(target.values, weights * (decided == target.values), len(names))
    actual, called = (np.bincount(each, weights, len(names)) for each in (target.values, decided))
    rows = [
        [
            names[code],
            short_number(float(actual[code])),
            f"{hits[code] / actual[code]:.0%}",
            f"{hits[code] / called[code]:.0%}" if called[code] else "",
        ]
        for code in largest[:_MAX_LISTED]
    ]
    note = "Found: the share of a class that is recognised. "
    note += "Right: the share of the rows given that class that truly are of it."
    if len(rows) < len(largest):
        note += f" The {len(rows)} largest of {len(largest):,} classes."
    headers = ["Class", "Rows" if target.weights is None else "Weight", "Found", "Right"]
    return Table("Class by class", headers, "wrrr", rows, note)


def _mistakes(target: Target, decided: np.ndarray, names: list[str]) -> list[Table]:
    pairs = pd.DataFrame({"actual": target.values, "decided": decided, "rows": target.row_weights})
    wrong = pairs[target.values != decided].groupby(["actual", "decided"])["rows"].sum()
    rows = [
        [names[actual], names[taken_for], short_number(count)]
        for actual, taken_for, count in wrong.nlargest(_MAX_MISTAKES)
        .reset_index()
        .itertuples(False)
    ]
    headers = ["Actual", "Taken for", "Rows" if target.weights is None else "Weight"]
    return [Table("The commonest mistakes", headers, "wwr", rows)] if rows else []


def _ranking_charts(target: Target, scores: np.ndarray, shown: dict[str, int]) -> list[Chart]:
    cuts = {
        name: curves.cutoffs(target.values == code, scores[:, code], target.row_weights)
        for name, code in shown.items()
    }
    which = "each class against the rest" if len(cuts) > 1 else f"finding class {next(iter(cuts))}"
    cut = f" The {len(cuts)} largest classes are drawn." * (2 < len(cuts) < target.n_classes)
    steps = 10 if len(cuts) == 1 else 4
    rows = [
        [
            name,
            short_number(row.cutoff),
            *(f"{share:.1%}" for share in (row.recall, row.precision, row.false_alarms)),
        ]
        for name, table in cuts.items()
        for row in curves.thinned(table, table["recall"].to_numpy(), steps).itertuples()
    ]
    numbers = Table("", ["Class", "Cut-off", "Found", "Right", "False alarms"], "wrrrr", rows)
    roc_note = "A lower cut-off finds more of the class, and raises more false alarms. "
    roc_note += "Nearer the top left is better; the dashed line is a coin toss."
    precision_note = "Of the rows flagged, the share that truly are of the class. "
    precision_note += (
        "Nearer the top right is better; a curve ends at the class's share of all rows."
    )
    return [
        Chart(name, f"{title}: {which}", partial(_draw, cuts, name), note + cut, numbers)
        for name, title, note in (
            ("roc", "ROC curve", roc_note),
            ("precision_recall", "Precision and recall", precision_note),
        )
    ]


def _draw(cuts: dict[str, pd.DataFrame], kind: str) -> Figure:
    x, y, x_label, y_label = _AXES[kind]
    figure, axes = plots.unit_square(x_label, y_label, legend_room(len(cuts) * (len(cuts) > 1)))
    lines = []
    for table, colour in zip(cuts.values(), PALETTE, strict=False):
        start = 0 if kind == "roc" else table[y].iloc[0]
        style = "default" if kind == "roc" else "steps-pre"
        lines += axes.plot([0, *table[x]], [start, *table[y]], color=colour, drawstyle=style)
    if kind == "roc":
        axes.plot([0, 1], [0, 1], **plots.GUIDE)
    if len(cuts) > 1:
        add_legend(figure, handles=lines, labels=distinct_labels(list(cuts), 22))
    return figure


def _calibration(target: Target, chances: np.ndarray, names: list[str]) -> Chart:
    is_binary = target.n_classes == 2
    code = np.full(len(chances), target.positive) if is_binary else chances.argmax(axis=1)
    given = chances[np.arange(len(chances)), code]
    means = curves.group_means(target.values == code, given, target.row_weights)
    which = f"class {names[target.positive]}" if is_binary else "the likeliest class"
    draw = partial(plots.calibration, means, f"predicted chance of {which}", "how often it was so")
    note = "Rows are put in ten groups by their predicted chance. On the dashed line, "
    note += "the chances can be taken at their word."
    return Chart("calibration", f"Calibration: {which}", draw, note, plots.means_table(means))
