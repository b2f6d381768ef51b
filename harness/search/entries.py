"""A cache entry as bytes: a line of JSON, then its arrays. Reading one runs no code of its own."""

import dataclasses
import io
import json
import pkgutil
from typing import Any

import numpy as np


def encode(value: Any) -> bytes:
    """Takes arrays, JSON values, and tuples, dicts and our dataclasses of them; else TypeError."""
    arrays = io.BytesIO()

    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray) and item.dtype == object:
            return {"objects": plain(item.tolist())}
        if isinstance(item, np.ndarray):
            np.lib.format.write_array(arrays, item, allow_pickle=False)
            return {"array": None}
        if isinstance(item, np.generic):
            return item.item()
        if type(item) is list:
            return [plain(each) for each in item]
        if type(item) is tuple:
            return {"tuple": plain(list(item))}
        if type(item) is dict:
            return {"dict": [[plain(key), plain(each)] for key, each in item.items()]}
        if _is_our_dataclass(type(item)):
            fields = {each.name: getattr(item, each.name) for each in dataclasses.fields(item)}
            return {f"{type(item).__module__}:{type(item).__qualname__}": plain(fields)}
        if item is None or isinstance(item, str | int | float):
            return item
        raise TypeError(f"{type(item).__name__} cannot be cached")

    return json.dumps(plain(value)).encode() + b"\n" + arrays.getvalue()


def decode(content: bytes) -> Any:
    stream = io.BytesIO(content)

    def rebuilt(tagged: dict[str, Any]) -> Any:
        ((tag, item),) = tagged.items()
        if tag == "array":
            return np.lib.format.read_array(stream, allow_pickle=False)
        if tag == "objects":
            return np.array(item, dtype=object)
        if tag in ("tuple", "dict"):
            return tuple(item) if tag == "tuple" else dict(item)
        if tag.startswith("harness.") and _is_our_dataclass(kind := pkgutil.resolve_name(tag)):
            return kind(**item)
        raise ValueError(f"{tag} is no kind of cache entry")

    return json.loads(stream.readline(), object_hook=rebuilt)


def _is_our_dataclass(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) and kind.__module__.startswith("harness.")
