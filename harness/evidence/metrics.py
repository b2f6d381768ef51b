"""Every metric as a function of sums over rows, so that a bootstrap is one matrix product.

Predictions are candidates x rows for regression, and candidates x rows x classes for classes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.data.target import Target
from harness.errors import InputError, require_one_of


@dataclass(frozen=True)
class Tally:
    """The rows being scored, and how to add up a quantity over each of their units."""

    target: Target
    unit: np.ndarray | None = None  # None: all rows are one unit
    stratum: np.ndarray | None = None  # AUC compares rows within a stratum only

    @cached_property
    def n_units(self) -> int:
        return 1 if self.unit is None else int(self.unit.max()) + 1

    def total(self, values: np.ndarray, label: np.ndarray | int = 0, labels: int = 1) -> np.ndarray:
        """Candidates x rows in; candidates x units x labels out."""
        values = np.atleast_2d(values)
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


Sums = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    task: str
    sign: int  # +1 if higher is better
    sums: Callable[[Tally, np.ndarray], Sums]
    combine: Callable[..., np.ndarray]
    bounds: tuple[float, float]
    judges_order: bool = False  # by rank or label, rather than by a loss on each row

    def signed_score(self, sums: Sums) -> np.ndarray:
        """The score, signed so that higher is better; NaN where these rows do not define it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.sign * self.combine(*sums)

    def signed_scores(self, tally: Tally, predictions: np.ndarray) -> np.ndarray:
        """One merit for each candidate, over all the rows."""
        sums = tuple(each.sum(axis=1) for each in self.sums(tally, predictions))
        return self.signed_score(sums)


def _absolute_errors(tally: Tally, predictions: np.ndarray) -> Sums:
    errors = predictions - tally.target.values
    return tally.total(np.abs(errors, out=errors)), tally.rows


def _squared_errors(tally: Tally, predictions: np.ndarray) -> Sums:
    errors = predictions - tally.target.values
    return tally.total(np.square(errors, out=errors)), tally.rows


def _errors_and_spread(tally: Tally, predictions: np.ndarray) -> Sums:
    centred = tally.target.values - tally.target.values.mean()
    return *_squared_errors(tally, predictions), tally.total(centred), tally.total(centred**2)


def _log_losses(tally: Tally, probabilities: np.ndarray) -> Sums:
    given = probabilities[:, np.arange(probabilities.shape[1]), tally.target.values]
    return tally.total(-np.log(np.maximum(given, np.finfo(float).eps))), tally.rows


def _hits(tally: Tally, probabilities: np.ndarray) -> Sums:
    return tally.total(probabilities.argmax(axis=2) == tally.target.values), tally.rows


def _hits_by_class(tally: Tally, probabilities: np.ndarray) -> Sums:
    return tally.by_class(probabilities.argmax(axis=2) == tally.target.values), tally.class_rows


def _f1_counts(tally: Tally, probabilities: np.ndarray) -> Sums:
    target, labels = tally.target, probabilities.argmax(axis=2)
    called = tally.total(np.ones(labels.shape), labels, target.n_classes)
    counted = [target.positive] if target.n_classes == 2 else slice(None)
    hits = tally.by_class(labels == target.values)
    return 2 * hits[..., counted], (called + tally.class_rows)[..., counted]


def _placements(tally: Tally, probabilities: np.ndarray) -> Sums:
    """One-against-rest AUC as a mean over members plus a mean over the rest (DeLong's form)."""
    target = tally.target
    parts = []
    for code in [1] if target.n_classes == 2 else range(target.n_classes):
        member = target.values == code
        shares = _auc_shares(probabilities[..., code], member, tally.stratum)
        side = member.astype(np.intp)
        parts.append((tally.total(shares, side, 2), tally.total(np.ones(len(side)), side, 2)))
    return tuple(np.stack(each, axis=2) for each in zip(*parts, strict=True))


