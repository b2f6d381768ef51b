"""From a file to a table of raw cells under distinct names."""

import csv
import lzma
import zipfile
import zlib

import pyarrow as pa
from python_calamine import CalamineError

from harness.data.notes import Note, listing
from harness.data.reading.files import file_format
from harness.data.reading.parquet import read_parquet
from harness.data.reading.request import Request
from harness.data.reading.tidying import drop_non_records, no_rows
from harness.data.reading.workbook import read_workbook
from harness.data.table import Table
from harness.errors import InputError

_UNREADABLE = (
    OSError,
    EOFError,
    NotImplementedError,
    csv.Error,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowInvalid,
    CalamineError,
)


def read_table(request: Request) -> Table:
    """Columns that are not plain numbers come back untyped, in `others`."""
    try:
        kind = file_format(request.path)
        if kind == "text":
            # Its detectors of encodings and dialects are slow to import.
            from harness.data.reading.delimited import read_delimited

            table = read_delimited(request)
        else:
            table = (read_parquet if kind == "parquet" else read_workbook)(request)
    except _UNREADABLE as error:
        raise InputError(
            f"{request.path.name} cannot be read ({error}). It may be damaged, incomplete or "
            "protected: save it again as CSV, Excel or Parquet."
        ) from None
    # Arrow's allocator would keep its buffers while the table is copied for the search.
    pa.default_memory_pool().release_unused()
    if kind != "parquet":
        table = drop_non_records(table, request)
    if not len(table):
        raise no_rows(request)
    table.reading = {"format": "csv" if kind == "text" else kind, **table.reading}
    _report(table, request)
    return table


def _report(table: Table, request: Request) -> None:
    """Note each way in which the file was found to differ from a plain one."""
    spec, reading = request.spec, table.reading
    header = reading["header_rows"]
    notes = {}
    if spec.header == "auto" and not header:
        notes["header"] = (
            f"No header was found, so the columns are column_1 to column_{len(table.names)}; "
            f"dataset.header={reading['first_data_row']} takes the first row as names."
        )
    elif spec.header == "auto" and header != [1]:
        notes["header"] = (
            f"The header is in row{'s' * (len(header) > 1)} {listing(header)}; "
            "dataset.header=1 takes the first row instead."
        )
    if spec.encoding is None and not reading.get("encoding", "utf").startswith("utf"):
        notes["encoding"] = (
            f"The text was read as {reading['encoding']}; if names look wrong, set another, "
            "as in dataset.encoding=latin-1."
        )
    if spec.decimal is None and reading.get("decimal") == ",":
        notes["decimal"] = (
            "Commas mark decimals, so 1.234 is above a thousand; dataset.decimal=point reverses it."
        )
    table.decisions += [Note(kind, message) for kind, message in notes.items()]
