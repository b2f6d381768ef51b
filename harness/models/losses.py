"""Training losses: how a target becomes scores to fit, and scores become predictions."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import expit, kl_div, softmax

from harness.data.target import Survival, Target
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.models.gradients import Outcome

SQUARED, ABSOLUTE, LOGISTIC, SOFTMAX, POISSON, TWEEDIE, COX = range(7)


class Loss(ABC):
    """Holds no rows. A model's scores are outputs x rows, and `shift + scale * score` is the link.

    Targets are brought to a scale near 1, so that penalties mean the same in any units.
    """

    code: ClassVar[int]
    link = "identity"
    shift, scale = 0.0, 1.0

    @abstractmethod
    def __init__(self, target: Target) -> None:
        self.start = np.zeros(1)

    @abstractmethod
    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        """The weighted sum of the loss over the rows."""

    @abstractmethod
    def predictions(self, scores: np.ndarray) -> np.ndarray: ...

    def scaled(self, target: Target) -> np.ndarray:
        return np.array(target.values, dtype=float)

    def width(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        """Over how large an error a loss with a corner is rounded off."""
        return 1.0

    def dispersion(self, total: float, weight: float) -> float:
        """What `total` is divided by to give a log likelihood."""
        return 1.0

    def outcome(self, target: Target) -> "Outcome":
        from harness.models.gradients import Outcome

        y, event, by_time = self.scaled(target), np.empty(0), np.empty(0, np.intp)
        if isinstance(target, Survival):
            event, by_time = target.event.astype(float), np.argsort(y, kind="stable")
        return Outcome(self.code, y, event, by_time)


class Squared(Loss):
    code = SQUARED

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.shift = float(np.average(target.values, weights=target.weights))
        self.scale = float(np.average(np.abs(target.values - self.shift), weights=target.weights))
        self.scale = self.scale or 1.0

    def scaled(self, target: Target) -> np.ndarray:
        return (target.values - self.shift) / self.scale

    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        return float(weights @ (outcome.y - scores[0]) ** 2) / 2

    def dispersion(self, total: float, weight: float) -> float:
        return 2 * total / weight

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return self.shift + self.scale * scores[0]


class Absolute(Squared):
    code = ABSOLUTE

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.shift = _median(target.values, target.row_weights)

    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        return float(weights @ np.abs(outcome.y - scores[0]))

    def dispersion(self, total: float, weight: float) -> float:
        return total / weight

    def width(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        """About half a typical error: close to the median's aim, and smooth enough to descend."""
        some = slice(None, None, 1 + len(weights) // 4096)
        roots = np.sqrt(np.abs(outcome.y[some] - scores[0, some]))
        return max(1e-9, float(weights[some] @ roots / (weights[some].sum() or 1.0)) ** 2 / 2)


class LogAbsolute(Absolute):
    """Fits the logarithm, whose median is the logarithm of the median."""

    link = "log"

    def __init__(self, target: Target) -> None:
        logs = np.log(target.values)
        super().__init__(Target(logs, weights=target.weights))
        # A line in logarithms grows without bound beyond the rows that it was fitted on.
        self.ceiling = float(logs.max()) + 1

    @staticmethod
    def suits(target: Target) -> bool:
        """Positive and skewed values, whose logarithms are at most half as skewed."""
        if target.values.min() <= 0:
            return False
        skews = [_skew(each, target.weights) for each in (target.values, np.log(target.values))]
        return bool(skews[0] > max(1.0, 2 * abs(skews[1])))

    def scaled(self, target: Target) -> np.ndarray:
        return (np.log(target.values) - self.shift) / self.scale

    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        actual, predicted = self.predictions(outcome.y[None]), self.predictions(scores)
        return float(weights @ np.abs(actual - predicted) / (np.exp(self.shift) * self.scale))

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(super().predictions(scores), self.ceiling))


