"""What a metric is: a function of sums over rows, so that a bootstrap is one matrix product.

Predictions are candidates x rows, or candidates x rows x classes. Class probabilities may be
followed by one more column, the number of the decided class, where that is not the likeliest.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.data.target import Target

Sums = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Tally:
    """The rows being scored, and how to add up a weighted quantity over each of their units."""

    target: Target
    unit: np.ndarray | None = None  # None: all rows are one unit
    stratum: np.ndarray | None = None  # rank metrics compare rows within a stratum only

    @cached_property
    def n_units(self) -> int:
        return 1 if self.unit is None else int(self.unit.max()) + 1

    def total(self, values: np.ndarray, label: np.ndarray | int = 0, labels: int = 1) -> np.ndarray:
        """Candidates x rows in; candidates x units x labels out."""
        values = np.atleast_2d(values)
        if self.target.weights is not None:
            values = values * self.target.weights
        if self.unit is None and labels == 1:
            return values.sum(axis=1)[:, None, None]
        size = self.n_units * labels
        cell = (0 if self.unit is None else self.unit * labels) + label
        bins = np.broadcast_to(cell + size * np.arange(len(values))[:, None], values.shape)
        sums = np.bincount(bins.ravel(), values.ravel(), size * len(values))
        return sums.reshape(len(values), self.n_units, labels)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.total(np.ones(len(self.target.values)))

    def by_class(self, values: np.ndarray) -> np.ndarray:
        return self.total(values, self.target.values, self.target.n_classes)

    @cached_property
    def class_rows(self) -> np.ndarray:
        return self.by_class(np.ones(len(self.target.values)))


class Metric(ABC):
    """A way to score predictions. A new one is a subclass that sets these and defines `sums`.

    Attributes:
        name: What `metric=` and run folders call it.
        label: What people call it.
        task: regression, classification or survival.
        sign: 1 if higher is better, else -1.
        bounds: The lowest and the highest score that there can be.
        loss: The training loss that suits it: absolute, squared, log, poisson, tweedie or cox.
        needs_probabilities: Scores that are only rightly ordered will not do.
        judges_labels: It looks at the decided class alone.
        judges_ranks: It looks at the order of the predictions alone.
        tunes_decision: Its best decision must be sought on out-of-fold predictions.
        uses_positive: Its value depends on which of two classes is the positive one.
        max_units: More resampling units than this are dealt into as many bundles.
    """

    name: str
    label: str
    task: str
    loss: str
    sign: int = -1
    bounds: tuple[float, float] = (0.0, np.inf)
    needs_probabilities = False
    judges_labels = False
    judges_ranks = False
    tunes_decision = False
    uses_positive = False
    max_units = 1000

    @abstractmethod
    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        """Arrays of candidates (or 1) x units x parts, which `combine` turns into the score."""

    def combine(self, *sums: np.ndarray) -> np.ndarray:
        """By default, totals over weights, averaged over the parts (classes) that are present."""
        ratios = sums[0] / sums[1]
        if ratios.shape[-1] == 1:
            return ratios[..., 0]
        return np.nansum(ratios, axis=-1) / np.isfinite(ratios).sum(axis=-1)

    def signed_score(self, sums: Sums) -> np.ndarray:
        """The score, signed so that higher is better; NaN where these rows do not define it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.sign * self.combine(*sums)

    def signed_scores(self, tally: Tally, predictions: np.ndarray) -> np.ndarray:
        """One signed score for each candidate, over all the rows."""
        return self.signed_score(tuple(each.sum(axis=1) for each in self.sums(tally, predictions)))

    def score(self, tally: Tally, predictions: np.ndarray) -> float:
        """The score of one model's predictions, in the metric's own units."""
        return self.sign * float(self.signed_scores(tally, predictions[None])[0])

    def guesses(self, known: Target) -> dict[str, np.ndarray]:
        """The `baseline` prediction for any row, and other constants that could be stronger."""
        if known.n_classes:
            return {"baseline": prior(known)}
        return {"baseline": quantiles(known, 0.5), "mean": mean(known)}

    def baseline_label(self, target: Target) -> str:
        return "prior baseline" if target.n_classes else "median baseline"

    def chance(self, target: Target) -> float:
        """The signed score of guessing labels at random, below which no baseline may fall."""
        return -np.inf

    def leverage(self, target: Target) -> np.ndarray:
        """How much each row counts in the score, up to a factor."""
        return target.row_weights

    def error(self, score: float) -> float:
        """A score as a size of error, which is 0 for perfect predictions; NaN if it has none."""
        return score if self.sign < 0 else np.nan

    def prior_decision(self, target: Target) -> np.ndarray | None:
        """Multipliers for the probabilities that follow from the classes' shares alone."""
        return None

    def tune_decision(self, target: Target, probabilities: np.ndarray) -> np.ndarray | None:
        """Multipliers under which argmax(probabilities * multipliers) scores best on these rows."""
        if not self.tunes_decision:
            return self.prior_decision(target)
        probabilities = probabilities[:, : target.n_classes]
        options, tally = self._multipliers(target, probabilities), Tally(target)
        decided = (with_decisions(probabilities, each)[None] for each in options)
        scores = np.concatenate([self.signed_scores(tally, each) for each in decided])
        return options[np.nan_to_num(scores, nan=-np.inf).argmax()]

    def _multipliers(self, target: Target, probabilities: np.ndarray) -> np.ndarray:
        """The decision rules to try. The first, which wins a tie, is the likeliest class."""
        if target.n_classes > 2:
            # From there to the class whose probability is highest for its own average.
            usual = np.average(probabilities, axis=0, weights=target.weights)
            return np.where(usual > 0, usual, 1.0) ** -np.linspace(0, 1, 5)[:, None]
        # Thresholds at even steps through each class, so that a rare one is cut finely.
        steps = np.linspace(0, 1, 21)
        cuts = [
            np.quantile(probabilities[target.values == code, 1], steps)
            for code in np.unique(target.values)
        ]
        edges = np.unique(np.concatenate([[0.0, 1.0], *cuts]))
        thresholds = np.r_[0.5, (edges[1:] + edges[:-1]) / 2]
        return np.column_stack([thresholds, 1 - thresholds])

    def suits(self, target: Target) -> bool:
        """Whether it is worth showing beside the run's own metric."""
        return self.task == target.task

    def check(self, target: Target) -> None:  # noqa: B027
        """Refuse a target of the right task that this metric still cannot score."""

    @property
    def is_loss(self) -> bool:
        """Whether it measures how far off the predictions are, and so punishes overfit."""
        return not (self.judges_labels or self.judges_ranks)

    @property
    def key(self) -> Any:
        """All that decides its values, for `fingerprint.digest`."""
        return type(self), vars(self)

    def __repr__(self) -> str:
        return self.name


