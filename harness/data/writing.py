"""Tables as files that a spreadsheet opens without running anything."""

import csv
import errno
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from harness.data.replacing import replacing
from harness.errors import InputError

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write by suffix, without the index."""
    path = Path(path)
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot write {path.name}. End its name in {', '.join(_WRITERS)}.")
    try:
        with replacing(path) as draft:
            draft.touch()  # Each writer has its own errors for a place that cannot be written.
            write(frame, draft)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise  # A full disk is no mistake in the input.
        raise InputError(
            f"Cannot write {path} ({error.strerror or error}). Choose another place."
        ) from None


def _defused(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def undefused(cell: str) -> str:
    """A text cell of a CSV file that was written here, as it was before."""
    return cell[1:] if cell and _defused(cell[1:]) == cell else cell


def _write_text(separator: str, frame: pd.DataFrame, path: Path) -> None:
    safe = frame.set_axis([_defused(str(name)) for name in frame.columns], axis=1)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            cells = frame.iloc[:, position].astype(object)
            safe.isetitem(position, pd.Series(map(_defused, cells), cells.index, dtype=object))
    # With CRLF line ends the writer quotes a lone CR too, which would otherwise start a new row.
    safe.to_csv(path, sep=separator, index=False, lineterminator=csv.excel.lineterminator)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    frame.rename(columns=str).to_parquet(path, index=False)


def _write_excel(frame: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(frame) >= EXCEL_ROWS or frame.shape[1] > EXCEL_COLUMNS:
        raise InputError(
            f"A sheet holds {EXCEL_ROWS - 1:,} rows and {EXCEL_COLUMNS:,} columns, and this table "
            f"has {len(frame):,} and {frame.shape[1]:,}. Write CSV or Parquet instead."
        )
    options = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    with xlsxwriter.Workbook(path, options | {"use_zip64": True}) as book:
        sheet = book.add_worksheet()
        for place, (name, column) in enumerate(frame.items()):
            for row, cell in enumerate([str(name), *column.tolist()]):
                if isinstance(cell, str) or (isinstance(cell, float) and np.isinf(cell)):
                    # `write` would take {=...} for a formula, whatever the options.
                    sheet.write_string(row, place, _fitting(str(cell), str(name)))
                elif not pd.isna(cell):
                    sheet.write(row, place, cell)


def _fitting(text: str, column: str) -> str:
    if len(text) > EXCEL_CHARACTERS:
        raise InputError(
            f"A cell of {column[:60]} is longer than Excel's limit of {EXCEL_CHARACTERS:,} "
            "characters. Write CSV or Parquet instead."
        )
    return text


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": partial(_write_text, ","),
    ".tsv": partial(_write_text, "\t"),
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
}