class Logistic(Loss):
    code, link = LOGISTIC, "logit"

    def __init__(self, target: Target) -> None:
        self.start = np.diff(_log_priors(target))

    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        return float(weights @ np.log1p(np.exp(np.minimum((1 - 2 * outcome.y) * scores[0], 700))))

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return np.column_stack([expit(-scores[0]), expit(scores[0])])


class Softmax(Loss):
    code, link = SOFTMAX, "softmax"

    def __init__(self, target: Target) -> None:
        self.start = _log_priors(target)

    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        own = scores[outcome.y.astype(np.intp), np.arange(len(weights))]
        return float(weights @ np.log(np.exp(np.minimum(scores - own, 600)).sum(axis=0)))

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores.T, axis=1)


class Poisson(Loss):
    code, link = POISSON, "log"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        if target.values.min() < 0:
            raise InputError("A Poisson or Tweedie loss needs a target of 0 or more. Use rmse.")
        self.shift = float(np.log(np.average(target.values, weights=target.weights) or 1e-9))
        self.ceiling = float(np.log(max(target.values.max(), 1e-9))) + 1

    def scaled(self, target: Target) -> np.ndarray:
        return target.values / np.exp(self.shift)

    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        return float(weights @ kl_div(outcome.y, np.exp(scores[0].clip(-60, 60))))

    def dispersion(self, total: float, weight: float) -> float:
        return 2 * total / weight

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return np.exp((self.shift + scores[0]).clip(self.shift - 30, self.ceiling))


class Tweedie(Poisson):
    """Of power 1.5: a Poisson number of gamma amounts."""

    code = TWEEDIE

    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        roots = np.exp(scores[0].clip(-60, 60) / 2)
        return 2 * float(weights @ ((np.sqrt(outcome.y) - roots) ** 2 / roots))


class Cox(Loss):
    """The partial likelihood, with Breslow's rule for tied times."""

    code, link = COX, "log hazard"

    def __init__(self, target: Target) -> None:
        super().__init__(target)

    def total(self, outcome: "Outcome", weights: np.ndarray, scores: np.ndarray) -> float:
        order, score = outcome.by_time, scores[0].clip(-60, 60)
        at_risk = np.cumsum((weights * np.exp(score))[order][::-1])[::-1]
        at_risk = at_risk[np.searchsorted(outcome.y[order], outcome.y)]
        return float((weights * outcome.event) @ (np.log(np.maximum(at_risk, 1e-300)) - score))

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return scores[0]


LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "absolute": Absolute,
    "poisson": Poisson,
    "tweedie": Tweedie,
}
_BY_KIND = {"counts": "poisson", "amounts": "tweedie"}


def loss_for(name: str, target: Target) -> Loss:
    """Classes and survival have one loss each. For the rest, "auto" goes by the kind of target."""
    if target.n_classes:
        return (Logistic if target.n_classes == 2 else Softmax)(target)
    if isinstance(target, Survival):
        return Cox(target)
    return LOSSES[_BY_KIND.get(target.kind, "squared") if name == "auto" else name](target)


def in_logs_if_skewed(loss: Loss, target: Target) -> Loss:
    """Logarithms even out the errors' sizes. Trees, which follow any curve, lose nothing."""
    return LogAbsolute(target) if type(loss) is Absolute and LogAbsolute.suits(target) else loss


def _log_priors(target: Target) -> np.ndarray:
    """Half a row for a class that these rows lack."""
    rows = np.bincount(target.values, target.weights, target.n_classes)
    rows = np.where(rows > 0, rows, target.row_weights.mean() / 2)
    return np.log(rows / rows.sum())


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _skew(values: np.ndarray, weights: np.ndarray | None) -> float:
    centred = (values - np.average(values, weights=weights)) / (np.ptp(values) or 1.0)
    variance = np.average(centred**2, weights=weights)
    return float(np.average(centred**3, weights=weights) / (variance or 1.0) ** 1.5)
