"""What stands in for a dropped feature, and what could replace a delivered one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.columns import blocks
from harness.data.layout import Layout
from harness.needed.similarity import INTERCHANGEABLE, Spans, affordable_rows

_MIN_SIMILARITY = 0.5**0.5
# These measure a correlation of 0.7 to within about 0.02.
_MAX_ROWS = 2000
_MAX_REPLACEMENTS = 10


@dataclass(frozen=True)
class StandIns:
    stand_in: np.ndarray  # for each dropped feature, a delivered one; otherwise -1
    similarity: np.ndarray  # with the stand-in, like a rank correlation; otherwise NaN
    replacements: dict[int, list[int]]  # for each delivered feature, dropped ones, closest first


def stand_ins(X: Any, layout: Layout, delivered: np.ndarray, seed: int) -> StandIns:
    """A stand-in holds at least half of the dropped feature's variance, in ranks or levels.

    A replacement holds as much of the delivered feature as an interchangeable one would.
    """
    delivered = np.asarray(delivered, dtype=np.intp)
    stand_in, similarity = np.full(len(layout), -1), np.full(len(layout), np.nan)
    close: dict[int, list[tuple[float, int]]] = {int(feature): [] for feature in delivered}
    dropped = np.setdiff1d(layout.usable, delivered)
    if len(delivered) and len(dropped):
        count = affordable_rows(X.shape[1], _MAX_ROWS)
        rows = np.sort(np.random.default_rng(seed).permutation(X.shape[0])[:count])
        spans = Spans.of(X, layout, delivered, rows)
        for block in blocks(len(dropped), max(len(rows), len(delivered))):
            features = dropped[block]
            held, holds = np.sqrt(Spans.of(X, layout, features, rows).explained(spans))
            has_one = held.max(axis=1) >= _MIN_SIMILARITY
            stand_in[features[has_one]] = delivered[held[has_one].argmax(axis=1)]
            similarity[features[has_one]] = held[has_one].max(axis=1)
            for one, other in zip(*np.nonzero(holds >= INTERCHANGEABLE), strict=True):
                close[delivered[other]].append((-holds[one, other], int(features[one])))
    replacements = {
        feature: [other for _, other in sorted(found)[:_MAX_REPLACEMENTS]]
        for feature, found in close.items()
    }
    return StandIns(stand_in, similarity, replacements)
