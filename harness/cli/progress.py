"""One progress bar for a whole command, on a terminal only."""

import multiprocessing
import sys
from typing import Any

from harness.search.progress import Listener


class ProgressDisplay(Listener):
    def __init__(self) -> None:
        self._bar: Any = None
        self._prefix = self._description = ""

    def job(self, number: int) -> None:
        self._prefix = f"Job {number + 1}: "

    def progress(self, stage: str, done: float, total: int) -> None:
        # A launcher's worker processes share the terminal, and would draw over each other.
        if not sys.stderr.isatty() or multiprocessing.parent_process():
            return
        self._bar = self._bar or _start_bar()
        task = self._bar.task_ids[0]
        if self._description != self._prefix + stage:
            self._description = self._prefix + stage
            self._bar.reset(task, description=self._description)
        self._bar.update(task, completed=done, total=total)

    def notice(self, message: str) -> None:
        from harness.cli.terminal import complain

        complain(message, "warning")

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar, self._description = None, ""


def _start_bar() -> Any:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn, TimeRemainingColumn

    name, bar, share, _ = Progress.get_default_columns()
    columns = (name, bar, share, TimeElapsedColumn(), "left", TimeRemainingColumn())
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, speed_estimate_period=600
    )
    progress.add_task("")
    progress.start()
    return progress
