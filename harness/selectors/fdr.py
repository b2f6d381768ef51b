"""One feature from each cluster that is shown to be needed."""

from dataclasses import dataclass

import numpy as np

from harness.data.target import Target
from harness.errors import require_number
from harness.needed import FDR, find_needed
from harness.selectors.base import CountedSelector, Setting
from harness.selectors.f_test import f_statistics
from harness.selectors.problem import Problem
from harness.selectors.selection import Selection


@dataclass(kw_only=True, repr=False, eq=False)
class FDRSelector(CountedSelector):
    """Takes one feature from each cluster that tells something which all other features do not.

    The score is -log10 of the cluster's p-value. `selection_` holds the p-values and q-values.
    A `k` or `fraction` alone takes that many in the order of the evidence, shown or not.

    Parameters
    ----------
    threshold : float
        The greatest q-value that counts as needed: the false discovery rate. With no cut, 0.1.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 5))
    >>> X[:, 1] = X[:, 0]
    >>> FDRSelector().fit(X, X[:, 0] + X[:, 2] ** 2 + X[:, 4]).get_support().tolist()
    [True, False, True, False, True]
    """

    threshold: float | None = None

    evidence = "-log10 p"
    takes_weights = takes_survival = True

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if self.threshold is not None:
            require_number(f"{key}.threshold", self.threshold, 0, 1)

    def default_grid(self, n_features: int) -> list[Setting]:
        return [{"threshold": FDR}]

    def choose(self, problem: Problem) -> Selection:
        fdr, free = FDR if self.threshold is None else self.threshold, problem.free
        seed = self.seed(problem)
        needed = problem.remember(
            (type(self), fdr, seed),
            lambda: find_needed(
                problem.native,
                problem.native_layout,
                problem.target,
                problem.rows,
                problem.keep,
                seed,
                fdr,
            ),
        )
        selection = Selection.of_all(len(problem))
        selection.p_value[:], selection.q_value[:] = needed.p_values, needed.q_values
        selection.score[:] = np.abs(np.log10(needed.p_values.clip(1e-300)))
        alone = problem.remember("F statistics", lambda: f_statistics(problem.for_filters()))
        order = free[np.lexsort((-alone[free], needed.p_values[free], ~needed.leads[free]))]
        selection.rank[order] = np.arange(1, len(order) + 1)
        if (count := self.depth(len(free))) is not None:
            selection.drop(order[count:], f"ranked below the top {count}")
        if count is None or self.threshold is not None:
            selection.drop(free[needed.q_values[free] > fdr], f"q-value above {fdr:g}")
            for lead, *others in needed.clusters(fdr):
                selection.drop(np.array(others, int), "in the cluster of a chosen feature")
                selection.displaced_by[others] = problem.layout.names[lead]
        return selection
