"""Permutation importance, on rows that the model was not fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.columns import blocks, take_rows
from harness.data.layout import Layout
from harness.data.target import Target
from harness.errors import require_number
from harness.evidence.metrics import Tally
from harness.models.booster import Booster
from harness.models.fitting import bare, forest_model, over_all_classes, predictions_of
from harness.models.forest import Forest
from harness.selectors.base import ScoreSelector
from harness.selectors.problem import Problem
from harness.selectors.steps import mean_over_folds
from harness.selectors.with_model import WithInnerFolds


@dataclass(kw_only=True, repr=False, eq=False)
class PermutationSelector(WithInnerFolds, ScoreSelector):
    """How much the score worsens when a feature is shuffled among the held-out rows.

    The default model is our forest, or for survival our booster.

    Parameters
    ----------
    repeats : int
        Shuffles in each fold.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> PermutationSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    folds: int = 3
    repeats: int = 3

    evidence = "loss when shuffled"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.repeats", self.repeats, 1, whole=True)

    def default_model(self, target: Target) -> Any:
        return Booster() if target.kind == "survival" else forest_model(target, max_features=1 / 3)

    def measure(self, problem: Problem) -> np.ndarray:
        metric, rng, on = self.inner_metric(problem), self.rng(problem), self.model_on(problem)
        splits, losses = problem.inner_folds(self.folds), list[np.ndarray]()
        shuffles = len(splits) * self.repeats
        for split in splits:
            fitted, test = (
                on.fit(np.arange(on.X.shape[1]), split.train),
                take_rows(on.X, split.test),
            )
            tally, intact = Tally(problem.target.take(split.test)), predictions_of(fitted, test)
            swap = _swapped_in_trees if isinstance(bare(fitted), Forest) else _swapped
            for _ in range(self.repeats):
                scores = np.empty(0)
                for each in swap(fitted, test, intact, rng.permutation(len(test)), on.layout):
                    scores = np.append(scores, metric.signed_scores(tally, each))
                    problem.progress((len(losses) + len(scores) / len(problem)) / shuffles)
                losses.append(metric.signed_scores(tally, intact[None]) - scores)
        return np.nan_to_num(mean_over_folds(losses))


def _swapped(
    fitted: Any, X: np.ndarray, intact: np.ndarray, donors: np.ndarray, layout: Layout
) -> Iterator[np.ndarray]:
    """The predictions with each feature in turn taken from the `donors`, in blocks of features."""
    for block in blocks(len(layout), X.size, cells=1 << 21):
        copies = np.repeat(X[None], block.stop - block.start, axis=0)
        for copy, start, width in zip(
            copies, layout.starts[block], layout.widths[block], strict=True
        ):
            copy[:, start : start + width] = X[donors, start : start + width]
        predictions = predictions_of(fitted, copies.reshape(-1, X.shape[1]))
        yield predictions.reshape(len(copies), *intact.shape)


def _swapped_in_trees(
    fitted: Any, X: np.ndarray, intact: np.ndarray, donors: np.ndarray, layout: Layout
) -> Iterator[np.ndarray]:
    for block in blocks(len(layout), intact.size, cells=1 << 23):
        inside = (layout.owner >= block.start) & (layout.owner < block.stop)
        changes = bare(fitted).swap_effects(
            X, donors, np.where(inside, layout.owner - block.start, -1)
        )
        if intact.ndim == 2:
            changes = over_all_classes(changes, fitted.present_, intact.shape[1])
        # Rounding keeps rows that are tied in votes tied, whatever the order of the sums.
        yield (
            intact + changes
            if intact.ndim == 1
            else np.where(changes == 0, intact, (intact + changes).round(12))
        )
