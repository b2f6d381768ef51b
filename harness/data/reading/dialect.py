"""The encoding, size and dialect of a text file."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import clevercsv

from harness.data.reading import limits
from harness.data.reading.files import open_unpacked
from harness.errors import InputError

# Detectors guess badly on tables unless the candidates are few.
ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949"),
]
SEPARATORS = [",", ";", "\t", "|", " "]
SAMPLE_BYTES = 2**18


@dataclass(frozen=True)
class Survey:
    """`most_lines` is an upper bound; `sample` holds the bytes that tell encodings apart."""

    most_lines: int
    sample: bytes


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None


def survey(path: Path) -> Survey:
    """One quick pass, which refuses an oversized file before any of it is parsed."""
    size = feeds = returns = unbroken = 0
    start = foreign = b""
    with open_unpacked(path) as stream:
        while chunk := stream.read(2**22):
            start = start or chunk[:SAMPLE_BYTES]
            size += len(chunk)
            feeds += chunk.count(b"\n")
            if b"\r" in chunk:
                returns += chunk.count(b"\r") - chunk.count(b"\r\n")
            unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
            limits.check(path.name, size, limits.MOST_UNPACKED_BYTES, "unpacked bytes")
            limits.check(path.name, max(feeds, returns), limits.MOST_ROWS, "rows")
            limits.check(path.name, unbroken, limits.MOST_LINE_BYTES, "bytes in a line")
            if len(foreign) < SAMPLE_BYTES and not chunk.isascii():
                foreign += _foreign_cells(chunk, whole=size == len(chunk) < 2**22)
    _check_is_text(path, start)
    wide_characters = start.count(b"\0") > len(start) / 50
    return Survey(feeds + returns + 1, start if wide_characters or not foreign else foreign)


def _foreign_cells(chunk: bytes, whole: bool) -> bytes:
    """The cells with bytes beyond ASCII; the digits around them only blunt a detector."""
    lines = chunk.splitlines() if whole else chunk.splitlines()[:-1]
    if not whole and lines and lines[0][:1] >= b"\x80":
        lines = lines[1:]
    foreign = b",".join(line for line in lines if not line.isascii())[: 4 * SAMPLE_BYTES]
    cells = re.split(rb'[,;\t"]', foreign + b",")
    cells = cells[:-2] if len(foreign) == 4 * SAMPLE_BYTES else cells
    return b"".join(cell + b"\n" for cell in dict.fromkeys(cells) if not cell.isascii())


def _check_is_text(path: Path, start: bytes) -> None:
    content = start.removeprefix(codecs.BOM_UTF8).strip()
    if not content:
        raise InputError(f"{path.name} is empty. Export the table again.")
    if re.match(
        rb'(?i)<(\?xml|!doctype|html|table)|%PDF|\[?\s*\{\s*"|version https://git', content
    ):
        raise not_a_table(path)


def not_a_table(path: Path) -> InputError:
    return InputError(
        f"{path.name} is not a CSV, Excel or Parquet table: it is binary or in another format. "
        "Save it as one of those, or set dataset.encoding if it is text."
    )


def detect_encoding(path: Path, sample: bytes) -> str:
    match = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS).best()
    if match is None:
        raise not_a_table(path)
    return codecs.lookup(match.encoding).name


def detect_dialect(lines: list[str], separator: str | None) -> Dialect:
    """A file with one column gets a separator that text does not hold."""
    sample = "\n".join(line.rstrip("\n")[:1000] for line in lines[:60] if line.strip())
    found = clevercsv.Detector().detect(sample, [separator] if separator else SEPARATORS)
    if found is None and separator is None:
        raise InputError(
            "The separator between columns is ambiguous. "
            "Set dataset.separator to comma, semicolon, tab, pipe or space."
        )
    if found is None:
        return Dialect(separator or "")
    return Dialect(
        separator or found.delimiter or "\x1f",
        "'" if found.quotechar == "'" else '"',
        "\\" if found.escapechar == "\\" else None,
    )
