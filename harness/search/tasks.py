"""The work on one fold, as plain functions that run in any thread, process or cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from harness.data.columns import Columns, mask_of
from harness.data.folds import Rows, Split
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics import metric_for
from harness.fingerprint import code_digest, digest
from harness.models.fitting import predict_all
from harness.search.cache import MemoryCache
from harness.selectors.base import Selector, select_all
from harness.selectors.problem import Problem

# Selecting and predicting are separate tasks, which would otherwise each prepare the fold.
PREPARED = MemoryCache(most_bytes=2**29)
# Folds are visited in turn, so unless all six fit, each would be evicted before its next use.
_MAX_FOLD_BYTES = 2**29 / 6


@dataclass(frozen=True, eq=False)
class Data:
    """All that is the same for every task, so that a cluster receives it once."""

    columns: Columns
    target: Target
    rows: Rows
    keep: Sequence[str]
    transforms: Transforms
    metric: str

    @cached_property
    def content_key(self) -> str:
        return content_key(self.columns, self.target)

    @cached_property
    def key(self) -> str:
        return digest(
            self.content_key,
            self.target.positive,
            vars(self.rows),
            self.transforms,
            code_digest(self.transforms),
        )

    def fold(self, split: Split, seed: int) -> "Fold":
        return Fold(split, seed, digest(self.key, split, seed))


@dataclass(frozen=True, eq=False)
class Fold:
    split: Split
    seed: int
    key: str


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass(frozen=True)
class Prepared:
    transforms: Transforms
    train: np.ndarray
    test: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.train.nbytes + self.test.nbytes


def content_key(columns: Columns, target: Target) -> str:
    return digest(
        columns.names, columns.numbers, columns.codes, columns.levels, target.values, target.classes
    )


def prepared(data: Data, fold: Fold) -> Prepared:
    if (found := PREPARED.get(fold.key)) is not None:
        return found
    train, test = (data.columns.take(rows) for rows in fold.split)
    # A fold too large to hold on to still need not be fitted again.
    transforms = PREPARED.get(f"transforms {fold.key}")
    if transforms is None:
        transforms = clone(data.transforms)
        y = data.target.values[fold.split.train]
        matrix = transforms.fit_transform(train, y, copy=False, seed=fold.seed)
        PREPARED.put(f"transforms {fold.key}", transforms)
    else:
        matrix = transforms.transform(train, copy=False)
    held_out = transforms.transform(test, copy=False) if len(test) else matrix[:0].copy()
    found = Prepared(transforms, matrix, held_out)
    if found.nbytes <= _MAX_FOLD_BYTES:
        PREPARED.put(fold.key, found)
    return found


def problem_of(data: Data, fold: Fold, ready: Prepared, memo: dict[str, Any]) -> Problem:
    layout, train = ready.transforms.layout_, fold.split.train
    return Problem(
        layout,
        mask_of(data.keep, layout.names.tolist()),
        data.target.take(train),
        data.rows.take(train),
        metric_for(data.metric, data.target),
        fold.seed,
        lambda: ready.train,
        lambda: ready.transforms.observed(data.columns.take(train)),
        memo,
    )


def select_task(
    data: Data, fold: Fold, selectors: Sequence[Selector], memo: dict[str, Any], features: int
) -> tuple[list[Any], dict[str, Any]]:
    """Each selector's subset, and the memo with what was learnt."""
    problem = problem_of(data, fold, prepared(data, fold), dict(memo))
    if len(problem) != features:
        raise InputError(
            "transforms.derive makes a different number of features in different folds. "
            "Give its transformers a fixed output size."
        )
    subsets = _each_or_failure(partial(select_all, problem=problem), selectors)
    problem.scratch.clear()  # It refers back to the problem, and would keep its matrices alive.
    return subsets, problem.memo


def predict_task(data: Data, fold: Fold, fits: Sequence[tuple[Any, np.ndarray]]) -> list[Any]:
    """The held-out predictions of each model on its subset of features."""
    ready = prepared(data, fold)
    target, layout = data.target.take(fold.split.train), ready.transforms.layout_
    predict = partial(predict_all, X=ready.train, target=target, X_test=ready.test, seed=fold.seed)
    found = _each_or_failure(predict, [(model, layout.columns(subset)) for model, subset in fits])
    return [
        each
        if isinstance(each, Failure) or np.isfinite(each).all()
        else Failure("the model predicted NaN or infinity")
        for each in found
    ]


def _each_or_failure(work: Callable[[Sequence[Any]], list[Any]], items: Sequence[Any]) -> list[Any]:
    """`work` on all the items together; if that fails, on each alone to see which is at fault."""
    try:
        return work(items)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if len(items) == 1:
            return [Failure(f"{type(error).__name__}: {error}")]
    return [_each_or_failure(work, [item])[0] for item in items]
