"""A finished run in the terminal: the answer first."""

from typing import Any

from harness.cli.terminal import say, show_notes, show_table, shown_path
from harness.runs import layout
from harness.runs.reading import Run
from harness.runs.wording import figure, heading, interval, key_label, reference_label, setting_text

_MAX_CANDIDATES, _MAX_FEATURES = 14, 30


def show_run(run: Run) -> None:
    result = run.result
    say(" · ".join(heading(result)), "dim")
    say()
    say(result["verdict"], "bold")
    say()
    show_notes([], result["warnings"])
    _show_references(result)
    say()
    if len(run.candidates) > 1:
        _show_candidates(run)
        say()
    _show_selected(run)
    say()
    show_notes(result["decisions"], [])
    report = run.path / layout.REPORT
    say(shown_path(report if report.exists() else run.path), wrap=False)


def _show_references(result: dict[str, Any]) -> None:
    like, score = result["references"]["baseline"]["value"], result["score"]
    spread = f"95%: {figure(score['low'], like)} to {figure(score['high'], like)}"
    rows = [[reference_label(result, "selected"), figure(score["value"], like), f"({spread})", ""]]
    for name, entry in result["references"].items():
        gain = f"{figure(entry['gain'], like, signed=True)} {interval(entry, like)}"
        verdict = "blew up" if entry.get("blown_up") else entry["verdict"]
        rows.append([reference_label(result, name), figure(entry["value"], like), gain, verdict])
    show_table(["", result["metric_label"], "gain of the subset [95%]", ""], rows, "wrll")


def _show_candidates(run: Run) -> None:
    result, table = run.result, run.candidates
    like, keys = result["references"]["baseline"]["value"], run.swept_keys
    marked = table["best"] | table["smallest"]
    if len(table) > _MAX_CANDIDATES:
        place = table["score"].rank(method="first", ascending=not result["higher_is_better"])
        table = table[marked | (place <= _MAX_CANDIDATES - 2)]
    rows = [
        [
            *(setting_text(row[key]) for key in keys),
            row["n_features"],
            figure(row["score"], like),
            "failed" if row["error"] else "yes" if row["beats_baseline"] else "no",
            _remark(row, bool(result["validation"]["holdout"])),
        ]
        for row in table.to_dict("records")
    ]
    names = map(key_label, keys)
    headers = [*names, "features", result["metric_label"], "beats baseline", ""]
    show_table(headers, rows, "w" * len(keys) + "rrlw")
    smallest = table["n_features"][table["smallest"]].item()
    if result["beats_baseline"] and smallest < len(result["selected"]):
        say("  search.pick=smallest delivers the smallest tied subset.", "dim")
    if len(table) < len(run.candidates):
        say(f"  and {len(run.candidates) - len(table)} more in {layout.CANDIDATES}", "dim")


def _remark(row: dict[str, Any], by_folds: bool) -> str:
    mark = "best" if row["best"] else "smallest tied with the best" if row["smallest"] else ""
    return ", ".join(
        filter(None, ["tuned" * row["tuned"], mark + " in the folds" * (by_folds and row["best"])])
    )


def _show_selected(run: Run) -> None:
    chosen = run.features[run.features["selected"]]
    folds = len(run.result["validation"]["by_fold"])
    names = [
        f"{row.feature} ({'kept' if row.keep else f'{len(row.in_folds)}/{folds}'})"
        for row in chosen.head(_MAX_FEATURES).itertuples()
    ]
    more = (
        f", and {len(chosen) - len(names):,} more in {layout.FEATURES}"
        if len(chosen) > len(names)
        else ""
    )
    say(f"Selected (folds that agree): {', '.join(names) or 'nothing'}{more}")
    say(f"Stability {run.result['stability']:.2f} (1: every fold chose the same; 0: chance)")
    if run.result["tuned"]:
        tuned = (f"{key}={setting_text(value)}" for key, value in run.result["tuned"].items())
        say(f"Tuned: {' '.join(tuned)}")
