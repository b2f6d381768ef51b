"""The largest tables that are read. Each limit is checked before memory is spent."""

from harness.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 1_000_000_000
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_LINE_BYTES = 64 * 2**20
# A workbook's cells become Python objects, which take several times the room.
MAX_WORKBOOK_CELLS = 100_000_000
MAX_WORKBOOK_BYTES = 4 * 2**30


def check(name: str, amount: int, most: int, unit: str) -> None:
    if amount > most:
        raise InputError(
            f"{name} is too large: it has more than the limit of {most:,} {unit}. "
            "Save a sample of its rows, or fewer columns, and use that."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    check(name, rows, MAX_ROWS, "rows")
    check(name, columns, MAX_COLUMNS, "columns")
    check(name, rows * columns, MAX_CELLS, "cells")
