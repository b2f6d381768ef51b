"""Content keys: equal only for the same values, the same parameters and the same code."""

import functools
import importlib
import io
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import xxhash
from scipy import sparse

from harness.version import __version__

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "optuna", "joblib")
_PLAIN = (str, int, float, bool, type(None), np.generic)


def digest(*parts: Any) -> str:
    """A key for values, arrays and estimators."""
    return xxhash.xxh3_128_hexdigest(repr(_describe(parts, set())).encode())


def seed_from(*parts: Any) -> int:
    return int(digest(*parts)[:7], 16)


def code_key(*parts: Any) -> str | None:
    """A key for the versions of the code behind `parts`; None if some of it has no version.

    Only our own code and that of installed packages has one. A script, a lambda or an editable
    install can change, or read anything, without a trace.
    """
    versions = {module: _version(module) for module in sorted(modules_of(parts))}
    if None in versions.values():
        return None
    return digest(_own_source(), library_versions(), sorted({*map(str, versions.values())}))


def modules_of(value: Any) -> set[str]:
    """The modules that define the classes and functions in `value`."""
    modules: set[str] = set()
    _describe(value, modules)
    return modules


def code_census(modules: list[str]) -> dict[str, str]:
    """What must match between two processes for them to compute the same thing."""
    census = library_versions() | {"harness": _own_source()}
    for name in modules:
        module = importlib.import_module(name)
        census[name] = _version(name) or _source_when_first_seen(str(module.__file__))
    return census


@functools.cache
def library_versions() -> dict[str, str]:
    from importlib.metadata import version

    python = "{}.{}".format(*sys.version_info)
    return {"python": python, **{name: version(name) for name in LIBRARIES}, "harness": __version__}


def _version(module: str) -> str | None:
    name = module.partition(".")[0]
    if name == "harness" or name in sys.stdlib_module_names:
        return ""
    package = sys.modules.get(name)
    folders = Path(getattr(package, "__file__", None) or "").parts
    version = getattr(package, "__version__", None)
    is_installed = "site-packages" in folders or "dist-packages" in folders
    return f"{name} {version}" if is_installed and version else None


@functools.cache
def _source_when_first_seen(path: str) -> str:
    """A worker goes on running the code that it imported, whatever the file says by now."""
    return xxhash.xxh3_128_hexdigest(Path(path).read_bytes())


@functools.cache
def _own_source() -> str:
    return digest([path.read_text("utf-8") for path in sorted(Path(__file__).parent.rglob("*.py"))])


def _describe(value: Any, modules: set[str]) -> Any:
    """`value` as nested tuples of plain values; `modules` gathers where its code lives."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.dtype.str, xxhash.xxh3_128_hexdigest(value.ravel("F").data)
    if sparse.issparse(value):
        value = sparse.csc_array(value)
        return _describe((value.shape, value.data, value.indices, value.indptr), modules)
    if isinstance(value, Mapping):
        return [(key, _describe(item, modules)) for key, item in value.items()]
    if isinstance(value, list | tuple | np.ndarray):
        return [item if type(item) is str else _describe(item, modules) for item in value]
    if isinstance(value, type | FunctionType):
        return _describe_code(value, modules)
    if hasattr(value, "get_params"):
        # A frozen estimator brings what it has learnt.
        learnt = {name: item for name, item in vars(value).items() if name.endswith("_")}
        return _describe((type(value), value.get_params(deep=False), learnt), modules)
    stream = io.BytesIO()
    _Describer(stream, modules).dump(value)
    return xxhash.xxh3_128_hexdigest(stream.getvalue())


def _describe_code(code: type | FunctionType, modules: set[str]) -> Any:
    modules.add(code.__module__)
    name = code.__module__, code.__qualname__
    if _version(code.__module__) is None:
        return name, id(code)
    if isinstance(code, type) or "<" not in code.__qualname__:
        return name
    cells = [cell.cell_contents for cell in code.__closure__ or ()]
    return name, code.__code__.co_firstlineno, _describe((cells, code.__defaults__), modules)


class _Describer(pickle.Pickler):
    """Walks any object as pickle does, but takes lambdas and notes whose code it meets."""

    def __init__(self, stream: io.BytesIO, modules: set[str]) -> None:
        super().__init__(stream, protocol=5)
        self._modules = modules

    def persistent_id(self, obj: Any) -> str | None:
        if isinstance(obj, type | FunctionType):
            return repr(_describe_code(obj, self._modules))
        return None
