"""The `dataset` keys, checked and brought to one form each."""

import codecs
import math
import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from harness.data.notes import list_item, override
from harness.data.target import TASKS
from harness.errors import InputError, require_number, require_one_of, suggest

SOURCES = ("file", "diabetes", "breast_cancer", "wine", "california", "synthetic")
FILTER_TESTS = ("min", "max", "equals", "one_of", "within_iqr")
_MARKS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_MARKS |= {"point": ".", "dot": "."}


@dataclass(frozen=True)
class DatasetSpec:
    """The `dataset` keys, each described under Keys in docs/files.md.

    `path` and `test_path` are a file, a folder of Parquet parts, or a table in memory: a pandas or
    polars frame, an Arrow table or an array. Values may come straight from YAML: a list may be one
    item or None, and a name may be a number.
    """

    source: str = "file"
    path: Any = None
    target: Any = None
    task: str = "auto"
    keep: Any = ()
    drop: Any = ()
    groups: Any = "auto"
    time: Any = "auto"
    filter: Any = None
    categorical: Any = ()
    include: Any = ()
    sheet: Any = None
    header: Any = "auto"
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    na_values: Any = ()
    missing_codes: Any = "auto"
    copies: Any = "auto"
    totals: Any = "auto"
    positive: Any = None
    weights: Any = None
    exposure: Any = None
    event: Any = None
    test_path: Any = None
    bundles: Any = None
    current: Any = ()
    rows: int = 500
    features: int = 30
    informative: int = 5
    classes: int = 0
    noise: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        for key, normalise in _NORMALISERS.items():
            object.__setattr__(self, key, normalise(key, getattr(self, key)))


