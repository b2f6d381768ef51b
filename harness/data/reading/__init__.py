"""Bytes to cells: any source as a table of raw cells under distinct names."""

import csv
import lzma
import zipfile
import zlib
from dataclasses import replace

import pyarrow as pa
from python_calamine import CalamineError

from harness.data.names import unique_names
from harness.data.notes import Note, listing
from harness.data.reading.bundled import bundled_frame
from harness.data.reading.files import file_format
from harness.data.reading.libraries import READERS, read_frame
from harness.data.reading.request import Read, Request, no_rows
from harness.data.reading.tidying import drop_non_records
from harness.data.reading.workbook import read_workbook
from harness.data.schema.numerals import table_decimal
from harness.errors import InputError

_UNREADABLE = (
    *(OSError, EOFError, ValueError, NotImplementedError, csv.Error, lzma.LZMAError),
    *(zlib.error, zipfile.BadZipFile, pa.ArrowException, CalamineError),
)
_TEXT, _WORKBOOKS = ("csv",), ("xlsx", "xlsb", "xls", "ods")
# The formats that each key bears on.
_KEYS = {
    "sheet": _WORKBOOKS,
    "header": _TEXT + _WORKBOOKS,
    "separator": _TEXT,
    "encoding": (*_TEXT, "arff", "jsonl", "stata", "sas", "xport", "spss"),
}


def read_table(request: Request) -> Read:
    """Columns that are not plain numbers come back untyped, in the table's `others`."""
    try:
        kind, read = _read(request)
    except InputError:
        raise
    except _UNREADABLE as error:
        fix = " It may be damaged, incomplete or protected: save it again as CSV, Excel or Parquet."
        is_file = isinstance(request.spec.path, str)
        raise InputError(f"{request.name} cannot be read ({error}).{fix * is_file}") from None
    # Arrow's allocator would keep its buffers while the table is copied for the search.
    pa.default_memory_pool().release_unused()
    if kind in _TEXT + _WORKBOOKS:
        read = drop_non_records(read, request)
    if not len(read.table):
        raise no_rows(request)
    renamed = {} if read.header == read.table.names else unique_names(read.header)[1]
    details = {"format": kind, **read.details, "renamed": renamed}
    if "decimal" not in details:
        details["decimal"] = request.spec.decimal or table_decimal(read.table.others.values())
    read = replace(read, details=details)
    return replace(read, notes=read.notes + _departures(read, request))


def _read(request: Request) -> tuple[str, Read]:
    if request.spec.path is None:
        return "bundled", read_frame(bundled_frame(request.spec), request.name)
    if not isinstance(request.spec.path, str):
        return "frame", read_frame(request.spec.path, request.name)
    kind = file_format(request.path)
    if kind in READERS:
        return kind, read_frame(READERS[kind](request), request.name)
    if kind in _WORKBOOKS:
        return kind, read_workbook(request)
    # Its detectors of encodings and dialects are slow to import.
    from harness.data.reading.delimited import read_delimited

    return kind, read_delimited(request)


def _departures(read: Read, request: Request) -> list[Note]:
    """Each way in which the source was found to differ from a plain file."""
    spec, details, notes = request.spec, read.details, {}
    header = details.get("header_rows", [1])
    if details["renamed"]:
        notes["renamed"] = (
            f"Repeated column names were told apart as {listing(details['renamed'])}."
        )
    if spec.header == "auto" and not header:
        notes["header"] = (
            f"No header was found, so the columns are column_1 to column_{len(read.header)}; "
            f"dataset.header={details['first_data_row']} takes the first row as names."
        )
    elif spec.header == "auto" and header != [1]:
        notes["header"] = (
            f"The header is in row{'s' * (len(header) > 1)} {listing(header)}; "
            "dataset.header=1 takes the first row instead."
        )
    if spec.encoding is None and not details.get("encoding", "utf").startswith("utf"):
        notes["encoding"] = (
            f"The text was read as {details['encoding']}; if names look wrong, set another, "
            "as in dataset.encoding=latin-1."
        )
    if spec.decimal is None and details["decimal"] == ",":
        notes["decimal"] = (
            "Commas mark decimals, so 1.234 is above a thousand; dataset.decimal=point reverses it."
        )
    given = [key for key in _KEYS if getattr(spec, key) != getattr(type(spec), key)]
    if idle := [f"dataset.{key}" for key in given if details["format"] not in _KEYS[key]]:
        notes["unused_key"] = f"{listing(idle)} has no bearing on {details['format']} data."
    return [
        Note(kind, message, list(details["renamed"]) if kind == "renamed" else [])
        for kind, message in notes.items()
    ]
