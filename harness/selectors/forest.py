"""Importance in a random forest."""

from dataclasses import dataclass

import numpy as np

from harness.data.target import Target
from harness.models.fitting import forest_model
from harness.models.forest import Forest
from harness.selectors.base import ScoreSelector
from harness.selectors.problem import Problem
from harness.selectors.with_model import WithModel


@dataclass(kw_only=True, repr=False, eq=False)
class ForestSelector(WithModel, ScoreSelector):
    """Each feature's share of the impurity that the trees remove.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> ForestSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    evidence = "importance"
    reads_residuals = True

    def default_model(self, target: Target) -> Forest:
        return forest_model(target, max_features=0.33, min_samples_leaf="auto")

    def measure(self, problem: Problem) -> np.ndarray:
        return self.model_on(problem).importances(np.arange(len(problem)))
