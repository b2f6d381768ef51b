"""Boruta: features that outdo shuffled copies of the table, round after round."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, bdtrc

from harness.data.target import Target
from harness.errors import require_number, require_share
from harness.models.fitting import forest_model
from harness.selectors.base import Setting, ThresholdSelector
from harness.selectors.importance import binned_columns, gain_shares
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking

_MIN_SHADOWS = 5


@dataclass(kw_only=True, repr=False, eq=False)
class BorutaSelector(ThresholdSelector):
    """A feature scores a hit in a round where its importance tops every shuffled copy's.

    Binomial tests at level `alpha` confirm or reject it, and rejected features leave. The score
    is the share of hits. With no cut, the confirmed features stay (Kursa and Rudnicki 2010).

    Parameters
    ----------
    max_rounds : int
        Features still undecided after this many rounds are not confirmed.
    alpha : float
        The level of the tests.
    n_estimators : int
        Trees in each round's forest.
    max_depth : int or None
        Their depth.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> BorutaSelector(n_estimators=20).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    max_rounds: int = 50
    alpha: float = 0.05
    n_estimators: int = 100
    max_depth: int | None = 7

    evidence = "share of hits"
    takes_weights = reads_residuals = True

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.max_rounds", self.max_rounds, 1, whole=True)
        require_share(f"{key}.alpha", self.alpha)
        forest_model(target, n_estimators=self.n_estimators, max_depth=self.max_depth).check(key)

    def default_grid(self, n_features: int) -> list[Setting]:
        return [*super().default_grid(n_features), {}]

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        rng = self.rng(problem)
        hits, rounds, margins = np.zeros((3, len(problem)))
        confirmed, rejected = problem.keep.copy(), np.zeros(len(problem), bool)
        for done in range(1, self.max_rounds + 1):
            undecided, playing = np.flatnonzero(~confirmed & ~rejected), np.flatnonzero(~rejected)
            if not len(undecided):
                break
            importance, bar = self._round(problem, playing, rng)
            hits[playing] += importance > bar
            margins[playing] += importance / (bar or 1.0)
            rounds[playing] += 1
            problem.progress(done / self.max_rounds)
            won = hits[undecided].astype(int)
            confirmed[undecided] = self._significant(bdtrc(won - 1, done, 0.5), done)
            rejected[undecided] = self._significant(bdtr(won, done, 0.5), done)
        free = problem.free
        keys = (-margins / rounds, -hits / rounds, rejected, ~confirmed)
        order = free[np.lexsort([key[free] for key in keys])]
        return Ranking(order, hits / rounds, natural=int(confirmed[free].sum()))

    def _round(
        self, problem: Problem, features: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        layout, bins = problem.layout, binned_columns(problem)
        shadows = np.resize(features, max(_MIN_SHADOWS, len(features)))
        both = np.append(features, shadows)
        table, together = np.take(bins, layout.columns(both), axis=1), layout.take(both)
        for start, width in zip(
            *(each[len(features) :] for each in (together.starts, together.widths)), strict=True
        ):
            table[:, start : start + width] = table[
                rng.permutation(len(table)), start : start + width
            ]
        forest = forest_model(
            problem.target,
            n_estimators=self.n_estimators,
            max_depth=self.max_depth,
            random_state=int(rng.integers(2**31)),
        )
        importance = gain_shares(forest.importances(table, problem.target), together)
        return importance[: len(features)], importance[len(features) :].max()

    def _significant(self, p_values: np.ndarray, looks: int) -> np.ndarray:
        """Benjamini-Hochberg across the features, and Bonferroni across the rounds so far."""
        ordered = np.sort(p_values)
        passing = ordered[ordered <= self.alpha * np.arange(1, len(ordered) + 1) / len(ordered)]
        return p_values <= min(passing.max(initial=-1.0), self.alpha / looks)
