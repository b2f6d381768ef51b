"""The encoding, size and dialect of a text file."""

import codecs
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import chardet
import clevercsv

from harness.data.reading import limits
from harness.data.reading.files import open_unpacked
from harness.errors import InputError

# Detectors guess badly on tables unless the candidates are few.
ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "cp932", "cp949"),
]
SEPARATORS = [",", ";", "\t", "|"]
# Stands for the separator of a file with one column; text does not hold it.
NO_SEPARATOR = "\x1f"
SAMPLE_BYTES = 2**16
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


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
        while chunk := stream.read(2**22) + stream.readline(2**22):
            start = start or chunk[:SAMPLE_BYTES]
            size += len(chunk)
            feeds += chunk.count(b"\n")
            if b"\r" in chunk:
                returns += chunk.count(b"\r") - chunk.count(b"\r\n")
            unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
            limits.check(path.name, size, limits.MAX_UNPACKED_BYTES, "unpacked bytes")
            limits.check(path.name, max(feeds, returns), limits.MAX_ROWS, "rows")
            limits.check(path.name, unbroken, limits.MAX_LINE_BYTES, "bytes in a line")
            if len(foreign) < SAMPLE_BYTES and not chunk.isascii():
                foreign += _foreign_cells(chunk)
    _check_is_text(path, start)
    wide_characters = start.count(b"\0") > len(start) / 10 or start.startswith(_WIDE_MARKS)
    return Survey(feeds + returns + 1, start if wide_characters else foreign)


def _foreign_cells(chunk: bytes) -> bytes:
    """The cells with bytes beyond ASCII; the digits around them only blunt a detector."""
    lines = islice((line for line in chunk.splitlines() if not line.isascii()), 2000)
    cells = dict.fromkeys(re.split(rb'[,;\t"]', b",".join(lines)))
    return b" ".join([b"", *(cell for cell in cells if not cell.isascii()), b""])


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
        f"{path.name} is not a table that can be read: it is binary or in another format. "
        "Save it as CSV, Excel or Parquet, or set dataset.encoding if it is text."
    )


def detect_encoding(path: Path, sample: bytes) -> str:
    # The detector goes by words, and has nothing to go by in a lone ², £ or °.
    if sample and not re.search(rb"[\0\xc0-\xff]|[\x80-\xff]{2}|[a-z][\x80-\xff][a-z]", sample):
        return "cp1252"
    encoding = chardet.detect(sample, include_encodings=ENCODINGS, prefer_superset=True)["encoding"]
    if encoding is None:
        raise not_a_table(path)
    return codecs.lookup(encoding).name.removesuffix("-sig")


def detect_dialect(lines: list[str], separator: str | None) -> Dialect:
    sample = _dialect_sample(lines)
    # Names and labels hold spaces too, so a space is a candidate only where nothing else is.
    records = re.sub(r'"[^"]*"?', "_", "\n".join(sample)).split("\n")
    marked = sum(any(mark in line for mark in SEPARATORS) for line in records)
    spaced = sum(" " in line.strip() for line in records)
    candidates = [*SEPARATORS, " "] if 2 * marked <= len(records) < 2 * spaced else SEPARATORS
    found = clevercsv.Detector().detect("\n".join(sample), [separator] if separator else candidates)
    if found is None and separator is None:
        raise InputError(
            "The separator between columns is ambiguous. "
            "Set dataset.separator to comma, semicolon, tab, pipe or space."
        )
    if found is None:
        return Dialect(separator or "")
    return Dialect(
        separator or found.delimiter or NO_SEPARATOR,
        "'" if found.quotechar == "'" else '"',
        "\\" if found.escapechar == "\\" else None,
    )


def _dialect_sample(lines: list[str]) -> list[str]:
    """The detector is slow, so long lines are cut, though not where that may split a quote."""
    sample: list[str] = []
    for line in filter(str.strip, lines):
        sample.append(line[: 10_000 if '"' in line else 1000].rstrip("\n").replace("\0", ""))
        if sum(map(len, sample)) > 30_000 or len(sample) == 60:
            break
    return sample
