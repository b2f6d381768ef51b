"""What was decided or noticed about a table, and the overrides that such sentences quote."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Note:
    """One sentence for the user, with the key that reverses what it reports."""

    kind: str
    message: str
    columns: list[str] = field(default_factory=list)


class Doubt(Note):
    """A note that is a warning, and not a decision."""


def override(key: str, value: str | Iterable[object]) -> str:
    """`dataset.key=value`, quoted so that it can be pasted into a shell."""
    if not isinstance(value, str):
        value = f"[{','.join(map(list_item, value))}]"
    text = f"dataset.{key}={value}"
    if '"' not in text and "'" in text and not re.search(r"[$`\\!]", text):
        return f'"{text}"'
    return shlex.quote(text)


def list_item(item: object) -> str:
    text = str(item)
    if re.fullmatch(r"[A-Za-z_*][\w.*-]*|-?\d+", text, re.ASCII):
        return text
    return '"' + text.replace('"', '\\"') + '"'


def listing(names: Iterable[object], most: int = 6) -> str:
    """Names for a sentence: the first few, and a count of the rest."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
