"""L2 logistic regression by damped Newton steps, for a batch of designs at once.

Designs are batch x terms x rows, with the intercept's ones first. Weights are batch x outputs x
terms, with one output for two classes and one for each class otherwise, as in scikit-learn.
"""

from typing import Any, Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from harness.data.columns import blocks
from harness.errors import require_number, require_one_of
from harness.models.weights import CLASS_WEIGHTS, balanced, counted_rows

# With more weights than this, Hessians cost more than L-BFGS's extra steps.
MAX_NEWTON_WEIGHTS = 300
_FEW_WEIGHTS = 24
_MAX_SPANNED_ROWS = 600
_SAMPLING = 8
_TOLERANCE = 1e-9

RowWeights = np.ndarray | None


class Logistic(ClassifierMixin, BaseEstimator):
    """scikit-learn's logistic regression with `C = 1 / alpha`, solved to convergence.

    Parameters
    ----------
    alpha : float
        The L2 penalty.
    class_weight : None or "balanced"
        "balanced" gives every class the same total weight.

    Examples
    --------
    >>> Logistic().fit([[0], [1], [2], [3]], list("aabb")).predict([[3]]).tolist()
    ['b']
    """

    class_weight: str | None = None  # for pipelines of run format 1

    def __init__(self, alpha: float = 1.0, class_weight: str | None = None) -> None:
        self.alpha = alpha
        self.class_weight = class_weight

    def check(self, key: str = "model") -> None:
        require_number(f"{key}.alpha", self.alpha, 0)
        require_one_of(f"{key}.class_weight", self.class_weight, CLASS_WEIGHTS)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.check()
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        X, y, row_weights = counted_rows(X, y, sample_weight)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Logistic regression needs two classes, and got one class.")
        row_weights = balanced(codes, row_weights, self.class_weight)
        weights = fit_weights(X, outputs_of(codes), self.alpha, row_weights=row_weights)
        self.intercept_, self.coef_ = weights[:, 0], weights[:, 1:]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return class_probabilities(self.coef_ @ X.T + self.intercept_[:, None])

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def logistic_penalty(model: Any) -> float | None:
    """The penalty of a model that is plain L2 logistic regression; otherwise None."""
    if type(model) is Logistic:
        return float(model.alpha) if model.class_weight is None else None
    if type(model) is not LogisticRegression:
        return None
    params = model.get_params()
    plain = params["fit_intercept"] and not params["l1_ratio"] and params["class_weight"] is None
    if not plain or params["solver"] == "liblinear":
        return None
    if params.get("penalty", "l2") not in ("l2", "deprecated"):
        return None
    # scikit-learn 1.10 has `alpha`, which a `C` that is set overrules.
    return float(params["alpha"] if params["C"] == "deprecated" else 1 / params["C"])


def outputs_of(codes: np.ndarray) -> np.ndarray:
    """Outputs x rows, for the classes that occur."""
    present = np.flatnonzero(np.bincount(codes))
    return (codes == present[-1 if len(present) == 2 else 0 :, None]).astype(float)


