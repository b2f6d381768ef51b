"""Printing in which users' text is never read as markup or as control codes."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STYLES = {"better": "green", "yes": "green", "worse": "red", "blew up": "yellow"}


def text(value: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(value)), style)


def say(value: object = "", style: str = "", wrap: bool = True) -> None:
    """In a pipe, lines are left whole for `grep`."""
    console = Console()
    console.print(text(value, style), soft_wrap=not (wrap and console.is_terminal))


def complain(message: str, kind: str = "error") -> None:
    label = Text(f"{kind}: ", "bold red" if kind == "error" else "bold yellow")
    Console(stderr=True).print(Text.assemble(label, text(message)), soft_wrap=True)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], align: str) -> None:
    """`align` has a letter for each column: l, r, or w for one that wraps."""
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for header, letter in zip(headers, align, strict=True):
        justify: Any = "right" if letter == "r" else "left"
        table.add_column(text(header), justify=justify, no_wrap=letter != "w", overflow="fold")
    for row in rows:
        table.add_row(*(text(cell, _STYLES.get(str(cell), "")) for cell in row))
    console = Console()
    console.print(table) if console.is_terminal else Console(width=160).print(table)


def show_notes(decisions: Sequence[dict[str, Any]], warnings: Sequence[dict[str, Any]]) -> None:
    for note in decisions:
        say(f"- {note['message']}", "dim")
    for note in warnings:
        say(f"Warning ({note['kind'].replace('_', ' ')}): {note['message']}", "yellow")
    if decisions or warnings:
        say()


def shown_path(path: str | Path) -> str:
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
