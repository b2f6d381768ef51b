"""The tuner's trials, and what came of its choices."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from harness.report import plots
from harness.report.blocks import Block, Chart, Table
from harness.report.drawing import BLUE, GREY, ORANGE, add_legend, canvas, legend_room
from harness.runs import layout
from harness.runs.reading import Run
from harness.runs.subsets import tuned_settings
from harness.runs.wording import Result, score_text, setting_text

_MAX_TRIALS = 100


def tuning_blocks(run: Run) -> list[Block]:
    if run.trials is None:
        return []
    last = run.trials[run.trials["fold"] == run.trials["fold"].max()]
    note = "The last study, on all training rows. Each fold was tuned by its own."
    if failed := int((last["state"] == "fail").sum()):
        note += f" Failed trials: {failed}."
    rows = [
        [str(row.trial + 1), row.state, score_text(run.result, row.score)]
        for row in last.head(_MAX_TRIALS).itertuples()
    ]
    headers = ["Trial", "State", run.result["metric_label"]]
    numbers = Table("", headers, "rlr", rows, f"{layout.TRIALS} has every trial's settings.")
    history = Chart("tuning", "Tuning history", partial(_history, run.result, last), note, numbers)
    return [history, _tuned(run, run.trials)]


def _history(result: Result, trials: pd.DataFrame) -> Figure:
    complete, pruned = (trials[trials["state"] == state] for state in ("complete", "pruned"))
    best = complete["score"].cummax() if result["higher_is_better"] else complete["score"].cummin()
    figure, axes = canvas(left=0.9, top=legend_room(2 + bool(len(pruned))))
    axes.plot(complete["trial"] + 1, complete["score"], "o", color=BLUE, label="trial", zorder=3)
    axes.step(complete["trial"] + 1, best, where="post", color=ORANGE, label="best so far")
    if len(pruned):
        axes.plot(pruned["trial"] + 1, pruned["score"], "x", color=GREY, label="stopped early")
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel("trial")
    plots.score_axis(axes, f"inner {result['metric_label']}")
    add_legend(figure)
    return figure


def _tuned(run: Run, trials: pd.DataFrame) -> Table:
    complete = trials[trials["state"] == "complete"]
    ordered = complete.sort_values(
        "score", ascending=not run.result["higher_is_better"], kind="stable"
    )
    bests = ordered.drop_duplicates("fold").sort_values("fold")
    rows = []
    for key in trials.columns[2 : trials.columns.get_loc("state")]:
        *in_folds, chosen = map(setting_text, bests[key].tolist())
        delivered = setting_text(run.result["tuned"].get(key, bests[key].iloc[-1]))
        rows.append([key, chosen, delivered, ", ".join(in_folds)])
    note = "Values that differ widely between folds matter little, or are poorly determined."
    if len(tuned_settings(run)) < len(run.result["tuned"]):
        note += " The tuner's size was one candidate among the sizes tried, and another was picked."
    if kept := len(run.result["dataset"]["keep"]):
        note += f" k leaves out the {kept} kept columns." * ("selector.k" in trials)
    headers = ["Key", "The tuner's choice", "Delivered", "Best in each fold"]
    return Table("Tuned parameters", headers, "lrrw", rows, note)
