"""What each delivered feature does to the predictions, in its own units: partial dependence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from harness.data.layout import Layout
from harness.data.target import Target
from harness.needed.similarity import cells

_POINTS = 11
_MAX_LEVELS = 12
_MAX_ROWS = 20_000
_MAX_BACKGROUND_ROWS = 100
# The most cells that the model is asked to predict from, over all features.
_MAX_CELLS = 20_000_000
# A curve has a direction if its net change is this share of all its ups and downs.
_MIN_NET_SHARE = 0.5
_RATIOS = {"logit": "odds ratio", "log": "rate ratio", "cox": "hazard ratio"}


@dataclass(frozen=True)
class Effect:
    """The mean prediction `y` when the feature is set to `x` in every row.

    For classes it is the probability of `of_class`, and for survival a log hazard ratio.
    Coefficients are a linear model's, on the scale of its link; their exponential is the `ratio`.
    """

    name: str
    kind: str  # curve, levels or bundle
    size: float  # the range of y
    of_class: str | None
    x: list[Any] = field(default_factory=list)
    y: list[float] = field(default_factory=list)
    blank: float | None = None  # y when the cell is blank
    direction: str = ""  # "+", "-" or "mixed", for a curve that is not flat
    slope: float | None = None  # the mean change of y for one unit
    coefficient: float | None = None  # for one unit
    level_coefficients: list[float] | None = None  # against the first level, the commonest
    ratio: str | None = None


def effects(
    predict: Callable[[np.ndarray], np.ndarray],
    inputs: Any,
    input_layout: Layout,
    X: Any,
    layout: Layout,
    target: Target,
    levels: Mapping[str, Sequence[str]],
    link: str | None = None,
    seed: int = 0,
) -> list[Effect]:
    """One effect for each feature. `inputs`, which the model reads, and `X` hold the same rows.

    A feature is set to a value by copying its inputs from a row that has that value, so this
    works through any encoding. `link` is given for a linear model.
    """
    rng, width = np.random.default_rng(seed), len(input_layout.owner)
    rows = rng.permutation(X.shape[0])[:_MAX_ROWS]
    weights = target.row_weights[rows]
    affordable = _MAX_CELLS // max(1, len(layout) * _POINTS * width)
    count = int(np.clip(affordable, 1, _MAX_BACKGROUND_ROWS))
    drawn = rng.choice(rows, count, p=weights / weights.sum())
    background, found = cells(inputs, drawn, np.arange(width)).T, []
    for feature, name in enumerate(layout.names):
        column = layout.starts[feature]
        values = cells(X, rows, np.array([column]))[0]
        kind = "levels" if layout.is_indicator[column] else "curve"
        kind = "bundle" if layout.widths[feature] > 1 or np.isnan(values).all() else kind
        donors, columns = _donors(kind, values, weights), input_layout.columns([feature])
        varied = np.tile(background, (len(donors), 1))
        varied[:, columns] = np.repeat(cells(inputs, rows[donors], columns).T, count, axis=0)
        predictions = np.asarray(predict(varied), float).reshape(len(donors), count, -1)
        y, linear, of_class = _followed(predictions, target, link)
        effect = Effect(name, kind, float(np.ptp(y)), of_class)
        if kind == "levels":
            effect = replace(effect, x=[levels[name][int(v)] for v in values[donors]], y=y.tolist())
            if linear is not None:
                effect = replace(effect, level_coefficients=(linear - linear[0]).tolist())
        elif kind == "curve":
            effect = _curve(effect, values[donors], y, linear)
        found.append(replace(effect, ratio=_RATIOS.get(link or "")))
    return found


def _donors(kind: str, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows with the values to show: the commonest levels, or quantiles and then a blank."""
    is_blank = np.isnan(values)
    if kind == "bundle":
        return np.arange(min(_POINTS, len(values)))
    present = np.flatnonzero(~is_blank)
    distinct, first, level = np.unique(values[present], return_index=True, return_inverse=True)
    shares = np.bincount(level, weights[present]) / weights[present].sum()
    if kind == "levels":
        return present[first[np.argsort(-shares, kind="stable")[:_MAX_LEVELS]]]
    if len(distinct) > _POINTS:
        steps = np.linspace(0.025, 0.975, _POINTS)
        shown = np.unique(np.searchsorted(np.cumsum(shares), steps))
        if len(shown) < 2:
            shown = (steps * len(distinct)).astype(int)
        first = first[np.unique(shown)]
    return np.append(present[first], np.flatnonzero(is_blank)[:1])


def _followed(
    predictions: np.ndarray, target: Target, link: str | None
) -> tuple[np.ndarray, np.ndarray | None, str | None]:
    """From values x rows x outputs: the mean prediction, the same on the link's scale, its class.

    Among three or more classes the one that moves most is followed, and its odds are against the
    rest in an average row.
    """
    means = predictions.mean(axis=1)
    logs = np.log(predictions.clip(1e-300))
    if target.classes is None:
        linear = logs.mean(axis=1)[:, 0] if link == "log" else means[:, 0]
        return means[:, 0], linear if link else None, None
    count = target.n_classes
    at = target.positive if count == 2 else int(np.ptp(means[:, :count], axis=0).argmax())
    if link == "identity":
        return means[:, at], means[:, at], str(target.classes[at])
    rest = np.logaddexp.reduce(np.delete(logs[..., :count], at, axis=2), axis=2)
    linear = (logs[..., at] - rest).mean(axis=1)
    return means[:, at], linear if link else None, str(target.classes[at])


def _curve(effect: Effect, x: np.ndarray, y: np.ndarray, linear: np.ndarray | None) -> Effect:
    present = ~np.isnan(x)
    blank = None if present.all() else float(y[-1])
    x, y = x[present], y[present]
    effect = replace(effect, x=x.tolist(), y=y.tolist(), blank=blank)
    if len(x) < 2:
        return effect
    # The line through the points, scaled first so that extreme units do not overflow.
    offsets = (x - x.mean()) / np.ptp(x)
    slope = float(offsets @ (y - y[0]) / (offsets @ offsets) / np.ptp(x))
    net, travel = y[-1] - y[0], np.abs(np.diff(y)).sum()
    is_steady = abs(net) >= _MIN_NET_SHARE * travel and net * slope > 0
    direction = ("+" if net > 0 else "-") if is_steady else "mixed" if travel else ""
    effect = replace(effect, slope=slope, direction=direction)
    if linear is None:
        return effect
    # The median step is the coefficient, whatever the preparation clips at the ends.
    return replace(effect, coefficient=float(np.median(np.diff(linear[present]) / np.diff(x))))
