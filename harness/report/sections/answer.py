"""The top of the page: the verdict, the features to keep, and what they were measured against."""

from typing import Any

from harness.report.blocks import Cell, Names, Table, direction, names_to_copy
from harness.runs.reading import Run
from harness.runs.wording import format_number, heading, interval, reference_label

_MAX_WARNINGS = 30


def answer(result: dict[str, Any]) -> dict[str, Any]:
    kept, warnings = result["dataset"]["keep"], [note["message"] for note in result["warnings"]]
    if (more := len(warnings) - _MAX_WARNINGS) > 0:
        warnings[_MAX_WARNINGS:] = [f"And {more:,} more, in result.json."]
    note = "Outlined features are always kept." if kept else ""
    if not result["beats_baseline"] and result["selected"]:
        note += " This subset was picked, but nothing here shows that it predicts the target."
    return {
        "about": heading(result),
        "verdict": result["verdict"],
        "beats": result["beats_baseline"],
        "warnings": warnings,
        "headlines": _headlines(result),
        "selected": names_to_copy("Selected features", result["selected"], note, kept),
        "references": _references(result),
    }


def smallest_subset(run: Run) -> Names | None:
    names = run.candidates["features"][run.candidates["smallest"]].iloc[0]
    if not run.result["beats_baseline"] or len(names) >= len(run.result["selected"]):
        return None
    title, note = (
        "Smallest tied subset",
        "Not told apart from the best; search.pick=smallest delivers it.",
    )
    return names_to_copy(title, names, note, run.result["dataset"]["keep"])


def _headlines(result: dict[str, Any]) -> list[tuple[str, str, str]]:
    baseline, score = result["references"]["baseline"], result["score"]
    like = baseline["value"]
    return [
        ("Features", f"{len(result['selected']):,}", f"of {result['n_features']:,}"),
        (
            f"Held-out {result['metric_label']}",
            format_number(score["value"], like),
            f"95%: {format_number(score['low'], like)} to {format_number(score['high'], like)}",
        ),
        (result["baseline_label"], format_number(like, like), direction(result)),
        ("Stability", format_number(result["stability"], 10.0), "1 if all folds agree"),
    ]


def _references(result: dict[str, Any]) -> Table:
    like = result["references"]["baseline"]["value"]
    rows: list[list[str | Cell]] = [
        [reference_label(result, "selected"), format_number(result["score"]["value"], like), "", ""]
    ]
    for name, entry in result["references"].items():
        gain = Cell(format_number(entry["gain"], like, signed=True), remark=interval(entry, like))
        verdict = Cell(entry["verdict"], entry["verdict"])
        if entry.get("blown_up"):
            verdict = Cell("unclear", "unclear", "it blew up")
        rows.append(
            [reference_label(result, name), format_number(entry["value"], like), gain, verdict]
        )
    headers = ["", result["metric_label"], "Gain of the subset [95%]", "Subset is"]
    note = "All on the same rows. A gain is positive when the subset does better."
    return Table("Against the references", headers, "wrrl", rows, note, marked=0)
