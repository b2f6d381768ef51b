"""The page of one run."""

from pathlib import Path

from harness.report.drawing import house_style
from harness.report.page import save_charts, write_page
from harness.report.sections.answer import answer, smallest_subset
from harness.report.sections.fates import fates
from harness.report.sections.fit import fit_blocks, prediction_chart
from harness.report.sections.importance import importance, importance_charts
from harness.report.sections.method import method_blocks, tuning_blocks
from harness.report.sections.record import record
from harness.report.sections.subsets import subset_blocks
from harness.runs import layout
from harness.runs.reading import Run


def write_run_page(run: Run, figures: Path | None = None, figure_format: str = "svg") -> Path:
    """Write the run's report.html and, into the folder `figures`, each of its charts."""
    with house_style():
        # A file can parse and still lack what a section needs: that, too, is a damaged run.
        with run.reading(layout.RESULT):
            verdict, fit, about = answer(run.result), fit_blocks(run.result), record(run.result)
        with run.reading(layout.CANDIDATES):
            subsets, smallest = subset_blocks(run), smallest_subset(run)
        with run.reading(layout.DETAILS):
            method = method_blocks(run)
        with run.reading(layout.TRIALS):
            method += tuning_blocks(run)
        with run.reading(layout.FEATURES):
            bars, every_feature = importance(run), fates(run)
        with run.reading(layout.PREDICTIONS):
            fit.insert(0, prediction_chart(run))
        path = run.path / layout.REPORT
        write_page(
            path,
            "run.html",
            answer=verdict,
            smallest=smallest,
            subsets=subsets,
            importance=bars,
            fates=every_feature,
            method=method,
            fit=fit,
            record=about,
        )
        if figures is not None:
            charts = importance_charts(bars) if bars else []
            save_charts([*subsets, *charts, *method, *fit], figures, figure_format)
    return path
