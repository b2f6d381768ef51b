"""The page of a sweep, or of any runs set side by side."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness.data.notes import count, listing
from harness.report.blocks import Block, Cell, Name, Names, Table, names_to_copy, outcome_cell
from harness.report.comparison_charts import comparison_charts
from harness.report.page import figures_of, render, save_figures
from harness.report.run_page import page_html
from harness.runs import layout
from harness.runs.comparison_types import Comparison, Failed, Group, Ranked
from harness.runs.reading import NoRun, read_run
from harness.runs.verdict import group_result, winner_parts
from harness.runs.wording import about, format_number, interval, metric_meaning, typical_score

_MAX_RUNS, _MAX_SUBSETS, _MAX_WARNINGS, _MAX_GROUPS_DRAWN = 500, 30, 10, 5
# Charts take ten times as long as the rest of a page, so only the leading runs get them.
_MAX_RUNS_DRAWN = 6


def write_comparison_page(
    comparison: Comparison, path: Path, figures: Path | None = None, figure_format: str = "svg"
) -> None:
    """`comparison` is what `harness.runs.comparison.compare` returns. Runs get pages, too."""
    _write_missing_pages(comparison["groups"])
    groups = [
        _group(group, path.parent, drawn=at < _MAX_GROUPS_DRAWN)
        for at, group in enumerate(comparison["groups"])
    ]
    failed = _failed(comparison["failed"], path.parent) if comparison["failed"] else None
    layout.write_text(path, render("comparison.html", groups=groups, failed=failed))
    if figures is not None:
        for number, group in enumerate(groups, 1):
            prefix = f"group{number}_" if len(groups) > 1 else ""
            own = {prefix + name: each for name, each in figures_of(group["blocks"]).items()}
            save_figures(own, figures, figure_format)


def _write_missing_pages(groups: list[Group]) -> None:
    ranked = [
        (twin, rank, each["path"])
        for group in groups
        for rank, run in enumerate(group["runs"][:_MAX_RUNS])
        for twin, each in enumerate([run, *run["same"]])
    ]
    for place, (_, _, folder) in enumerate(sorted(ranked)):
        page = Path(folder) / layout.REPORT
        # A run that is damaged, or in a read-only folder, is still ranked, only without a link.
        with contextlib.suppress(NoRun):
            if not page.exists() and os.access(folder, os.W_OK):
                layout.write_text(page, page_html(read_run(folder), place < _MAX_RUNS_DRAWN))


def _group(group: Group, home: Path, drawn: bool) -> dict[str, Any]:
    warnings = dict.fromkeys(note["message"] for run in group["runs"] for note in run["warnings"])
    messages = list(warnings)[:_MAX_WARNINGS]
    if len(messages) < len(warnings):
        messages.append(f"And {len(warnings) - len(messages):,} more, in the runs' own reports.")
    blocks: list[Block] = [*comparison_charts(group)] if drawn else []
    if drawn and group["subsets"]:
        blocks.append(_subsets(group))
    runs = sum(1 + len(run["same"]) for run in group["runs"])
    data = about(group["dataset"], group["target"], group["rows"])
    return {
        "about": [*data, group["folds"], count(runs, "run")],
        "reason": group["reason"],
        "verdict": winner_parts(group),
        "beats": group["winner"]["beats_baseline"],
        "explanation": f"{metric_meaning(group)} Each range is 95% sure.",
        "warnings": messages,
        "subsets": _subsets_to_copy(group),
        "ranking": _ranking(group, home),
        "blocks": blocks,
        "drawn": drawn,
    }


def _subsets_to_copy(group: Group) -> list[Names]:
    winner, smallest, like = group["winner"], group["smallest"], typical_score(group_result(group))
    spellings = read_run(winner["path"]).result["dataset"]["spellings"]
    subsets = [names_to_copy("The winner's columns", [*map(Name, winner["selected"])], spellings)]
    if winner["beats_baseline"] and smallest["n_features"] < len(winner["selected"]):
        note = f"{group['metric_label']} {format_number(smallest['score'], like)}, "
        note += f"from {_labels(group)[smallest['path']]}."
        if (cost := _difference(smallest["cost"], like)).text:
            note += f" Cost against all columns: {cost.text} {cost.remark}."
        names = [*map(Name, smallest["features"])]
        subsets.append(names_to_copy("Fewer, within the tolerance", names, spellings, note))
    return subsets


def _labels(group: Group) -> dict[str, str]:
    runs = (each for run in group["runs"] for each in (run, *run["same"]))
    return {each["path"]: each["label"] for each in runs}


def _ranking(group: Group, home: Path) -> Table:
    like, runs = typical_score(group_result(group)), group["runs"][:_MAX_RUNS]
    rows: list[list[str | Cell | list[Cell]]] = [
        [
            str(rank),
            _run_links(run, home),
            f"{run['n_features']:,}",
            Cell(format_number(run["score"], like), remark=interval(run, like, signed=False)),
            _difference(run["cost"], like),
            outcome_cell("yes" if run["beats_baseline"] else "no"),
            "leader" if rank == 1 else _difference(run["against_leader"], like, "gain"),
            f"{run['stability']:.2f}",
            f"{run['seconds']:.1f} s",
        ]
        for rank, run in enumerate(runs, 1)
    ]
    headers = ["", "Run", "Columns", f"{group['metric_label']} [95%]"]
    headers += ["Cost against all columns [95%]", "Beats baseline", "Gain over the leader [95%]"]
    note = "A run's name opens its own report. A positive cost means worse than all columns. "
    note += "Scores allow for each run's own pick; gains compare the picks' plain scores."
    if len(runs) < len(group["runs"]):
        note += f" The best {len(runs)} of {len(group['runs']):,} runs; compare --csv writes all."
    headers += ["Stability", "Time"]
    return Table("Ranking", headers, "rwrrrlrrr", rows, note, marked=0, wide=True)


def _run_links(run: Ranked, home: Path) -> list[Cell]:
    remark = " · ".join(
        filter(None, [run["model_label"], f"folder {_relative(run['path'], home)}"])
    )
    return [
        Cell(run["label"], "name", remark, _link(run["path"], home)),
        *(
            Cell(f"identical: {each['label']}", "same", link=_link(each["path"], home))
            for each in run["same"]
        ),
    ]


def _difference(entry: Mapping[str, Any] | None, like: float, key: str = "value") -> Cell:
    if not entry or not (entry[key] or entry["low"] or entry["high"]):
        return Cell("")
    return Cell(format_number(entry[key], like, signed=True), remark=interval(entry, like))


def _subsets(group: Group) -> Table:
    like, labels = typical_score(group_result(group)), _labels(group)
    rows: list[list[str | Cell]] = [
        [
            f"{each['n_features']:,}",
            format_number(each["score"], like),
            _difference(each["cost"], like),
            Cell(listing(each["features"], 20), "name", f"Best in {labels[each['path']]}"),
        ]
        for each in group["subsets"][:_MAX_SUBSETS]
    ]
    note = "Plain scores, smallest subsets first."
    if len(rows) < len(group["subsets"]):
        note += f" The first {len(rows)} of {len(group['subsets']):,}; compare --json prints all."
    headers = ["Size", group["metric_label"], "Cost [95%]", "Columns"]
    return Table("Distinct subsets that beat the baseline", headers, "rrrw", rows, note, wide=True)


def _failed(failed: list[Failed], home: Path) -> Table:
    rows: list[list[str | Cell]] = [
        [
            Cell(each["status"], "worse"),
            _relative(each["path"], home),
            Cell(each["error"][:1000], "name", each["command"] or ""),
        ]
        for each in failed[:_MAX_RUNS]
    ]
    note = f"The first {len(rows)}; compare --csv writes all." if len(rows) < len(failed) else ""
    title = f"{count(len(failed), 'run')} without a result"
    return Table(title, ["Status", "Folder", "Why"], "lww", rows, note, wide=True)


def _relative(path: str | Path, home: Path) -> str:
    try:
        return Path(os.path.relpath(path, home)).as_posix()
    except ValueError:  # On Windows, another drive.
        return Path(path).as_posix()


def _link(folder: str, home: Path) -> str:
    page = Path(folder) / layout.REPORT
    return quote(_relative(page, home), errors="surrogateescape") if page.exists() else ""
