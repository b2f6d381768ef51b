"""The top of the page: the verdict, the columns to keep, and what they were measured against."""

from typing import Any

from harness.report.blocks import Cell, Name, Names, Table, names_to_copy
from harness.runs.reading import Run
from harness.runs.verdict import is_recommended, nothing_adds, verdict_parts
from harness.runs.wording import (
    Result,
    directions,
    heading,
    interval,
    method_sentence,
    metric_meaning,
    needed_names,
    reference_label,
    reference_score,
    rivals,
    score_text,
    typical_score,
    weaker_note,
)

_MAX_WARNINGS = 30
_ARROWS = {"+": "↑", "-": "↓"}


def answer(run: Run) -> dict[str, Any]:
    result = run.result
    warnings = [note["message"] for note in result["warnings"]]
    if (more := len(warnings) - _MAX_WARNINGS) > 0:
        warnings[_MAX_WARNINGS:] = [f"And {more:,} more, in result.json."]
    sure = "The baseline is a guess that uses no columns. "
    sure += "Scores come from rows that the model had not seen, and limits are 95% sure."
    return {
        "about": heading(result),
        "verdict": verdict_parts(result, run.candidates),
        "beats": is_recommended(result),
        "explanation": f"{metric_meaning(result)} {sure} {method_sentence(result)}",
        "warnings": warnings,
        "selected": _selected(run),
        "references": _references(result),
    }


def _selected(run: Run) -> Names:
    result = run.result
    kept, needed, signs = (
        set(result["dataset"]["keep"]),
        needed_names(result),
        directions(result, run.details),
    )
    title, selected, notes = "Columns to keep", result["selected"], []
    if result["beats_baseline"] and nothing_adds(result):
        selected = [name for name in selected if name in kept]
        if len(selected) < len(result["selected"]):
            notes.append("The columns that were tried beside these are listed further down.")
    elif not is_recommended(result):
        title = "The best try"
        notes += ["This subset was picked, but is not recommended."] * bool(selected)
    names = [
        Name(
            name,
            "kept" if name in kept else "needed" if name in needed else "",
            _ARROWS.get(signs.get(name, ""), ""),
        )
        for name in selected
    ]
    styles = {name.style for name in names}
    if "needed" in styles:
        notes.append("Bold: shown to be needed, as it or its twin tells what no other column does.")
    if "kept" in styles:
        notes.append("Outlined: always kept.")
    if any(name.sign for name in names):
        notes.append("An arrow shows which way the prediction moves as the column rises.")
    notes.append(result["needed_note"])
    spellings = result["dataset"]["spellings"]
    return names_to_copy(title, names, spellings, " ".join(notes).strip())


def _references(result: Result) -> Table:
    like = typical_score(result)
    rows: list[list[str | Cell]] = [
        [reference_label(result, "selected"), score_text(result, result["score"]["value"]), "", ""]
    ]
    for name, entry in rivals(result).items():
        gain = Cell(score_text(result, entry["gain"], signed=True), remark=interval(entry, like))
        verdict = Cell(entry["verdict"], entry["verdict"])
        if entry["blown_up"]:
            verdict = Cell("blew up", "unclear")
        value = reference_score(result, name)
        rows.append([reference_label(result, name), value, gain, verdict])
    headers = ["", result["metric_label"], "Gain of the selected [95%]", "Selected is"]
    note = "All on the same rows. A gain is positive when the selected columns do better, "
    note += f"and unclear when its range includes 0. {weaker_note(result)}"
    return Table("How it compares", headers, "wrrl", rows, note, marked=0)
