"""What a reader is asked for, and what it gives."""

import fnmatch
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.data.notes import Note
from harness.data.spec import DatasetSpec
from harness.data.table import Table
from harness.errors import InputError


@dataclass(frozen=True)
class Request:
    """`expected` holds loose names that help to find the sheet and the header."""

    spec: DatasetSpec
    expected: frozenset[str] = frozenset()
    # Names or patterns of the columns whose spelling matters even if they hold numbers.
    as_text: tuple[str, ...] = ()
    predicting: bool = False
    likely_header: bool = True
    likely_decimal: str | None = None

    @property
    def path(self) -> Path:
        return Path(self.spec.path).expanduser()

    @property
    def name(self) -> str:
        if self.spec.path is None:
            return self.spec.source
        return self.path.name if isinstance(self.spec.path, str) else "table"

    def text_columns(self, names: list[str]) -> set[str]:
        known = set(names)
        patterns = [pattern for pattern in self.as_text if pattern not in known]
        matches = (name for pattern in patterns for name in fnmatch.filter(names, pattern))
        return known.intersection(self.as_text).union(matches)


@dataclass(frozen=True)
class Read:
    """Raw cells, their `header` as the source spells it, and the `details` of how it was read."""

    table: Table
    header: list[str]
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


def no_rows(request: Request) -> InputError:
    return InputError(f"{request.name} has no rows of data. Export the table again.")
