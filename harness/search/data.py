"""What every task of a search reads: the table, a fold, and that fold's matrices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from harness.data.columns import Columns
from harness.data.folds import Rows, Split
from harness.data.layout import Layout
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.evidence.metrics import Metric
from harness.fingerprint import digest
from harness.models.learner import Training
from harness.search.cache import MemoryCache
from harness.selectors.problem import Problem

_MAX_PREPARED_BYTES = 2**29
# Folds are visited in turn, so unless all six fit, each would be evicted before its next use.
_MAX_FOLD_BYTES = _MAX_PREPARED_BYTES / 6


@dataclass(frozen=True, eq=False)
class Fold:
    """Training rows, and the rows that score them. The final fit may have none of those."""

    split: Split
    seed: int
    key: str


@dataclass
class Local:
    """What one process holds for one search. It is never sent to another."""

    prepared: MemoryCache = field(default_factory=lambda: MemoryCache(_MAX_PREPARED_BYTES))
    thread_pools: ThreadpoolController = field(default_factory=ThreadpoolController)
    on_progress: Callable[[Fold, float, str], None] = lambda fold, share, notice: None


@dataclass(frozen=True, eq=False)
class Data:
    """All that is the same for every task, so that a cluster receives it once."""

    columns: Columns
    target: Target
    rows: Rows  # without those of a test file, which come last in the others
    transforms: Transforms
    metric: Metric
    keep: Sequence[str] = ()
    bundles: Mapping[str, Sequence[str]] = field(default_factory=dict)
    max_features: int | None = None

    @cached_property
    def local(self) -> Local:
        return Local()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "local"}

    @cached_property
    def content_key(self) -> str:
        return content_key(self.columns, self.target)

    @property
    def target_key(self) -> str:
        per_row = self.target.weights, getattr(self.target, "event", None)
        return digest(self.target.values, *(each for each in per_row if each is not None))

    @cached_property
    def key(self) -> str:
        target, rows = vars(self.target), vars(self.rows)
        return digest(
            self.content_key, target, rows, self.transforms, self.bundles, self.metric.key
        )

    @property
    def is_large(self) -> bool:
        """Whether a fold's matrices must be made anew for each task."""
        return _nbytes(self.columns.numbers) + 2 * self.columns.codes.nbytes > _MAX_FOLD_BYTES

    def fold(self, split: Split, seed: int) -> Fold:
        return Fold(split, seed, digest(self.key, split, seed))


@dataclass(frozen=True)
class Prepared:
    """A fold's rows as one kind of matrix: encoded, or native."""

    transforms: Transforms
    layout: Layout
    train: Any
    test: Any

    @property
    def nbytes(self) -> int:
        return _nbytes(self.train) + _nbytes(self.test)


def content_key(columns: Columns, target: Target) -> str:
    return digest(
        columns.names, columns.numbers, columns.codes, columns.levels, target.values, target.classes
    )


def prepared(data: Data, fold: Fold, native: bool = False) -> Prepared:
    held, key = data.local.prepared, f"{native} {fold.key}"
    if (found := held.get(key)) is None:
        found = _native(data, fold) if native else _encoded(data, fold)
        if found.nbytes <= _MAX_FOLD_BYTES:
            held.put(key, found)
    return found


def fitted_transforms(data: Data, fold: Fold) -> Transforms:
    return data.local.prepared.get(fold.key) or prepared(data, fold).transforms


def training_of(data: Data, fold: Fold, layout: Layout) -> Training:
    rows = fold.split.train
    return Training(
        data.target.take(rows), data.rows.take(rows), data.metric.loss, layout.is_indicator
    )


def problem_of(data: Data, fold: Fold, memo: dict[str, Any], **more: Any) -> Problem:
    ready, rows = prepared(data, fold), fold.split.train
    return Problem.of(
        ready.transforms,
        ready.train,
        lambda some: data.columns.take(rows if some is None else rows[some]),
        keep=ready.layout.mask_of(data.keep),
        target=data.target.take(rows),
        rows=data.rows.take(rows),
        metric=data.metric,
        seed=fold.seed,
        memo=memo,
        **more,
    )


def _encoded(data: Data, fold: Fold) -> Prepared:
    rows, held_out = fold.split
    train, transforms = data.columns.take(rows), data.local.prepared.get(fold.key)
    # Only fitting encodes a category's target out of fold.
    if transforms is None or transforms.layout_.is_encoding.any():
        transforms = clone(data.transforms)
        matrix = transforms.fit_transform(
            train,
            data.target.take(rows),
            copy=False,
            seed=fold.seed,
            rows=data.rows.take(rows),
            bundles=data.bundles,
        )
        data.local.prepared.put(fold.key, transforms)
    else:
        matrix = transforms.transform(train, copy=False)
    test = transforms.transform(data.columns.take(held_out), copy=False) if len(held_out) else None
    return Prepared(transforms, transforms.layout_, matrix, test)


def _native(data: Data, fold: Fold) -> Prepared:
    transforms = fitted_transforms(data, fold)
    train, test = (
        transforms.native(data.columns.take(rows)) if len(rows) else None for rows in fold.split
    )
    return Prepared(transforms, transforms.native_layout_, train, test)


def _nbytes(matrix: np.ndarray | sparse.sparray | None) -> int:
    if matrix is None:
        return 0
    return matrix.nbytes if isinstance(matrix, np.ndarray) else 2 * matrix.data.nbytes