def _refuse(key: str, value: object, wanted: str) -> NoReturn:
    raise InputError(f"dataset.{key}={value} is not valid. Give {wanted}.")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _items(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _choice(options: tuple[str, ...], key: str, value: Any) -> str:
    require_one_of(f"dataset.{key}", value, options)
    return value


def _path(key: str, value: Any) -> Any:
    if value is None or hasattr(value, "shape"):
        return value
    if not isinstance(value, str | int | float | os.PathLike):
        _refuse(key, f"<{type(value).__name__}>", "one path, or a frame, Arrow table or array")
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _target(key: str, value: Any) -> str | None:
    if isinstance(value, list | tuple) and len(value) > 1:
        each = shlex.quote("dataset.target=" + ",".join(map(list_item, value)))
        raise InputError(
            f"dataset.target is a list, and a run has one target. To run each in turn, without "
            f"the others as features, give: -m {each} {override('drop', value)}"
        )
    return _name(key, value)


def _bundles(key: str, value: Any) -> dict[str, tuple[str, ...]]:
    if value is not None and not (isinstance(value, Mapping) and all(map(_items, value.values()))):
        _refuse(key, value, "a list of columns for each name, such as {probe: [a, b, gps_*]}")
    return {str(name): _names(f"{key}.{name}", each) for name, each in (value or {}).items()}


def _name(key: str, value: Any) -> str | None:
    if value is not None and not isinstance(value, str | int | float):
        _refuse(key, value, "one name")
    return None if value is None else str(value)


def _names(key: str, value: Any) -> tuple[str, ...]:
    if not all(isinstance(item, str | int | float) for item in _items(value)):
        _refuse(key, value, "a list such as [a,b]")
    return tuple(str(item) for item in _items(value))


def _column_or_off(key: str, value: Any) -> str | None:
    return None if value is False else _name(key, value)


def _auto_or_off(key: str, value: Any) -> str | None:
    if value != "auto" and value is not None and not isinstance(value, bool):
        _refuse(key, value, "auto or null")
    return "auto" if value else None


def _header(key: str, value: Any) -> str | tuple[int, ...] | None:
    if value is None or value is False or value == "none":
        return None
    if value == "auto":
        return value
    rows = _items(1 if value is True else value)
    if not rows or not all(type(row) is int and 1 <= row <= 10_000 for row in rows):
        _refuse(key, value, "auto, null, or row numbers counted from 1, such as 3 or [2,3]")
    return tuple(sorted(set(rows)))


def _or_auto(check: Callable[[str, Any], Any], key: str, value: Any) -> Any:
    return None if value is None or value == "auto" else check(key, value)


def _encoding(key: str, value: Any) -> str:
    try:
        "".encode(str(value))
    except (LookupError, UnicodeError):
        _refuse(key, value, "a text encoding such as utf-8, utf-16, cp1252 or gb18030")
    return codecs.lookup(str(value)).name


def _separator(key: str, value: Any) -> str:
    mark = _MARKS.get(str(value), str(value))
    if len(mark) != 1 or mark in '"\r\n':
        _refuse(key, value, "one character, or comma, semicolon, tab, pipe or space")
    return mark


def _decimal(key: str, value: Any) -> str:
    if (mark := _MARKS.get(str(value), value)) not in (",", "."):
        _refuse(key, value, "point or comma")
    return mark


def _flag(key: str, value: Any) -> bool:
    return value if isinstance(value, bool) else _refuse(key, value, "true, false or null")


def _codes(key: str, value: Any) -> str | tuple[float, ...]:
    if value == "auto":
        return value
    codes = () if value is False else _items(value)
    if not all(map(_is_number, codes)):
        _refuse(key, value, "auto, null, or numbers such as [-999]")
    return tuple(map(float, codes))


def _whole(least: int, key: str, value: Any) -> int:
    require_number(f"dataset.{key}", value, least, whole=True)
    return value


def _amount(key: str, value: Any) -> float:
    if not _is_number(value) or value < 0:
        _refuse(key, value, "a number, 0 or more")
    return value


def _filter(key: str, value: Any) -> tuple[dict[str, Any], ...]:
    return tuple(_filter_rule(key, rule) for rule in _items(value))


def _filter_rule(key: str, given: Any) -> dict[str, Any]:
    wanted = "a list such as [{column: age, min: 18}], with any of " + ", ".join(FILTER_TESTS)
    if not isinstance(given, Mapping):
        _refuse(key, given, wanted)
    rule = {test: bound for test, bound in given.items() if bound is not None}
    for test in rule.keys() - {"column", *FILTER_TESTS}:
        raise InputError(f"dataset.{key} has no test {test!r}. {suggest(test, FILTER_TESTS)}")
    if "column" not in rule or len(rule) < 2:
        _refuse(key, given, wanted)
    rule["column"] = _name(f"{key}.column", rule["column"])
    if "one_of" in rule:
        rule["one_of"] = _items(rule["one_of"])
    if "within_iqr" in rule:
        _amount(f"{key}.within_iqr", rule["within_iqr"])
    return rule


_NORMALISERS: dict[str, Callable[[str, Any], Any]] = {
    "source": partial(_choice, SOURCES),
    "task": partial(_choice, ("auto", *TASKS)),
    **dict.fromkeys(("path", "test_path"), _path),
    "target": _target,
    "bundles": _bundles,
    **dict.fromkeys(("sheet", "weights", "exposure", "event"), _name),
    **dict.fromkeys(("keep", "drop", "categorical", "include", "current", "na_values"), _names),
    **dict.fromkeys(("groups", "time"), _column_or_off),
    **dict.fromkeys(("informative", "classes", "seed"), partial(_whole, 0)),
    **dict.fromkeys(("rows", "features"), partial(_whole, 1)),
    "filter": _filter,
    "header": _header,
    "encoding": partial(_or_auto, _encoding),
    "separator": partial(_or_auto, _separator),
    "decimal": partial(_or_auto, _decimal),
    "dayfirst": partial(_or_auto, _flag),
    "missing_codes": _codes,
    "copies": _auto_or_off,
    "totals": _auto_or_off,
    "noise": _amount,
}
