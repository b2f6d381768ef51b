"""Random forests on 64 bins a column. Numba is imported only once a forest is used."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from harness.data.columns import blocks
from harness.data.target import Target
from harness.errors import InputError, require_number, require_one_of, require_share
from harness.models.weights import CLASS_WEIGHTS, balanced, counted_rows

if TYPE_CHECKING:
    from harness.models.trees import Trees

_WEIGHT_STEPS = 1 << 18


@dataclass(repr=False, eq=False)
class Forest(BaseEstimator):
    """A random forest. Its first trees are the smaller forest with the same `random_state`.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "auto", "sqrt", "log2" or None
        Columns tried at each split. "auto" is a third for regression, the square root for classes.
    min_samples_leaf : int or "auto"
        "auto" is 5, or a thirtieth of the rows if that is less.
    max_depth : int or None
        None grows each tree until its leaves are pure or too small to split.
    bootstrap : bool
        Whether each tree draws its own rows. A row is drawn in proportion to its weight.
    oob_score : bool
        Whether to set `oob_score_`, the R² or accuracy on rows that a tree did not draw.
    n_jobs : int or None
        Threads.
    random_state : int, RandomState or None
        Seeds the rows and columns that are drawn.
    class_weight : None or "balanced"
        "balanced" gives every class the same total weight.
    """

    n_estimators: int = 100
    max_features: int | float | str | None = "auto"
    min_samples_leaf: int | str = 1
    max_depth: int | None = None
    bootstrap: bool = True
    oob_score: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    class_weight: str | None = None

    def check(self, key: str = "model") -> None:
        require_number(f"{key}.n_estimators", self.n_estimators, 1, whole=True)
        if self.min_samples_leaf != "auto":
            require_number(f"{key}.min_samples_leaf", self.min_samples_leaf, 1, whole=True)
        if self.max_depth is not None:
            require_number(f"{key}.max_depth", self.max_depth, 1, whole=True)
        if isinstance(self.max_features, str):
            require_one_of(f"{key}.max_features", self.max_features, ("auto", "sqrt", "log2"))
        elif isinstance(self.max_features, Integral):
            require_number(f"{key}.max_features", self.max_features, 1, whole=True)
        elif self.max_features is not None:
            require_share(f"{key}.max_features", self.max_features)
        require_one_of(f"{key}.class_weight", self.class_weight, CLASS_WEIGHTS)
        if self.class_weight is not None and is_regressor(self):
            raise InputError(f"{key}.class_weight needs classes, but this is regression. Unset it.")
        if self.oob_score and not self.bootstrap:
            raise InputError(f"{key}.oob_score=true needs {key}.bootstrap=true. Change one.")

    def grow(self, bins: np.ndarray, target: Target, seeds: Any = None) -> Iterator["Trees"]:
        """The trees, a batch at a time, for callers who need not keep them all in memory."""
        from harness.models.binning import rare_cells
        from harness.models.trees import Rules, grow

        rules = Rules(
            _outputs(target),
            self.columns_tried(bins.shape[1], target),
            max(1, min(5, len(bins) // 30))
            if self.min_samples_leaf == "auto"
            else int(self.min_samples_leaf),
            int(self.max_depth or len(bins)),
            bool(self.bootstrap),
        )
        y, seeds = np.array(target.values, dtype=float), self._seeds() if seeds is None else seeds
        batches = [seeds[part] for part in blocks(len(seeds), max(len(y), 1 << 13), 1 << 17)]
        rare, ends = rare_cells(bins), self._weight_ends(target)
        if effective_n_jobs(self.n_jobs) == 1:
            return (grow(bins, rare, y, ends, rules, batch) for batch in batches)
        parallel = Parallel(self.n_jobs, backend="threading", return_as="generator")
        return parallel(delayed(grow)(bins, rare, y, ends, rules, batch) for batch in batches)

    def importances(self, bins: np.ndarray, target: Target) -> np.ndarray:
        return _importances(self.grow(bins, target))

    def predictions_by_size(
        self, X: np.ndarray, target: Target, X_test: np.ndarray, sizes: Sequence[int]
    ) -> dict[int, np.ndarray]:
        """What the forests of each of `sizes` trees predict, from growing this one once."""
        from harness.models.binning import bin_edges, binned
        from harness.models.walking import add_predictions

        edges = bin_edges(X)
        test, sums = binned(X_test, edges), np.zeros((len(X_test), _outputs(target)))
        found, grown = {}, 0
        for trees in self.grow(binned(X, edges), target):
            count, first = len(trees.roots), 0
            for last in sorted(
                {count, *(size - grown for size in sizes if 0 < size - grown < count)}
            ):
                add_predictions(trees, first, last, test, sums)
                if grown + last in sizes:
                    found[grown + last] = as_predictions(sums / (grown + last), target)
                first = last
            grown += count
        return found

    def swap_effects(self, X: np.ndarray, donors: np.ndarray, feature_of: np.ndarray) -> np.ndarray:
        """For each feature, how predictions change when each row takes it from its donor row."""
        from harness.models.binning import binned
        from harness.models.walking import add_swap_effects

        target, bins = self._empty_target, binned(X, self.edges_)
        effects = np.zeros((feature_of.max() + 1, len(X), _outputs(target)))
        for trees in self.trees_:
            add_swap_effects(trees, bins, donors, feature_of, effects)
        effects /= self.n_estimators
        return as_predictions(effects, target) - as_predictions(np.zeros_like(effects[0]), target)

    def columns_tried(self, columns: int, target: Target) -> int:
        wanted = self.max_features
        if wanted == "auto":
            wanted = "sqrt" if target.n_classes else 1 / 3
        if isinstance(wanted, str):
            return max(1, int(np.sqrt(columns) if wanted == "sqrt" else np.log2(columns)))
        if isinstance(wanted, Integral):
            return min(int(wanted), columns)
        return max(1, int((wanted or 1.0) * columns))

    def _weight_ends(self, target: Target) -> np.ndarray:
        """The running total of the rows' weights; empty if there are none.

        Without a bootstrap, trees count weight in whole steps. Small whole weights are exact.
        """
        weights = balanced(target.values, target.weights, self.class_weight)
        if weights is None:
            return np.empty(0)
        steps = max(_WEIGHT_STEPS, 4 * len(weights))
        is_exact = not (weights % 1).any() and weights.sum() <= steps
        return np.cumsum(weights if is_exact else weights * (steps / weights.sum()))

    def _seeds(self) -> np.ndarray:
        return check_random_state(self.random_state).randint(
            2**64, size=self.n_estimators, dtype=np.uint64
        )

    def _fit(self, X: np.ndarray, target: Target) -> Self:
        from harness.models.binning import bin_edges, binned

        self.check()
        self.edges_, self._empty_target = bin_edges(X), target.take(np.arange(0))
        bins, seeds = binned(X, self.edges_), self._seeds()
        self.trees_ = list(self.grow(bins, target, seeds))
        self.feature_importances_ = _importances(self.trees_)
        if self.oob_score:
            self.oob_score_ = self._score_out_of_bag(bins, target, seeds)
        return self

    def _predictions(self, X: Any) -> np.ndarray:
        from harness.models.binning import binned
        from harness.models.walking import add_predictions

        check_is_fitted(self)
        bins = binned(validate_data(self, X, dtype=float, reset=False), self.edges_)
        sums = np.zeros((len(bins), _outputs(self._empty_target)))
        for trees in self.trees_:
            add_predictions(trees, 0, len(trees.roots), bins, sums)
        count = sum(len(trees.roots) for trees in self.trees_)
        return as_predictions(sums / count, self._empty_target)

    def _score_out_of_bag(self, bins: np.ndarray, target: Target, seeds: np.ndarray) -> float:
        """R² or accuracy, as in scikit-learn, over the rows that some tree left out."""
        from harness.models.trees import row_counts
        from harness.models.walking import add_predictions

        sums, votes = np.zeros((len(bins), _outputs(target))), np.zeros(len(bins))
        ends = self._weight_ends(target)
        each_tree = ((trees, at) for trees in self.trees_ for at in range(len(trees.roots)))
        for seed, (trees, at) in zip(seeds, each_tree, strict=True):
            unseen = row_counts(np.array([seed]), len(bins), ends, True) == 0
            part = sums[unseen]
            add_predictions(trees, at, at + 1, bins[unseen], part)
            sums[unseen] = part
            votes += unseen
        actual, weights = target.values[votes > 0], target.row_weights[votes > 0]
        predicted = as_predictions(sums[votes > 0] / votes[votes > 0, None], target)
        if len(actual) < 2 or (not target.n_classes and np.ptp(actual) == 0):
            return float("nan")
        if target.n_classes:
            return float(np.average(predicted.argmax(axis=1) == actual, weights=weights))
        return float(r2_score(actual, predicted, sample_weight=weights))


class ForestRegressor(RegressorMixin, Forest):
    __doc__ = f"""{Forest.__doc__}
    Examples
    --------
    >>> ForestRegressor(bootstrap=False).fit([[0], [1]], [2.0, 4.0]).predict([[1]]).tolist()
    [4.0]
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        X, y, weights = counted_rows(X, y, sample_weight)
        return self._fit(X, Target(y, weights=weights))

    def predict(self, X: Any) -> np.ndarray:
        return self._predictions(X)


class ForestClassifier(ClassifierMixin, Forest):
    __doc__ = f"""{Forest.__doc__}
    Examples
    --------
    >>> ForestClassifier(bootstrap=False).fit([[0], [1]], ["a", "b"]).predict([[1]]).tolist()
    ['b']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        X, y, weights = counted_rows(X, y, sample_weight)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, Target(codes, self.classes_, weights=weights))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predictions(X)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self._predictions(X).argmax(axis=1)
        return self.classes_[likeliest]


def as_predictions(means: np.ndarray, target: Target) -> np.ndarray:
    """From the trees' mean outputs (the last axis) to values or to class probabilities."""
    if target.n_classes == 0:
        return means[..., 0]
    if target.n_classes == 1:
        return np.ones_like(means)
    return np.concatenate([1 - means, means], axis=-1) if target.n_classes == 2 else means


def _outputs(target: Target) -> int:
    return target.n_classes if target.n_classes > 2 else 1


def _importances(batches: Iterable["Trees"]) -> np.ndarray:
    total = np.sum([trees.importance for trees in batches], axis=0)
    return total / total.sum() if total.any() else total
