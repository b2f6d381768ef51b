"""Column names: cleaning them, telling repeats apart, and finding the ones a user means."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable, Sequence

from harness.errors import InputError, suggest

_ID_WORDS = frozenset({"id", "identification", "identifier", "uid", "uuid", "guid", "pid", "rowid"})
# These end the names of measurements too, such as Reynolds number.
_ID_ENDINGS = frozenset({"#", "no", "nr", "num", "number", "key", "code", "serial"})
_ID_NAMES = frozenset({"index", "idx", "row", "order", "record", "instant", "unnamed 0", "obs"})


def clean_name(cell: object) -> str:
    """A name on one line, without padding. A workbook's 2016.0 is 2016."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = " ".join(str(cell).replace("\ufeff", "").replace("\0", "").split())
    return unicodedata.normalize("NFC", text)


def loose_name(name: object) -> str:
    """What remains of a name when case, spacing and character width are ignored."""
    return "".join(unicodedata.normalize("NFKC", clean_name(name)).casefold().split())


def name_words(name: str) -> list[str]:
    """`PatientID`, `patient_id` and `Patient id` all give `patient`, `id`."""
    return re.findall(r"[^\W_]+|#", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).casefold())


def is_called_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(name_words(name)) or name.endswith(("编号", "序号", "番号"))


def has_id_name(name: str) -> bool:
    """Whether it may name an identifier. "# of rooms" and "number of rooms" are counts."""
    words = name_words(name) or [""]
    return is_called_id(name) or words[-1] in _ID_ENDINGS or " ".join(words) in _ID_NAMES


def unique_names(cells: Iterable[object]) -> tuple[list[str], dict[str, str]]:
    """Distinct names, and for each repeat that was renamed, the name that it had."""
    names = [clean_name(cell) or f"column_{place}" for place, cell in enumerate(cells, 1)]
    taken = set(names)
    last_suffix: dict[str, int] = {}
    renamed = {}
    for position, name in enumerate(names):
        if name not in last_suffix:
            last_suffix[name] = 1
            continue
        while names[position] in taken:
            last_suffix[name] += 1
            names[position] = f"{name}_{last_suffix[name]}"
        taken.add(names[position])
        renamed[names[position]] = name
    return names, renamed


def find_column(key: str, wanted: str, names: Sequence[str]) -> str:
    """The one column that `dataset.key` names."""
    found = [wanted] if wanted in names else _loose_matches(wanted, names)
    if len(found) != 1:
        raise InputError(f"dataset.{key}={wanted} is not a column. {_hint(wanted, names)}")
    return found[0]


def match_columns(key: str, patterns: Iterable[str], names: Sequence[str]) -> list[str]:
    """The columns that names or glob patterns pick, in the table's order."""
    known = set(names)
    picked: set[str] = set()
    for pattern in patterns:
        if clean_name(pattern) in known:
            picked.add(clean_name(pattern))
            continue
        glob = re.compile(fnmatch.translate(pattern))
        found = list(filter(glob.match, names)) or _loose_matches(pattern, names)
        if not found:
            raise InputError(
                f"dataset.{key} has {pattern!r}, which matches no column. {_hint(pattern, names)}"
            )
        picked.update(found)
    return [name for name in names if name in picked]


def _loose_matches(wanted: str, names: Sequence[str]) -> list[str]:
    loose = loose_name(wanted)
    return [name for name in names if loose_name(name) == loose]


def _hint(wanted: str, names: Sequence[str]) -> str:
    # A part of a long name, such as one row of a joined header, is not near by edit distance.
    part = loose_name(wanted)
    holders = [name for name in names if len(part) > 2 and part in loose_name(name)]
    if 0 < len(holders) <= 3:
        return f"Did you mean {' or '.join(map(repr, holders))}?"
    return suggest(wanted, names)
