"""Subsets and predictions for any settings on any folds, each computed once."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from harness.fingerprint import code_key, digest
from harness.models.fitting import reads_native, shared_work
from harness.needed import Needed
from harness.search.cache import Cache, MemoryCache
from harness.search.data import Data, Fold
from harness.search.plan import Plan
from harness.search.progress import Listener, Pace
from harness.search.settings import configured, part_of
from harness.search.tasks import (
    Failure,
    Outcome,
    needed_task,
    predict_task,
    select_task,
    usable_task,
)
from harness.search.workers import Results, Task, Workers
from harness.selectors.base import Selector, Setting


class Variant(NamedTuple):
    estimator: Any
    key: str


class _Store:
    """The part of a cache that holds the work of some code.

    Code without a version may differ next time, so its work is kept for this search alone.
    """

    def __init__(self, cache: Cache, *code: Any) -> None:
        self._version = code_key(code)
        self._cache = cache if self._version else MemoryCache()

    def get(self, key: str) -> Any:
        return self._cache.get(digest(key, self._version))

    def put(self, key: str, value: Any) -> None:
        if not isinstance(value, Failure):
            self._cache.put(digest(key, self._version), value)

    def found(self, keys: Iterable[str]) -> dict[str, Any]:
        return {key: value for key in set(keys) if (value := self.get(key)) is not None}


class Evaluator:
    def __init__(
        self, data: Data, plan: Plan, workers: Workers, cache: Cache, listener: Listener
    ) -> None:
        self.data, self.plan, self.workers, self.listener = data, plan, workers, listener
        shared = data.transforms, data.metric.key
        self._selections = _Store(cache, shared, plan.selector, plan.values_of("selector"))
        self._predictions = _Store(cache, shared, plan.models, plan.values_of("model"))
        self._variants: dict[str, Variant] = {}
        self.needed: Needed | None = None
        self._has_warned = False

    def selector(self, setting: Setting) -> Variant:
        return self._variant("selector", self.plan.selector, part_of(setting, "selector"))

    def model(self, setting: Setting) -> Variant:
        family = self.plan.family_of(setting)
        return self._variant(family, self.plan.models[family], part_of(setting, "model"))

    def memo(self, fold: Fold) -> dict[str, Any]:
        """What selectors of this kind have learnt on the fold."""
        return self._selections.get(self._memo_key(fold)) or {}

    def subsets(
        self, requests: Sequence[tuple[Fold, Setting]], stage: str = "", fdr: float | None = None
    ) -> list[Outcome]:
        """With an `fdr`, one more task beside the selectors' finds the `needed` columns."""
        data, variants = self.data, [self.selector(setting) for _, setting in requests]
        keys = [
            digest(fold.key, variant.key, data.keep, data.max_features)
            for (fold, _), variant in zip(requests, variants, strict=True)
        ]
        found = self._selections.found(keys)
        missing: dict[Fold, dict[str, Selector]] = defaultdict(dict)
        for key, (fold, _), variant in zip(keys, requests, variants, strict=True):
            if key not in found:
                missing[fold][key] = variant.estimator
        folds, size = list(missing), len(self.plan.keep)
        pace = Pace(type(self.plan.selector).__name__, self.plan.selector_fits)
        tasks: list[Task] = [
            (select_task, (fold, [*missing[fold].values()], self.memo(fold), size, copy.copy(pace)))
            for fold in folds
        ]
        needed_key = digest("needed", self.plan.final.key, data.keep, fdr)
        if fdr is not None:
            self.needed = self._selections.get(needed_key)
            tasks += [(needed_task, (self.plan.final, fdr))] * (self.needed is None)
        for at, result in self._run(tasks, stage):
            if at == len(folds):
                self.needed = result
                self._selections.put(needed_key, result)
                continue
            subsets, memo = result
            if memo:
                self._selections.put(self._memo_key(folds[at]), memo)
            found |= self._stored(self._selections, missing[folds[at]], subsets)
        return [found[key] for key in keys]

    def usable(self, folds: Sequence[Fold]) -> list[np.ndarray]:
        """The features that can be chosen on each fold."""
        keys = [digest("usable", fold.key) for fold in folds]
        found = self._selections.found(keys)
        missing = {key: fold for key, fold in zip(keys, folds, strict=True) if key not in found}
        for at, usable in self._run([(usable_task, (fold,)) for fold in missing.values()], ""):
            found |= self._stored(self._selections, [list(missing)[at]], [usable])
        return [found[key] for key in keys]

    def predictions(
        self, requests: Sequence[tuple[Fold, Setting, Outcome]], stage: str = ""
    ) -> list[Outcome]:
        """What the setting's model predicts from the subset; a failed subset is passed on."""
        fits: dict[str, tuple[Fold, Any, np.ndarray]] = {}
        keys: list[str | Failure] = []
        for fold, setting, subset in requests:
            if isinstance(subset, Failure):
                keys.append(subset)
                continue
            model = self.model(setting)
            keys.append(key := digest(fold.key, model.key, subset))
            fits[key] = fold, model.estimator, subset
        found = self._predictions.found(fits)
        batches: dict[Any, list[str]] = defaultdict(list)
        # The largest go first, so that no worker is left alone with one at the end.
        for key in sorted(fits, key=lambda key: (-len(fits[key][2]), fits[key][2].tobytes())):
            if key not in found:
                fold, model, subset = fits[key]
                shared = self.data.is_large or shared_work(model, subset) or key
                batches[fold, reads_native(model), shared].append(key)
        members = list(batches.values())
        tasks: list[Task] = [
            (predict_task, (fits[batch[0]][0], [fits[key][1:] for key in batch]))
            for batch in members
        ]
        for at, predictions in self._run(tasks, stage):
            found |= self._stored(self._predictions, members[at], predictions)
        return [key if isinstance(key, Failure) else found[key] for key in keys]

    def _variant(self, name: str, base: Any, setting: Setting) -> Variant:
        key = digest(name, setting)
        if key not in self._variants:
            estimator = configured(base, setting)
            self._variants[key] = Variant(estimator, digest(estimator))
        return self._variants[key]

    def _run(self, tasks: Sequence[Task], stage: str) -> Results:
        """A running task counts for the share of its work that it has reported."""
        if not tasks:
            return
        shares = np.zeros(len(tasks))
        places = {args[0]: at for at, (work, args) in enumerate(tasks) if work is select_task}

        def advance(at: int, share: float) -> None:
            shares[at] = max(shares[at], share)
            if stage:
                self.listener.progress(stage, shares.sum(), len(tasks))

        def on_progress(fold: Fold, share: float, notice: str) -> None:
            advance(places[fold], share)
            if notice and not self._has_warned:
                self._has_warned = True
                self.listener.notice(notice)

        self.data.local.on_progress = on_progress
        advance(0, 0)
        for at, result in self.workers.map(tasks):
            yield at, result
            advance(at, 1)

    @staticmethod
    def _stored(store: _Store, keys: Iterable[str], values: Sequence[Outcome]) -> Mapping[str, Any]:
        found = dict(zip(keys, values, strict=True))
        for key, value in found.items():
            store.put(key, value)
        return found

    def _memo_key(self, fold: Fold) -> str:
        return digest("memo", fold.key, type(self.plan.selector), self.data.keep)
