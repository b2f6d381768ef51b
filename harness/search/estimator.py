"""The whole method as a scikit-learn estimator."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TransformerTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from harness.data.checks.duplicates import find_duplicates
from harness.data.columns import Columns, mask_of
from harness.data.folds import Rows
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.errors import InputError, require_number, require_one_of
from harness.evidence.metrics import METRICS, metric_for
from harness.evidence.verdicts import PICKS
from harness.models.fitting import linear_model
from harness.search.cache import Cache, DiskCache, MemoryCache
from harness.search.engine import run_search
from harness.search.evaluator import Evaluator, Listener
from harness.search.plan import Plan, check_settings, cost_notice, plan_folds, plan_settings
from harness.search.tasks import PREPARED, Data, prepared
from harness.search.workers import LocalWorkers, thread_pools
from harness.selectors.base import CUTS, Selector
from harness.selectors.forest import ForestSelector
from harness.selectors.outside import as_selector
from harness.selectors.standalone import task_of, validated

SEARCHES = ("grid", "optuna", "random")


@dataclass(repr=False, eq=False)
class SubsetSearch(BaseEstimator):
    """Sweeps a selector's cuts inside cross-validation, judges them, and refits the pick.

    `selector` defaults to a forest and `model` to ridge or logistic regression. `k`, `fraction`
    and `threshold` take a value or a list; `grid` and `space` take keys such as "model.alpha".
    See docs/python.md for the rest.
    """

    selector: Any = None
    model: Any = None
    _: KW_ONLY
    k: Any = None
    fraction: Any = None
    threshold: Any = None
    grid: Mapping[str, Sequence[Any]] | None = None
    keep: Sequence[str | int] | None = None
    transforms: Transforms | None = None
    metric: str | None = None
    task: str = "auto"
    positive: Any = None
    cv: Any = 5
    repeats: int = 1
    test_size: float | None = None
    pick: str = "best"
    search: str = "grid"
    space: Mapping[str, Any] | None = None
    trials: int = 30
    timeout: float | None = None
    inner_folds: int = 3
    n_jobs: int | None = -1
    cluster: str | None = None
    cache: str | Path | Cache | None = None
    random_state: int = 0

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        time: Any = None,
        copies: Any = "auto",
        listener: Listener | None = None,
    ) -> Self:
        """Folds keep `groups` whole or run forward in `time`, and never part `copies` of a row."""
        self._check()
        X, y = validated(self, X, y)
        selector = ForestSelector() if self.selector is None else as_selector(self.selector)
        data = self._data(X, y, selector, groups, time, copies)
        model = linear_model(data.target) if self.model is None else self.model
        with contextlib.ExitStack() as stack:
            stack.enter_context(thread_pools().limit(limits=1))
            if self.cache is None:
                stack.callback(PREPARED.clear)
            self.findings_ = self._search(
                stack, data, selector, model, X[:200], listener or Listener()
            )
        found, summary = self.findings_, self.findings_.summary
        self.selected_, self.pipeline_ = summary["selected"], found.pipeline
        self.candidates_, self.features_ = found.candidates, found.features
        self.score_, self.references_ = summary["score"], summary["references"]
        self.beats_baseline_, self.stability_ = summary["beats_baseline"], summary["stability"]
        if data.target.classes is not None:
            self.classes_ = data.target.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A DataFrame needs only the columns behind the selected features, in any order."""
        X = self._input(X)
        return self.pipeline_.predict(X)

    @available_if(lambda search: hasattr(search, "classes_") or is_classifier(search))
    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._input(X)
        return self.pipeline_.predict_proba(X)

    def transform(self, X: Any) -> np.ndarray:
        """The selected features as the model sees them: imputed, scaled and encoded."""
        X = self._input(X)
        return self.pipeline_["features"].transform(X)

    def fit_transform(self, X: Any, y: Any, **fit_params: Any) -> np.ndarray:
        return self.fit(X, y, **fit_params).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.pipeline_["features"].get_feature_names_out()

    def score(self, X: Any, y: Any) -> float:
        """R² or accuracy, as for any scikit-learn estimator."""
        scorer = accuracy_score if hasattr(self, "classes_") else r2_score
        return float(scorer(y, self.predict(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.transformer_tags = TransformerTags()
        if task_of(self) == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif task_of(self) == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _input(self, X: Any) -> Any:
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            return X
        if isinstance(X, pd.DataFrame):
            X = validate_data(self, X, reset=False, skip_check_array=True)
            return X.set_axis(range(X.shape[1]), axis=1)
        return validate_data(self, X, reset=False, ensure_all_finite=False)

    def _check(self) -> None:
        require_number("seed", self.random_state, 0, 2**32 - 1, whole=True)
        require_one_of("search", self.search, SEARCHES)
        require_one_of("search.pick", self.pick, PICKS)
        require_number("search.trials", self.trials, 1, whole=True)
        require_number("search.inner_folds", self.inner_folds, 2, whole=True)
        if self.timeout is not None:
            require_number("search.timeout", self.timeout, 1e-9)
        if self.n_jobs is not None and (type(self.n_jobs) is not int or self.n_jobs == 0):
            raise InputError(
                f"n_jobs={self.n_jobs} is not valid. Give a number of cores, or -1 for all."
            )

    def _data(
        self, X: Any, y: Any, selector: Selector, groups: Any, time: Any, copies: Any
    ) -> Data:
        columns, target = Columns.of(X), Target.of(y, task_of(self), self.positive)
        if np.ptp(target.values) == 0:
            raise InputError("The target is constant (one class), so there is nothing to predict.")
        if isinstance(copies, str):
            frame = pd.DataFrame(X, copy=False)
            copies = find_duplicates(frame, target.values, groups, time)
        keep = mask_of(self.keep, columns.names) | mask_of(selector.keep, columns.names)
        transforms = Transforms() if self.transforms is None else self.transforms
        transforms.check()
        return Data(
            columns,
            target,
            Rows.of(len(columns), groups, time, copies),
            [columns.names[at] for at in np.flatnonzero(keep)],
            transforms,
            metric_for(self.metric, target).name,
        )

    def _grid(self) -> dict[str, Sequence[Any]]:
        cuts = {f"selector.{name}": getattr(self, name) for name in CUTS}
        given = {key: value for key, value in cuts.items() if value is not None}
        given |= self.grid or {}
        return {
            key: [each.item() if isinstance(each, np.generic) else each for each in value]
            if isinstance(value, list | tuple | range | np.ndarray)
            else [value]
            for key, value in given.items()
        }

    def _search(
        self,
        stack: contextlib.ExitStack,
        data: Data,
        selector: Selector,
        model: Any,
        sample: Any,
        listener: Listener,
    ) -> Any:
        folds, repeats = plan_folds(data, self.cv, self.repeats, self.test_size, self.random_state)
        names = data.columns.names
        if data.transforms.derive:
            names = prepared(data, folds[-1]).transforms.layout_.names.tolist()
        keep = mask_of(data.keep, names)
        space = None if self.search == "grid" else self.space or {}
        plan = Plan(
            folds, repeats, *plan_settings(selector, self._grid(), space, int((~keep).sum()))
        )
        check_settings(data, selector, model, plan)
        fits = len(folds) * (1 + self.inner_folds * bool(plan.space))
        if notice := cost_notice(data, selector, plan, len(names), fits):
            listener.notice(notice)
        workers: Any = LocalWorkers(data, self.n_jobs)
        if self.cluster is not None:
            from harness.search.cluster import cluster_workers

            code = (selector, model, data.transforms)
            workers = stack.enter_context(cluster_workers(self.cluster, data, code))
        cache = MemoryCache() if self.cache is None else self.cache
        if isinstance(cache, str | Path):
            cache = DiskCache(cache)
            stack.callback(cache.trim)
        evaluator = Evaluator(data, selector, model, len(names), workers, cache, listener)
        return run_search(
            evaluator, plan, keep, self.pick, lambda: self._tune(evaluator, plan), sample
        )

    def _tune(self, evaluator: Evaluator, plan: Plan) -> Any:
        from harness.search.tuning import tune

        return tune(
            evaluator,
            METRICS[evaluator.data.metric],
            plan.folds,
            plan.space,
            sampler=self.search,
            trials=self.trials,
            timeout=self.timeout,
            inner_folds=self.inner_folds,
        )
