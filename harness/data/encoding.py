"""How the levels of one categorical column become numbers."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from harness.data.folds import Split
from harness.data.target import Amounts, Counts, Target


class Labelled(NamedTuple):
    """A column as each row's position among its `labels`. A blank is the label ""."""

    codes: np.ndarray
    labels: np.ndarray

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> Self:
        codes, distinct = pd.factorize(values + 0.0, sort=True, use_na_sentinel=False)
        labels = ["" if np.isnan(each) else str(each).removesuffix(".0") for each in distinct]
        return cls(codes, np.array(labels, dtype=object))

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.labels))


@dataclass(frozen=True)
class Levels:
    """Numbers a column's commonest labels from 0. Any other label gets `len(self)`."""

    numbers: dict[str, int]

    @classmethod
    def commonest(cls, column: Labelled, limit: int | None = None, min_rows: int = 1) -> Self:
        counts = column.counts()
        common = np.sort(np.argsort(-counts, kind="stable")[:limit])
        common = common[counts[common] >= min_rows]
        return cls({label: number for number, label in enumerate(column.labels[common])})

    def __len__(self) -> int:
        return len(self.numbers)

    def of(self, column: Labelled) -> np.ndarray:
        numbers, other = self.numbers, len(self)
        return np.array([numbers.get(each, other) for each in column.labels], np.intp)[column.codes]


@dataclass(frozen=True)
class Indicators:
    """A 0/1 column for each common level, and one for the rest if training had any.

    An unseen level joins the rest, or sets no indicator.
    """

    levels: Levels
    width: int

    @classmethod
    def fit(cls, column: Labelled, max_levels: int, min_rows: int) -> Self:
        levels = Levels.commonest(column, max_levels, min_rows)
        return cls(levels, len(levels) + int(np.count_nonzero(column.counts()) > len(levels)))

    def write(self, column: Labelled, zeros: np.ndarray) -> None:
        number = self.levels.of(column)
        rows = np.flatnonzero(number < self.width)
        zeros[rows, number[rows]] = 1.0

    def suffixes(self) -> list[str]:
        return [f"={label}" for label in [*self.levels.numbers, "(rare)"][: self.width]]


@dataclass(frozen=True)
class TargetEncoding:
    """Each level's mean target, shrunk towards the overall mean (Micci-Barreca 2001).

    Classes have a column each, but two share one. Counts and amounts are encoded by the logarithm
    of the mean, which is the scale of their models. An unseen level gets 0, as an average one does.
    """

    levels: Levels
    effects: np.ndarray  # (levels + 1) x outputs

    @classmethod
    def fit(
        cls, column: Labelled, target: Target, splits: list[Split], max_outputs: int
    ) -> tuple[Self, np.ndarray]:
        """The encoding for new rows, and the training rows' own, from the other folds' targets.

        Under time, the earliest rows have no past to be encoded from, and get 0.
        """
        levels = Levels.commonest(column)
        number, weights = levels.of(column), target.row_weights
        outputs = responses(target, max_outputs)
        effects = np.zeros((len(levels) + 1, len(outputs)))
        out_of_fold = np.zeros((len(number), len(outputs)))
        as_ratio = isinstance(target, Counts | Amounts)
        for at, y in enumerate(outputs):
            prior = _prior_weight(number, y, weights)
            effects[:, at] = _effects(number, y, weights, len(effects), prior, as_ratio)
            for train, test in splits:
                own = _effects(
                    number[train], y[train], weights[train], len(effects), prior, as_ratio
                )
                out_of_fold[test, at] = own[number[test]]
        spread = out_of_fold.std(axis=0)
        spread[spread == 0] = 1.0
        return cls(levels, effects / spread), out_of_fold / spread

    @property
    def width(self) -> int:
        return self.effects.shape[1]

    def write(self, column: Labelled, zeros: np.ndarray) -> None:
        zeros[:] = self.effects[self.levels.of(column)]

    def suffixes(self) -> list[str]:
        if self.width == 1:
            return [" (encoded)"]
        return [f" (encoded {at + 1})" for at in range(self.width)]


def responses(target: Target, limit: int) -> np.ndarray:
    """Outputs x rows: the values, or the indicators of the `limit` commonest classes."""
    target = target.for_filters()
    if not target.n_classes:
        return target.values[None]
    counts = np.bincount(target.values, minlength=target.n_classes)
    common = np.sort(np.argsort(-counts, kind="stable")[:limit])
    classes = np.array([target.positive]) if target.n_classes == 2 else common
    return (target.values == classes[:, None]).astype(float)


def _prior_weight(number: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The variance within levels over that between them, as one-way random effects have it.

    With level weights W, the weighted squares between L levels have the expectation
    (L - 1) within + (sum(W) - sum(W²) / sum(W)) between.
    """
    sizes, total = np.bincount(number, weights), weights.sum()
    means = np.bincount(number, weights * y) / sizes
    within = weights @ (y - means[number]) ** 2 / (len(y) - len(sizes))
    squares = sizes @ (means - weights @ y / total) ** 2
    between = (squares - (len(sizes) - 1) * within) / (total - sizes @ sizes / total)
    # The bounds keep the effects from vanishing, and a level of zeros from a logarithm of 0.
    return float(np.clip(within / between, weights.mean() / 10, total)) if between > 0 else total


def _effects(
    number: np.ndarray, y: np.ndarray, weights: np.ndarray, count: int, prior: float, as_ratio: bool
) -> np.ndarray:
    mean = np.average(y, weights=weights)
    sizes = np.bincount(number, weights, count)
    excess = np.bincount(number, weights * (y - mean), count) / (sizes + prior)
    return np.log1p(excess / mean) if as_ratio and mean > 0 else excess
