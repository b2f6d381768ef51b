"""Targets planted on the columns of real tables, so that the true columns are known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from harness.data.folds import Rows
from harness.data.target import Target

SHAPES = ("linear", "curved", "interacting")
TRUE_COLUMNS = 8
_CURVES = (np.square, np.abs, np.tanh, lambda z: np.sin(2 * z), lambda z: 1.0 * (z > np.median(z)))


class Table(NamedTuple):
    X: pd.DataFrame
    groups: np.ndarray | None = None
    time: np.ndarray | None = None

    def drawn(self, count: int, rng: np.random.Generator) -> "Table":
        """At most `count` rows: a stretch of a series, or else a random sample."""
        rows = np.sort(rng.permutation(len(self.X))[:count])
        if self.time is not None:
            rows = np.arange(len(rows)) + rng.integers(len(self.X) - len(rows) + 1)
        X = self.X.iloc[rows].reset_index(drop=True)
        labels = (None if each is None else each[rows] for each in (self.groups, self.time))
        return Table(X.loc[:, (X.iloc[0] != X).any() & X.notna().any()], *labels)

    @property
    def rows(self) -> Rows:
        return Rows.of(len(self.X), self.groups, self.time)


def planted(
    table: Table, shape: str, kind: str, rng: np.random.Generator
) -> tuple[Target, set[int]]:
    """Eight columns explain half the variance, in equal parts. The shape `noise` has none."""
    X, signal, true = table.X, np.zeros(len(table.X)), np.array([], int)
    if shape != "noise":
        # A column that is the same in nearly every row cannot carry an eighth of the signal.
        varied = (X.notna() & (X.mode().iloc[0] != X)).mean() >= 0.05
        true = rng.permutation(np.flatnonzero(varied))[:TRUE_COLUMNS]
        parts = [_as_numbers(X.iloc[:, at], rng) for at in true]
        if shape == "curved":
            parts = [_curved(part, rng) for part in parts]
        if shape == "interacting":
            parts = [*parts[4:], parts[0] * parts[1], parts[2] * parts[3]]
        signal = _standard(sum(rng.choice([-1, 1]) * _standard(part) for part in parts))
    return _target(signal + _noise(table, rng), kind, rng), set(true.tolist())


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)


def _as_numbers(column: pd.Series, rng: np.random.Generator) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return _standard(column.fillna(column.median()).to_numpy(float))
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return _standard(rng.standard_normal(codes.max() + 1)[codes])


def _curved(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    curve = _CURVES[rng.integers(len(_CURVES))](values)
    return curve if len(np.unique(values)) > 2 and curve.std() > 0 else values


def _noise(table: Table, rng: np.random.Generator) -> np.ndarray:
    """With groups or time, half of it is shared by a group, or is a slow autoregression."""
    parts = [rng.standard_normal(len(table.X))]
    if table.groups is not None:
        codes = pd.factorize(table.groups)[0]
        parts.append(rng.standard_normal(codes.max() + 1)[codes])
    if table.time is not None:
        codes = pd.factorize(table.time, sort=True)[0]
        parts.append(lfilter([1], [1, -0.98], rng.standard_normal(codes.max() + 1))[codes])
    return _standard(sum(map(_standard, parts)))


def _target(latent: np.ndarray, kind: str, rng: np.random.Generator) -> Target:
    """The same signal, seen as each kind of target."""
    rate = np.exp(latent.clip(-4, 4))
    if kind == "two classes":
        return Target.of(latent > np.quantile(latent, 0.7))
    if kind == "four classes":
        return Target.of(pd.qcut(latent, 4, labels=False), "classification")
    if kind == "counts":
        exposure = rng.uniform(0.5, 2, len(rate))
        return Target.of(rng.poisson(rate * exposure), exposure=exposure)
    if kind == "survival":
        event, censoring = rng.exponential(1 / rate), rng.exponential(2, len(rate))
        return Target.of(np.minimum(event, censoring), event=event <= censoring)
    return Target.of(rate if kind == "skewed" else latent, "regression")


KINDS = ("quantity", "skewed", "two classes", "four classes", "counts", "survival")
