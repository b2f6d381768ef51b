"""CSV and its relatives: the first rows settle the layout, and the rest is read in runs."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.data.names import loose_name
from harness.data.reading import limits
from harness.data.reading.dialect import (
    NO_SEPARATOR,
    Dialect,
    detect_dialect,
    detect_encoding,
    not_a_table,
    survey,
)
from harness.data.reading.files import open_unpacked
from harness.data.reading.header import TableStart, find_start
from harness.data.reading.records import RecordParser, split_records, too_many_cells
from harness.data.reading.request import Read, Request, no_rows
from harness.data.schema.cells import MISSING_VALUE
from harness.data.schema.numerals import PLAIN, ambiguous_mark, bare_numerals, evident_decimal
from harness.data.table import Table
from harness.errors import InputError

RUN_CHARACTERS = 2**23
HEAD_ROWS = 1000
HEAD_CELLS = 200_000


def read_delimited(request: Request) -> Read:
    path, found = request.path, survey(request.path)
    encoding = request.spec.encoding or detect_encoding(path, found.sample)
    field_limit = csv.field_size_limit(limits.MAX_LINE_BYTES)
    try:
        return _read(request, encoding, found.most_lines)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {encoding} text ({error}). "
            "Set dataset.encoding to the one it was saved in, such as cp1252 or gb18030."
        ) from None
    finally:
        csv.field_size_limit(field_limit)


@contextmanager
def _open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    with open_unpacked(path) as stream, io.TextIOWrapper(stream, codec) as text:
        yield text


def _read(request: Request, encoding: str, most_lines: int) -> Read:
    dialect, lines, rows, line_ends = _read_head(request, encoding)
    top = find_start(rows, request)
    body = [row for row in rows[top.start :] if any(map(str.strip, row))]
    if not body and not top.header:
        raise no_rows(request)
    top = _fit_to_body(top, body, rows, line_ends)
    width = len(top.names)
    limits.check_shape(request.path.name, 0, width)
    # Line ends in UTF-16 are counted twice.
    most_rows = most_lines // 2 if encoding.startswith(("utf-16", "utf-32")) else most_lines
    limits.check(request.path.name, (most_rows - 2) * width, limits.MAX_CELLS, "cells")
    table = Table.blank(top.distinct_names, most_lines)
    cells = pd.Series([cell for row in body for cell in (row + [""] * width)[:width]], dtype="str")
    parser, decimal = _parser(request, dialect, table.names, cells.str.strip())
    skipped = line_ends[top.start - 1] if top.start else 0
    with _open_text(request.path, encoding) as text:
        table = _filled(table, parser, _runs(text, skipped, dialect.quote))
    separator = None if dialect.separator == NO_SEPARATOR else dialect.separator
    details = {"encoding": encoding, "separator": separator, "decimal": decimal}
    # Splitting has cost the names their leading spaces, which other readers keep.
    header = "".join(lines[skipped - 1 : skipped]).rstrip("\n").split(dialect.separator)
    is_whole = [name.lstrip(" ") for name in header] == top.names and all(top.names)
    return Read(table, header if is_whole else top.names, details | top.details)


def _read_head(
    request: Request, encoding: str
) -> tuple[Dialect, list[str], list[list[str]], list[int]]:
    """The dialect, the first lines and records, and the line on which each of them ends."""
    spec = request.spec
    header_end = spec.header[-1] if isinstance(spec.header, tuple) else 0
    with _open_text(request.path, encoding) as text:
        lines = _first_lines(text, header_end)
        sample = "".join(line[:1000] for line in lines)
        if len(re.findall("[\x00-\x08\x0e-\x1a]", sample)) > 2 + len(sample) / 20:
            raise not_a_table(request.path)
        if not sample.strip():
            raise no_rows(request)
        declared = re.match(r'"?sep=(.)', lines[0])
        if declared:
            lines[0] = "\n"
        separator = spec.separator or (declared[1] if declared else None)
        if request.predicting and request.expected == {loose_name(lines[0].replace('"', ""))}:
            separator = separator or NO_SEPARATOR
        dialect = detect_dialect(lines[max(header_end - 1, 0) :] or lines, separator)
        reader = split_records(chain(lines, text), dialect)
        rows, line_ends, cells = [], [], 0
        for row in islice(reader, len(lines) + HEAD_ROWS):
            limits.check_shape(request.path.name, 0, len(row))
            rows.append(row)
            line_ends.append(reader.line_num)
            cells += len(row)
            if cells > HEAD_CELLS and reader.line_num >= len(lines):
                break
    return dialect, lines, rows, line_ends


def _first_lines(text: TextIO, skipped: int) -> list[str]:
    """Comments come back empty, but for a last one above values, which may be their header."""
    lines = [text.readline()]
    # A first cell such as #12 or #ff0000 is data.
    while re.match(r"#(?!\w*[,;\t|])", lines[-1]) and len(lines) < 10_000:
        lines.append(text.readline())
    has_values = bool(re.search(r"(?:^|[,;\t| ])[-+.]?\d", lines[-1]))
    comments = 0 if skipped or not lines[-1] else max(len(lines) - 1 - has_values, 0)
    lines += islice(text, skipped + 7)
    size = sum(map(len, lines))
    while len(lines) < comments + skipped + 200 and size < 2**20 and (line := text.readline()):
        lines.append(line)
        size += len(line)
    return ["\n"] * comments + lines[comments:]


def _fit_to_body(
    top: TableStart, body: list[list[str]], rows: list[list[str]], line_ends: list[int]
) -> TableStart:
    """A name, possibly empty, for each cell of a usual record."""
    named = len(top.names)
    usual = int(np.bincount([len(row) for row in body]).argmax()) if body else named
    if not top.header or usual <= named:
        return TableStart(top.names or [""] * usual, top.header, top.start)
    if not any("".join(row[named:]).strip() for row in body):
        return TableStart(top.names + [""] * (usual - named), top.header, top.start)
    # R writes row names without a heading. Unquoted decimal commas look alike, but recur.
    row_names = [row[0] for row in body]
    counted = row_names[:3] == ["1", "2", "3"] or not "".join(row_names).replace("-", "").isdigit()
    if usual == named + 1 and counted and len(set(row_names)) == len(row_names):
        return TableStart(["", *top.names], top.header, top.start)
    position = next(each for each in range(top.start, len(rows)) if len(rows[each]) > named)
    raise too_many_cells(line_ends[position], len(rows[position]), named)


def _parser(
    request: Request, dialect: Dialect, names: list[str], cells: pd.Series
) -> tuple[RecordParser, str | None]:
    """A parser that reads as floats the columns whose first cells are plain numbers."""
    spec = request.spec
    decimal = spec.decimal or evident_decimal(bare_numerals(cells.iloc[:50_000]))
    if decimal is None and dialect.separator == ";" and request.likely_decimal != ",":
        # Semicolons come from where points mark thousands.
        grouped = np.flatnonzero(cells.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}"))
        if len(grouped):
            raise ambiguous_mark(cells[grouped[0]], names[grouped[0] % len(names)])
    if decimal is None:
        decimal = "." if dialect.separator == "," else request.likely_decimal
    mark = decimal or "."
    missing = cells.str.lower().isin(MISSING_VALUE) | cells.isin(spec.na_values)
    # Zero-padded and very long digits are codes, whose spelling a float would lose.
    number = cells.str.fullmatch(PLAIN.replace(r"\.", f"[{mark}]"))
    number &= ~cells.str.fullmatch(r"0\d+|-?\d{16,}")
    numeric = (number | missing).to_numpy().reshape(-1, len(names)).all(axis=0)
    numeric &= number.to_numpy().reshape(-1, len(names)).any(axis=0)
    as_text = request.text_columns(names)
    numeric &= np.array([name not in as_text for name in names])
    markers = sorted({"", "NA", "N/A", "?", *cells[missing].unique(), *spec.na_values})
    keep_blank_lines = request.predicting and len(names) == 1
    return RecordParser(dialect, numeric, mark, markers, keep_blank_lines), decimal


def _runs(text: TextIO, skipped: int, quote: str) -> Iterator[tuple[str, int]]:
    """Whole records, a few megabytes at a time, each run with the number of its first line."""
    for _ in range(skipped):
        text.readline()
    line = skipped + 1
    while chunk := text.read(RUN_CHARACTERS):
        parts = [chunk, text.readline()]
        quotes = sum(part.count(quote) for part in parts if quote in part)
        # An odd count is a quoted line break, or an inch mark that nothing will ever close.
        while quotes % 2 and len(parts) < 1000 and (more := text.readline()):
            parts.append(more)
            quotes += more.count(quote)
        chunk = "".join(parts)
        yield chunk, line
        line += chunk.count("\n")


def _filled(table: Table, parser: RecordParser, chunks: Iterator[tuple[str, int]]) -> Table:
    spans: list[slice] = []
    texts: dict[int, dict[int, pa.Array]] = {}
    for chunk, line in chunks:
        run = parser.parse(chunk, line)
        if len(run.numbers) < chunk.count("\n"):
            parser.refuse_swallowed_records(run)
        start = spans[-1].stop if spans else 0
        spans.append(slice(start, start + len(run.numbers)))
        table.numbers[spans[-1], parser.numeric] = run.numbers
        for position, cells in run.text.items():
            texts.setdefault(position, {})[len(spans) - 1] = cells.dictionary_encode()
    table = replace(table, numbers=table.numbers[: spans[-1].stop if spans else 0])
    for position, parts in texts.items():
        if len(parts) == len(spans):
            column = pa.chunked_array(parts.values()).to_pandas()
        else:
            column = pd.Series(table.numbers[:, position], dtype=object)
            for index, cells in parts.items():
                column.iloc[spans[index]] = cells.to_pylist()
        table.set_column(table.names[position], column)
    return table
