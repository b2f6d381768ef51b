"""What a selector learns, what a cut of it gives, and the one rule for ties."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

# Scores this close, relative to their size, are tied, and the earlier column wins.
TIE = 1e-9


def best_first(scores: np.ndarray) -> np.ndarray:
    scores = np.nan_to_num(scores, nan=-1e300, posinf=1e300, neginf=-1e300)
    order = np.argsort(-scores, kind="stable")
    ordered = scores[order]
    apart = ordered[:-1] - ordered[1:] > TIE * np.abs(ordered[:-1])
    return order if apart.all() else order[np.lexsort((order, np.append(0, np.cumsum(apart))))]


def first_best(scores: np.ndarray) -> int:
    top = np.fmax.reduce(scores)
    return int((scores >= (top - TIE * abs(top) if math.isfinite(top) else top)).argmax())


def last_best(scores: np.ndarray) -> int:
    """For choosing what to remove, so that the earlier column still wins."""
    return len(scores) - 1 - first_best(scores[::-1])


@dataclass(frozen=True)
class Ranking:
    """The free features, best first. Those left out of `order` are never chosen."""

    order: np.ndarray
    scores: np.ndarray  # for every feature; NaN where there is none
    complete: bool = True  # False if a deeper search would lengthen `order`
    natural: int | None = None  # how many the method keeps when no cut is given
    least: int = 0  # a search that stopped cannot be cut below this
    curve: dict[str, Any] = field(default_factory=dict)

    def reaches(self, depth: int | None) -> bool:
        return self.complete or (depth is not None and len(self.order) >= depth)


@dataclass(frozen=True)
class Selection:
    """The status of every feature."""

    support: np.ndarray
    rank: np.ndarray  # from 1; 0 for `keep` and for unranked features
    score: np.ndarray
    reason: np.ndarray  # why it was dropped, or ""
    displaced_by: np.ndarray
    stage: np.ndarray
    p_value: np.ndarray  # NaN unless the method is a test
    q_value: np.ndarray

    @classmethod
    def of_all(cls, count: int) -> Self:
        reason, displaced_by, stage = np.full((3, count), "", dtype=object)
        rank, (score, p_value, q_value) = np.zeros(count, int), np.full((3, count), np.nan)
        return cls(np.ones(count, bool), rank, score, reason, displaced_by, stage, p_value, q_value)

    @property
    def features(self) -> np.ndarray:
        return np.flatnonzero(self.support)

    def take(self, features: np.ndarray) -> "Selection":
        return Selection(*(getattr(self, each.name)[features] for each in fields(self)))

    def drop(self, features: np.ndarray, reason: Any) -> None:
        self.support[features], self.reason[features] = False, reason

    def update(self, features: np.ndarray, narrower: "Selection") -> None:
        """Take over the results of a selection among `features` alone."""
        for each in fields(self):
            getattr(self, each.name)[features] = getattr(narrower, each.name)
