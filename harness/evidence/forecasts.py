"""What the target's own past predicts, without any feature.

The target is taken as a path that all entities share, plus each entity's own offset from it.
Every forecast carries both forward from the fold's training rows, and sees no later row.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt

import numpy as np

from harness.data.folds import Rows, Split
from harness.data.target import Target
from harness.evidence.history import History, centres
from harness.evidence.metrics import Metric
from harness.evidence.seasons import season_at

FORECAST_LABELS = {
    "last": "last value",
    "recent": "recent mean",
    "trend": "fitted trend",
    "drift": "recent mean plus drift",
    "season": "recent mean plus any season",
    "season_trend": "trend plus any season",
    "own_level": "entity's own level",
    "own_mean": "entity's own mean",
    "shared_trend": "entity's own level plus the common trend",
    "own_season": "entity's own level plus any season",
    "period": "period's own mean",
}


def forecasts(metric: Metric, target: Target, rows: Rows, split: Split) -> dict[str, np.ndarray]:
    """Predictions for the test rows by name. Every fold has the same names."""
    if rows.period is None:
        return {}
    known = target.take(split.train).for_filters()
    values = np.eye(known.n_classes)[known.values] if known.n_classes else known.values[:, None]
    median = metric.loss == "absolute" and not known.n_classes
    past = _Past(rows, split, values, known.row_weights, median)
    # A median suits absolute errors, but a mean of a few normal values is the more precise.
    means = replace(past, median=False) if median else past
    if rows.scheme != "time":
        found = {"period": past.same_period(), "trend": means.forecast(len(values), slope=True)}
    else:
        found = {
            "last": past.forecast(window=1),
            "recent": past.forecast(window=isqrt(len(past.path.period))),
            "drift": past.forecast(slope=True),
        }
        # Growth and seasons are often in proportion to the level.
        scaled = past if values.min() <= 0 else min(past, past.in_logs(), key=_Past.misfit)
        found |= {
            "trend": scaled.forecast(window=len(values), slope=True),
            "season": scaled.forecast(season=True),
            "season_trend": scaled.forecast(slope=True, season=True),
        }
        if rows.entity is not None:
            found["own_level"] = past.forecast(window=len(values))
            found["own_mean"] = means.forecast(len(values), steady=True)
            found["shared_trend"] = means.forecast(len(values), slope=True, steady=True)
            found["own_season"] = scaled.forecast(window=len(values), season=True)
    return {name: _as_predictions(each, metric, known) for name, each in found.items()}


@dataclass(frozen=True)
class _Past:
    """`values` is training rows x outputs: one number, or a 0 or 1 for each class."""

    rows: Rows
    split: Split
    values: np.ndarray
    weights: np.ndarray
    median: bool
    logs: bool = False

    def in_logs(self) -> "_Past":
        return replace(self, values=np.log(self.values), logs=True)

    def forecast(
        self,
        window: int | None = None,
        slope: bool = False,
        season: bool = False,
        steady: bool = False,
    ) -> np.ndarray:
        """From the last `window` periods; by default as many as foretold the past best.

        If `steady`, an entity's offset is one fixed level, with no window or slope of its own.
        """
        period = self._period(self.split.test)
        path, predicted = self.path, np.zeros((len(period), self.values.shape[1]))
        if season:
            predicted += self._season[len(path.period) :]
            path = path.less(self._season[: len(path.period)])
        predicted += _extended(path, np.zeros_like(period), period, window, slope, shrink=False)
        if self.rows.entity is not None:
            entity = self.rows.entity[self.split.test]
            if steady:
                predicted += self._offsets.steady_level()[entity]
            else:
                predicted += _extended(self._offsets, entity, period, window, slope, window != 1)
        if not self.logs:
            return predicted
        # Growth is followed as far again as it has come, and Duan's smearing restores a mean.
        grown = np.exp(predicted.clip(max=self.values.max() + np.ptp(self.values)))
        return grown if self.median else grown * self._smearing

    def same_period(self) -> np.ndarray:
        """Where folds hold out whole entities, the other entities show each period's level."""
        period, path = self._period(self.split.test), self.path
        return np.column_stack([np.interp(period, path.period, each) for each in path.values.T])

    def misfit(self) -> float:
        """Box and Cox's criterion for the scale: the log spread of the steps, with its Jacobian."""
        spread = np.log(np.mean(self._steps**2) + 1e-300) / 2 if len(self._steps) else 0.0
        return float(spread + (self.values.mean() if self.logs else 0.0))

    @cached_property
    def path(self) -> History:
        """The level of each period, net of which entities happen to be in it."""
        cells, rest = self._cells, self._cells.values
        if self.rows.entity is None:
            return cells
        together = np.zeros_like(cells.series)
        means = History.of(together, cells.period, rest, cells.weights, 1, False)
        own = rest - means.values[np.searchsorted(means.period, cells.period)]
        rest = rest - centres(own, cells.weights, cells.series, cells.n_series)[cells.series]
        return History.of(together, cells.period, rest, cells.weights, 1, self.median)

    @cached_property
    def _cells(self) -> History:
        train, entity = self.split.train, self.rows.entity
        series = np.zeros(len(train), np.intp) if entity is None else entity[train]
        count = 1 if entity is None else int(entity.max()) + 1
        period = self._period(train)
        return History.of(series, period, self.values, self.weights, count, self.median)

    @cached_property
    def _offsets(self) -> History:
        shared = self.path.values[np.searchsorted(self.path.period, self._cells.period)]
        return self._cells.less(shared)

    @cached_property
    def _season(self) -> np.ndarray:
        """At the path's periods, and then at the test rows'."""
        return season_at(self.path, np.append(self.path.period, self._period(self.split.test)))

    @cached_property
    def _steps(self) -> np.ndarray:
        """From each cell to the next of its entity, less the mean step."""
        steps = np.diff(self._cells.values, axis=0)[np.diff(self._cells.series) == 0]
        return steps - steps.mean() if len(steps) else steps

    @cached_property
    def _smearing(self) -> float:
        """The mean of exp(noise), for normal noise whose variance is half that of a step."""
        return float(np.exp(np.mean(self._steps**2) / 4)) if len(self._steps) else 1.0

    def _period(self, which: np.ndarray) -> np.ndarray:
        assert self.rows.period is not None
        return self.rows.period[which]