def _auc_shares(scores: np.ndarray, member: np.ndarray, stratum: np.ndarray | None) -> np.ndarray:
    """Half the mean AUC of the strata, plus each row's own influence on it.

    Influence is measured from that mean, so that strata which disagree widen the interval.
    """
    strata = [np.arange(len(member))]
    if stratum is not None:
        strata = [np.flatnonzero(stratum == each) for each in np.unique(stratum)]
    strata = [rows for rows in strata if 0 < member[rows].sum() < len(rows)]
    if not strata:
        return np.full(scores.shape, 0.25)
    placed, weight = np.zeros(scores.shape), np.zeros(len(member))
    side, side_rows = member.astype(np.intp), np.bincount(member)
    for rows in strata:
        placed[:, rows] = _placed(scores[:, rows], member[rows])
        weight[rows] = (side_rows / np.bincount(side[rows]))[side[rows]] / len(strata)
    auc = (placed @ (weight * member) / side_rows[1])[:, None]
    return auc / 2 + (placed - auc) * weight


def _placed(scores: np.ndarray, member: np.ndarray) -> np.ndarray:
    """The share of the other side that each row is rightly ordered against; a tie is half."""
    each, order = np.arange(len(scores))[:, None], np.argsort(scores, axis=1)
    ordered, is_member = scores[each, order], member[order]
    members_below = np.cumsum(is_member, axis=1) - is_member / 2
    others_below = np.arange(0.5, len(member)) - members_below
    new_value = np.ones(scores.shape, bool)
    new_value[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    if not new_value.all():
        tie = np.cumsum(new_value).reshape(scores.shape) - 1
        members_below, others_below = (
            _mean_within(tie, below, side) for below, side in
            ((members_below, is_member), (others_below, ~is_member))
        )  # fmt: skip
    placed = np.empty(scores.shape)
    placed[each, order] = np.where(
        is_member, others_below / (~member).sum(), 1 - members_below / member.sum()
    )
    return placed


def _mean_within(tie: np.ndarray, below: np.ndarray, side: np.ndarray) -> np.ndarray:
    """For each run of ties: those of `side` below the run, plus half of those in it."""
    starts = np.flatnonzero(np.diff(tie.ravel(), prepend=-1))
    before = (below - side / 2).ravel()[starts]
    return (before + np.bincount(tie.ravel(), side.ravel()) / 2)[tie]


def _mean_ratio(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean of totals / counts over the classes that are present."""
    return _mean_of_defined(totals / counts)


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    if values.shape[-1] == 1:
        return values[..., 0]
    return np.nansum(values, axis=-1) / np.isfinite(values).sum(axis=-1)


def _rmse(squares: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.sqrt(squares / rows)[..., 0]


def _r2(squares: np.ndarray, rows: np.ndarray, y: np.ndarray, y_squares: np.ndarray) -> np.ndarray:
    spread = y_squares - y**2 / rows
    return np.where(spread > 1e-12 * y_squares, 1 - squares / spread, np.nan)[..., 0]


def _auc(shares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return _mean_of_defined((shares / counts).sum(axis=-1))


_LOSS, _SHARE, _CLASSES = (0.0, np.inf), (0.0, 1.0), "classification"
METRICS = {
    metric.name: metric
    for metric in (
        Metric("mae", "MAE", "regression", -1, _absolute_errors, _mean_ratio, _LOSS),
        Metric("rmse", "RMSE", "regression", -1, _squared_errors, _rmse, _LOSS),
        Metric("r2", "R²", "regression", 1, _errors_and_spread, _r2, (-np.inf, 1.0)),
        Metric("roc_auc", "AUC", _CLASSES, 1, _placements, _auc, _SHARE, True),
        Metric(
            "balanced_accuracy", "balanced accuracy", _CLASSES, 1, _hits_by_class, _mean_ratio,
            _SHARE, True,
        ),
        Metric("accuracy", "accuracy", _CLASSES, 1, _hits, _mean_ratio, _SHARE, True),
        Metric("f1", "F1", _CLASSES, 1, _f1_counts, _mean_ratio, _SHARE, True),
        Metric("log_loss", "log loss", _CLASSES, -1, _log_losses, _mean_ratio, _LOSS),
    )
}  # fmt: skip


def metric_for(name: str | None, target: Target) -> Metric:
    """The named metric, or the default one for this target."""
    if name is None or name == "auto":
        name = {0: "mae", 2: "roc_auc"}.get(target.n_classes, "balanced_accuracy")
    require_one_of("metric", name, METRICS)
    if METRICS[name].task != target.task:
        fitting = ", ".join(each.name for each in METRICS.values() if each.task == target.task)
        raise InputError(
            f"metric={name} is for {METRICS[name].task}, but the task is {target.task}. "
            f"Choose from {fitting}, or set dataset.task={METRICS[name].task}."
        )
    return METRICS[name]
