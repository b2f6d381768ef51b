"""A run of text records as a block of numbers and columns of text."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from harness.data.reading.dialect import Dialect
from harness.data.schema.numerals import PLAIN
from harness.errors import InputError

# Arrow's reader pays for every column in every run; past this, one flat array is faster.
MAX_ARROW_COLUMNS = 2000


@dataclass(frozen=True)
class Records:
    """`numbers` has the columns that were expected to be numeric; `text` wins where both do."""

    numbers: np.ndarray
    text: dict[int, pa.Array]


def split_records(lines: Iterable[str], dialect: Dialect) -> Any:
    """A `csv.reader`. A space as separator stands for any run of spaces."""
    if dialect.separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(
        lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=True,
    )


@dataclass(frozen=True)
class RecordParser:
    dialect: Dialect
    numeric: np.ndarray
    decimal: str
    missing: list[str]
    keep_blank_lines: bool = False

    def parse(self, chunk: str, first_line: int) -> Records:
        separator, width = self.dialect.separator, len(self.numeric)
        # Arrow's reader knows neither runs of spaces nor a space before an opening quote.
        plain = separator.isascii() and separator != " " and not self.keep_blank_lines
        if plain and self.dialect.quote in chunk:
            plain = f"{separator} {self.dialect.quote}" not in chunk
            plain = plain and chunk.count(self.dialect.quote) % 2 == 0
        if plain and width <= MAX_ARROW_COLUMNS:
            try:
                return self._read_tidy(chunk)
            except pa.ArrowInvalid:
                pass  # A ragged row, or text among the numbers: both are sorted out below.
        elif plain and self.dialect.quote not in chunk:
            rows = pc.split_pattern(pa.array(chunk.removesuffix("\n").split("\n")), separator)
            if pc.all(pc.equal(pc.list_value_length(rows), width)).as_py():
                return self._read_cells(rows.flatten())
        cells = list(chain.from_iterable(self._even_records(chunk, first_line)))
        return self._read_cells(pa.array(cells, pa.string()))

    def refuse_swallowed_records(self, run: Records) -> None:
        """A stray quote that a later one happens to close makes one cell of the rows between."""
        separator, marks = self.dialect.separator, len(self.numeric) - 1
        for cells in run.text.values() if marks > 1 and separator != " " else ():
            for cell in cells.filter(pc.greater(pc.count_substring(cells, "\n"), 2)).to_pylist():
                inner = cell.split("\n")[1:-1]
                if all(line.count(separator) == marks for line in inner):
                    raise InputError(
                        f"A quote before {cell[:30]!r} runs on over {len(inner)} rows. "
                        "Close it or remove it."
                    )

    def _read_tidy(self, chunk: str) -> Records:
        names = [str(position) for position in range(len(self.numeric))]
        types = [pa.float64() if numeric else pa.string() for numeric in self.numeric]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk.encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.quote,
                escape_char=self.dialect.escape or False,
                newlines_in_values=self.dialect.quote in chunk,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)),
                null_values=self.missing,
                decimal_point=self.decimal,
            ),
        )
        numbers = np.empty((table.num_rows, int(self.numeric.sum())), order="F")
        for place, position in enumerate(np.flatnonzero(self.numeric).tolist()):
            numbers[:, place] = table.column(position).to_numpy()
        worded = np.flatnonzero(~self.numeric).tolist()
        return Records(numbers, {each: table.column(each).combine_chunks() for each in worded})

    def _even_records(self, chunk: str, first_line: int) -> Iterator[list[str]]:
        width = len(self.numeric)
        reader = split_records(io.StringIO(chunk), self.dialect)
        line = first_line
        for record in reader:
            if len(record) > width and any(cell.strip() for cell in record[width:]):
                raise too_many_cells(line, len(record), width)
            if record and record[-1].endswith("\n") and self._is_unclosed(chunk, record[-1]):
                raise InputError(
                    f"A quote opened on line {line} is never closed. Close it or remove it."
                )
            if len(record) > 1 or "".join(record).strip() or self.keep_blank_lines:
                yield record[:width] + [""] * (width - len(record))
            line = first_line + reader.line_num

    def _is_unclosed(self, chunk: str, last_cell: str) -> bool:
        quote = self.dialect.quote
        return chunk.endswith(quote + last_cell.replace(quote, 2 * quote))

    def _read_cells(self, cells: pa.Array) -> Records:
        """From all the cells in one array, row after row."""
        width = len(self.numeric)
        rows, positions = len(cells) // width, np.flatnonzero(self.numeric)
        numerals = pc.ascii_trim_whitespace(cells.filter(np.tile(self.numeric, rows)))
        numerals = pc.if_else(pc.is_in(numerals, pa.array(self.missing)), None, numerals)
        if self.decimal == ",":
            # A point is a thousands mark here, and sends its column to the fuller parser.
            numerals = pc.replace_substring(pc.replace_substring(numerals, ".", "_"), ",", ".")
        worded = ~self.numeric
        try:
            numbers = numerals.cast(pa.float64())
        except pa.ArrowInvalid:
            valid = pc.match_substring_regex(numerals, f"^{PLAIN}$").fill_null(True)
            numbers = pc.if_else(valid, numerals, None).cast(pa.float64())
            clean = valid.to_numpy(zero_copy_only=False).reshape(rows, -1).all(axis=0)
            worded[positions[~clean]] = True
        starts = np.arange(rows) * width
        return Records(
            numbers.to_numpy(zero_copy_only=False).reshape(rows, len(positions)),
            {each: cells.take(starts + each) for each in np.flatnonzero(worded).tolist()},
        )


def too_many_cells(line: int, cells: int, width: int) -> InputError:
    return InputError(
        f"Line {line} has {cells} cells, but the table has {width} columns. Put quotes around "
        "a value that holds the separator, remove a second table below the first, or set "
        "dataset.separator or dataset.header."
    )
