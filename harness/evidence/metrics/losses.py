"""Metrics that average a loss over rows."""

from abc import abstractmethod

import numpy as np
from scipy.special import xlogy

from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics.base import Metric, Sums, Tally, mean, quantiles


class MeanLoss(Metric):
    task = "regression"

    @abstractmethod
    def losses(self, target: Target, predictions: np.ndarray) -> np.ndarray:
        """Candidates x rows."""

    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        return tally.total(self.losses(tally.target, predictions)), tally.rows


class MAE(MeanLoss):
    name, label, loss = "mae", "MAE", "absolute"

    def losses(self, target: Target, predictions: np.ndarray) -> np.ndarray:
        errors = predictions - target.values
        return np.abs(errors, out=errors)

    def guesses(self, known: Target) -> dict[str, np.ndarray]:
        if known.kind == "quantity":
            return {"baseline": quantiles(known, 0.5)}
        return super().guesses(known)


class RMSE(MeanLoss):
    name, label, loss = "rmse", "RMSE", "squared"

    def losses(self, target: Target, predictions: np.ndarray) -> np.ndarray:
        errors = predictions - target.values
        return np.square(errors, out=errors)

    def combine(self, *sums: np.ndarray) -> np.ndarray:
        return np.sqrt(super().combine(*sums))


class R2(RMSE):
    name, label, sign, bounds = "r2", "R²", 1, (-np.inf, 1.0)

    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        centred = tally.target.values - mean(tally.target)
        return *super().sums(tally, predictions), tally.total(centred), tally.total(centred**2)

    def combine(self, *sums: np.ndarray) -> np.ndarray:
        squares, rows, y, y_squares = sums
        spread = y_squares - y**2 / rows
        return np.where(spread > 1e-12 * y_squares, 1 - squares / spread, np.nan)[..., 0]

    def error(self, score: float) -> float:
        return float(np.sqrt(1 - score))


class Deviance(MeanLoss):
    """The baseline is the mean: the median is often 0, whose deviance is infinite."""

    def guesses(self, known: Target) -> dict[str, np.ndarray]:
        return {"baseline": mean(known)}

    def baseline_label(self, target: Target) -> str:
        return "mean baseline"

    def suits(self, target: Target) -> bool:
        return target.kind in ("counts", "amounts")

    def check(self, target: Target) -> None:
        if (lowest := target.values.min()) < 0:
            raise InputError(
                f"metric={self.name} is for counts and amounts, but the target has {lowest:g}. "
                "Choose mae or rmse."
            )


class Poisson(Deviance):
    name, label, loss = "poisson", "Poisson deviance", "poisson"

    def losses(self, target: Target, predictions: np.ndarray) -> np.ndarray:
        y, expected = target.values, above_zero(target, predictions)
        return 2 * (xlogy(y, y) - y * np.log(expected) - y + expected)


class Tweedie(Deviance):
    """With a power of 1.5, halfway from Poisson to gamma."""

    name, label, loss = "tweedie", "Tweedie deviance", "tweedie"

    def losses(self, target: Target, predictions: np.ndarray) -> np.ndarray:
        root = np.sqrt(above_zero(target, predictions))
        return 4 * (np.sqrt(target.values) - root) ** 2 / root


class LogLoss(MeanLoss):
    name, label, task, loss = "log_loss", "log loss", "classification", "log"
    needs_probabilities = True

    def losses(self, target: Target, predictions: np.ndarray) -> np.ndarray:
        given = predictions[:, np.arange(predictions.shape[1]), target.values]
        return -np.log(np.maximum(given, np.finfo(float).eps))


class Brier(MeanLoss):
    """Summed over the classes, and halved for two, as in scikit-learn."""

    name, label, task, loss = "brier", "Brier score", "classification", "log"
    bounds, needs_probabilities = (0.0, 2.0), True

    def losses(self, target: Target, predictions: np.ndarray) -> np.ndarray:
        errors = predictions[..., : target.n_classes].astype(float)
        errors[:, np.arange(errors.shape[1]), target.values] -= 1
        return np.square(errors, out=errors).sum(axis=2) / (2 if target.n_classes == 2 else 1)


def above_zero(target: Target, predictions: np.ndarray) -> np.ndarray:
    """A model that predicts 0 or less then scores very badly, rather than not at all."""
    return np.maximum(predictions, max(1e-6 * float(mean(target)), np.finfo(float).tiny))
