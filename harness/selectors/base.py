"""The contract: a method supplies evidence; cuts, `keep` and the scikit-learn face live here."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from harness.data.columns import Columns
from harness.data.target import Target
from harness.errors import InputError, require_number, require_one_of, require_share
from harness.selectors.problem import Problem
from harness.selectors.selection import TIE, Ranking, Selection, best_first
from harness.selectors.standalone import standalone_problem

CUTS = ("k", "fraction", "threshold")
Setting = dict[str, Any]


class Size(NamedTuple):
    rows: int
    features: int
    classes: int


@dataclass(kw_only=True, repr=False, eq=False)
class Selector(SelectorMixin, BaseEstimator):
    """`keep` features (names or positions) always stay, and do not count towards `k`."""

    keep: Sequence[str | int] | None = None
    task: str = "auto"
    random_state: Any = 0

    evidence: ClassVar[str] = "score"

    def choose(self, problem: Problem) -> Selection:
        """The method itself, on a problem whose features are all usable and not all kept."""
        raise NotImplementedError

    def check(self, target: Target, key: str = "selector") -> None:
        """Refuse invalid parameters."""

    def check_columns(self, columns: Columns) -> None:
        """Refuse a table that the method cannot take."""

    def default_grid(self, n_features: int) -> list[Setting]:
        """What to sweep when no cut is given."""
        return [{}]

    def depth(self, n_features: int) -> int | None:
        """How many features this cut needs ranked; None for all."""
        return None

    def seconds(self, size: Size) -> float:
        """The order of magnitude of one fit's time, for methods that can take long."""
        return 0.0

    def describe(self, problem: Problem) -> dict[str, Any]:
        """What a report can show of the method's own workings, as JSON values."""
        return {}

    def has_cut(self) -> bool:
        return any(getattr(self, name, None) is not None for name in CUTS)

    def select(self, problem: Problem) -> Selection:
        selection, usable = Selection.of_all(len(problem)), problem.layout.usable
        if len(usable) < len(problem):
            unusable = (problem.layout.unusable != "") & ~problem.keep
            selection.drop(unusable, problem.layout.unusable[unusable])
        if not problem.keep[usable].all():
            selection.update(usable, self.choose(problem.take(usable)))
        return selection

    def details(self, problem: Problem) -> dict[str, Any]:
        usable = problem.layout.usable
        return {} if problem.keep[usable].all() else self.describe(problem.take(usable))

    def rng(self, problem: Problem) -> np.random.Generator:
        own = check_random_state(self.random_state).randint(2**31)
        return np.random.default_rng([problem.seed, own])

    def seed(self, problem: Problem) -> int:
        return int(self.rng(problem).integers(2**31))

    def fit(self, X: Any, y: Any = None, groups: Any = None, time: Any = None) -> Self:
        """Inner splits keep `groups` whole, or run forward in `time`."""
        self._problem = standalone_problem(self, X, y, groups, time)
        return self._settle()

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
        self.selection_ = self.select(self._problem)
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
    """Cuts at `k` features, or at a `fraction` of them (to the nearest, and at least one)."""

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
    """Learns one ranking, which every cut shares. With no cut, the better half stays."""

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        """At least the best `depth` free features, or all of them if that is None."""
        raise NotImplementedError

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
class ScoreSelector(RankingSelector):
    """Ranks by a score, and can also keep those that reach a `threshold`, `mean` or `median`."""

    threshold: float | str | None = None

    def measure(self, problem: Problem) -> np.ndarray:
        """One score for each feature; higher is better."""
        raise NotImplementedError

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if isinstance(self.threshold, str):
            require_one_of(f"{key}.threshold", self.threshold, ("mean", "median"))
        elif self.threshold is not None:
            require_number(f"{key}.threshold", self.threshold)

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        return ranked_by(self.measure(problem), problem)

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
