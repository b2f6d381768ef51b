"""How good a subset is to trees and to a linear model, and what each would add or remove."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from harness.data.folds import Split
from harness.evidence.metrics import Tally, metric_for
from harness.models.boosting_rounds import Rules
from harness.models.learner import HeldOut, Training
from harness.models.linear import Design, PenaltyPath
from harness.selectors.auto.sample import Sample

Subset = tuple[int, ...]  # free features, in rising order

_FOLDS = 3
_RUNS = (6, 10, 16)  # of trees; a fit ends once a run has not helped


class Judge(ABC):
    """Chooses among the `pool`. Its losses are on the scale of negative log likelihoods."""

    largest_swapped: ClassVar[float] = np.inf  # the size beyond which swaps cost too much

    def __init__(self, sample: Sample, pool: np.ndarray) -> None:
        self.sample, self.pool = sample, pool
        self.kept = np.flatnonzero(sample.problem.keep)

    @abstractmethod
    def loss(self, subset: Subset, rival: Subset | None = None) -> float:
        """It may give up, with infinity, on a subset that is clearly worse than `rival`."""

    @abstractmethod
    def additions(self, subset: Subset) -> list[int]:
        """The pool's other features, the most promising first."""

    @abstractmethod
    def removals(self, subset: Subset) -> list[int]:
        """The subset's features, the least missed first."""

    def with_kept(self, subset: Subset) -> np.ndarray:
        return np.array([*self.kept, *subset], np.intp)


class _Fold(HeldOut):
    """Scores by the training loss, unless the search's metric is about ranks or labels."""

    def __init__(self, sample: Sample, split: Split) -> None:
        super().__init__(sample.loss, sample.target, split)
        metric, self._tally = sample.problem.metric, Tally(sample.target.take(split.test))
        self.weight = float(sample.target.row_weights[split.test].sum())
        self.metric = metric if metric.judges_ranks and metric.bounds[1] == 1 else None
        if metric.judges_labels:
            # Counting wrong labels is too coarse to steer by, and Brier's score is its smooth kin.
            self.metric = metric_for("brier", sample.target)

    def shortfall(self, scores: np.ndarray) -> float:
        if self.metric is None:
            return self.total(scores)
        predictions = self._loss.predictions(scores.take(self.split.test, axis=1))
        signed = float(self.metric.signed_scores(self._tally, predictions[None])[0])
        return self.weight * ((self.metric.sign > 0) - signed) if np.isfinite(signed) else 0.0


@dataclass(frozen=True)
class _Trial:
    losses: np.ndarray  # of each fold
    scores: np.ndarray  # out of fold
    gains: np.ndarray


class TreeJudge(Judge):
    """The held-out loss of small boosted models on inner folds."""

    largest_swapped = 8

    def __init__(self, sample: Sample, pool: np.ndarray) -> None:
        super().__init__(sample, pool)
        splits = sample.rows.inner_folds(sample.target, _FOLDS, sample.seed)
        self._folds = [_Fold(sample, split) for split in splits]
        self._rules = sample.rules(rate=0.3, leaves=10, share=1.0, min_gain=2.0)
        self._trials: dict[Subset, _Trial | None] = {}
        self._additions: dict[Subset, list[int]] = {}
        good, poor = (self._trial(tuple(sorted(pool[:n].tolist()))).losses.sum() for n in (20, 0))
        left, weight = max(good, poor / 100, 1e-12), sum(fold.weight for fold in self._folds)
        is_likelihood = self._folds[0].metric is None
        self._unit = sample.loss.dispersion(left, weight) if is_likelihood else 2 * left / weight

    def loss(self, subset: Subset, rival: Subset | None = None) -> float:
        if subset not in self._trials:
            self._trials[subset] = self._fit(subset, self._trial(rival) if rival else None)
        trial = self._trials[subset]
        return np.inf if trial is None else trial.losses.sum() / self._unit

    def underfit(self, subset: Subset) -> float:
        """The share of their gain by which these quick fits fall short of patient ones."""
        rules = self.sample.rules(rate=0.12, leaves=24, share=0.7, min_gain=0.0)
        patient = self._fit(subset, None, rules, (24,) * 10)
        assert patient is not None
        quick, start = (self._trial(each).losses.sum() for each in (subset, ()))
        return float(np.clip((quick - patient.losses.sum()) / max(start - quick, 1e-12), 0, 1))

    def linear_loss(self, subset: Subset) -> float:
        """That of a tuned linear model, on the same folds and in the same units."""
        sample, splits = self.sample, [fold.split for fold in self._folds]
        design = Design(sample.standardised(self.with_kept(subset)))
        scores = PenaltyPath(design, sample.loss, Training(sample.target), splits).tune()
        return sum(map(_Fold.shortfall, self._folds, scores)) / self._unit

    def additions(self, subset: Subset) -> list[int]:
        """By the gains of a few trees on the residuals out of fold."""
        if subset not in self._additions:
            features, scores = (
                np.union1d(self.pool, self.with_kept(subset)),
                self._trial(subset).scores,
            )
            model = self.sample.boosting(
                features, self._rules._replace(column_share=0.8), scores=scores
            )
            model.advance(4 + min(len(scores), 8))
            gains = self.sample.problem.native_layout.total(model.gains())
            ranked = self.pool[np.argsort(-gains[self.pool], kind="stable")].tolist()
            self._additions[subset] = [each for each in ranked if each not in subset]
        return self._additions[subset]

    def removals(self, subset: Subset) -> list[int]:
        return sorted(subset, key=self._trial(subset).gains.__getitem__)

    def _trial(self, subset: Subset) -> _Trial:
        trial = self._trials[subset] = self._trials.get(subset) or self._fit(subset, None)
        assert trial is not None
        return trial

    def _fit(
        self,
        subset: Subset,
        rival: _Trial | None,
        rules: Rules | None = None,
        runs: tuple[int, ...] = _RUNS,
    ) -> _Trial | None:
        sample, features = self.sample, self.with_kept(subset)
        scores = np.tile(sample.loss.start[:, None], len(sample))
        losses, gains = np.zeros(len(self._folds)), np.zeros(len(sample.data.sizes))
        for at, fold in enumerate(self._folds):
            model, least = (
                sample.boosting(features, rules or self._rules, fold.training_weights),
                np.inf,
            )
            for count in runs:
                model.advance(count + min(len(scores), 8) - 1)
                if (loss := fold.total(model.scores[0])) >= least:
                    break
                least, scores[:, fold.split.test] = loss, model.scores[0][:, fold.split.test]
            losses[at] = least if fold.metric is None else fold.shortfall(scores)
            gains += model.gains()
            if rival and at + 1 < len(losses):
                # Two similar models' log likelihoods differ by chance as the root of the rows.
                behind = (losses - rival.losses)[: at + 1].sum() / self._unit
                if behind > np.sqrt(fold.weight / (at + 1)) / 4:
                    return None
        return _Trial(losses, scores, sample.problem.native_layout.total(gains))
