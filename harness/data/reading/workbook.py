"""Excel and OpenDocument workbooks."""

import re
import zipfile
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from harness.data.names import loose_name
from harness.data.notes import Note, listing, override
from harness.data.reading import limits
from harness.data.reading.header import TableStart, find_start
from harness.data.reading.request import Read, Request, no_rows
from harness.data.table import Table
from harness.errors import InputError, suggest

_DAY_ZERO = pd.Timestamp("1899-12-31")


def read_workbook(request: Request) -> Read:
    _check_size(request.path)
    # From a file object, calamine goes by the content and not by the suffix.
    with request.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheet, rivals = _choose_sheet(book, request)
    if not sheet.height:
        raise no_rows(request)
    cells = sheet.height * sheet.width
    limits.check(request.path.name, cells, limits.MAX_WORKBOOK_CELLS, "cells in a sheet")
    # Leading empty rows are put back, so that row numbers are those that the user sees.
    rows = [[""] * sheet.width] * (sheet.start or (0, 0))[0] + sheet.to_python()
    top = find_start(rows, request)
    top = TableStart(top.names or [""] * sheet.width, top.header, top.start)
    _fill_down(rows, sheet, top.start)
    notes = []
    if rivals:
        message = (
            f"Read the sheet {sheet.name}, not {listing(rivals)}; "
            f"{override('sheet', rivals[0])} reads another."
        )
        notes.append(Note("sheet", message))
    table = _table(top, rows[top.start :])
    return Read(table, top.names, {"sheet": sheet.name} | top.details, notes)


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.check(path.name, size, limits.MAX_WORKBOOK_BYTES, "unpacked bytes")
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as part:
                    _check_extent(path, part)


def _check_extent(path: Path, sheet: IO[bytes]) -> None:
    """calamine allocates the rectangle around all values, which a stray one can make enormous."""

    def is_vast(cells: list[tuple[bytes, bytes]]) -> bool:
        letters = max((column for column, _ in cells), key=lambda each: (len(each), each))
        columns = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
        return columns * max(int(row) for _, row in cells) > 2 * limits.MAX_WORKBOOK_CELLS

    start = sheet.read(4096)
    corner = re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', start)
    if not corner or not is_vast(corner):
        return
    # The declared size also covers cells that are only formatted.
    valued = re.findall(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>]*><[vif]', start + sheet.read())
    if valued and is_vast(valued):
        raise InputError(
            f"A sheet of {path.name} reaches cell {b''.join(corner[0]).decode()}, past the "
            f"limit of {limits.MAX_WORKBOOK_CELLS:,} cells. Delete the rows and columns beyond "
            "the table, or save it as CSV."
        )


def _choose_sheet(book: CalamineWorkbook, request: Request) -> tuple[CalamineSheet, list[str]]:
    """The largest visible sheet among those with the expected names, and the ones passed over."""
    if request.spec.sheet is not None:
        name = _named_sheet(book.sheet_names, request.spec.sheet)
        return _load_sheet(book, name), []
    worksheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    visible = [each for each in worksheets if each.visible == SheetVisibleEnum.Visible]
    sheets = [_load_sheet(book, each.name) for each in visible or worksheets]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise no_rows(request)
    best = max(sheets, key=lambda sheet: (_expected(sheet, request), sheet.height * sheet.width))
    rivals = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
    return best, [sheet.name for sheet in rivals if sheet is not best]


def _expected(sheet: CalamineSheet, request: Request) -> int:
    """How many expected names one row holds. A data dictionary lists them down a column."""
    rows = sheet.to_python(nrows=10)
    found = [len(request.expected.intersection(map(loose_name, row))) for row in rows]
    has_values = any(not isinstance(cell, str) for row in rows for cell in row)
    return max(found) if has_values or sheet.width > 3 else 0


def _named_sheet(names: list[str], wanted: str) -> str:
    matches = [name for name in names if loose_name(name) == loose_name(wanted)]
    if matches:
        return wanted if wanted in names else matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"dataset.sheet={wanted} is not a sheet. {suggest(wanted, names)}")


def _load_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _fill_down(rows: list[list], sheet: CalamineSheet, first_row: int) -> None:
    """A cell that is merged down several records is stored only in the first."""
    first_column = (sheet.start or (0, 0))[1]
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            if first_row <= top < len(rows) and 0 <= (place := left - first_column) < sheet.width:
                for row in rows[top + 1 : bottom + 1]:
                    row[place] = rows[top][place]


def _table(top: TableStart, body: list[list]) -> Table:
    table = Table.blank(top.distinct_names, len(body))
    for position, cells in enumerate(zip(*body, strict=True)):
        values = [np.nan if cell == "" else cell for cell in cells]
        if set(map(type, values)) <= {int, float}:
            table.numbers[:, position] = values
        else:
            table.others[table.names[position]] = _with_durations(pd.Series(cells, dtype=object))
    return table


def _with_durations(column: pd.Series) -> pd.Series:
    """A duration of a day or more that is formatted as h:mm arrives as a date early in 1900."""
    dated = column[[isinstance(cell, date) for cell in column]]
    if dated.empty or any((cell.year, cell.month) > (1900, 2) for cell in dated):
        return column
    return column.mask(column.index.isin(dated.index), dated.map(pd.Timestamp) - _DAY_ZERO)
