"""What the filters with a test share: their p-values and q-values."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.stats import false_discovery_control

from harness.data.target import Counts
from harness.selectors.base import ScoreSelector
from harness.selectors.problem import Problem
from harness.selectors.selection import Selection


@dataclass(kw_only=True, repr=False, eq=False)
class PValueSelector(ScoreSelector):
    """Scores by a test statistic, and records p-values and Benjamini-Hochberg q-values.

    The tests assume independent rows, so with groups or time neither is recorded.
    """

    @abstractmethod
    def p_values(self, statistics: np.ndarray, problem: Problem) -> np.ndarray:
        """The chance of each statistic or a greater one, for an unrelated feature."""

    def choose(self, problem: Problem) -> Selection:
        selection, free = super().choose(problem), problem.free
        if problem.rows.scheme == "shuffled":
            selection.p_value[free] = self.p_values(selection.score[free], problem)
            selection.q_value[free] = false_discovery_control(selection.p_value[free])
        return selection


def effective_rows(problem: Problem) -> float:
    """Kish's effective sample size, which counts a row and its duplicates as one heavier row.

    An exposure makes a row more precise, not just more important, so it costs nothing here.
    """
    target = problem.target
    weights = target.row_weights
    if isinstance(target, Counts) and target.exposure is not None:
        weights = weights / target.exposure
    weights = (
        np.bincount(problem.rows.unit, weights) if problem.rows.scheme == "shuffled" else weights
    )
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / (weights @ weights))
