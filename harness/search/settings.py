"""A setting maps dotted keys, such as `selector.k` or `model.max_depth`, to values."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sklearn.base import clone

from harness.errors import InputError, suggest
from harness.selectors.base import Setting

MAX_CANDIDATES = 5000


def combinations(grid: Mapping[str, Sequence[Any]]) -> list[Setting]:
    count = 1
    for key, values in grid.items():
        if len(values) == 0:
            raise InputError(f"{key}=[] has nothing to sweep. Give at least one value.")
        count *= len(values)
    if count > MAX_CANDIDATES:
        raise InputError(
            f"Sweeping {', '.join(grid)} makes {count:,} candidates; the limit is "
            f"{MAX_CANDIDATES:,}. Give fewer values, or use search=optuna."
        )
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def check_keys(keys: Iterable[str]) -> None:
    for key in keys:
        if not key.startswith(("selector.", "model.")):
            raise InputError(f"{key} cannot be swept. Keys start with selector. or model.")


def part_of(setting: Mapping[str, Any], group: str) -> Setting:
    return {key: value for key, value in setting.items() if key.startswith(f"{group}.")}


def configured(estimator: Any, setting: Setting) -> Any:
    """A copy of `estimator` with the setting's values; the keys' first part names it."""
    for key, value in setting.items():
        estimator = _with(estimator, key.split(".")[1:], value, key)
    return estimator


def _with(holder: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return value
    name = path[0]
    if isinstance(holder, Mapping):
        params = dict(holder)
    elif hasattr(holder, "get_params"):
        params = holder.get_params(deep="__" in name)
    else:
        raise InputError(f"{key} cannot be set: {holder!r} has no parameters. Give it explicitly.")
    # An adapter stands in for the outside selector that it holds.
    if name not in params and "selector" in params:
        name, path = "selector", ["selector", *path]
    if name not in params and not _takes_any_name(holder):
        raise InputError(
            f"{key} is no parameter of {type(holder).__name__}. {suggest(name, params)}"
        )
    changed = {name: _with(params.get(name), path[1:], value, key)}
    return params | changed if isinstance(holder, Mapping) else clone(holder).set_params(**changed)


def _takes_any_name(holder: Any) -> bool:
    """CatBoost lists only the parameters that have been set."""
    return type(holder).__module__.startswith("catboost")
