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
from harness.models.fitting import bare, fit_model, forest_model, over_all_classes, predictions_of
from harness.models.forest import Forest
from harness.selectors.base import ScoreSelector, Size
from harness.selectors.importance import fit_seconds
from harness.selectors.problem import Problem
from harness.selectors.steps import mean_over_folds
from harness.selectors.with_model import WithInnerFolds


@dataclass(kw_only=True, repr=False, eq=False)
class PermutationSelector(WithInnerFolds, ScoreSelector):
    """How much the score worsens when a feature is shuffled among the held-out rows."""

    folds: int = 3
    repeats: int = 3

    evidence = "loss when shuffled"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.repeats", self.repeats, 1, whole=True)

    def seconds(self, size: Size) -> float:
        model = Forest() if self.model is None else self.model
        predictions = 3 if isinstance(model, Forest) else self.repeats * size.features / 30
        return self.folds * fit_seconds(model, *size[:2]) * (1 + predictions)

    def measure(self, problem: Problem) -> np.ndarray:
        metric, rng, losses = self.inner_metric(problem), self.rng(problem), []
        model = (
            forest_model(problem.target, max_features=1 / 3) if self.model is None else self.model
        )
        for split in problem.inner_folds(self.folds):
            train, test = (take_rows(problem.standardised, rows) for rows in split)
            fitted = fit_model(model, train, problem.target.take(split.train), self.seed(problem))
            tally, intact = Tally(problem.target.take(split.test)), predictions_of(fitted, test)
            swap = _swapped_in_trees if isinstance(bare(fitted), Forest) else _swapped
            for _ in range(self.repeats):
                swapped = swap(fitted, test, intact, rng.permutation(len(test)), problem.layout)
                merits = np.concatenate([metric.signed_scores(tally, each) for each in swapped])
                losses.append(metric.signed_scores(tally, intact[None]) - merits)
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
