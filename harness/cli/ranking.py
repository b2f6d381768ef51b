"""A comparison of runs in the terminal."""

from typing import Any

from harness.cli.terminal import say, show_notes, show_table, shown_path
from harness.data.notes import listing
from harness.runs.verdict import winner_parts
from harness.runs.wording import about, format_number, interval, short_labels

_MAX_RUNS, _MAX_SUBSETS = 40, 5


def show_comparison(comparison: dict[str, Any]) -> None:
    for group in comparison["groups"]:
        if group["reason"]:
            say(f"Ranked apart, for {group['reason']}:", "bold")
        data = about(group["dataset"], group["target"], group["rows"])
        say(" · ".join([*data, group["folds"], group["metric_label"]]), "dim")
        say()
        say(" ".join(winner_parts(group)), "bold")
        say()
        notes = {
            (note["kind"], *(note["columns"] or [note["message"]])): note
            for run in group["runs"]
            for note in run["warnings"]
        }
        show_notes([], list(notes.values())[:_MAX_SUBSETS])
        _show_runs(group)
        say()
        _show_subsets(group)
        say()
    for each in comparison["failed"]:
        say(f"{each['status']}: {shown_path(each['path'])}", "red", wrap=False)
        if each["command"]:
            say(f"  {each['command']}", "dim", wrap=False)
        say(f"  {each['error']}", wrap=False)


def _show_runs(group: dict[str, Any]) -> None:
    like, runs = group["winner"]["references"]["baseline"]["value"], group["runs"][:_MAX_RUNS]
    # Keys that every run shows go in the header, which leaves room for 80 columns.
    shared, labels = short_labels(runs)
    rows = []
    for rank, (run, label) in enumerate(zip(runs, labels, strict=True)):
        against = run["against_leader"]
        gap = f"{format_number(against['gain'], like, signed=True)} {interval(against, like)}"
        rows.append(
            [
                label,
                run["n_features"],
                format_number(run["score"], like),
                "yes" if run["beats_baseline"] else "no",
                gap if rank else "leader",
                f"{run['stability']:.2f}",
                f"{run['seconds']:.1f}s",
            ]
        )
    metric = group["metric_label"].replace("balanced ", "balanced\n")
    headers = [
        " ".join(shared) or "run",
        "size",
        metric,
        "beats\nbase",
        "gain over the\nleader [95%]",
    ]
    show_table([*headers, "stab-\nility", "time"], rows, "wrrllrr")
    if len(group["runs"]) > len(runs):
        say(f"  and {len(group['runs']) - len(runs)} more, with --csv or --json", "dim")


def _show_subsets(group: dict[str, Any]) -> None:
    like, winner, smallest = (
        group["winner"]["references"]["baseline"]["value"],
        group["winner"],
        group["smallest"],
    )
    say(f"Winner ({len(winner['selected'])}): {listing(winner['selected'], 20)}")
    say(f"  {shown_path(winner['path'])}", "dim", wrap=False)
    if smallest["n_features"] < len(winner["selected"]):
        score = f"{group['metric_label']} {format_number(smallest['score'], like)}"
        say(
            f"Smallest tied with it ({smallest['n_features']}, {score}): "
            + listing(smallest["features"], 20)
        )
        say(
            f"  {shown_path(smallest['path'])}, candidate {smallest['candidate']}",
            "dim",
            wrap=False,
        )
    if subsets := group["subsets"]:
        say(
            f"Distinct subsets that beat the baseline: {len(subsets)}. "
            f"The smallest, with their {group['metric_label']}:"
        )
        for subset in subsets[:_MAX_SUBSETS]:
            say(f"  {format_number(subset['score'], like)}  {listing(subset['features'], 8)}")
    winning = sum(run["beats_baseline"] for run in group["runs"])
    agreed = [
        f"{each['feature']} ({each['runs']})" for each in group["agreement"] if each["share"] > 0.5
    ]
    if winning > 1:
        say(f"Chosen by most of the {winning} winning runs: {listing(agreed, 15) or 'none'}")
