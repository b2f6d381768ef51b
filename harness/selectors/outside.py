"""Any object with `fit` and `get_support` as a selector."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.utils.validation import has_fit_parameter

from harness.data.seeding import seeded
from harness.data.target import Target
from harness.errors import InputError, require_one_of
from harness.selectors.base import Selector
from harness.selectors.problem import Problem
from harness.selectors.selection import Selection


@dataclass(kw_only=True, repr=False, eq=False)
class OutsideSelector(Selector):
    """Any selector with `fit` and `get_support`, fitted afresh for every setting.

    It sees the columns of the features not in `keep`. A feature of several columns stays if any of
    them does. Weights reach it as `sample_weight`, and it is refused if its `fit` takes none.

    Parameters
    ----------
    selector : object
        Such as one of scikit-learn's.
    view : "scaled" or "unscaled"
        The columns as the model sees them, or in their own units.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest, f_regression
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> selector = OutsideSelector(selector=SelectKBest(f_regression, k=2))
    >>> selector.fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    selector: Any = None
    view: str = "scaled"

    def check(self, target: Target, key: str = "selector") -> None:
        require_one_of(f"{key}.view", self.view, ("scaled", "unscaled"))
        if not (hasattr(self.selector, "fit") and hasattr(self.selector, "get_support")):
            raise InputError(
                f"{key}={type(self.selector).__name__} is no selector. "
                "Give a class with fit(X, y) and get_support()."
            )
        super().check(target, key)

    def _takes_weights(self) -> bool:
        # SelectFromModel and RFE pass what they are given on to their estimator.
        passes_on = type(self.selector) in (SelectFromModel, RFE)
        return has_fit_parameter(
            self.selector.estimator if passes_on else self.selector, "sample_weight"
        )

    def _name(self) -> str:
        return type(self.selector).__name__

    def choose(self, problem: Problem) -> Selection:
        parts = (type(self), self.selector, self.view, self.random_state)
        dropped = problem.remember(parts, lambda: self._dropped(problem))
        selection = Selection.of_all(len(problem))
        selection.drop(dropped, f"not chosen by {self._name()}")
        return selection

    def _dropped(self, problem: Problem) -> np.ndarray:
        X = problem.scaled if self.view == "scaled" else problem.unscaled
        is_estimator = hasattr(self.selector, "get_params")
        fresh = (
            seeded(self.selector, self.seed(problem))
            if is_estimator
            else clone(self.selector, safe=False)
        )
        target = problem.target
        weights = {} if target.weights is None else {"sample_weight": target.weights.copy()}
        fresh.fit(X[:, problem.layout.columns(problem.free)], target.values.copy(), **weights)
        votes = problem.layout.take(problem.free).total(np.asarray(fresh.get_support(), dtype=int))
        return problem.free[votes == 0]


def as_selector(selector: Any) -> Selector:
    return selector if isinstance(selector, Selector) else OutsideSelector(selector=selector)
