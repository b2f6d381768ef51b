"""Minimum redundancy, maximum relevance."""

from dataclasses import dataclass

import numpy as np

from harness.selectors.base import RankingSelector, Size
from harness.selectors.f_test import f_statistics
from harness.selectors.problem import Problem
from harness.selectors.redundancy import Redundancy
from harness.selectors.selection import Ranking, first_best

_LEAST_REDUNDANCY = 0.001
_NEAR_COPY = 0.95


@dataclass(kw_only=True, repr=False, eq=False)
class MRMRSelector(RankingSelector):
    """Each pick has the highest F statistic over its mean |r| with `keep` and the earlier picks.

    A near-copy of a `keep` feature comes last, however relevant it is.
    """

    evidence = "relevance over redundancy"

    def seconds(self, size: Size) -> float:
        return 1e-9 * size.rows * size.features * (self.depth(size.features) or size.features)

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        depth = depth or max(1, len(problem.free) // 2)
        redundancy = Redundancy(problem.standardised, problem.layout, problem.level_shares)
        relevance, everything = f_statistics(problem), np.arange(len(problem))
        with_keep = np.zeros((len(problem), 0))
        if problem.keep.any():
            with_keep = redundancy.of(everything, np.flatnonzero(problem.keep))
        relevance[(with_keep >= _NEAR_COPY).any(axis=1)] = 0.0
        total, chosen = with_keep.clip(_LEAST_REDUNDANCY).sum(axis=1), problem.keep.copy()
        order, scores = [], np.full(len(problem), np.nan)
        while True:
            merit = relevance / (total / chosen.sum() if chosen.any() else 1.0)
            pick = first_best(np.where(chosen, -np.inf, merit))
            order.append(pick)
            chosen[pick], scores[pick] = True, merit[pick]
            if len(order) == depth:
                return Ranking(np.array(order), scores, complete=bool(chosen.all()))
            total += redundancy.of(everything, np.array([pick]))[:, 0].clip(_LEAST_REDUNDANCY)
