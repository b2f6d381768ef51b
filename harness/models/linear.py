"""A linear model for any kind of target, with a ridge penalty that is tuned on inner rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from harness.data.columns import blocks
from harness.errors import require_number
from harness.models.learner import HeldOut, Learner, Training
from harness.models.losses import Loss, in_logs_if_skewed

# Up to here, turning the columns to their principal axes costs less than the steps that it saves.
_MAX_AXES = 400
_PENALTY_STEP, _TUNING_ROWS = 4.0, 50_000
_MAX_MOVE = 4.0  # of any row's score in one step, beyond which curvature is no guide


@dataclass(kw_only=True, repr=False, eq=False)
class TunedLinear(Learner):
    """Ridge, median, logistic, Poisson, Tweedie or Cox regression, as the loss and target say.

    Under the absolute loss, a positive and skewed target is also tried in logarithms.

    Parameters
    ----------
    alpha : float or "auto"
        The loss summed over the rows gains `alpha / 2` times the squared coefficients. "auto"
        lowers it step by step while the loss on inner held-out rows falls.
    loss, class_weight, task, random_state
        See `Learner`.

    Attributes
    ----------
    coef_, intercept_
        Outputs x columns, and outputs, on the scale of `link_`.
    alpha_ : float

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> TunedLinear(random_state=0).fit(X, y).score(X, y) > 0.5
    True
    """

    alpha: float | str = "auto"

    def check(self, key: str = "model") -> None:
        super().check(key)
        if self.alpha != "auto":
            require_number(f"{key}.alpha", self.alpha, 0)

    def _learn(self, X: Any, training: Training, loss: Loss, seed: int) -> None:
        design, losses = (
            Design(X),
            list(dict.fromkeys([loss, in_logs_if_skewed(loss, training.target)])),
        )
        if self.alpha != "auto":
            best = PenaltyPath(design, loss, training, []).settle(float(self.alpha), 1e-11)
        elif X.shape[0] > 2 * _TUNING_ROWS:
            # The penalty is a prior on the coefficients, so a sample's suits all the rows.
            rows = np.sort(np.random.default_rng(seed).choice(X.shape[0], _TUNING_ROWS, False))
            trial = _tuned(Design(X[rows]), losses, training.take(rows), seed)
            best = PenaltyPath(design, trial.loss, training, []).settle(trial.alpha, 1e-2)
        else:
            best = _tuned(design, losses, training, seed)
        self.loss_, self.alpha_ = best.loss, best.alpha
        slopes = design.in_columns(best.weights[:, 1:])
        self.coef_ = self.loss_.scale * slopes
        self.intercept_ = self.loss_.shift + self.loss_.scale * (
            best.weights[:, 0] - slopes @ design.mean
        )

    def scores(self, X: Any) -> np.ndarray:
        return ((X @ self.coef_.T + self.intercept_ - self.loss_.shift) / self.loss_.scale).T

    def contributions(self, X: Any) -> np.ndarray:
        """SHAP values about these rows' mean, shaped as the booster's."""
        values = np.asarray(X - X.mean(axis=0))[..., None] * self.coef_.T
        return values if values.shape[2] > 1 else values[..., 0]


def _tuned(design: "Design", losses: list[Loss], training: Training, seed: int) -> "PenaltyPath":
    """Under whichever of the `losses` leaves less of the held-out error."""
    if not (splits := training.tuning_splits(seed)):
        return PenaltyPath(design, losses[0], training, []).settle(1.0, 1e-5)
    paths = [PenaltyPath(design, loss, training, splits) for loss in losses]
    for path in paths:
        path.tune()
    return min(paths, key=lambda path: path.share_left).polish()


class Design:
    """An intercept and the centred columns; on their principal axes, if there are few of those."""

    def __init__(self, X: Any) -> None:
        self._X, self.mean = X, np.asarray(X.mean(axis=0)).ravel()
        self._axes = self._mix = None
        self._matrix, self._centre, (rows, width) = X, self.mean, X.shape
        if sparse.issparse(X):
            squares = np.asarray(X.multiply(X).sum(axis=0)).ravel() - rows * self.mean**2
        elif not 0 < min(X.shape) <= _MAX_AXES:
            squares = np.einsum("ij,ij->j", X, X) - rows * self.mean**2
        elif width <= rows:
            parts = (X[part] - self.mean for part in blocks(rows, width, 1 << 22))
            squares, self._axes = _eigen(sum(part.T @ part for part in parts))
        else:
            parts = (X[:, part] - self.mean[part] for part in blocks(width, rows, 1 << 22))
            squares, vectors = _eigen(sum(part @ part.T for part in parts))
            self._mix, self._matrix = vectors / np.sqrt(squares), vectors * np.sqrt(squares)
            self._centre = np.zeros(len(squares))
        self.squares = np.append(rows, squares.clip(0))

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """From ... x terms to ... x rows."""
        flat = weights.reshape(-1, weights.shape[-1])
        slopes = flat[:, 1:] if self._axes is None else flat[:, 1:] @ self._axes.T
        scores = np.ascontiguousarray(slopes @ self._matrix.T)
        scores += (flat[:, 0] - slopes @ self._centre)[:, None]
        return scores.reshape(*weights.shape[:-1], -1)

    def totals(self, pulls: np.ndarray) -> np.ndarray:
        """From ... x rows to ... x terms."""
        flat = pulls.reshape(-1, pulls.shape[-1])
        sums = flat.sum(axis=1, keepdims=True)
        slopes = flat @ self._matrix - sums * self._centre
        slopes = slopes if self._axes is None else slopes @ self._axes
        return np.hstack([sums, slopes]).reshape(*pulls.shape[:-1], -1)

    def in_columns(self, slopes: np.ndarray) -> np.ndarray:
        if self._mix is not None:
            return (slopes @ self._mix.T) @ self._X
        return slopes if self._axes is None else slopes @ self._axes.T


def _eigen(products: Any) -> tuple[np.ndarray, np.ndarray]:
    """Without the axes that are only rounding."""
    values, vectors = np.linalg.eigh(products)
    real = values > 1e-13 * values[-1]
    return values[real], vectors[:, real]


class PenaltyPath:
    """The model of each inner split, and last of all the rows, fitted together as one batch."""

    def __init__(self, design: Design, loss: Loss, training: Training, splits: list[Any]) -> None:
        target = training.target
        self._design, self.loss, self._outcome = design, loss, loss.outcome(target)
        self._held = [HeldOut(loss, target, split) for split in splits]
        self._rows = np.array([*(h.training_weights for h in self._held), target.row_weights])
        self._batch = np.zeros((len(self._rows), len(loss.start), len(design.squares)))
        self._batch[..., 0] = loss.start
        self._scores = design.scores(self._batch)
        self._pulls, self._curvatures = np.empty((2, *self._scores.shape))
        self.alpha, self.share_left, self.weights = 0.0, 1.0, self._batch[-1].copy()

    def tune(self) -> np.ndarray:
        """Lower the penalty until the held-out loss rises, and return the best models' scores."""
        squares = self._design.squares[1:]
        start = lowest = self._held_out_loss()
        alpha, tries = 2 * squares.max(initial=1e-300), 0
        floor = squares[squares > 0].min(initial=alpha) / 3000
        self.alpha, best = alpha, self._batch.copy()
        typical = np.median(squares) if len(squares) else alpha
        while alpha > floor and tries < 2:
            self._descend(alpha, 1e-3, 25)
            loss = self._held_out_loss()
            # A penalty above most axes' spread says little of what a smaller one will do.
            is_worse = alpha < typical and loss > lowest + 1e-3 * abs(start - lowest)
            tries = tries + 1 if is_worse else 0
            if loss < lowest:
                lowest, self.alpha, best = loss, alpha, self._batch.copy()
            alpha /= _PENALTY_STEP
        self.share_left = lowest / start if start else 1.0
        self._batch = best
        return self._design.scores(best)

    def polish(self) -> Self:
        self._batch, self._rows = self._batch[-1:], self._rows[-1:]
        self._scores = self._design.scores(self._batch)
        self._descend(self.alpha, 1e-5, 50)
        self.weights = self._batch[-1]
        return self

    def settle(self, alpha: float, tolerance: float) -> Self:
        self.alpha = alpha
        # The rounding of the absolute loss narrows as the errors do.
        for _ in range(3):
            self._descend(self.alpha, tolerance, 300)
        self.weights = self._batch[-1]
        return self

    def _held_out_loss(self) -> float:
        return sum(each.total(own) for each, own in zip(self._held, self._scores, strict=False))

    def _differentiate(self, scores: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
        from harness.models.gradients import derivatives

        for at, weights in enumerate(self._rows):
            derivatives(
                self._outcome, weights, width, scores[at], self._pulls[at], self._curvatures[at]
            )
        return self._pulls[: len(scores)], self._curvatures[: len(scores)]

    def _descend(self, alpha: float, tolerance: float, steps: int) -> None:
        """Preconditioned conjugate gradients, each step sized by Newton's rule and then a secant.

        It ends when a step would save under `tolerance` of what one noise column would.
        """
        design, weights, scores = self._design, self._batch, self._scores
        penalty = np.append(0.0, np.full(weights.shape[2] - 1, alpha))
        width = self.loss.width(self._outcome, self._rows[-1], scores[-1])
        direction = before = np.zeros_like(weights)
        size = np.full((len(weights), 1, 1), np.inf)
        for step in range(steps):
            pulls, curvatures = self._differentiate(scores, width)
            if not step:
                typical = curvatures.mean(axis=2, keepdims=True) + 1e-12
                scale = 1 / (typical * design.squares + penalty + 1e-300)
                noise = _dot(pulls, pulls) / (typical.sum(axis=1, keepdims=True) * scores.shape[2])
            pull = design.totals(pulls) - penalty * weights
            scaled, previous = scale * pull, size
            size = _dot(pull, scaled) + 1e-300
            if (size <= tolerance * noise * len(penalty) + 1e-290).all():
                return
            direction = scaled + (_dot(pull - before, scaled) / previous).clip(0) * direction
            before, move, shrink = pull, design.scores(direction), penalty * direction
            slope, bend = _dot(pull, direction), _dot(shrink, direction)
            length = slope / (_dot(curvatures * move, move) + bend + 1e-300)
            reach = np.inf
            if self.loss.link != "identity":
                reach = _MAX_MOVE / (np.abs(move).max(axis=(1, 2), keepdims=True) + 1e-300)
                length = length.clip(-reach, reach)
            pulls, _ = self._differentiate(scores + length * move, width)
            left = _dot(pulls, move) - _dot(shrink, weights) - length * bend
            fall = np.maximum((slope - left) / np.where(slope, slope, 1.0), 0.25)
            length = (length / fall).clip(-reach, reach)
            weights += length * direction
            scores += length * move


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("bot,bot->b", one, other)[:, None, None]
