"""The page of a sweep, or of any runs set side by side."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness.data.notes import count, listing
from harness.report.blocks import Block, Cell, Names, Table, names_to_copy, yes_or_no
from harness.report.comparison_charts import comparison_charts
from harness.report.drawing import house_style
from harness.report.page import save_charts, write_page
from harness.runs import layout
from harness.runs.verdict import winner_parts
from harness.runs.wording import about, format_number, interval

_MAX_RUNS, _MAX_SUBSETS, _MAX_WARNINGS, _MAX_GROUPS_DRAWN = 500, 30, 10, 5


def write_comparison_page(
    comparison: dict[str, Any], path: Path, figures: Path | None = None, figure_format: str = "svg"
) -> None:
    """`comparison` is what `harness.runs.comparison.compare` returns."""
    with house_style():
        groups = [
            _group(group, path.parent, drawn=at < _MAX_GROUPS_DRAWN)
            for at, group in enumerate(comparison["groups"])
        ]
        failed = _failed(comparison["failed"], path.parent) if comparison["failed"] else None
        write_page(path, "comparison.html", groups=groups, failed=failed)
        if figures is not None:
            for number, group in enumerate(groups, 1):
                prefix = f"group{number}_" if len(groups) > 1 else ""
                save_charts(group["blocks"], figures, figure_format, prefix)


def _group(group: dict[str, Any], home: Path, drawn: bool) -> dict[str, Any]:
    warnings = dict.fromkeys(note["message"] for run in group["runs"] for note in run["warnings"])
    messages = list(warnings)[:_MAX_WARNINGS]
    if len(messages) < len(warnings):
        messages.append(f"And {len(warnings) - len(messages):,} more, in the runs' own reports.")
    blocks: list[Block] = [_ranking(group, home)]
    if drawn:
        blocks += comparison_charts(group)
    if drawn and group["subsets"]:
        blocks.append(_subsets(group))
    return {
        "about": [
            *about(group["dataset"], group["target"], group["rows"]),
            group["folds"],
            group["metric_label"],
            count(len(group["runs"]), "run"),
        ],
        "reason": group["reason"],
        "verdict": " ".join(winner_parts(group)),
        "beats": group["winner"]["beats_baseline"],
        "warnings": messages,
        "subsets": _subsets_to_copy(group),
        "blocks": blocks,
        "drawn": drawn,
    }


def _subsets_to_copy(group: dict[str, Any]) -> list[Names]:
    winner, smallest = group["winner"], group["smallest"]
    subsets = [names_to_copy("The winner's features", winner["selected"])]
    if winner["beats_baseline"] and smallest["n_features"] < len(winner["selected"]):
        score = format_number(smallest["score"], winner["references"]["baseline"]["value"])
        note = f"{group['metric_label']} {score}, from {_labels(group)[smallest['path']]}."
        subsets.append(names_to_copy("Smallest subset tied with it", smallest["features"], note))
    return subsets


def _labels(group: dict[str, Any]) -> dict[str, str]:
    return {run["path"]: run["label"] for run in group["runs"]}


def _ranking(group: dict[str, Any], home: Path) -> Table:
    like, runs = group["winner"]["references"]["baseline"]["value"], group["runs"][:_MAX_RUNS]
    rows: list[list[str | Cell]] = [
        [
            str(rank),
            Cell(run["label"], "name", link=_link(run["path"], home)),
            f"{run['n_features']:,}",
            Cell(format_number(run["score"], like), remark=interval(run, like, signed=False)),
            yes_or_no(run["beats_baseline"]),
            "leader" if rank == 1 else _gap(run["against_leader"], like),
            format_number(run["stability"], 10.0),
            f"{run['seconds']:.1f} s",
            _relative(run["path"], home),
        ]
        for rank, run in enumerate(runs, 1)
    ]
    headers = ["", "Run", "Features", f"{group['metric_label']} [95%]", "Beats baseline"]
    headers += ["Gain over the leader [95%]", "Stability", "Time", "Folder"]
    note = "Scores allow for each run's own pick; gains compare the picks' plain scores. "
    note += "python -m harness report FOLDER draws a run's own page."
    if len(runs) < len(group["runs"]):
        note += f" The best {len(runs)} of {len(group['runs']):,} runs; compare --csv writes all."
    return Table("Ranking", headers, "rwrrlrrrl", rows, note, marked=0, wide=True)


def _gap(against: dict[str, Any], like: float) -> Cell:
    return Cell(format_number(against["gain"], like, signed=True), remark=interval(against, like))


def _subsets(group: dict[str, Any]) -> Table:
    like, labels = group["winner"]["references"]["baseline"]["value"], _labels(group)
    rows: list[list[str | Cell]] = [
        [
            f"{each['n_features']:,}",
            format_number(each["score"], like),
            Cell(listing(each["features"], 20), "name"),
            labels[each["path"]],
        ]
        for each in group["subsets"][:_MAX_SUBSETS]
    ]
    note = "Plain scores, smallest subsets first."
    if len(rows) < len(group["subsets"]):
        note += f" The first {len(rows)} of {len(group['subsets']):,}; compare --json prints all."
    headers = ["Size", group["metric_label"], "Features", "Best in"]
    return Table("Distinct subsets that beat the baseline", headers, "rrww", rows, note, wide=True)


def _failed(failed: list[dict[str, Any]], home: Path) -> Table:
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
