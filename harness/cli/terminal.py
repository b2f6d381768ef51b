"""Printing in which users' text is never read as markup or as control codes."""

import io
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.runs.plain_text import text


def say(value: object = "", style: str = "", wrap: bool = True) -> None:
    """In a pipe, lines are left whole for `grep`."""
    console = Console()
    console.print(text(value, style), soft_wrap=not (wrap and console.is_terminal))


def complain(message: str, kind: str = "error") -> None:
    label = Text(f"{kind}: ", "bold red" if kind == "error" else "bold yellow")
    Console(stderr=True).print(Text.assemble(label, text(message)), soft_wrap=True)


def say_json(document: str) -> None:
    """JSON is UTF-8, whatever the console's encoding."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    print(document)


def shown_path(path: str | Path) -> str:
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
