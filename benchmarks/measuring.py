"""Running commands as users do, and printing what was measured as Markdown."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

CHECKOUT = Path(__file__).parent.parent


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int  # of the process and its children together
    output: str


def python(*arguments: object, cwd: Path) -> Usage:
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    log, peak, started = cwd / "output.log", 0, time.perf_counter()
    with log.open("w") as file:
        command = [sys.executable, *map(str, arguments)]
        process = psutil.Popen(command, cwd=cwd, env=environment, stdout=file)
        while True:
            try:
                status = process.wait(0.05)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, _resident_bytes(process))
    if status:
        raise subprocess.CalledProcessError(status, command)
    return Usage(time.perf_counter() - started, peak, log.read_text("utf-8"))


def harness(*arguments: object, cwd: Path) -> Usage:
    return python("-m", "harness", *arguments, cwd=cwd)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0


def real_data() -> Path:
    if "HARNESS_DATA" not in os.environ:
        sys.exit("Set HARNESS_DATA to the folder of real data sets (see docs/architecture.md).")
    return Path(os.environ["HARNESS_DATA"]).resolve()


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print_row(["---"] * len(names))


def print_row(cells: Sequence[object]) -> None:
    shown = (f"{cell:,.3g}" if isinstance(cell, float) and cell < 999 else cell for cell in cells)
    print(
        f"| {' | '.join(f'{c:,.0f}' if isinstance(c, float) else str(c) for c in shown)} |",
        flush=True,
    )
