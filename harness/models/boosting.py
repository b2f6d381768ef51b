"""One boosted model in the making, on columns that were binned once for many fits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from harness.data.columns import blocks
from harness.models.binning import bin_edges, bin_numbers
from harness.models.boosting_rounds import Rules, boost, stump_gains
from harness.models.boosting_splits import CATEGORICAL, NUMERIC, WITH_BLANKS, Binned
from harness.models.boosting_walks import Trees
from harness.models.gradients import Outcome, derivatives
from harness.models.learner import dense
from harness.models.losses import Loss

# In a wider table, each run of trees sees this many columns: the used, the promising, and others.
WORKING_SET = 96
_MAX_SCREENED_ROWS = 50_000
_MAX_LEVELS = 2**16 - 2
_MAX_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Binning:
    """How the columns of a native matrix become bin numbers."""

    edges: np.ndarray
    sizes: np.ndarray
    kinds: np.ndarray
    usual: np.ndarray  # where a blank goes in a numeric column that had none in training

    @classmethod
    def of(cls, X: Any, categorical: np.ndarray | None, max_bins: int) -> tuple[Self, Binned]:
        count = X.shape[1]
        is_level = np.zeros(count, bool) if categorical is None else np.asarray(categorical)
        edges = np.empty((count, 1 << (max_bins - 1).bit_length()))
        bins = np.empty(X.shape[::-1], np.uint16)
        for block in blocks(count, X.shape[0], _MAX_BLOCK_CELLS):
            part = dense(X[:, block])
            edges[block] = bin_edges(part, edges.shape[1])
            bins[block] = _numbered(part, edges[block], is_level[block], _MAX_LEVELS)
        kinds = np.where(is_level, CATEGORICAL, np.where(bins.min(axis=1), NUMERIC, WITH_BLANKS))
        sizes = np.where(is_level, bins.max(axis=1), np.isfinite(edges).sum(axis=1) + 1) + 1
        some = np.sort(bins[:, :: 1 + X.shape[0] // 64], axis=1)
        usual = np.where(kinds == NUMERIC, some[:, some.shape[1] // 2], 0).astype(np.uint16)
        sizes = np.maximum(sizes, 2).astype(np.int64)
        return cls(edges, sizes, kinds, usual), Binned(bins, sizes, kinds)

    def take(self, columns: np.ndarray) -> "Binning":
        return Binning(*(each[columns] for each in vars(self).values()))

    def apply(self, X: np.ndarray) -> np.ndarray:
        bins = _numbered(X, self.edges, self.kinds == CATEGORICAL, self.sizes[:, None] - 1)
        return np.where(bins, bins, self.usual[:, None])


def _numbered(X: np.ndarray, edges: np.ndarray, is_level: np.ndarray, levels: Any) -> np.ndarray:
    bins = bin_numbers(X, edges)
    if is_level.any():
        codes, levels = X[:, is_level].T, levels[is_level] if np.ndim(levels) else levels
        bins[is_level] = np.where((codes >= 0) & (codes < levels), codes + 1, 0)
    return bins


class Boosting:
    """Trees grown a run at a time on `columns`.

    `weights` has a row for each of one or two models (see `boost`), and `scores` holds what each
    says of every row, of zero weight too.
    """

    def __init__(
        self,
        data: Binned,
        columns: np.ndarray,
        loss: Loss,
        outcome: Outcome,
        weights: np.ndarray,
        rules: Rules,
        seed: int,
        scores: np.ndarray | None = None,
    ) -> None:
        self._data, self._columns, self._rules = data, columns.astype(np.int64), rules
        self._loss, self._outcome, self._weights = loss, outcome, weights
        self._state, self._seed = np.array([seed * 2654435761 + 1, 0], np.uint64), seed
        self.scores = np.empty((len(weights), len(loss.start), weights.shape[1]))
        self.scores[:] = loss.start[:, None] if scores is None else scores
        self._trained = np.flatnonzero(weights[0]).astype(np.uint32)
        self.runs: list[Trees] = []

    def advance(self, count: int, rules: Rules | None = None) -> None:
        """Grow `count` trees, under other `rules` if those are given."""
        rules = rules or self._rules
        columns = self._columns if len(self._columns) <= WORKING_SET else self._working_set()
        data, shape = self._data, (count, 2 * rules.max_leaves - 1)
        levels = data.sizes[columns][data.kinds[columns] == CATEGORICAL].max(initial=0)
        trees = Trees(
            np.full(shape, -1, np.int32),
            np.zeros(shape, np.uint16),
            np.zeros(shape, bool),
            np.full(shape, -1, np.int32),
            np.zeros(shape, np.uint16),
            np.zeros(shape, np.float32),
            np.zeros(shape, np.float32),
            np.zeros((*shape, len(self._loss.start)), np.float32),
            np.empty(count * rules.max_leaves * levels, np.uint8),
        )
        models = self._trained, self._weights, self.scores, self._widths()
        used = boost(data, columns, self._outcome, *models, rules, self._state, trees)
        self.runs.append(trees._replace(sides=trees.sides[:used].copy()))

    def gains(self) -> np.ndarray:
        """The loss that each column's splits have saved on the training rows."""
        return split_gains(self.runs, len(self._data.sizes))

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The first model's pulls and curvatures, outputs x rows."""
        pulls, curvatures = np.empty((2, *self.scores[0].shape))
        weights, width = self._weights[0], self._widths()[0]
        derivatives(self._outcome, weights, width, self.scores[0], pulls, curvatures)
        return pulls, curvatures

    def stump_gains(self, columns: np.ndarray, outputs: int = 3) -> np.ndarray:
        """What one more split on each column would save, for the next few outputs."""
        (pulls, curvatures), first = self.derivatives(), int(self._state[1])
        data, rows = self._data, self._trained[:: 1 + len(self._trained) // _MAX_SCREENED_ROWS]
        if len(columns) < len(data.sizes):
            data = Binned(*(each[columns] for each in data))
        chosen = (first + np.arange(min(outputs, len(pulls)))) % len(pulls)
        leaf = self._rules.min_leaf
        return np.sum([stump_gains(data, pulls[i], curvatures[i], rows, leaf) for i in chosen], 0)

    def _widths(self) -> np.ndarray:
        pairs = zip(self._weights, self.scores, strict=True)
        return np.array([self._loss.width(self._outcome, *pair) for pair in pairs])

    def _working_set(self) -> np.ndarray:
        columns, chosen = self._columns, np.empty(0, np.intp)
        for evidence in (self.gains()[columns], self.stump_gains(columns)):
            evidence[chosen] = 0
            bar = np.partition(evidence, -WORKING_SET // 3)[-WORKING_SET // 3]
            leading = np.flatnonzero((evidence >= bar) & (evidence > 0))
            chosen = np.append(chosen, leading[: WORKING_SET // 3])
        rng = np.random.default_rng([self._seed, len(self.runs)])
        others = np.setdiff1d(rng.choice(len(columns), WORKING_SET, replace=False), chosen, True)
        return np.sort(columns[np.append(chosen, others)[:WORKING_SET]])


def split_gains(runs: list[Trees], columns: int) -> np.ndarray:
    gains = np.zeros(columns + 1)  # The last is for the leaves.
    for trees in runs:
        np.add.at(gains, trees.column.ravel(), trees.gain.ravel().astype(float))
    return gains[:-1]


def joined(runs: list[Trees]) -> Trees:
    starts = np.cumsum([0, *(len(trees.sides) for trees in runs)], dtype=np.int32)
    runs = [
        trees._replace(table=np.where(trees.table < 0, trees.table, trees.table + start))
        for trees, start in zip(runs, starts, strict=False)
    ]
    return Trees(*map(np.concatenate, zip(*runs, strict=True)))
