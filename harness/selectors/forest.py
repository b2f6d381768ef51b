"""Importance in a random forest."""

from dataclasses import dataclass

import numpy as np

from harness.models.fitting import forest_model
from harness.models.forest import Forest
from harness.selectors.base import ScoreSelector, Size
from harness.selectors.importance import fit_seconds, model_importances
from harness.selectors.problem import Problem
from harness.selectors.with_model import WithModel


@dataclass(kw_only=True, repr=False, eq=False)
class ForestSelector(WithModel, ScoreSelector):
    """Each feature's share of the impurity that the trees remove."""

    evidence = "importance"

    def seconds(self, size: Size) -> float:
        return fit_seconds(Forest() if self.model is None else self.model, *size[:2])

    def measure(self, problem: Problem) -> np.ndarray:
        model = self.model
        if model is None:
            model = forest_model(problem.target, max_features=0.33, min_samples_leaf="auto")
        return model_importances(model, problem, np.arange(len(problem)), self.seed(problem))
