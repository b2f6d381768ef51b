"""The folds' predictions, pooled and judged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.evidence.baselines import trivial_predictions
from harness.evidence.metrics import METRICS, Metric, Tally, metric_for
from harness.evidence.old_assessment import Assessment
from harness.evidence.old_resampling import Bootstrap, Draws, ScoredRows
from harness.search.sweep import Candidate
from harness.search.tasks import Data, Fold


class Judgement:
    """Of the `candidates` on the folds numbered `which`: the cross-validation, or the holdout."""

    def __init__(
        self,
        data: Data,
        folds: Sequence[Fold],
        which: slice,
        repeats: int,
        candidates: list[Candidate],
    ) -> None:
        self.metric: Metric = metric_for(data.metric, data.target)
        self._which, splits = which, [fold.split for fold in folds[which]]
        row = np.concatenate([split.test for split in splits])
        fold = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
        # Under groups or time the folds' scores differ in level, so AUC must not compare across.
        stratum = fold * repeats // len(splits) if data.rows.scheme == "shuffled" else fold
        unit = data.rows.resampling_units(row)
        self.rows = ScoredRows(
            row, fold, unit, stratum, data.target.take(row), data.rows.scheme == "time"
        )
        guesses = [
            trivial_predictions(self.metric, data.target, data.rows, each) for each in splits
        ]
        self.trivial = {name: np.concatenate([g[name] for g in guesses]) for name in guesses[0]}
        self._bootstrap = Bootstrap(self.metric, self.rows)
        self.assessment = Assessment(self._bootstrap, self.draws(candidates), self.trivial)

    def pooled(self, candidate: Candidate) -> np.ndarray:
        return np.concatenate(candidate.predictions[self._which])

    def draws(self, candidates: list[Candidate]) -> Draws:
        return self._bootstrap.draws([self.pooled(each) for each in candidates])

    def scores(self, candidate: Candidate, with_log_loss: bool) -> dict[str, float]:
        """The plain score by each of the task's metrics."""
        metrics = [each for each in METRICS.values() if each.task == self.metric.task]
        return {
            each.name: score_of(each, self.rows.tally, self.pooled(candidate))
            for each in metrics
            if each.suits(self.rows.target) and (with_log_loss or not each.needs_probabilities)
        }

    def by_fold(self, candidate: Candidate) -> list[dict[str, Any]]:
        baseline, scores = self.trivial["baseline"], []
        for at, predictions in enumerate(candidate.predictions[self._which]):
            own = self.rows.fold == at
            tally = Tally(self.rows.target.take(own))
            both = {"score": predictions, "baseline": baseline[own]}
            scores.append({name: score_of(self.metric, tally, each) for name, each in both.items()})
        return scores


def score_of(metric: Metric, tally: Tally, predictions: np.ndarray) -> float:
    return metric.sign * float(metric.signed_scores(tally, predictions[None])[0])
