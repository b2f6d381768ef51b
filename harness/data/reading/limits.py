"""The largest tables that are read. Each limit is checked before memory is spent."""

from harness.errors import InputError

MOST_ROWS = 50_000_000
MOST_COLUMNS = 1_000_000
MOST_CELLS = 1_000_000_000
MOST_UNPACKED_BYTES = 16 * 2**30
MOST_LINE_BYTES = 64 * 2**20
# A workbook's cells become Python objects, which take several times the room.
MOST_WORKBOOK_CELLS = 100_000_000
MOST_WORKBOOK_BYTES = 4 * 2**30


def check(name: str, amount: int, most: int, unit: str) -> None:
    if amount > most:
        raise InputError(
            f"{name} is too large: it has more than the limit of {most:,} {unit}. "
            "Save a sample of its rows, or fewer columns, and use that."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    check(name, rows, MOST_ROWS, "rows")
    check(name, columns, MOST_COLUMNS, "columns")
    check(name, rows * columns, MOST_CELLS, "cells")
