"""What the filters with a test share: their p-values and q-values."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.stats import false_discovery_control

from harness.needed.sample import effective_size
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
            if (key := (type(self), "p-values")) not in problem.scratch:
                p_values = self.p_values(selection.score[free], problem)
                problem.scratch[key] = p_values, false_discovery_control(p_values)
            selection.p_value[free], selection.q_value[free] = problem.scratch[key]
        return selection


def effective_rows(problem: Problem) -> float:
    """With a row and its duplicates counted as one heavier row."""
    is_shuffled = problem.rows.scheme == "shuffled"
    return effective_size(problem.target, problem.rows.unit if is_shuffled else None)
