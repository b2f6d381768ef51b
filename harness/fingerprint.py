"""Content keys: equal only for the same values, the same parameters and the same code."""

import ast
import functools
import importlib.util
import sys
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib
import numpy as np
import xxhash

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "optuna", "joblib", "harness")
# Code without a name or a file can be recognised only within the process that made it.
_THIS_PROCESS = uuid.uuid4().hex
_PLAIN = (str, int, float, bool, type(None), np.generic)


def digest(*parts: Any) -> str:
    """A key for values, arrays and unfitted estimators."""
    return xxhash.xxh3_128_hexdigest(repr(_describe(parts, set())).encode())


def seed_from(*parts: Any) -> int:
    return int(digest(*parts)[:7], 16)


def code_digest(*parts: Any) -> str:
    """A key for the code behind `parts`: ours, the libraries' versions, and a user's own."""
    sources: dict[str, str] = {}
    for module in sorted(modules_of(parts)):
        _add_source(module, module.partition(".")[0], sources)
    return digest(_own_source(), library_versions(), sources)


def modules_of(value: Any) -> set[str]:
    """The modules that define the classes and functions in `value`."""
    modules: set[str] = set()
    _describe(value, modules)
    return modules - {"__main__"}


def code_census(modules: list[str]) -> dict[str, str]:
    """What must match between two machines for them to compute the same thing."""
    paths = {module: _source_path(module) for module in modules}
    sources = {
        name: digest(path.read_text("utf-8"))
        for name, path in paths.items()
        if path and path.suffix == ".py"
    }
    return library_versions() | sources | {"harness": _own_source()}


@functools.cache
def library_versions() -> dict[str, str]:
    from importlib.metadata import PackageNotFoundError, version

    versions = {"python": "{}.{}".format(*sys.version_info)}
    for name in LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "not installed"
    return versions


def _describe(value: Any, modules: set[str]) -> Any:
    """`value` as nested tuples of plain values; `modules` gathers where its code lives."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.dtype.str, xxhash.xxh3_128_hexdigest(value.ravel("F").data)
    if isinstance(value, Mapping):
        return [(key, _describe(item, modules)) for key, item in value.items()]
    if isinstance(value, list | tuple | np.ndarray):
        return [item if type(item) is str else _describe(item, modules) for item in value]
    if isinstance(value, functools.partial):
        return _describe((value.func, value.args, value.keywords), modules)
    if isinstance(value, type | FunctionType):
        modules.add(value.__module__)
        is_named = "<" not in value.__qualname__ and value.__module__ != "__main__"
        return (
            value.__module__,
            value.__qualname__,
            None if is_named else (_THIS_PROCESS, id(value)),
        )
    state = value.get_params(deep=False) if hasattr(value, "get_params") else joblib.hash(value)
    return _describe(type(value), modules), _describe(state, modules)


@functools.cache
def _own_source() -> str:
    return digest([path.read_text("utf-8") for path in sorted(Path(__file__).parent.rglob("*.py"))])


def _add_source(module: str, owner: str, sources: dict[str, str]) -> None:
    """Record a module and, for a user's code, all that it imports, in functions too."""
    package = module.partition(".")[0]
    if module in sources or package in (*sys.stdlib_module_names, "harness", "sklearn"):
        return
    path = _source_path(package)
    if path and "site-packages" in path.parts:
        version = getattr(sys.modules.get(package), "__version__", None)
        if version or package != owner:
            sources[package] = f"{version if package == owner else ''} {path.stat().st_mtime_ns}"
            return
    path = _source_path(module)
    if path is None:
        return
    source = path.read_bytes()
    sources[module] = xxhash.xxh3_128_hexdigest(source)
    if path.suffix == ".py":
        parent = module if path.stem == "__init__" else module.rpartition(".")[0]
        for imported in _imports(source, parent):
            _add_source(imported, owner, sources)


def _source_path(module: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


def _imports(source: bytes, parent: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (parent or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)