def _extended(
    history: History,
    series: np.ndarray,
    period: np.ndarray,
    window: int | None,
    slope: bool,
    shrink: bool,
) -> np.ndarray:
    """Each series' level over its last `window` cells, carried along its slope if asked."""
    ahead: np.ndarray | float = 0.0
    if slope:
        slopes = history.slope(shrink)
        middle = centres(history.period[:, None], history.weights, history.series, history.n_series)
        history = history.less(
            slopes[history.series] * (history.period[:, None] - middle[history.series])
        )
        ahead = slopes[series] * (period[:, None] - middle[series])
    window = window or history.best_window(len(np.unique(period)) // 2)
    return history.level(window, shrink)[series] + ahead


def _as_predictions(predicted: np.ndarray, metric: Metric, known: Target) -> np.ndarray:
    """Within what the target can be, and never so sure that one surprise ruins a log score."""
    doubt = 1 / np.sqrt(len(known.values))
    if not known.n_classes:
        floor = 0.0 if known.values.min() >= 0 else -np.inf
        if metric.loss in ("poisson", "tweedie"):
            floor = max(doubt * np.average(known.values, weights=known.weights), 1e-9)
        return predicted[:, 0].clip(floor)
    totals = np.bincount(known.values, known.weights, known.n_classes)
    prior = totals.clip(known.row_weights.mean() / 2) / totals.sum()
    shares = predicted.clip(0) + doubt * prior
    shares /= shares.sum(axis=1, keepdims=True)
    return _decided(shares, prior, metric, known) if metric.judges_labels else shares


def _decided(shares: np.ndarray, prior: np.ndarray, metric: Metric, known: Target) -> np.ndarray:
    """With the labels that would score best if the forecast, or else the prior, were true."""
    sample = shares[:: 1 + len(shares) // 1000]
    sample, classes = np.vstack([sample, np.tile(prior, (len(sample), 1))]), len(prior)
    outcomes = Target(
        np.tile(np.arange(classes), len(sample)), known.classes, known.positive, sample.ravel()
    )
    multipliers = metric.tune_decision(outcomes, np.repeat(sample, classes, axis=0))
    if multipliers is None:
        return shares
    return np.column_stack([shares, (shares * multipliers).argmax(axis=1)])
