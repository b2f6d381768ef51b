"""The command line in one call."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import hydra
import numpy as np
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, open_dict
from sklearn.base import clone

from harness.cli.launch import CONF, CONFIG_NAME, composing
from harness.cli.overrides import for_hydra, written
from harness.cli.request import command_of, fitted_search, provenance_of
from harness.cli.session import Session
from harness.config.experiment import GROUPS, KEYS, dataset_spec
from harness.data.dataset import load_dataset
from harness.errors import InputError, suggest
from harness.estimator import SubsetSearch
from harness.selectors.base import CUTS

_TOP_LEVEL = ("experiment", "seed", "metric", "fdr", "n_jobs", "cache", "cache_gb", "cluster")
_IN_GROUPS = {**KEYS, "selector": CUTS, "model": ["class_weight"]}
_SHORT = {
    **{name: f"{group}.{name}" for group, names in _IN_GROUPS.items() for name in names},
    **{name: name for name in (*GROUPS, *_TOP_LEVEL, "report")},
    "random_state": "seed",
    "cv": "validation.folds",
}


def select(table: Any, target: Any, **keys: Any) -> SubsetSearch:
    """Search a table as the command line would, checks included.

    Parameters
    ----------
    table : path, DataFrame or Arrow table
    target : label
        The column to predict.
    **keys
        Any key of the command line: by its last part (`keep=["age"]`, `max_features=10`), or in
        full (`**{"model.alpha": 3}`, `model__alpha=3`, `dataset={"drop": ["id"]}`). `selector`,
        `model`, `metric` and `transforms` take a name or an object. Nothing is written to disk
        unless `cache=True`.

    Returns
    -------
    SubsetSearch
        Fitted. Print it, show it in a notebook, or `save` it as a run folder.
    """
    given = dict(_full_keys({"cache": False, "path": table, "target": target} | keys))
    # Hydra takes what can be typed. Tables, estimators and the like join its result afterwards.
    objects = {key: value for key, value in given.items() if not _can_be_typed(value)}
    typed = {key: value for key, value in given.items() if key not in objects}
    typed |= {key: "<table>" for key in objects if key.endswith("path")}
    overrides = for_hydra([written(key, value) for key, value in typed.items()])
    composed, choices = _compose(overrides)
    provenance = provenance_of(composed, choices, command_of(overrides), Path.cwd())
    config = deepcopy(provenance.config)
    for key, value in objects.items():
        shown = "<table>" if key.endswith("path") else value if "dataset." in key else repr(value)
        if key in provenance.choices:
            provenance.choices[key] = type(value).__name__
            names = {each.split(".")[1] for each in typed if each.startswith(f"{key}.")}
            if own := {name: config[key][name] for name in names}:
                value, shown = {"_target_": _copier(value), **own}, {"_target_": shown, **own}
        _put(config, key, value)
        _put(provenance.config, key, shown)
    with contextlib.closing(Session([])) as session:
        dataset = load_dataset(dataset_spec(config))
        cache = session.cache(config, Path.cwd()) if config["cache"] else None
        search = fitted_search(config, overrides, dataset, cache, session.display)
    search.provenance_ = provenance
    return search


def _full_keys(keys: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in keys.items():
        key = name if "._" in name else name.replace("__", ".", 1)
        if "." not in key and key not in _SHORT:
            raise InputError(f"{key} is an unknown key. {suggest(key, _SHORT)}")
        key = _SHORT.get(key, key)
        if key in (*GROUPS, "metric") and isinstance(value, Mapping):
            yield from _full_keys({f"{key}.{inner}": item for inner, item in value.items()})
        elif isinstance(value, PathLike):
            yield key, fspath(value)
        elif isinstance(value, tuple | range | np.generic) or getattr(value, "ndim", None) == 1:
            yield key, np.asarray(value, dtype=object).tolist()
        else:
            yield key, value


def _can_be_typed(value: Any) -> bool:
    if isinstance(value, dict):
        has_words = all(str(name).isascii() and str(name).isidentifier() for name in value)
        return has_words and all(map(_can_be_typed, value.values()))
    if isinstance(value, list):
        return all(map(_can_be_typed, value))
    return isinstance(value, str | int | float | None)


def _compose(overrides: list[str]) -> tuple[DictConfig, dict[str, Any]]:
    """Files in ./conf come before the built-in ones. A caller's own Hydra app is left as it was."""
    first = Path("conf").resolve() if Path("conf").is_dir() else CONF
    search_path = written("hydra.searchpath", [f"file://{CONF}"])
    outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with composing(), hydra.initialize_config_dir(str(first), version_base="1.3"):
            composed = hydra.compose(
                CONFIG_NAME, [*overrides, search_path], return_hydra_config=True
            )
    finally:
        GlobalHydra.instance().hydra = outer
    with open_dict(composed):
        own = composed.pop("hydra")
    if own.mode == RunMode.MULTIRUN:
        raise InputError(
            f"experiment={own.runtime.choices.experiment} is a sweep of several runs. "
            "Start it from the command line."
        )
    return composed, dict(own.runtime.choices)


def _copier(estimator: Any) -> Callable[..., Any]:
    """A `_target_` for an object, so that keys such as `k` apply to it as to one from YAML."""
    return lambda **params: clone(estimator).set_params(**params)


def _put(config: dict[str, Any], key: str, value: Any) -> None:
    *path, last = key.split(".")
    functools.reduce(lambda node, name: node.setdefault(name, {}), path, config)[last] = value
