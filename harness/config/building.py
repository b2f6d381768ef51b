"""Estimators from their YAML: `_target_`, blocks by task or metric, and lists to sweep."""

import difflib
import functools
import importlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.config.synonyms import main_names
from harness.data.target import TASKS, Target
from harness.errors import InputError, suggest
from harness.evidence.metrics import METRICS
from harness.search.families import FAMILIES, family_for
from harness.selectors.base import CUTS, Selector
from harness.selectors.outside import OutsideSelector

_EXTRAS = ("lightgbm", "xgboost", "catboost")
_BLOCKS = (*TASKS, "counts", "amounts", *METRICS)


@dataclass
class Builder:
    """Gathers, as it builds, the lists to sweep and the spaces to tune, by their dotted keys."""

    target: Target
    metric: str
    grid: dict[str, list[Any]] = field(default_factory=dict)
    space: dict[str, Any] = field(default_factory=dict)
    main_keys: dict[str, str] = field(default_factory=dict)  # of those given under a synonym

    def build(self, node: Any, key: str, sweeps: bool = True) -> Any:
        if isinstance(node, list):
            return [self.build(item, key, sweeps=False) for item in node]
        if not isinstance(node, Mapping):
            return node
        if not {"_target_", *TASKS} & set(node):
            return {name: self.build(item, f"{key}.{name}", sweeps) for name, item in node.items()}
        params = self._flattened(node, key)
        factory = _locate(key, params.pop("_target_"))
        if params.pop("_partial_", False):
            return _partial(factory, self.build(params, key, sweeps=False))
        space, view = params.pop("space", None) or {}, params.pop("view", None)
        if key in ("selector", "model"):
            self._add_space(key, space)
        names = main_names(factory.__module__.partition(".")[0])
        self.main_keys |= {
            f"{key}.{name}": f"{key}.{names[name]}" for name in params.keys() & names
        }
        # A user's keys come after those of our files, and so win.
        params = {names.get(name, name): value for name, value in params.items()}
        _check_names(key, factory, params)
        values = {
            name: self._value(value, f"{key}.{name}", sweeps) for name, value in params.items()
        }
        try:
            built = factory(**values)
        except (TypeError, ValueError) as error:
            raise InputError(f"{key}: {error}. Correct its keys.") from None
        return built if view is None else OutsideSelector(selector=built, view=view)

    def selector(self, node: Any) -> Selector:
        built = self.build(node, "selector")
        return built if isinstance(built, Selector) else OutsideSelector(selector=built)

    def model(self, node: Mapping[str, Any]) -> Any:
        """None stands for both families. model=auto holds the YAML of each under its name."""
        if not node.keys() >= set(FAMILIES):
            return self.build(node, "model")
        own = {name: v for name, v in node.items() if name not in FAMILIES and v is not None}
        if "_target_" in own:
            return self.build(own, "model")
        space = own.get("space") or {}
        self._add_space("model", space)
        given = {name: value for name, value in own.items() if name != "space"}
        if family := family_for({**space, **given}, self.target):
            return self.build(_merged(node[family], own), "model")
        self.grid |= {f"model.{n}": v if isinstance(v, list) else [v] for n, v in given.items()}
        return None

    def _value(self, value: Any, key: str, sweeps: bool) -> Any:
        """A list is swept, unless it holds estimators; a list in a list is one value."""
        is_sweep = sweeps and isinstance(value, list) and "_target_" not in str(value)
        if not is_sweep or key.endswith(".keep"):
            return self.build(value, key, sweeps and not isinstance(value, list))
        self.grid[key] = value
        return value[0] if value else None

    def _flattened(self, node: Mapping[str, Any], key: str) -> dict[str, Any]:
        """The blocks of the task, the kind and the metric, then the top level. Null is default."""
        own = {name: value for name, value in node.items() if name not in _BLOCKS}
        # With its own `_target_`, a model owes nothing to the blocks of the file that it replaces.
        is_replaced = "_target_" in own and all(
            "_target_" in (node.get(t) or {}) for t in TASKS[:2]
        )
        blocks = [] if is_replaced else [self.target.task, self.target.kind, self.metric]
        params: dict[str, Any] = {}
        for part in (*(node.get(name) or {} for name in blocks), own):
            params = _merged(params, part)
        if "_target_" not in params:
            raise InputError(
                f"{key} has no _target_ for {self.target.task}. Add one, or choose "
                f"{key}=linear or {key}=boosting, which take any target."
            )
        return {name: value for name, value in params.items() if value is not None}

    def _add_space(self, key: str, space: Any) -> None:
        if not isinstance(space, Mapping):
            raise InputError(f"{key}.space={space} is not valid. Map parameters to their ranges.")
        self.space |= {f"{key}.{name}": value for name, value in space.items() if value is not None}


def build_metric(node: Any) -> Any:
    """A name stays. A `_target_` is a function to score with, or one that makes a scorer."""
    if not isinstance(node, Mapping):
        return node
    if "_target_" not in node:
        raise InputError(
            f"metric={node} has no _target_. Give a name, or metric._target_=FUNCTION."
        )
    function = _locate("metric", node["_target_"])
    keys = {name: build_metric(each) for name, each in node.items() if name != "_target_"}
    try:
        inspect.signature(function).bind(**keys)
    except TypeError:
        return _partial(function, keys)
    return function(**keys)


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = [n for n in over if isinstance(over[n], Mapping) and isinstance(base.get(n), Mapping)]
    return {**base, **over, **{name: _merged(base[name], over[name]) for name in both}}


def _partial(function: Callable[..., Any], keywords: dict[str, Any]) -> Any:
    return functools.partial(function, **keywords) if keywords else function


def _locate(key: str, target: Any) -> Any:
    if callable(target):
        return target
    module_name, _, name = str(target).rpartition(".")
    try:
        module = importlib.import_module(module_name or name)
    except ImportError as error:
        package = module_name.partition(".")[0]
        fix = "Install it, or put its file in the working directory."
        if package in _EXTRAS:
            fix = f"Install it: pip install {package}"
        raise InputError(f"{key}._target_={target} cannot be imported ({error}). {fix}") from None
    if not callable(getattr(module, name, None)):
        public = [each for each in dir(module) if not each.startswith("_")]
        raise InputError(f"{key}._target_={target} does not exist. {suggest(name, public)}")
    return getattr(module, name)


def _check_names(key: str, factory: Any, params: Mapping[str, Any]) -> None:
    parameters = inspect.signature(factory).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        if factory.__module__.partition(".")[0] in _EXTRAS:
            _check_spelling(key, factory, params)
        return
    for name, value in params.items():
        if name not in parameters:
            cuts = [cut for cut in CUTS if cut in parameters]
            hint = (
                f"It cuts by {' or '.join(cuts)}."
                if name in CUTS and cuts
                else suggest(name, parameters)
            )
            raise InputError(f"{key}.{name}={value} is no key of {factory.__name__}. {hint}")


def _check_spelling(key: str, factory: Any, params: Mapping[str, Any]) -> None:
    """These take any name, for their engine's own options, and would ignore a mistyped one."""
    named = list(factory().get_params())
    for name, value in params.items():
        near = difflib.get_close_matches(name, named, n=1, cutoff=0.82)
        if near and name not in named:
            raise InputError(
                f"{key}.{name}={value} is no key of {factory.__name__}. {suggest(name, near)}"
            )
