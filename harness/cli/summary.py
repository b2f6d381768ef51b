"""A finished run in the terminal."""

from harness.cli.terminal import say, shown_path
from harness.runs import layout
from harness.runs.plain_text import show
from harness.runs.reading import Run
from harness.runs.summary import summary


def show_run(run: Run) -> None:
    show(summary(run))
    report = run.path / layout.REPORT
    say(shown_path(report if report.exists() else run.path), wrap=False)
