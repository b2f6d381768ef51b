"""The folds' predictions, pooled and judged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.data.folds import Rows, Split
from harness.data.target import Target
from harness.evidence.assessment import Assessment, Headline
from harness.evidence.baselines import trivial_predictions
from harness.evidence.intervals import ROUNDING
from harness.evidence.metrics import METRICS, Metric, Tally
from harness.evidence.picking import Choice
from harness.evidence.recorded import record
from harness.evidence.resampling import ScoredRows
from harness.evidence.stability import stability

Models = Mapping[str, Sequence[np.ndarray]]


class Judgement:
    """The verdicts on one set of splits: the cross-validation, or the holdout.

    Args:
        metric: What to judge by.
        target: Of all the table's rows.
        rows: How those rows belong together.
        splits: The training and test rows of each fold.
        repeats: How many times the folds cover the rows.
        predictions: Each candidate's, for the test rows of all splits in order.
        references: `all_features` and `kept_only`, with the predictions of each model family.
    """

    def __init__(
        self,
        metric: Metric,
        target: Target,
        rows: Rows,
        splits: Sequence[Split],
        repeats: int,
        predictions: Sequence[np.ndarray],
        references: Models,
    ) -> None:
        self.metric, self._splits = metric, splits
        self._predictions, self._references = predictions, references
        self.rows = ScoredRows.of(target, rows, splits, repeats)
        guesses = [trivial_predictions(metric, target, rows, each) for each in splits]
        self.trivial = {name: np.concatenate([g[name] for g in guesses]) for name in guesses[0]}
        self.assessment = Assessment.of(
            metric, self.rows, predictions, {**self.trivial, **references}
        )

    def better(self, name: str) -> int:
        """Which of a reference's model families scores best."""
        return self.assessment.better(name)

    def choose(self, sizes: Sequence[int] | np.ndarray, pick: str, tolerance: float) -> Choice:
        return self.assessment.choose(np.asarray(sizes), pick, tolerance)

    def columns(self) -> dict[str, np.ndarray]:
        return self.assessment.columns()

    def headline(self, choice: Choice, others: Models, all_stay: bool, corrected: bool) -> Headline:
        """Each of the `others` scores the mean of its models. A holdout needs no correction."""
        drawn = {
            name: self.assessment.bootstrap.draws(each).mean() for name, each in others.items()
        }
        picks = choice.picked_in_resamples if corrected else None
        fixed = {name: [each[self.better(name)]] for name, each in self._references.items()}
        own = self._predictions[choice.picked]
        same = [
            name
            for name, models in {**fixed, **others}.items()
            if all(np.allclose(each, own, rtol=ROUNDING, atol=0) for each in models)
        ]
        return self.assessment.headline(choice.picked, picks, drawn, same, all_stay)

    def stability(self, subsets: Sequence[np.ndarray], keep: np.ndarray, winner: int) -> float:
        """Where no fold had a choice to make, it is 1 if the features hold a signal, else 0."""
        index = stability(subsets, keep, [split.train for split in self._splits])
        return float(self.assessment.has_signal[winner]) if index is None else index

    def scores(self, predictions: np.ndarray, has_probabilities: bool) -> dict[str, float]:
        """The plain score by the run's metric, and by every built-in one that suits."""
        target = self.rows.target
        suited = [
            each
            for each in METRICS.values()
            if each.suits(target) and (has_probabilities or not each.needs_probabilities)
        ]
        metrics = {each.name: each for each in (*suited, self.metric)}
        return {name: each.score(self.rows.tally, predictions) for name, each in metrics.items()}

    def by_fold(self, predictions: np.ndarray) -> list[dict[str, float]]:
        both = {"score": predictions, "baseline": self.trivial["baseline"]}
        return [
            {
                name: self.metric.score(Tally(self.rows.target.take(own)), each[own])
                for name, each in both.items()
            }
            for own in (self.rows.fold == at for at in range(len(self._splits)))
        ]

    def saved(self, names: Sequence[str]) -> dict[str, Any] | None:
        """What `compare` needs of the candidates so named, if the metric is no built-in one."""
        if self.metric.name in METRICS:
            return None
        candidates = {name: self.assessment.candidates[[at]] for at, name in enumerate(names)}
        return record(self.assessment.bootstrap, self.assessment.references | candidates)