def design_of(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Terms x rows."""
    design = np.ones((len(columns) + 1, len(X)))
    for part in blocks(len(columns), len(X)):
        design[1:][part] = X.T[columns[part]]
    return design


def class_probabilities(logits: np.ndarray) -> np.ndarray:
    """From ... x outputs x rows to ... x rows x classes."""
    fitted = link(logits)
    if logits.shape[-2] == 1:
        fitted = np.concatenate([1 - fitted, fitted], axis=-2)
    return np.swapaxes(fitted, -1, -2)


def link(logits: np.ndarray) -> np.ndarray:
    """Each output's probability."""
    if logits.shape[-2] == 1:
        odds = np.minimum(logits, 700.0)
        np.exp(odds, out=odds)
        return np.divide(odds, odds + 1, out=odds)
    odds = np.exp(logits - logits.max(axis=-2, keepdims=True))
    return np.divide(odds, odds.sum(axis=-2, keepdims=True), out=odds)


def fit_weights(
    X: np.ndarray,
    outputs: np.ndarray,
    alpha: float,
    start: np.ndarray | None = None,
    row_weights: RowWeights = None,
) -> np.ndarray:
    """Outputs x terms for all of `X`'s columns."""
    design, mean = np.empty((X.shape[1] + 1, len(X))), X.mean(axis=0)
    # Centring changes only the intercept, and spares both solvers a badly scaled direction.
    design[0] = 1.0
    for rows in blocks(len(X), min(X.shape[1], 500), cells=1 << 16):
        np.subtract(X[rows].T, mean[:, None], out=design[1:, rows])
    weights = np.zeros((len(outputs), len(mean) + 1)) if start is None else start.copy()
    weights[:, 0] += weights[:, 1:] @ mean
    weights = (_solve_wide if is_wide(*X.shape) else _solve)(
        design, outputs, alpha, weights, row_weights
    )
    weights[:, 0] -= weights[:, 1:] @ mean
    return weights


def is_wide(rows: int, columns: int) -> bool:
    """Whether it pays to fit in the space that the rows span."""
    return columns > 2 * rows + 100 and rows <= _MAX_SPANNED_ROWS


def _solve(
    design: np.ndarray,
    outputs: np.ndarray,
    alpha: float,
    start: np.ndarray,
    row_weights: RowWeights,
) -> np.ndarray:
    if start.size > MAX_NEWTON_WEIGHTS:
        return _lbfgs(design[None], outputs, alpha, start, row_weights)
    weights, inverse = start[None], None
    sampled = outputs[:, ::_SAMPLING]
    rarest = min(sampled.sum(axis=1).min(), (1 - sampled).sum(axis=1).min())
    # A sample with rows to spare finds a start and a Hessian nearly as good as all would.
    if rarest > 50 + 2 * len(design) and alpha > 1e-3 and not start.any():
        sample = np.ascontiguousarray(design[None, :, ::_SAMPLING])
        own = None if row_weights is None else row_weights[::_SAMPLING]
        weights, inverse = newton(sample, sampled, alpha / _SAMPLING, weights, None, own)
        inverse /= _SAMPLING
    return newton(design[None], outputs, alpha, weights, inverse, row_weights)[0][0]


def _solve_wide(
    design: np.ndarray,
    outputs: np.ndarray,
    alpha: float,
    start: np.ndarray,
    row_weights: RowWeights,
) -> np.ndarray:
    """Penalised weights are a mix of the rows, so an orthonormal basis of those loses nothing."""
    products = design[1:].T @ design[1:]
    factor, order, rank, _ = lapack.dpstrf(products, lower=True)
    # Rounding in the products hides directions that so slight a penalty leaves in play.
    if not rank or alpha < 1e-9 * products.max():
        return _solve(design, outputs, alpha, start, row_weights)
    factor, order = np.tril(factor[:, :rank]), order - 1
    spanned, mix = np.ones((rank + 1, len(order))), np.zeros(outputs.shape)
    spanned[1:, order] = factor.T
    logits = (start[:, 1:] @ design[1:])[:, order[:rank]]
    turned = lapack.dtrtrs(factor[:rank], logits.T, lower=True)[0]
    found = _solve(spanned, outputs, alpha, np.hstack([start[:, :1], turned.T]), row_weights)
    mix[:, order[:rank]] = lapack.dtrtrs(factor[:rank], found[:, 1:].T, lower=True, trans=1)[0].T
    return np.hstack([found[:, :1], mix @ design[1:].T])


def newton(
    designs: np.ndarray,
    outputs: np.ndarray,
    alpha: float,
    weights: np.ndarray,
    inverse: np.ndarray | None = None,
    row_weights: RowWeights = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The best weights, and an inverse Hessian near them.

    A large Hessian is costly, so it is kept, with BFGS corrections, while the error shrinks fast.
    """
    # The tolerances are in rows of weight 1.
    unit = 1.0 if row_weights is None else float(row_weights.mean())
    row_weights, alpha = None if row_weights is None else row_weights / unit, alpha / unit
    logits = weights @ designs
    # The trials of a forward search all start from the same model.
    fitted = link(logits[:1] if (logits == logits[0]).all() else logits)
    gradient = _gradient(designs, fitted - outputs, alpha, weights, row_weights)
    previous, is_large = np.full(len(weights), np.inf), weights[0].size > _FEW_WEIGHTS
    for _ in range(200):
        if inverse is not None:
            step, decrement = _step(inverse, gradient)
        hoped = np.maximum((0.5 if is_large else 0.02) * previous, _TOLERANCE)
        if inverse is None or (decrement > hoped).any():
            inverse = _inverted(_hessian(designs, fitted, alpha, row_weights))
            step, decrement = _step(inverse, gradient)
        if decrement.max() <= _TOLERANCE:
            return weights - step, inverse
        # Full steps diverge on nearly separable rows, so halve those that end up well uphill.
        for _ in range(40):
            trial = weights - step
            fitted = link(trial @ designs)
            new_gradient = _gradient(designs, fitted - outputs, alpha, trial, row_weights)
            overshot = -_dot(new_gradient, step) > 0.3 * _dot(gradient, step) + _TOLERANCE / 10
            if not overshot.any():
                break
            step[overshot] /= 2
        if is_large:
            inverse = _corrected(inverse, step, gradient - new_gradient)
        weights, gradient, previous = weights - step, new_gradient, decrement
    assert inverse is not None
    return weights, inverse


def _inverted(hessian: np.ndarray) -> np.ndarray:
    """With a unit diagonal, or columns in large units would swamp the others in rounding."""
    scale = 1 / np.sqrt(np.einsum("bii->bi", hessian))
    scales = scale[:, :, None] * scale[:, None]
    return np.linalg.inv(hessian * scales) * scales


def _corrected(inverse: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update, for a step that changed the gradient by `change`."""
    curvature = _dot(step, change)[:, None, None]
    scaled = step / np.where(curvature > 1e-13, curvature, np.inf)
    expected, size = _step(inverse, change)
    other = (step + scaled * size[:, None, None]) / 2 - expected
    left = np.stack([scaled, other], axis=-1).reshape(len(step), -1, 2)
    update = left @ np.ascontiguousarray(left[..., ::-1]).swapaxes(1, 2)
    return np.add(update, inverse, out=update)


def _step(inverse: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    step = (inverse @ gradient.reshape(len(gradient), -1, 1)).reshape(gradient.shape)
    return step, _dot(step, gradient)


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("bot,bot->b", one, other)


def _gradient(
    designs: np.ndarray,
    errors: np.ndarray,
    alpha: float,
    weights: np.ndarray,
    row_weights: RowWeights,
) -> np.ndarray:
    """Of the penalised loss, from the fitted probabilities less the outputs."""
    gradient = (errors if row_weights is None else errors * row_weights) @ designs.swapaxes(1, 2)
    gradient[..., 1:] += alpha * weights[..., 1:]
    return gradient


def _hessian(
    designs: np.ndarray, fitted: np.ndarray, alpha: float, row_weights: RowWeights
) -> np.ndarray:
    (batch, terms, rows), outputs = designs.shape, fitted.shape[1]
    hessian = np.zeros((batch, outputs * terms, outputs * terms))
    diagonal, magnitude = np.arange(outputs * terms), np.zeros((batch, outputs * terms))
    for part in blocks(rows, batch * outputs * terms, cells=1 << 22):
        design, share = designs[..., part], fitted[..., part]
        if row_weights is not None:
            design = design * np.sqrt(row_weights[part])
        if outputs == 1:
            weighted = design * np.sqrt(share * (1 - share))
            hessian += weighted @ weighted.swapaxes(1, 2)
            magnitude = hessian[:, diagonal, diagonal]
            continue
        weighted = (share[:, :, None] * design[:, None]).reshape(batch, outputs * terms, -1)
        hessian -= weighted @ weighted.swapaxes(1, 2)
        own = weighted @ design.swapaxes(1, 2)
        magnitude += own[:, diagonal, diagonal % terms]
        for start in range(0, outputs * terms, terms):
            block = slice(start, start + terms)
            hessian[:, block, block] += own[:, block]
    # The tiny terms settle the intercepts' common shift, singular unpenalised designs, and copies
    # of a column so large that the penalty is lost in rounding.
    settling = 1e-10 * rows + 1e-12 * magnitude
    hessian[:, diagonal, diagonal] += alpha * (diagonal % terms > 0) + settling
    return hessian


def _lbfgs(
    design: np.ndarray,
    outputs: np.ndarray,
    alpha: float,
    start: np.ndarray,
    row_weights: RowWeights,
) -> np.ndarray:
    if row_weights is not None:
        row_weights, alpha = row_weights / row_weights.mean(), alpha / row_weights.mean()
    scale = np.sqrt(np.einsum("ij,ij->i", design[0], design[0]) / 20 + alpha + 1e-12)

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled.reshape(1, *start.shape) / scale
        fitted = link(weights @ design)
        gradient = _gradient(design, fitted - outputs, alpha, weights, row_weights)
        given = (
            1 - np.abs(fitted - outputs) if len(outputs) == 1 else (fitted * outputs).sum(axis=1)
        )
        logs = np.log(given.clip(1e-300)) * (1.0 if row_weights is None else row_weights)
        loss = alpha / 2 * (weights[..., 1:] ** 2).sum() - logs.sum()
        return loss, (gradient / scale).ravel()

    options = {"maxiter": 2000, "ftol": 1e-12, "gtol": 1e-6}
    found = minimize(
        objective, (start * scale).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(start.shape) / scale
