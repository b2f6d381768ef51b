"""The end of a multirun: one table, one page, and the exit status."""

from pathlib import Path

from harness.cli.failures import drawing_may_fail
from harness.cli.ranking import show_comparison
from harness.cli.terminal import say, shown_path
from harness.runs import layout
from harness.runs.comparison import compare
from harness.runs.reading import read_run


def conclude_sweep(folder: Path, jobs: list[Path]) -> int:
    comparison = compare(jobs)
    groups, shown = comparison["groups"], folder
    if groups and read_run(groups[0]["winner"]["path"]).result["config"]["report"]:
        with drawing_may_fail():
            from harness.report.comparison_page import write_comparison_page

            write_comparison_page(comparison, folder / layout.REPORT)
            shown = folder / layout.REPORT
    # Only now, as printing ends the program if its reader has gone.
    show_comparison(comparison)
    say(shown_path(shown), wrap=False)
    statuses = {each["exit_status"] for each in comparison["failed"]}
    return 0 if not statuses else 2 if statuses == {2} else 1
