"""What a file holds, judged by its first bytes, and its unpacked content."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from harness.data.notes import listing
from harness.data.reading import limits
from harness.errors import InputError, suggest

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda path: io.BufferedReader(pa.input_stream(path, "zstd")),
}
_WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}


def file_format(path: Path) -> str:
    """text, parquet, xlsx, xlsb, xls or ods. Suffixes are often wrong, so they are ignored."""
    _check_exists(path)
    start = _first_bytes(path)
    if start.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            parts = set(archive.namelist())
        return next((kind for part, kind in _WORKBOOK_PARTS.items() if part in parts), "text")
    if start.startswith(_OLD_EXCEL):
        return "xls"
    return "parquet" if start.startswith(_PARQUET + b"\x15") else "text"


def _check_exists(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the path of one table file.")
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