def decisions(predictions: np.ndarray, n_classes: int) -> np.ndarray:
    """The number of the class that each row is given."""
    if predictions.shape[-1] > n_classes:
        return predictions[..., n_classes].astype(np.intp)
    return predictions.argmax(axis=-1)


def with_decisions(probabilities: np.ndarray, multipliers: np.ndarray | float) -> np.ndarray:
    return np.column_stack([probabilities, (probabilities * multipliers).argmax(axis=1)])


def class_balanced(target: Target) -> np.ndarray:
    """Each row's share of its class's weight."""
    return target.row_weights / np.bincount(target.values, target.weights)[target.values]


def prior(known: Target) -> np.ndarray:
    # Half a row for an unseen class keeps one surprise from ruining the baseline's log loss.
    totals = np.bincount(known.values, known.weights, known.n_classes).astype(float)
    totals[totals == 0] = known.row_weights.min() / 2
    return totals / totals.sum()


def mean(known: Target) -> np.ndarray:
    return np.asarray(np.average(known.values, weights=known.weights))


def quantiles(known: Target, levels: Any) -> np.ndarray:
    """Weighted so that whole-number weights give the quantiles of as many repeated rows."""
    if known.weights is None:
        return np.asarray(np.quantile(known.values, levels, method="averaged_inverted_cdf"))
    lower, upper = (
        side * np.quantile(side * known.values, at, weights=known.weights, method="inverted_cdf")
        for side, at in ((1, levels), (-1, 1 - np.asarray(levels)))
    )
    return np.asarray((lower + upper) / 2)
