"""Importance in gradient-boosted trees."""

from dataclasses import dataclass

import numpy as np

from harness.data.target import Target
from harness.models.booster import Booster
from harness.selectors.base import ScoreSelector
from harness.selectors.problem import Problem
from harness.selectors.with_model import WithModel


@dataclass(kw_only=True, repr=False, eq=False)
class BoostingSelector(WithModel, ScoreSelector):
    """Each feature's share of the split gains; by default in our `Booster`.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> BoostingSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    evidence = "importance"

    def default_model(self, target: Target) -> Booster:
        return Booster()

    def measure(self, problem: Problem) -> np.ndarray:
        return self.model_on(problem).importances(np.arange(len(problem)))
