"""Subsets and predictions for any settings on any folds, each computed once."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from harness.fingerprint import code_digest, digest
from harness.models.fitting import shared_work
from harness.search.cache import Cache
from harness.search.settings import configured, part_of
from harness.search.tasks import Data, Failure, Fold, predict_task, select_task
from harness.search.workers import Results, Task
from harness.selectors.base import Selector, Setting
from harness.selectors.trivial import NoSelector


class Listener:
    """Hears how a search is going. This one passes on notices as warnings."""

    def progress(self, stage: str, done: int, total: int) -> None: ...

    def notice(self, message: str) -> None:
        warnings.warn(message, stacklevel=4)


class Workers(Protocol):
    local_threads: int

    def map(self, tasks: Sequence[Task]) -> Results: ...


class Variant(NamedTuple):
    estimator: Any
    key: str


class Evaluator:
    def __init__(
        self,
        data: Data,
        selector: Selector,
        model: Any,
        n_features: int,
        workers: Workers,
        cache: Cache,
        listener: Listener,
    ) -> None:
        self.data, self.listener, self._n_features = data, listener, n_features
        self._workers, self._cache, self.local_threads = workers, cache, workers.local_threads
        self._bases = {"selector": selector, "model": model}
        self._code = {group: code_digest(base) for group, base in self._bases.items()}
        self._variants: dict[str, Variant] = {}

    def variant(self, group: str, setting: Setting | None) -> Variant:
        """The selector or the model under a setting. The selector of `None` keeps everything."""
        if setting is None:
            return Variant(NoSelector(), "all features")
        own = part_of(setting, group)
        name = repr((group, own))
        if name not in self._variants:
            estimator = configured(self._bases[group], own)
            self._variants[name] = Variant(
                estimator, digest(estimator, self._code[group], code_digest(own))
            )
        return self._variants[name]

    def memo(self, fold: Fold) -> dict[str, Any]:
        """What selectors of this kind have learnt on the fold."""
        return self._cache.get(self._memo_key(fold)) or {}

    def subsets(
        self, requests: Sequence[tuple[Fold, Setting | None]], stage: str = ""
    ) -> list[np.ndarray | Failure]:
        variants = [self.variant("selector", setting) for _, setting in requests]
        keys = [
            digest(fold.key, variant.key, self.data.keep, self.data.metric)
            for (fold, _), variant in zip(requests, variants, strict=True)
        ]
        found = self._cached(keys)
        missing: dict[Fold, dict[str, Selector]] = defaultdict(dict)
        for key, (fold, _), variant in zip(keys, requests, variants, strict=True):
            if key not in found:
                missing[fold][key] = variant.estimator
        folds = list(missing)
        memos = [self.memo(fold) for fold in folds]
        tasks: list[Task] = [
            (select_task, (fold, list(missing[fold].values()), memo, self._n_features))
            for fold, memo in zip(folds, memos, strict=True)
        ]
        for at, (subsets, memo) in self._run(tasks, stage):
            if memo:
                self._cache.put(self._memo_key(folds[at]), memo)
            self._store(found, missing[folds[at]], subsets)
        return [found[key] for key in keys]

    def predictions(
        self, requests: Sequence[tuple[Fold, Setting, np.ndarray | Failure]], stage: str = ""
    ) -> list[np.ndarray | Failure]:
        """What the setting's model predicts from the subset; a failed subset is passed on."""
        fits: dict[str, tuple[Fold, Any, np.ndarray]] = {}
        keys: list[str | Failure] = []
        for fold, setting, subset in requests:
            if isinstance(subset, Failure):
                keys.append(subset)
                continue
            model = self.variant("model", setting)
            keys.append(key := digest(fold.key, model.key, subset))
            fits[key] = fold, model.estimator, subset
        found = self._cached(fits)
        batches: dict[Any, list[str]] = defaultdict(list)
        # The largest go first, so that no worker is left alone with one at the end.
        for key in sorted(fits, key=lambda key: (-len(fits[key][2]), fits[key][2].tobytes())):
            if key not in found:
                fold, estimator, subset = fits[key]
                batches[fold, shared_work(estimator, subset) or key].append(key)
        members = list(batches.values())
        tasks: list[Task] = [
            (predict_task, (fits[batch[0]][0], [fits[key][1:] for key in batch]))
            for batch in members
        ]
        for at, predictions in self._run(tasks, stage):
            self._store(found, members[at], predictions)
        return [key if isinstance(key, Failure) else found[key] for key in keys]

    def _run(self, tasks: Sequence[Task], stage: str) -> Results:
        if stage:
            self.listener.progress(stage, 0, len(tasks))
        for done, result in enumerate(self._workers.map(tasks) if tasks else (), 1):
            yield result
            if stage:
                self.listener.progress(stage, done, len(tasks))

    def _cached(self, keys: Iterable[str]) -> dict[str, Any]:
        return {key: value for key in set(keys) if (value := self._cache.get(key)) is not None}

    def _store(self, found: dict[str, Any], keys: Iterable[str], values: Sequence[Any]) -> None:
        for key, value in zip(keys, values, strict=True):
            found[key] = value
            if not isinstance(value, Failure):
                self._cache.put(key, value)

    def _memo_key(self, fold: Fold) -> str:
        kind, data = type(self._bases["selector"]), self.data
        return digest("memo", fold.key, kind, self._code["selector"], data.keep, data.metric)
