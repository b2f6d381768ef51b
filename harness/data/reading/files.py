"""What a file holds, judged by its first bytes, and its unpacked content."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from harness.data.notes import listing
from harness.data.reading import limits
from harness.errors import InputError, suggest

_ZIP = b"PK\x03\x04"
_SIGNATURES = {
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "feather": rb"ARROW1\0|FEA1\0",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\0\x01]",
    "sas": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "spss": rb"\$FL[23]",
    "arff": rb"(?i)(?:%[^\n]*\n|\s)*@relation\s",
    "jsonl": rb'\s*\{\s*"[^\n]*(?:\}\s*\n\s*\{|\}\s*$|[^\n]{60000})',
    "svmlight": (
        rb"(?:#[^\n]*\n|[-+.\d]+ *\r?\n)*[-+.\de]+(?:[ \t]+(?:\d+|qid):[-+.\deE]+)++"
        rb"[ \t]*(?:[#\r\n]|[\d:]*$)"
    ),
}
_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda path: io.BufferedReader(pa.input_stream(path, "zstd")),
}
_WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}


def file_format(path: Path) -> str:
    """The format's short name. Suffixes are often wrong, so they are ignored."""
    if path.is_dir():
        return "parquet"
    _check_exists(path)
    start = _first_bytes(path)
    if start.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            parts = set(archive.namelist())
        if kind := next((kind for part, kind in _WORKBOOK_PARTS.items() if part in parts), None):
            return kind
    with open_unpacked(path) as stream:
        start = stream.read(2**16).removeprefix(codecs.BOM_UTF8)
    return next((kind for kind, sign in _SIGNATURES.items() if re.match(sign, start)), "csv")


def _check_exists(path: Path) -> None:
    if not path.exists():
        near = sorted(each.name for each in path.parent.iterdir()) if path.parent.is_dir() else []
        hint = suggest(path.name, near, most=8) if near else "Check the path."
        raise InputError(f"The file {path} does not exist. {hint}")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    start = _first_bytes(path)
    if start.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive, archive.open(_only_member(path, archive)) as member:
            yield member
        return
    unpack = next((each for magic, each in _UNPACKERS.items() if start.startswith(magic)), None)
    if unpack is None:
        limits.check(path.name, path.stat().st_size, limits.MAX_UNPACKED_BYTES, "bytes")
    with unpack(path) if unpack else path.open("rb") as stream:
        yield stream


def _only_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        names = listing(member.filename for member in members)
        raise InputError(f"{path.name} holds {len(members)} files ({names}). Unpack the table.")
    if members[0].flag_bits & 1:
        raise InputError(f"{path.name} is protected by a password. Unpack it first.")
    limits.check(path.name, members[0].file_size, limits.MAX_UNPACKED_BYTES, "unpacked bytes")
    return members[0]
