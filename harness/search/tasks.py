"""The work on one fold, as plain functions that run in any thread, process or cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from harness.errors import InputError
from harness.models.fitting import reads_native
from harness.needed import Needed, find_needed
from harness.search.data import Data, Fold, fitted_transforms, prepared, problem_of, training_of
from harness.search.decisions import predict_and_decide
from harness.search.progress import Pace
from harness.selectors.base import Selector, select_all
from harness.selectors.problem import Problem
from harness.selectors.selection import Selection

T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    message: str
    is_mistake: bool = False  # of the user's, should every candidate end in it


class _TooLarge(Exception):
    """A subset beyond `max_features` that has no order to be cut by."""


Outcome = np.ndarray | Failure


def select_task(
    data: Data,
    fold: Fold,
    selectors: Sequence[Selector],
    memo: dict[str, Any],
    features: int,
    pace: Pace,
) -> tuple[list[Outcome], dict[str, Any]]:
    """Each selector's subset, and the memo with what was learnt."""

    def progress(share: float) -> None:
        data.local.on_progress(fold, share, pace.notice(share))

    problem = problem_of(data, fold, dict(memo), progress=progress)
    if len(problem) != features:
        raise InputError(
            "transforms.derive makes a different number of features in different folds. "
            "Give its transformers a fixed output size."
        )

    def subsets(selectors: Sequence[Selector]) -> list[np.ndarray]:
        return [
            subset
            if len(subset) <= (data.max_features or features)
            else capped_selection(selector, problem, data.max_features).features
            for selector, subset in zip(selectors, select_all(selectors, problem), strict=True)
        ]

    found = _each_or_failure(subsets, selectors)
    problem.scratch.clear()  # It refers back to the problem, and would keep its matrices alive.
    return found, problem.memo


def capped_selection(selector: Selector, problem: Problem, max_features: int | None) -> Selection:
    """What the selector chooses, less its weakest beyond `max_features`."""
    selection = selector.select(problem)
    if max_features is None or len(selection.features) <= max_features:
        return selection
    free = np.flatnonzero(selection.support & ~problem.keep)
    if not selection.rank[free].all():
        raise _TooLarge(
            f"The selector keeps {len(selection.features)} features and does not rank them, so it "
            f"cannot meet search.max_features={max_features}. Choose selector=auto."
        )
    weakest = free[np.argsort(selection.rank[free])][max_features - problem.keep.sum() :]
    selection.drop(weakest, f"beyond search.max_features={max_features}")
    return selection


def predict_task(data: Data, fold: Fold, fits: Sequence[tuple[Any, np.ndarray]]) -> list[Outcome]:
    """The held-out predictions of each model on its subset. All read the same kind of matrix."""
    ready = prepared(data, fold, reads_native(fits[0][0]))
    predict = partial(
        predict_and_decide,
        X=ready.train,
        training=training_of(data, fold, ready.layout),
        X_test=ready.test,
        metric=data.metric,
        seed=fold.seed,
    )
    found = _each_or_failure(predict, [(m, ready.layout.columns(subset)) for m, subset in fits])
    return [
        each
        if isinstance(each, Failure) or np.isfinite(each).all()
        else Failure("the model predicted NaN or infinity")
        for each in found
    ]


def usable_task(data: Data, fold: Fold) -> np.ndarray:
    return fitted_transforms(data, fold).layout_.usable


def needed_task(data: Data, fold: Fold, fdr: float) -> Needed:
    ready = prepared(data, fold, native=True)
    keep, train = ready.layout.mask_of(data.keep), fold.split.train
    target, rows = data.target.take(train), data.rows.take(train)
    return find_needed(ready.train, ready.layout, target, rows, keep, fold.seed, fdr)


def _each_or_failure(
    work: Callable[[Sequence[T]], list[np.ndarray]], items: Sequence[T]
) -> list[Outcome]:
    """`work` on all the items together; if that fails, on each alone to see which is at fault."""
    try:
        return list(work(items))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if len(items) == 1 and isinstance(error, _TooLarge):
            return [Failure(str(error), is_mistake=True)]
        if len(items) == 1:
            return [Failure(f"{type(error).__name__}: {error}")]
    return [_each_or_failure(work, [item])[0] for item in items]
