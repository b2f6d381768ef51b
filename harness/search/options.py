"""From the parameters of a search to its plan, and on to its findings."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from harness.data.columns import mask_of
from harness.data.dataset import Dataset
from harness.data.prepare import Transforms
from harness.errors import InputError, require_number, require_one_of
from harness.evidence.metrics import MetricLike, metric_for
from harness.evidence.picking import PICKS, TOLERANCE
from harness.fingerprint import seed_from
from harness.needed import FDR
from harness.search.cache import Cache, DiskCache, MemoryCache
from harness.search.data import Data, Fold, fitted_transforms
from harness.search.engine import run_search
from harness.search.evaluator import Evaluator
from harness.search.families import models_for
from harness.search.findings import Findings
from harness.search.inputs import Inputs, inputs_of
from harness.search.plan import (
    Plan,
    Tuning,
    check_plan,
    final_split,
    plan_folds,
    plan_settings,
    with_families,
)
from harness.search.progress import Listener
from harness.search.settings import check_keys, part_of
from harness.search.workers import LocalWorkers, Workers
from harness.selectors import AutoSelector, FDRSelector
from harness.selectors.base import CUTS, Selector
from harness.selectors.outside import as_selector

SEARCHES = ("grid", "optuna", "random")
_SAMPLE_ROWS = 200


@dataclass(repr=False, eq=False)
class Options:
    """The parameters of `SubsetSearch`, which documents them."""

    selector: Any = None
    model: Any = None
    _: KW_ONLY
    k: Any = None
    fraction: Any = None
    threshold: Any = None
    grid: Mapping[str, Sequence[Any]] | None = None
    keep: Sequence[str | int] | None = None
    bundles: Mapping[str, Sequence[str | int]] | None = None
    current: Sequence[str | int] | None = None
    transforms: Transforms | None = None
    metric: MetricLike = None
    task: str = "auto"
    positive: Any = None
    cv: Any = 5
    repeats: int = 1
    test_size: float | None = None
    pick: str = "smallest"
    tolerance: float = TOLERANCE
    max_features: int | None = None
    fdr: float | str | None = "auto"
    search: str = "grid"
    space: Mapping[str, Any] | None = None
    trials: int = 30
    timeout: float | None = None
    inner_folds: int = 3
    n_jobs: int | None = -1
    cluster: str | None = None
    cache: str | Path | Cache | None = None
    random_state: Any = 0


def find_subset(options: Options, dataset: Dataset, listener: Listener) -> Findings:
    _check(options)
    inputs = inputs_of(dataset, options.positive)
    transforms = Transforms() if options.transforms is None else clone(options.transforms)
    transforms.check()
    training_target = inputs.target.take(np.arange(len(inputs.counted)))
    metric = metric_for(options.metric, training_target)
    metric.check(inputs.target)
    data = Data(
        inputs.columns,
        inputs.target,
        inputs.rows,
        transforms,
        metric,
        dataset.keep,
        dataset.bundles,
        options.max_features,
    )
    with contextlib.ExitStack() as stack:
        stack.enter_context(data.local.thread_pools.limit(limits=1))
        plan = _plan(options, data, inputs, dataset)
        check_plan(data, plan)
        workers: Workers = LocalWorkers(data, options.n_jobs)
        if options.cluster is not None:
            from harness.search.cluster import cluster_workers

            code = plan.selector, plan.models, plan.settings, transforms, metric.key
            workers = stack.enter_context(cluster_workers(options.cluster, data, code))
        cache = MemoryCache() if options.cache is None else options.cache
        if isinstance(cache, str | Path):
            cache = DiskCache(cache)
            stack.callback(cache.trim)
        # The progress callback refers back to the data, which would outlive the search.
        stack.callback(vars(data).pop, "local")
        evaluator = Evaluator(data, plan, workers, cache, listener)
        return run_search(evaluator, inputs, dataset.X[:_SAMPLE_ROWS])


def _check(options: Options) -> None:
    if not isinstance(options.random_state, np.random.RandomState | None):
        require_number("seed", options.random_state, 0, 2**32 - 1, whole=True)
    require_one_of("search", options.search, SEARCHES)
    require_one_of("search.pick", options.pick, PICKS)
    require_number("search.tolerance", options.tolerance, 0, 1)
    require_number("search.trials", options.trials, 1, whole=True)
    require_number("search.inner_folds", options.inner_folds, 2, whole=True)
    if options.max_features is not None:
        require_number("search.max_features", options.max_features, 1, whole=True)
    if options.timeout is not None:
        require_number("search.timeout", options.timeout, 1e-9)
    if options.fdr not in ("auto", None):
        require_number("fdr", options.fdr, 1e-6, 0.999)
    if options.n_jobs is not None and (type(options.n_jobs) is not int or options.n_jobs == 0):
        raise InputError(
            f"n_jobs={options.n_jobs} is not valid. Give a number of cores, or -1 for all."
        )


def _plan(options: Options, data: Data, inputs: Inputs, dataset: Dataset) -> Plan:
    seed = options.random_state
    seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31))
    split = final_split(data, options.test_size, inputs.n_test, seed)
    final = data.fold(split, seed_from(seed, "final"))
    cv = _splits(options.cv, inputs.counted, len(dataset.y))
    folds, repeats = plan_folds(data, split.train, cv, options.repeats, seed)
    keep, current = _masks(data, final, data.keep, dataset.current)

    grid = _grid(options)
    space = None if options.search == "grid" else options.space or {}
    check_keys([*grid, *(space or {})])
    selector = AutoSelector() if options.selector is None else as_selector(options.selector)
    fdr = _fdr(options.fdr, selector, grid)
    has_cut = selector.has_cut() or any(f"selector.{name}" in grid for name in CUTS)
    if isinstance(selector, FDRSelector) and fdr is not None and not has_cut:
        grid["selector.threshold"] = [fdr]
    models = models_for(options.model, part_of(grid | {**(space or {})}, "model"), data.target)
    max_k = None if options.max_features is None else options.max_features - int(keep.sum())
    if max_k is not None and max_k < 1:
        raise InputError(
            f"search.max_features={options.max_features} leaves no room beside the {keep.sum()} "
            "features of dataset.keep, which count towards it. Raise it."
        )
    settings, dimensions = plan_settings(
        selector, grid, space, data.target, int((~keep).sum()), max_k
    )
    tuning = None
    if dimensions:
        dimensions = with_families(dimensions, models)
        limits = options.trials, options.timeout, options.inner_folds
        tuning = Tuning(dimensions, options.search, *limits)
    return Plan(
        selector=selector,
        models=models,
        settings=settings,
        tuning=tuning,
        folds=folds,
        repeats=repeats,
        final=final,
        keep=keep,
        current=current,
        pick=options.pick,
        tolerance=options.tolerance,
        fdr=fdr,
    )


def _splits(cv: Any, counted: np.ndarray, n_rows: int) -> Any:
    """A number, a splitter, or the user's own splits without their rows of zero weight."""
    if cv is None or hasattr(cv, "split") or not hasattr(cv, "__iter__"):
        return 5 if cv is None else cv
    place = np.full(n_rows, -1)
    place[counted] = np.arange(len(counted))
    return [[side[side >= 0] for side in (place[train], place[test])] for train, test in cv]


def _masks(data: Data, final: Fold, *lists: Sequence[str]) -> list[np.ndarray]:
    """For each list of columns, a flag for each feature."""
    if data.transforms.derive or data.bundles:
        return [fitted_transforms(data, final).layout_.mask_of(names) for names in lists]
    return [mask_of(names, data.columns.names) for names in lists]


def _grid(options: Options) -> dict[str, Sequence[Any]]:
    cuts = {f"selector.{name}": getattr(options, name) for name in CUTS}
    given = {key: value for key, value in cuts.items() if value is not None}
    given |= options.grid or {}
    return {
        key: [each.item() if isinstance(each, np.generic) else each for each in value]
        if isinstance(value, list | tuple | range | np.ndarray)
        else [value]
        for key, value in given.items()
    }


def _fdr(given: Any, selector: Selector, grid: Mapping[str, Sequence[Any]]) -> float | None:
    if given != "auto":
        return given
    if isinstance(selector, FDRSelector):
        thresholds = grid.get("selector.threshold", [selector.threshold])
        return (thresholds[0] if len(thresholds) == 1 else None) or FDR
    return FDR if isinstance(selector, AutoSelector) else None
