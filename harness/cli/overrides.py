"""Lets names and paths be typed as they are, by quoting them before Hydra's parser sees them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.errors import InputError

_MARKS = ("dataset.separator", "dataset.decimal")
_NAMES = (
    *_MARKS,
    "cluster",
    *(f"dataset.{key}" for key in ("path", "test_path", "sheet", "target", "positive")),
    *(f"dataset.{key}" for key in ("groups", "time", "weights", "exposure", "event")),
)
_LISTS = tuple(
    f"dataset.{key}" for key in ("keep", "drop", "include", "current", "categorical", "na_values")
)
_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")
_IN_A_GROUP = re.compile(r"(dataset|transforms|selector|model|search|validation|metric)\.[\w.]+")
_INNER_GROUP = re.compile(r"selector(\.\w+)*\.(model|base)")
_FLAGS_WITH_VALUE = (
    *("--cfg", "--package", "--config-path", "--config-name", "--config-dir"),
    *("-c", "-p", "-cp", "-cn", "-cd"),
)
_LITERALS = ("null", "true", "false", "inf", "nan")
_INFO_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def for_hydra(arguments: list[str]) -> list[str]:
    """Overrides first, then flags: argparse cannot take overrides on both sides of a flag."""
    flags: list[str] = []
    overrides: list[str] = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_value = previous in _FLAGS_WITH_VALUE or (
            previous in ("--info", "-i") and argument in _INFO_TOPICS
        )
        (flags if argument.startswith("-") or is_value else overrides).append(argument)
    sweeping = bool({"-m", "--multirun"} & set(flags))
    return [*(_rewritten(each, sweeping) for each in overrides), *flags]


def parsed(overrides: list[str]) -> dict[str, Any]:
    """The values that a run would get from these overrides."""
    try:
        each = OverridesParser.create().parse_overrides([_rewritten(o, False) for o in overrides])
        values = OmegaConf.create({override.key_or_group: override.value() for override in each})
        return cast(dict[str, Any], OmegaConf.to_container(values, resolve=True))
    except (HydraException, OmegaConfBaseException):
        raise InputError(
            f"{' '.join(overrides)} cannot be read. Write each as key=value."
        ) from None


def written(key: str, value: Any) -> str:
    """The override that a user would type to give `key` this value from Python."""
    return f"{key}={_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{name}:{_text(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_text, value))}]"
    if isinstance(value, str):
        is_word = re.fullmatch(r"[A-Za-z_][\w./*-]*", value, re.ASCII)
        return value if is_word and value.lower() not in _LITERALS else _quoted(value)
    return "null" if value is None else str(value)


def as_typed(override: str) -> str:
    """The shortest form of one job's override that gives the same result when typed."""
    key, equals, value = override.partition("=")
    key = re.sub(r"^\w+@(?=selector\.)", "", key.removeprefix("++"))
    forms = [
        re.sub(r"'([\w./*-]+)'", r"\1", value),
        value[1:-1].replace("\\'", "'").replace("\\${", "${"),
    ]
    typed = (f"{key}{equals}{form}" for form in (*reversed(forms), value))
    return next((each for each in typed if _rewritten(each, False) == override), override)


def _rewritten(override: str, sweeping: bool) -> str:
    written_key, equals, value = override.partition("=")
    key = written_key.lstrip("+")
    if not equals or written_key.startswith("~"):
        return override
    if _INNER_GROUP.fullmatch(key) and re.fullmatch(r"[\w,-]+", value) and value != "null":
        group = "model" if key.endswith("model") else "selector"
        return f"{written_key.removesuffix(key)}{group}@{key}={value}"
    # Keys inside a group are checked later, against what the chosen class really takes.
    prefix = f"++{key}" if _IN_A_GROUP.fullmatch(key) else written_key
    if key in _FOLDERS and not _is_quoted(value):
        value = _quoted(value, interpolate=True)
    elif key == "dataset.filter":
        value = re.sub(
            r"(column: *)([^'\" ,}][^,}]*)", lambda m: m[1] + _quoted(m[2].strip()), value
        )
    elif key == "dataset.bundles":
        value = re.sub(r"(?<=:) *(\[.*?\])(?= *[,}])", lambda match: _list(match[1]), value)
    elif key in _NAMES or key in _LISTS or key.startswith("dataset.bundles."):
        is_whole = not sweeping or key in _MARKS or (key.endswith("path") and Path(value).exists())
        # Several targets stay a list, which the dataset then explains how to sweep.
        is_list = key == "dataset.target" and len([*_split(value[1:-1])]) > 1
        quote = _list if is_list or key not in _NAMES else _name
        value = ",".join(map(quote, [value] if is_whole else _split(value)))
    return f"{prefix}={value}"


def _name(value: str) -> str:
    return value if value == "null" or _is_quoted(value) else _quoted(value)


def _list(value: str) -> str:
    if not (value.startswith("[") and value.endswith("]")):
        return _name(value)
    items = [item.strip() for item in _split(value[1:-1]) if item.strip()]
    return f"[{','.join(item if _is_quoted(item) else _quoted(item) for item in items)}]"


def _is_quoted(value: str) -> bool:
    return re.fullmatch(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", value, re.DOTALL) is not None


def _quoted(text: str, interpolate: bool = False) -> str:
    if not interpolate:
        text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return QuotedString(text, Quote.single).with_quotes()


def _split(text: str) -> Iterator[str]:
    """At commas outside brackets, and outside the quotes of a quoted item."""
    token = r"""(?:(?<=[,\[])|^) *(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\([^()]*\)|[\[\],]"""
    start = depth = 0
    for match in re.finditer(token, text):
        depth = max(0, depth + (match[0] == "[") - (match[0] == "]"))
        if match[0] == "," and not depth:
            yield text[start : match.start()]
            start = match.end()
    yield text[start:]
