"""Text for a terminal of 80 columns, in which users' text is never markup or a control code."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

WIDTH = 80
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STYLES = {"better": "green", "yes": "green", "worse": "red", "blew up": "yellow"}

Passage = Text | Table


def text(value: object = "", style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(value)), style)


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]], align: str) -> Table:
    """`align` has a letter for each column: l, r, or w for one that wraps."""
    grid = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for header, letter in zip(headers, align, strict=True):
        justify: Any = "right" if letter == "r" else "left"
        grid.add_column(text(header), justify=justify, no_wrap=letter != "w", overflow="fold")
    for row in rows:
        grid.add_row(*(text(cell, _STYLES.get(str(cell), "")) for cell in row))
    return grid


def notes(decisions: Sequence[dict[str, Any]], warnings: Sequence[dict[str, Any]]) -> list[Text]:
    lines = [text(f"- {note['message']}", "dim") for note in decisions]
    for note in warnings:
        lines.append(
            text(f"Warning ({note['kind'].replace('_', ' ')}): {note['message']}", "yellow")
        )
    return [*lines, text()] if lines else []


def show(passages: Iterable[Passage]) -> None:
    """In a pipe, sentences are left whole for `grep`."""
    console = Console()
    for passage in passages:
        is_whole = isinstance(passage, Text) and not console.is_terminal
        console.print(passage, width=WIDTH, soft_wrap=is_whole)


def as_string(passages: Iterable[Passage]) -> str:
    file = io.StringIO()
    console = Console(file=file, width=WIDTH, color_system=None, force_jupyter=False)
    for passage in passages:
        console.print(passage)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines()).rstrip()
