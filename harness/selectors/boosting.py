"""Importance in gradient-boosted trees."""

from dataclasses import dataclass

import numpy as np

from harness.selectors.base import ScoreSelector, Size
from harness.selectors.importance import model_importances
from harness.selectors.problem import Problem
from harness.selectors.with_model import WithModel


@dataclass(kw_only=True, repr=False, eq=False)
class BoostingSelector(WithModel, ScoreSelector):
    """Each feature's share of the split gains; by default in scikit-learn's histogram boosting."""

    evidence = "importance"

    def seconds(self, size: Size) -> float:
        return 5e-7 * max(size.rows, 5000) * size.features * max(1, size.classes - 1)

    def measure(self, problem: Problem) -> np.ndarray:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        model, target = self.model, problem.target
        if model is None:
            kind = (
                HistGradientBoostingClassifier
                if target.n_classes
                else HistGradientBoostingRegressor
            )
            # The usual 20 rows a leaf would allow no split at all in a small table.
            leaf = int(np.clip(len(target.values) // 10, 1, 20))
            model = kind(early_stopping=False, min_samples_leaf=leaf)
        return model_importances(model, problem, np.arange(len(problem)), self.seed(problem))
