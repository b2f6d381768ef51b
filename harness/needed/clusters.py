"""The nested clusters that are tested, and the false discovery rate over them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from harness.needed.similarity import INTERCHANGEABLE, Spans

# A reader can take in a choice among this many columns. Larger clusters are also tested in parts.
_MAX_PLAIN_SIZE = 4
# Clusters widen as long as their members are strongly correlated and can still be listed.
_MIN_SIMILARITY = 0.5
_MAX_WIDE_SIZE = 8


@dataclass(frozen=True)
class Tree:
    """Children come before their `parent`, which is -1 at the top."""

    members: list[np.ndarray]
    parent: np.ndarray
    # The widest clusters of interchangeable features: what is reported where nothing is shown.
    is_plain: np.ndarray

    @classmethod
    def of(cls, spans: Spans) -> Self:
        """Average linkage: interchangeable features, and wider clusters of related ones."""
        count = len(spans.starts)
        members = [np.array([at]) for at in range(count)]
        parent, similarity = np.full(2 * count - 1, -1), np.ones(2 * count - 1)
        if count > 1:
            distance = 1 - np.sqrt(np.maximum(*spans.explained(spans)))
            for left, right, height, _ in linkage(squareform(distance, checks=False), "average"):
                if 1 - height < _MIN_SIMILARITY:
                    break
                parent[[int(left), int(right)]], similarity[len(members)] = len(members), 1 - height
                members.append(np.sort(np.append(members[int(left)], members[int(right)])))
        parent, is_tight = parent[: len(members)], similarity[: len(members)] >= INTERCHANGEABLE
        sizes = np.array([len(each) for each in members])
        is_part = (parent >= 0) & is_tight[parent]
        is_tested = np.where(is_part, sizes[parent] > _MAX_PLAIN_SIZE, is_tight)
        is_tested |= ~is_tight & (sizes <= _MAX_WIDE_SIZE)
        tested = np.flatnonzero(is_tested)
        parent = np.where((parent >= 0) & is_tested[parent], np.searchsorted(tested, parent), -1)
        return cls([members[at] for at in tested], parent[tested], (is_tight & ~is_part)[tested])

    def least_below(self, p_values: np.ndarray) -> np.ndarray:
        """The least p-value among each cluster's descendants; infinite for a leaf."""
        least = np.full(len(p_values), np.inf)
        for at in np.flatnonzero(self.parent >= 0):
            least[self.parent[at]] = min(least[self.parent[at]], least[at], p_values[at])
        return least

    def q_values(self, p_values: np.ndarray, hypotheses: int) -> np.ndarray:
        """Focused Benjamini-Hochberg (Katsevich, Sabatti and Bogomolov, arXiv 1809.01792).

        All `hypotheses` count as tests, but only the narrowest rejected ones as discoveries.
        """
        below, cuts = self.least_below(p_values), np.sort(p_values)
        # A cluster is a discovery from its own p-value up to that of a descendant.
        enters = p_values < below
        found = np.searchsorted(np.sort(p_values[enters]), cuts, "right")
        found -= np.searchsorted(np.sort(below[enters]), cuts, "right")
        rates = np.minimum.accumulate((hypotheses * cuts / found)[::-1])[::-1]
        return rates[np.searchsorted(cuts, p_values)].clip(max=1)

    def partition(self, q_values: np.ndarray, fdr: float) -> list[int]:
        """The narrowest clusters that are shown at `fdr`, and plain ones for the other features."""
        is_shown = q_values <= fdr
        holds_shown = self.least_below(q_values) <= fdr
        is_narrow = self.is_plain.copy()
        is_open = np.ones(len(q_values), bool)
        chosen = []
        for at in reversed(range(len(q_values))):
            if (parent := self.parent[at]) >= 0:
                is_narrow[at] |= is_narrow[parent]
                is_open[at] = is_open[parent]
            if is_open[at] and not holds_shown[at] and (is_shown[at] or is_narrow[at]):
                chosen.append(at)
                is_open[at] = False
        return chosen
