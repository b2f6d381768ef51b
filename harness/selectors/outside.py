"""Any object with `fit` and `get_support` as a selector."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from harness.data.seeding import seeded
from harness.data.target import Target
from harness.errors import InputError, require_one_of
from harness.selectors.base import Selector
from harness.selectors.problem import Problem
from harness.selectors.selection import Selection


@dataclass(kw_only=True, repr=False, eq=False)
class OutsideSelector(Selector):
    """`selector` is fitted afresh for every setting, on the `view` of the columns not in `keep`.

    A categorical feature stays if any of its indicators does.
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

    def choose(self, problem: Problem) -> Selection:
        parts = (type(self), self.selector, self.view, self.random_state)
        dropped = problem.remember(parts, lambda: self._dropped(problem))
        selection = Selection.of_all(len(problem))
        selection.drop(dropped, f"not chosen by {type(self.selector).__name__}")
        return selection

    def _dropped(self, problem: Problem) -> np.ndarray:
        X = problem.scaled if self.view == "scaled" else problem.unscaled
        is_estimator = hasattr(self.selector, "get_params")
        fresh = (
            seeded(self.selector, self.seed(problem))
            if is_estimator
            else clone(self.selector, safe=False)
        )
        fresh.fit(X[:, problem.layout.columns(problem.free)], problem.target.values.copy())
        votes = problem.layout.take(problem.free).total(np.asarray(fresh.get_support(), dtype=int))
        return problem.free[votes == 0]


def as_selector(selector: Any) -> Selector:
    return selector if isinstance(selector, Selector) else OutsideSelector(selector=selector)
