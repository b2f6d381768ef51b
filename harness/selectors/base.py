"""The contract: a method supplies evidence; cuts, `keep` and the scikit-learn face live here."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from harness.data.bundles import Bundles
from harness.data.columns import Columns
from harness.data.target import Target
from harness.errors import InputError, require_number, require_one_of, require_share
from harness.selectors.docstrings import with_inherited_parameters
from harness.selectors.problem import Problem
from harness.selectors.selection import TIE, Ranking, Selection, best_first
from harness.selectors.standalone import PerRow, standalone_problem, with_text_labels

CUTS = ("k", "fraction", "threshold")
Setting = dict[str, Any]


@dataclass(kw_only=True, repr=False, eq=False)
class Selector(SelectorMixin, BaseEstimator, ABC):
    """The base of every selector. A subclass supplies `choose`.

    Parameters
    ----------
    keep : list of names or positions
        Features that always stay, and do not count towards `k`.
    task : "auto", "regression" or "classification"
        How `fit` reads the target.
    random_state : int, RandomState or None
        Seeds inner folds, samples and models.
    """

    keep: Sequence[str | int] | None = None
    task: str = "auto"
    random_state: Any = 0

    evidence: ClassVar[str] = "score"  # what the method calls its score
    # A method is refused weights and survival targets unless it says that it honours them.
    takes_weights: ClassVar[bool] = False
    takes_survival: ClassVar[bool] = False
    reads_residuals: ClassVar[bool] = False  # is given a survival target's martingale residuals
    reads_counts: ClassVar[bool] = False  # whole numbers are counts to it, and never codes

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = with_inherited_parameters(cls)

    @abstractmethod
    def choose(self, problem: Problem) -> Selection:
        """The method itself, on a problem whose features are all usable and not all kept."""

    def check(self, target: Target, key: str = "selector") -> None:
        """Refuse invalid parameters, and a target that the method cannot honour."""
        self._check_target(target, key)

    def check_columns(self, columns: Columns) -> None:
        """Refuse a table that the method cannot take."""
        self._check_sparse(columns.is_sparse)

    def default_grid(self, n_features: int) -> list[Setting]:
        """What to sweep when no cut is given."""
        return [{}]

    def depth(self, n_features: int) -> int | None:
        """How many features this cut needs ranked; None for all."""
        return None

    def describe(self, problem: Problem) -> dict[str, Any]:
        """What a report can show of the method's own workings, as JSON values."""
        return {}

    def has_cut(self) -> bool:
        return any(getattr(self, name, None) is not None for name in CUTS)

    def select(self, problem: Problem) -> Selection:
        problem = self._keeping(problem)
        selection, usable = Selection.of_all(len(problem)), problem.layout.usable
        if len(usable) < len(problem):
            unusable = (problem.layout.unusable != "") & ~problem.keep
            selection.drop(unusable, problem.layout.unusable[unusable])
        if not problem.keep[usable].all():
            selection.update(usable, self.choose(self._narrowed(problem)))
        return selection

    def details(self, problem: Problem) -> dict[str, Any]:
        problem = self._keeping(problem)
        if problem.keep[problem.layout.usable].all():
            return {}
        return self.describe(self._narrowed(problem))

    def _keeping(self, problem: Problem) -> Problem:
        return problem.keeping(self.keep)

    def _narrowed(self, problem: Problem) -> Problem:
        # Checked here too, since a subclass's own checks may not call those that it inherits.
        self._check_target(problem.target)
        reads_sparse = problem.is_sparse and get_tags(self).input_tags.sparse
        problem = problem.take(problem.layout.usable, stay_sparse=reads_sparse)
        self._check_sparse(problem.is_sparse)
        return problem.for_filters() if self.reads_residuals else problem

    def _takes_weights(self) -> bool:
        return self.takes_weights

    def _name(self) -> str:
        return type(self).__name__

    def _check_target(self, target: Target, key: str = "selector") -> None:
        if target.weights is not None and not self._takes_weights():
            needs = "row weights or an exposure"
        elif target.kind == "survival" and not (self.takes_survival or self.reads_residuals):
            needs = "a survival target"
        else:
            return
        raise InputError(
            f"{key}={self._name()} cannot honour {needs}. "
            "Use selector=auto, selector=lasso or selector=f_test, which can."
        )

    def _check_sparse(self, is_sparse: bool) -> None:
        if is_sparse and not get_tags(self).input_tags.sparse:
            raise InputError(
                f"{self._name()} would make this large sparse matrix dense. Use f_test, "
                "chi2 or mutual_info, alone or as a chain's first stage with a k of a few hundred."
            )

    def rng(self, problem: Problem) -> np.random.Generator:
        own = check_random_state(self.random_state).randint(2**31)
        return np.random.default_rng([problem.seed, own])

    def seed(self, problem: Problem) -> int:
        return int(self.rng(problem).integers(2**31))

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        time: Any = None,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        event: Any = None,
        bundles: Bundles | None = None,
    ) -> Self:
        """Choose columns of `X`, a pandas or polars frame, an Arrow table or a matrix.

        Inner splits keep `groups` whole, or run forward in `time`. With `exposure`, `y` is a count
        over it. With `event`, `y` is a survival time. `bundles` maps a name to columns that are
        chosen together and counted once; each of them reports the bundle's score and rank.
        """
        per_row = PerRow(y, groups, time, sample_weight, exposure, event)
        self._problem, self._feature_of = standalone_problem(self, X, per_row, bundles or {})
        return self._settle()

    def transform(self, X: Any) -> Any:
        """The chosen columns of `X`, as they are."""
        return super().transform(with_text_labels(X))

    def cut(self, **cut: Any) -> Self:
        """A fitted copy with another `k`, `fraction` or `threshold`, from what was learnt."""
        check_is_fitted(self)
        if not hasattr(self, "_problem"):
            raise InputError("A saved selector holds no training rows. Fit it again to cut it.")
        other = copy.copy(self)
        other._problem = self._problem
        cleared = {name: None for name in CUTS if hasattr(self, name)}
        return other.set_params(**cleared | cut)._settle()

    def _settle(self) -> Self:
        self.check(self._problem.target)
        self.selection_ = self.select(self._problem).take(self._feature_of)
        self.support_, self.scores_ = self.selection_.support, self.selection_.score
        self.ranking_ = self.selection_.rank
        return self

    @property
    def details_(self) -> dict[str, Any]:
        """The score curve, or the matrix, of methods that have one."""
        return self.details(self._problem)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __getstate__(self) -> dict[str, Any]:
        # A saved pipeline must not carry the training rows.
        return {key: value for key, value in super().__getstate__().items() if key != "_problem"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class CountedSelector(Selector):
    """A selector that can be cut to a size.

    Parameters
    ----------
    k : int
        How many features to choose, besides `keep`.
    fraction : float
        Instead of `k`, the share to choose: to the nearest feature, and at least one.
    """

    k: int | None = None
    fraction: float | None = None

    largest_default_k: ClassVar[int] = 500

    def check(self, target: Target, key: str = "selector") -> None:
        if self.k is not None:
            require_number(f"{key}.k", self.k, 1, whole=True)
        if self.fraction is not None:
            require_share(f"{key}.fraction", self.fraction)
        if self.k is not None and self.fraction is not None:
            raise InputError(f"{key}.k={self.k} and {key}.fraction={self.fraction}: give only one.")

    def default_grid(self, n_features: int) -> list[Setting]:
        if n_features <= 12:
            ladder = list(range(1, n_features + 1))
        elif n_features <= 100:
            ladder = [
                *(k for k in (1, 2, 3, 5, 7, 10, 15, 20, 30, 50) if k < n_features),
                n_features,
            ]
        else:
            ladder = [k for k in (1, 2, 3, 5, 10, 15, 20, 30, 50, 100, 200, 500) if k < n_features]
        return [{"k": k} for k in ladder if k <= self.largest_default_k] or [{"k": 1}]

    def depth(self, n_features: int) -> int | None:
        if self.fraction is not None:
            return max(1, math.floor(self.fraction * n_features + 0.5 + TIE))
        return None if self.k is None else min(self.k, n_features)


@dataclass(kw_only=True, repr=False, eq=False)
class RankingSelector(CountedSelector):
    """Learns one ranking, which every cut shares. With no cut, the better half stays.

    Examples
    --------
    >>> class Leftmost(RankingSelector):
    ...     def rank(self, problem, depth):
    ...         return Ranking(problem.free, np.zeros(len(problem)))
    >>> Leftmost(k=2).fit(np.eye(4), [1.5, 2, 3, 4]).get_support().tolist()
    [True, True, False, False]
    """

    @abstractmethod
    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        """At least the best `depth` free features, or all of them if that is None."""

    def ranking(self, problem: Problem) -> Ranking:
        depth = self.depth(len(problem.free))
        params = {name: v for name, v in self.get_params(deep=False).items() if name not in CUTS}
        return problem.remember(
            (type(self), params), lambda: self.rank(problem, depth), lambda r: r.reaches(depth)
        )

    def choose(self, problem: Problem) -> Selection:
        ranking, selection = self.ranking(problem), Selection.of_all(len(problem))
        order, count = ranking.order, self.depth(len(problem.free))
        if not self.has_cut():
            count = max(1, len(problem.free) // 2) if ranking.natural is None else ranking.natural
        selection.score[:], selection.rank[order] = ranking.scores, np.arange(1, len(order) + 1)
        unranked = problem.free[selection.rank[problem.free] == 0]
        selection.drop(unranked, "not chosen by the method")
        if count is not None:
            count = max(count, ranking.least)
            selection.drop(order[count:], f"ranked below the top {count}")
        return selection

    def describe(self, problem: Problem) -> dict[str, Any]:
        curve = self.ranking(problem).curve
        return {"curve": curve} if curve else {}


@dataclass(kw_only=True, repr=False, eq=False)
class ThresholdSelector(RankingSelector):
    """A ranking whose scores can also be cut at a level.

    Parameters
    ----------
    threshold : float, "mean" or "median"
        Only features whose score reaches this stay.
    """

    threshold: float | str | None = None

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if isinstance(self.threshold, str):
            require_one_of(f"{key}.threshold", self.threshold, ("mean", "median"))
        elif self.threshold is not None:
            require_number(f"{key}.threshold", self.threshold)

    def ranking(self, problem: Problem) -> Ranking:
        if self.threshold is not None and self.depth(len(problem.free)) is not None:
            # A threshold such as the mean needs every score, whatever k is.
            return replace(self, k=None, fraction=None).ranking(problem)
        return super().ranking(problem)

    def choose(self, problem: Problem) -> Selection:
        selection = super().choose(problem)
        if self.threshold is not None:
            scores, level = selection.score[problem.free], self.threshold
            if isinstance(level, str):
                level = float(np.mean(scores) if level == "mean" else np.median(scores))
            below = problem.free[~(scores >= level - TIE * abs(level))]
            selection.drop(below, f"{self.evidence} below {level:.4g}")
        return selection


@dataclass(kw_only=True, repr=False, eq=False)
class ScoreSelector(ThresholdSelector):
    """Ranks features by a score. A subclass supplies `measure`.

    Examples
    --------
    >>> class Widest(ScoreSelector):
    ...     def measure(self, problem):
    ...         return problem.layout.total(np.ptp(problem.unscaled, axis=0))
    >>> Widest(threshold=3).fit(np.diag([1, 2, 3, 4]), [1.5, 2, 3, 4]).get_support().tolist()
    [False, False, True, True]
    """

    @abstractmethod
    def measure(self, problem: Problem) -> np.ndarray:
        """One score for each feature; higher is better."""

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        return ranked_by(self.measure(problem), problem)


def ranked_by(scores: np.ndarray, problem: Problem, **more: Any) -> Ranking:
    return Ranking(problem.free[best_first(scores[problem.free])], scores, **more)


class TakesSparse:
    """Tells scikit-learn that a filter reads sparse matrices."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        return tags


class NeedsNoTarget:
    """Tells scikit-learn that `fit` works without `y`."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = False
        return tags


def select_all(selectors: Sequence[Selector], problem: Problem) -> list[np.ndarray]:
    """The features of each selector. The deepest goes first, so that its evidence serves all."""
    depths = [selector.depth(len(problem.free)) or len(problem) for selector in selectors]
    found = {
        at: selectors[at].select(problem).features
        for at in sorted(range(len(selectors)), key=lambda at: -depths[at])
    }
    return [found[at] for at in range(len(selectors))]
