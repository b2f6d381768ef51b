"""Minimum redundancy, maximum relevance."""

from dataclasses import dataclass

import numpy as np

from harness.selectors.base import RankingSelector
from harness.selectors.f_test import f_statistics
from harness.selectors.problem import Problem
from harness.selectors.redundancy import Redundancy
from harness.selectors.selection import Ranking, first_best

_MIN_REDUNDANCY = 0.001
_NEAR_COPY = 0.95


@dataclass(kw_only=True, repr=False, eq=False)
class MRMRSelector(RankingSelector):
    """Each pick has the highest F statistic over its mean |r| with `keep` and the earlier picks.

    A near-copy of a `keep` feature comes last, however relevant it is.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> MRMRSelector(k=1).fit(X, X[:, 2]).get_support(indices=True).tolist()
    [2]
    """

    evidence = "relevance over redundancy"
    takes_weights = reads_residuals = True

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        depth = depth or max(1, len(problem.free) // 2)
        redundancy = Redundancy(problem.standardised, problem)
        relevance, everything = f_statistics(problem), np.arange(len(problem))
        with_keep = np.zeros((len(problem), 0))
        if problem.keep.any():
            with_keep = redundancy.of(everything, np.flatnonzero(problem.keep))
        relevance[(with_keep >= _NEAR_COPY).any(axis=1)] = 0.0
        total, chosen = with_keep.clip(_MIN_REDUNDANCY).sum(axis=1), problem.keep.copy()
        order, scores = [], np.full(len(problem), np.nan)
        while True:
            ratio = relevance / (total / chosen.sum() if chosen.any() else 1.0)
            pick = first_best(np.where(chosen, -np.inf, ratio))
            order.append(pick)
            chosen[pick], scores[pick] = True, ratio[pick]
            if len(order) == depth:
                return Ranking(np.array(order), scores, complete=bool(chosen.all()))
            problem.progress(len(order) / depth)
            total += redundancy.of(everything, np.array([pick]))[:, 0].clip(_MIN_REDUNDANCY)
