"""The page of one run, and its figures."""

import shlex
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from harness.report.page import figures_of, render, save_figures
from harness.report.sections.answer import answer
from harness.report.sections.columns import column_table
from harness.report.sections.diagnostics import diagnostics, scored_rows
from harness.report.sections.effects import effects
from harness.report.sections.fit import fit_blocks
from harness.report.sections.importance import importance
from harness.report.sections.method import method_blocks
from harness.report.sections.record import record
from harness.report.sections.scores import score_blocks
from harness.report.sections.sizes import sizes
from harness.report.sections.tuning import tuning_blocks
from harness.runs import layout
from harness.runs.reading import Run


def page_html(run: Run, charts: bool = True) -> str:
    """The whole report. Without `charts` it has their numbers instead, and is far quicker."""
    content = _content(run)
    redraw = "" if charts else shlex.join(["python", "-m", "harness", "report", str(run.path)])
    with run.reading(layout.DETAILS):
        return render("run.html", **content, charts=charts, redraw=redraw)


def figures(run: Run) -> dict[str, Figure]:
    """Each chart of the report, by name."""
    content = _content(run)
    drawn_in_html = [content[name] for name in ("effects", "importance") if content[name]]
    charts = [chart for section in drawn_in_html for chart in section.charts]
    return figures_of([*content["scores"], *charts, *content["method"], *content["fit"]])


def write_run_page(run: Run, folder: Path | None = None, figure_format: str = "svg") -> Path:
    """Write the run's report.html and, into `folder`, each of its charts."""
    path = run.path / layout.REPORT
    layout.write_text(path, page_html(run))
    if folder is not None:
        save_figures(figures(run), folder, figure_format)
    return path


def _content(run: Run) -> dict[str, Any]:
    # A file can parse and still lack what a section needs: that, too, is a damaged run.
    content: dict[str, Any] = {}
    with run.reading(layout.CANDIDATES):
        content |= {"scores": score_blocks(run), "sizes": sizes(run)}
    with run.reading(layout.DETAILS):
        content |= {"effects": effects(run), "method": method_blocks(run)}
    with run.reading(layout.TRIALS):
        content["method"] += tuning_blocks(run)
    with run.reading(layout.FEATURES):
        content |= {"importance": importance(run), "columns": column_table(run)}
    with run.reading(layout.PREDICTIONS):
        content["fit"] = diagnostics(run)
    with run.reading(layout.RESULT):
        content["fit"] += fit_blocks(run.result)
        content["scored_rows"] = scored_rows(run.result)
        return content | {"answer": answer(run), "record": record(run.result)}
