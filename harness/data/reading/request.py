"""What a reader is asked for."""

import fnmatch
from dataclasses import dataclass
from pathlib import Path

from harness.data.spec import DatasetSpec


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

    def text_columns(self, names: list[str]) -> set[str]:
        known = set(names)
        patterns = [pattern for pattern in self.as_text if pattern not in known]
        matches = (name for pattern in patterns for name in fnmatch.filter(names, pattern))
        return known.intersection(self.as_text).union(matches)
