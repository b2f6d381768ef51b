"""Which of a file's first rows are a title, which name the columns, and where the data starts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high
from typing import Any

from harness.data.names import clean_name, loose_name, unique_names
from harness.data.reading.request import Request
from harness.data.schema.cells import MISSING_VALUE, spell
from harness.data.schema.dates import CLOCK, DATE
from harness.errors import InputError

MAX_HEADER_ROWS = 4
VALUE = re.compile(
    rf"[-+−(]?[$€£¥]? ?[-+]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[-)]?(?: ?[%€$]| [^\d\s]{{1,6}})?"
    rf"|{DATE}|{CLOCK}|(?i:true|false|[-+]?inf)"
)
Rows = Sequence[Sequence[object]]


@dataclass(frozen=True)
class TableStart:
    """Positions count from 0. Names are as spelled, and empty where the header has none."""

    names: list[str]
    header: list[int]
    start: int

    @property
    def distinct_names(self) -> list[str]:
        return unique_names(self.names)[0]

    @property
    def details(self) -> dict[str, Any]:
        return {"header_rows": [at + 1 for at in self.header], "first_data_row": self.start + 1}


def find_start(rows: Rows, request: Request) -> TableStart:
    wanted = request.spec.header
    if isinstance(wanted, tuple):
        if wanted[-1] > len(rows):
            raise InputError(f"dataset.header names row {wanted[-1]}, past the end of the file.")
        header = [row - 1 for row in wanted]
        return TableStart(_joined(_spelled(rows, header)), header, header[-1] + 1)
    top = next((at for at, row in enumerate(rows) if any(cell != "" for cell in row)), 0)
    head = _Head(rows[top : top + 200], request)
    first = head.first_table_row()
    if wanted is None or not head.is_header(first):
        return TableStart([], [], top + head.first_data_row(first))
    header = [top + position for position in head.header_around(first)]
    levels = _spelled(rows, header)
    # Group names above a complete row of names, or units below it, add nothing to the names.
    complete = [level for level in levels if _is_complete(level, levels)]
    complete.sort(key=lambda level: request.expected.isdisjoint(map(loose_name, level)))
    return TableStart(complete[0] if complete else _joined(levels), header, header[-1] + 1)


def _spelled(rows: Rows, positions: list[int]) -> list[list[str]]:
    width = max(len(rows[position]) for position in positions)
    levels = ([spell(cell) for cell in rows[position]] for position in positions)
    return [[c if clean_name(c) else "" for c in row] + [""] * (width - len(row)) for row in levels]


def _is_complete(level: list[str], levels: list[list[str]]) -> bool:
    names = [name for name, *stack in zip(level, *levels, strict=True) if any(stack)]
    return all(names) and len(set(map(clean_name, names))) == len(names)


def _joined(levels: list[list[str]]) -> list[str]:
    """Each column's header cells in one name. A merged cell is stored only in its first column."""
    names = []
    previous: list[str] = []
    for column in zip(*levels, strict=True):
        stack = list(column)
        top = next((depth for depth, cell in enumerate(stack) if cell), 0)
        if len(previous) > top and any(previous[top:]):
            stack[:top] = previous[:top]
        names.append(" ".join(dict.fromkeys(filter(None, stack))))
        previous = stack
    return names


