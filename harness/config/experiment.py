"""One job's config as a dataset spec and a `SubsetSearch`."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from harness.config.building import Builder, build_metric
from harness.data.dataset import Dataset, DatasetSpec
from harness.data.prepare import Transforms
from harness.errors import InputError, require_number, suggest
from harness.estimator import SubsetSearch
from harness.evidence.metrics import metric_for
from harness.search.cache import Cache
from harness.search.inputs import training_target

GROUPS = ("dataset", "transforms", "selector", "model", "search", "validation")
KEYS = {
    "dataset": [each.name for each in dataclasses.fields(DatasetSpec)],
    "transforms": list(Transforms().get_params()),
    "search": ["method", "trials", "timeout", "inner_folds", "pick", "tolerance", "max_features"],
    "validation": ["folds", "repeats", "test_size"],
}


def check_config(config: Mapping[str, Any]) -> None:
    for group in GROUPS:
        if not isinstance(config.get(group), Mapping):
            raise InputError(
                f"{group}={config.get(group)} is not valid. Name a file in conf/{group}."
            )
    for group, known in KEYS.items():
        _require_known(group, config[group], known)
    for key in ("report", "cache"):
        if not isinstance(config[key], bool):
            raise InputError(f"{key}={config[key]} is not valid. Give true or false.")
    require_number("cache_gb", config["cache_gb"], 0)


def dataset_spec(config: Mapping[str, Any]) -> DatasetSpec:
    return DatasetSpec(**config["dataset"])


def subset_search(
    config: Mapping[str, Any], dataset: Dataset, typed_keys: Iterable[str], cache: Cache | None
) -> SubsetSearch:
    """A parameter among `typed_keys`, those set on the command line, is not tuned."""
    target = training_target(dataset, config["dataset"].get("positive"))
    metric = build_metric(config["metric"])
    builder = Builder(target, metric_for(metric, target).name)
    selector, model = builder.selector(config["selector"]), config["model"]
    model = builder.model(model) if isinstance(model, Mapping) else model
    transforms = config["transforms"]
    if isinstance(transforms, Mapping):
        transforms = builder.build(
            {"_target_": Transforms, **transforms}, "transforms", sweeps=False
        )
    fixed = {builder.main_keys.get(key, key) for key in typed_keys}
    search, validation = config["search"], config["validation"]
    return SubsetSearch(
        selector,
        model,
        grid=builder.grid,
        space={key: value for key, value in builder.space.items() if key not in fixed},
        transforms=transforms,
        metric=metric,
        fdr=config["fdr"],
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
