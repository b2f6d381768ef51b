"""Categories: which spellings are one label."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from harness.data.schema.cells import spell
from harness.data.schema.numerals import PLAIN
from harness.data.writing import undefused

# In a column that holds nothing else, these are spellings of two answers.
ANSWERS = (
    dict.fromkeys(("yes", "y", "true", "t", "1"), "yes")
    | dict.fromkeys(("no", "n", "false", "f", "0"), "no"),
    {"male": "male", "m": "male", "female": "female", "f": "female"},
    {"ok": "okay", "ng": "not okay", "nok": "not okay"},
)
# A lone letter or digit may be a code of its own, unless its opposite is there too.
_OPPOSITES = {
    "y": {"n", "no"},
    "n": {"y", "yes"},
    "t": {"f", "false"},
    "f": {"t", "true", "m", "male"},
    "m": {"f", "female"},
    "1": {"0"},
    "0": {"1"},
}


def label_key(label: str) -> str:
    """Equal for 020 and 20.0, and for spellings that differ in case, width or a full stop."""
    if len(label) < 16 and re.fullmatch(PLAIN, label) and "e" not in label.lower():
        return spell(float(label))
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def _meanings(labels: Sequence[str]) -> list[str]:
    keys = [label_key(label) for label in labels]
    answers = next((each for each in ANSWERS if each.keys() >= set(keys)), {})
    if answers and any(_OPPOSITES[key].isdisjoint(keys) for key in keys if key in _OPPOSITES):
        return keys
    return [answers.get(key, key) for key in keys]


def respellings(labels: Sequence[str], counts: Iterable[int]) -> dict[str, str]:
    """Maps `oslo` and `OSLO` to a commoner `Oslo`. Case can matter in codes such as Aa and AA."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for meaning, label, rows in zip(_meanings(labels), labels, counts, strict=True):
        spellings[meaning][label] += rows
    merged = {}
    for key, found in spellings.items():
        if len(found) > 1 and _is_word(key) and all(map(_is_plainly_cased, found)):
            usual = max(sorted(found), key=found.__getitem__)
            merged.update({label: usual for label in found if label != usual})
    return merged


def known_spellings(labels: Iterable[str], known: Sequence[str]) -> list[str]:
    """Each label as it is spelled among the `known` ones, if it is there."""
    meanings = _meanings(known)
    answers = next((each for each in ANSWERS if set(each.values()) >= set(meanings)), {})
    spelling = dict(zip(meanings, known, strict=True))
    keys = ((label, label_key(undefused(label))) for label in labels)
    return [spelling.get(answers.get(key, key), label) for label, key in keys]


def _is_word(key: str) -> bool:
    return key == "no" or (len(key) > 2 and any(map(str.isalpha, key)))


def _is_plainly_cased(label: str) -> bool:
    return label in (label.lower(), label.upper(), label.title(), label.capitalize())


def yes_or_no(labels: Sequence[str]) -> dict[str, float] | None:
    """1 or 0 for each label, if all are spellings of yes and no."""
    answers = {label: ANSWERS[0].get(label_key(label)) for label in labels}
    return (
        {label: float(each == "yes") for label, each in answers.items()}
        if all(answers.values())
        else None
    )