class _Head:
    """The first rows, each compared with what the later ones show the columns to hold."""

    def __init__(self, rows: Rows, request: Request) -> None:
        self.request = request
        width = max(map(len, rows))
        # The two ends of a wide table say as much as all of it.
        shown = sorted({*range(min(width, 200)), *range(max(width - 20, 0), width)})
        self.rows = [
            [clean_name(row[place]) if place < len(row) else "" for place in shown] for row in rows
        ]
        self.used = [position for position, row in enumerate(self.rows) if any(row)]
        body = [self.rows[position] for position in self.used[len(self.used) // 2 :]]
        self.usual_cells = median_high(sum(map(bool, row)) for row in body) if body else 0
        columns = list(zip(*body, strict=True))
        self.reach = max((place for place, cells in enumerate(columns) if any(cells)), default=0)
        self.valued = [place for place, cells in enumerate(columns) if self._holds_values(cells)]
        self.seen = [Counter(cells) for cells in zip(*self.rows, strict=True)]

    def _is_word(self, cell: str) -> bool:
        missing = cell.lower() in MISSING_VALUE or cell in self.request.spec.na_values
        return not missing and not VALUE.fullmatch(cell)

    def _holds_values(self, cells: Sequence[str]) -> bool:
        values = sum(bool(VALUE.fullmatch(cell)) for cell in cells)
        return values > 0 and values >= 4 * sum(map(self._is_word, cells))

    def _words_and_values(self, position: int) -> tuple[int, int]:
        """What a row has in the columns of numbers and dates."""
        cells = [self.rows[position][place] for place in self.valued]
        return sum(map(self._is_word, cells)), sum(bool(VALUE.fullmatch(cell)) for cell in cells)

    def _filled(self, position: int) -> list[int]:
        return [place for place, cell in enumerate(self.rows[position]) if cell]

    def _is_title(self, position: int) -> bool:
        filled = self._filled(position)
        if len(filled) >= self.usual_cells:
            return False
        if len(filled) == 1:
            return not (filled[0] == self.reach == 1)
        return 2 * len(filled) <= self.usual_cells or (len(filled) == 2 and filled[-1] < self.reach)

    def _is_all_names(self, position: int) -> bool:
        words, values = self._words_and_values(position)
        return words > 0 and values == 0

    def first_table_row(self) -> int:
        full = [position for position in self.used if not self._is_title(position)]
        if not full:
            return 0
        # Export details can be as wide as a narrow table; an empty row then ends them.
        for earlier, position in enumerate(full[:12]):
            after_gap = position > 0 and not any(self.rows[position - 1])
            if after_gap and self._is_all_names(position) and position != full[-1]:
                repeated = earlier and self.rows[position] == self.rows[full[0]]
                return full[0] if repeated or len(self._filled(position)) > 4 else position
        return full[0]

    def first_data_row(self, first: int) -> int:
        """Without a header, a sparse row of values is data and not a title."""
        while first > 0 and self._words_and_values(first - 1) > (0, 0):
            if self._words_and_values(first - 1)[0]:
                break
            first -= 1
        return first

    def is_header(self, position: int) -> bool:
        row = self.rows[position]
        if not self.request.expected.isdisjoint(map(loose_name, row)):
            return True
        if not self.request.likely_header:
            return False
        fresh = [self.seen[place][cell] == 1 for place, cell in enumerate(row)]
        if self._is_all_names(position) or self.request.predicting:
            return True
        if any(fresh[place] and self._is_word(row[place]) for place in self.valued):
            return True
        if not any(VALUE.fullmatch(row[place]) for place in self.valued):
            return 2 * sum(fresh) > len(self._filled(position)) or len(self.used) == 1
        below = self.rows[position + 1 : position + 4]
        return self._counts_up(row) and not any(map(self._counts_up, below))

    def _counts_up(self, row: list[str]) -> bool:
        """Names that are numbers, such as years, wavelengths or 0, 1, 2, rise in even steps."""
        try:
            numbers = [float(row[place]) for place in self.valued[:200] if row[place]]
        except ValueError:
            return False
        steps = {round(right - left, 6) for left, right in pairwise(numbers)}
        if len(numbers) < 2 or min(steps) <= 0:
            return False
        years = all(number.is_integer() and 1900 <= number <= 2100 for number in numbers)
        return years or (len(numbers) > 2 and len(steps) == 1) or len(numbers) > 20

    def header_around(self, first: int) -> list[int]:
        header = [first]
        if first > 0 and self._names_groups(first - 1):
            header.insert(0, first - 1)
        while len(header) < MAX_HEADER_ROWS and self._continues_header(header[-1] + 1):
            header.append(header[-1] + 1)
        return header

    def _names_groups(self, position: int) -> bool:
        filled = self._filled(position)
        spread = len(filled) > 1 and filled[-1] - filled[0] >= len(filled)
        return spread and not self.rows[position][filled[0]].endswith(":")

    def _continues_header(self, position: int) -> bool:
        if not self.used or position >= self.used[-1]:
            return False
        words, values = self._words_and_values(position)
        row = self.rows[position]
        # A record whose only number is mistyped still has labels that recur below.
        recurring = any(
            self._is_word(cell) and self.seen[place][cell] > 2 for place, cell in enumerate(row)
        )
        if recurring or words <= 3 * values:
            return False
        return words > 1 or len(self._filled(position)) < self.usual_cells
