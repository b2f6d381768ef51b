"""A comparison of runs in the terminal."""

from collections.abc import Mapping
from typing import Any

from rich.table import Table

from harness.cli.terminal import say, shown_path
from harness.data.notes import listing
from harness.runs.comparison_types import Comparison, Group
from harness.runs.plain_text import notes, show, table, text
from harness.runs.verdict import group_result, winner_parts
from harness.runs.wording import about, format_number, interval, short_labels, typical_score

_MAX_RUNS, _MAX_SUBSETS = 40, 5


def show_comparison(comparison: Comparison) -> None:
    for group in comparison["groups"]:
        if group["reason"]:
            say(f"Ranked apart, for {group['reason']}:", "bold")
        data = about(group["dataset"], group["target"], group["rows"])
        warnings = {
            (note["kind"], *(note["columns"] or [note["message"]])): note
            for run in group["runs"]
            for note in run["warnings"]
        }
        show(
            [
                text(" · ".join([*data, group["folds"]]), "dim"),
                text(),
                text(" ".join(winner_parts(group)), "bold"),
                text(),
                *notes([], list(warnings.values())[:_MAX_SUBSETS]),
                _runs(group),
                *(text(f"  {line}", "dim") for line in _remarks(group)),
                text(),
            ]
        )
        _show_subsets(group)
        say()
    for each in comparison["failed"]:
        say(f"{each['status']}: {shown_path(each['path'])}", "red", wrap=False)
        if each["command"]:
            say(f"  {each['command']}", "dim", wrap=False)
        say(f"  {each['error']}", wrap=False)


def _runs(group: Group) -> Table:
    like, runs = typical_score(group_result(group)), group["runs"][:_MAX_RUNS]
    # Keys that every run shows go in the header, which leaves room for 80 columns.
    shared, labels = short_labels(runs)
    rows = [
        [
            label + f" (x{1 + len(run['same'])})" * bool(run["same"]),
            f"{run['n_features']:,}",
            format_number(run["score"], like),
            format_number(run["cost"]["value"], like, signed=True) if run["cost"] else "",
            "yes" if run["beats_baseline"] else "no",
            _gain(run["against_leader"], like) if rank else "leader",
        ]
        for rank, (run, label) in enumerate(zip(runs, labels, strict=True))
    ]
    metric = group["metric_label"].replace(" ", "\n")
    headers = [" ".join(shared) or "run", "size", metric, "cost", "beats\nbase"]
    return table([*headers, "gain over the\nleader [95%]"], rows, "wrrrll")


def _gain(against: Mapping[str, Any], like: float) -> str:
    return f"{format_number(against['gain'], like, signed=True)} {interval(against, like)}"


def _remarks(group: Group) -> list[str]:
    runs = group["runs"]
    lines = ["The cost is against all columns, and positive when the subset does worse."]
    if any(run["same"] for run in runs[:_MAX_RUNS]):
        lines.append("Runs with the same subset and predictions share a row, with their number.")
    if len(runs) > _MAX_RUNS:
        lines.append(f"And {len(runs) - _MAX_RUNS} more, with --csv or --json.")
    return lines


def _show_subsets(group: Group) -> None:
    like, winner, smallest = typical_score(group_result(group)), group["winner"], group["smallest"]

    def scored(subset: Mapping[str, Any]) -> str:
        score, cost = (
            f"{group['metric_label']} {format_number(subset['score'], like)}",
            subset["cost"],
        )
        if not cost:
            return score
        return f"{score}, cost {format_number(cost['value'], like, True)} {interval(cost, like)}"

    show([text(f"Winner ({len(winner['selected'])}): {listing(winner['selected'], 20)}")])
    say(f"  {shown_path(winner['path'])}", "dim", wrap=False)
    if winner["beats_baseline"] and smallest["n_features"] < len(winner["selected"]):
        fewer = f"Fewer, within the tolerance ({smallest['n_features']}, {scored(smallest)})"
        show([text(f"{fewer}: {listing(smallest['features'], 20)}")])
        where = f"  {shown_path(smallest['path'])}, candidate {smallest['candidate']}"
        say(where, "dim", wrap=False)
    lines = []
    if subsets := group["subsets"]:
        lines.append(f"Distinct subsets that beat the baseline: {len(subsets)}. The smallest:")
        lines += [
            f"  {scored(each)}: {listing(each['features'], 8)}" for each in subsets[:_MAX_SUBSETS]
        ]
    winning = sum(run["beats_baseline"] for run in group["runs"])
    agreed = [
        f"{each['feature']} ({each['runs']})" for each in group["agreement"] if each["share"] > 0.5
    ]
    if winning > 1:
        lines.append(f"Chosen by most of the winning runs: {listing(agreed, 15) or 'none'}")
    show(map(text, lines))
