"""The held-out predictions against what happened, in the way that suits the target."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from harness.data.target import Survival, Target
from harness.report import curves, plots
from harness.report.blocks import Block, Chart, Table
from harness.report.drawing import BLUE, GREY, ORANGE, add_legend, canvas, legend_room, shortened
from harness.report.sections.classes import class_blocks
from harness.runs.reading import Run
from harness.runs.wording import Result, short_number

_RISKS = {"low risk": BLUE, "middle": GREY, "high risk": ORANGE}


def diagnostics(run: Run) -> list[Block]:
    rows, predictions = run.predictions()
    target, predicted = rows.target, predictions[f"candidate_{run.result['candidate']}"]
    dataset = run.result["dataset"]
    if target.n_classes:
        return class_blocks(target, predicted, "log_loss" in run.result["scores"])
    if isinstance(target, Survival):
        return [_survival(target, predicted, rows.fold, dataset["target"])]
    name = dataset["target"] + (f" per {dataset['exposure']}" if dataset["exposure"] else "")
    if target.kind == "quantity":
        return [_against_actual(target, predicted, name)]
    return [
        _by_tenth(target, predicted, name),
        _concentration(target, predicted, dataset["target"]),
    ]


def scored_rows(result: Result) -> str:
    text = "Each row is predicted from the selected columns, by a model that never saw it."
    if result["validation"]["repeats"] > 1 and not result["validation"]["holdout"]:
        text += " A row appears once for each repeat."
    weights = filter(None, map(result["dataset"].get, ("weights", "exposure")))
    return text + "".join(f" Rows count by {name}." for name in weights)


def _against_actual(target: Target, predicted: np.ndarray, name: str) -> Chart:
    actual, means = target.values, curves.group_means(target.values, predicted, target.row_weights)

    def draw() -> Figure:
        figure, axes = plots.scatter(predicted, actual, "predicted", f"actual {name}")
        axes.plot(*[[actual.min(), actual.max()]] * 2, **plots.GUIDE)
        axes.plot(means["predicted"], means["actual"], "o-", color=ORANGE, ms=3, linewidth=1.2)
        return figure

    note = "On the dashed line, the prediction is exact. "
    note += "The orange line joins the means of ten groups of rows, by their prediction."
    if len(actual) > plots.MAX_POINTS:
        note += f" The dots are a sample of {plots.MAX_POINTS:,} of {len(actual):,}."
    return Chart("predictions", "Actual against predicted", draw, note, plots.means_table(means))


def _by_tenth(target: Target, predicted: np.ndarray, name: str) -> Chart:
    means = curves.group_means(target.values, predicted, target.row_weights)
    draw = partial(plots.calibration, means, "mean prediction", f"mean {name}")
    note = "Rows are put in ten groups by their prediction. On the dashed line, "
    note += "a group's mean is just what was predicted."
    return Chart("predictions", "Actual against predicted", draw, note, plots.means_table(means))


def _concentration(target: Target, predicted: np.ndarray, name: str) -> Chart:
    cuts = curves.cutoffs(target.values, predicted, target.row_weights)

    def draw() -> Figure:
        figure, axes = plots.unit_square(
            "share of rows, highest predictions first", f"share of all {name}"
        )
        axes.plot([0, 1], [0, 1], **plots.GUIDE)
        axes.plot([0, *cuts["flagged"]], [0, *cuts["recall"]], color=BLUE)
        return figure

    tenths = np.arange(1, 10) / 10
    found = np.interp(tenths, [0, *cuts["flagged"]], [0, *cuts["recall"]])
    rows = [[f"{top:.0%}", f"{share:.0%}"] for top, share in zip(tenths, found, strict=True)]
    note = f"The fifth of the rows with the highest predictions holds {found[1]:.0%} of the total. "
    note += "The dashed line is a random order."
    numbers = Table("", ["Highest predictions", "Share of the total"], "rr", rows)
    return Chart("concentration", "How much the top rows hold", draw, note, numbers)


def _survival(target: Survival, risk: np.ndarray, fold: np.ndarray, name: str) -> Chart:
    weights, third = target.row_weights, np.zeros(len(risk), int)
    # Each fold's model has a zero of its own, so risks are compared within a fold.
    for each in np.unique(fold):
        third[fold == each] = curves.equal_groups(risk[fold == each], weights[fold == each], 3)
    groups = {label: third == at for at, label in enumerate(_RISKS) if (third == at).any()}
    shares = {
        label: curves.kaplan_meier(target.values[own], target.event[own], weights[own])
        for label, own in groups.items()
    }

    def draw() -> Figure:
        figure, axes = canvas(2.6, top=legend_room(len(shares)))
        for label, share in shares.items():
            steps = curves.thinned(share.to_frame(), 1 - share.to_numpy())[0]
            axes.step(
                [0, *steps.index], [1, *steps], where="post", color=_RISKS[label], label=label
            )
        axes.set(xlabel=shortened(name, 46), ylim=(0, 1.02), xlim=(0, None))
        plots.score_axis(axes, "share without the event")
        add_legend(figure)
        return figure

    times = np.unique(np.quantile(target.values, [0.25, 0.5, 0.75], method="lower"))
    rows = [
        [
            label,
            f"{own.sum():,}",
            f"{target.event[own].sum():,}",
            *(_share_at(shares[label], time) for time in times),
        ]
        for label, own in groups.items()
    ]
    headers = ["", "Rows", "Events", *(f"No event by {short_number(time)}" for time in times)]
    note = "Kaplan-Meier curves for three equal groups, by predicted risk. "
    note += "The further apart they are, the more the columns tell."
    numbers = Table("", headers, "l" + "r" * (len(headers) - 1), rows)
    return Chart("survival", "Survival by risk group", draw, note, numbers)


def _share_at(shares: pd.Series, time: float) -> str:
    """Nothing is known beyond the group's last time."""
    if time > shares.index[-1] and shares.iloc[-1] > 0:
        return ""
    return f"{np.append(1, shares)[shares.index.searchsorted(time, side='right')]:.0%}"
