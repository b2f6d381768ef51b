"""One job's config as a dataset spec and a `SubsetSearch`."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from harness.config.building import Builder
from harness.data.dataset import Dataset, DatasetSpec
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.errors import InputError, require_number, suggest
from harness.evidence.metrics import metric_for
from harness.search.cache import Cache
from harness.search.estimator import SubsetSearch

GROUPS = ("dataset", "transforms", "selector", "model", "search", "validation")
_KEYS = {
    "dataset": [each.name for each in dataclasses.fields(DatasetSpec)],
    "transforms": list(Transforms().get_params()),
    "search": ["method", "trials", "timeout", "pick", "inner_folds"],
    "validation": ["folds", "repeats", "test_size"],
}


def check_config(config: Mapping[str, Any]) -> None:
    for group in GROUPS:
        if not isinstance(config.get(group), Mapping):
            raise InputError(
                f"{group}={config.get(group)} is not valid. Name a file in conf/{group}."
            )
    for group, known in _KEYS.items():
        _require_known(group, config[group], known)
    for key in ("report", "cache"):
        if not isinstance(config[key], bool):
            raise InputError(f"{key}={config[key]} is not valid. Give true or false.")
    require_number("cache_gb", config["cache_gb"], 0)


def dataset_spec(config: Mapping[str, Any]) -> DatasetSpec:
    return DatasetSpec(**config["dataset"])


def subset_search(
    config: Mapping[str, Any], dataset: Dataset, typed_keys: Iterable[str], cache: Cache
) -> SubsetSearch:
    """A parameter among `typed_keys`, those set on the command line, is not tuned."""
    metric = metric_for(config["metric"], Target.of(dataset.y, dataset.task)).name
    builder, search, validation = (
        Builder(dataset.task, metric),
        config["search"],
        config["validation"],
    )
    selector, model = builder.selector(config["selector"]), builder.build(config["model"], "model")
    transforms = builder.build(_given(config["transforms"]), "transforms", sweeps=False)
    return SubsetSearch(
        selector,
        model,
        grid=builder.grid,
        space={key: value for key, value in builder.space.items() if key not in typed_keys},
        keep=dataset.keep,
        transforms=Transforms(**transforms),
        metric=metric,
        task=dataset.task,
        positive=config["dataset"].get("positive"),
        cv=validation.get("folds", 5),
        **_given({key: validation.get(key) for key in ("repeats", "test_size")}),
        search=search.get("method", "grid"),
        **_given({key: value for key, value in search.items() if key != "method"}),
        n_jobs=config["n_jobs"],
        cluster=config["cluster"],
        cache=cache,
        random_state=config["seed"],
    )


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _require_known(group: str, values: Mapping[str, Any], known: Collection[str]) -> None:
    for key, value in values.items():
        if key not in known:
            raise InputError(f"{group}.{key}={value} is an unknown key. {suggest(key, known)}")
