"""How much two features share: Spearman's correlation, extended to categories and bundles."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import orth

from harness.data.columns import blocks
from harness.data.layout import Layout

# Features this similar are interchangeable.
INTERCHANGEABLE = 0.9

_MAX_LEVELS = 500
# A pass over every column reads about this many cells, and never fewer rows than the minimum.
_MAX_CELLS, _MIN_ROWS = 30_000_000, 500


def affordable_rows(columns: int, most: int) -> int:
    return int(np.clip(_MAX_CELLS // max(1, columns), _MIN_ROWS, most))


def max_levels(rows: int) -> int:
    """How many levels of a category are told apart. The rarer ones are pooled."""
    return int(np.clip(rows // 5, 1, _MAX_LEVELS))


def cells(X: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A dense copy of part of a matrix, as columns x rows."""
    if sparse.issparse(X):
        return X[:, columns][rows].T.toarray().astype(float)
    return X.T[np.ix_(columns, rows)].astype(float, copy=False)


def quantiles(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's place from 0 to 1 along the last axis: by rank, and among the distinct values.

    Blanks are put in the middle.
    """
    order = np.argsort(values, axis=1)
    ordered, place = np.take_along_axis(values, order, axis=1), np.arange(values.shape[1])
    present = ~np.isnan(ordered)
    starts = np.ones(values.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(np.where(starts, place, 0), axis=1)
    ends = np.where(np.roll(starts, -1, axis=1), place + 1, len(place))
    past = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    distinct = np.cumsum(starts & present, axis=1)
    by_rank, by_value = np.empty((2, *values.shape))
    for out, position, count in (
        (by_rank, (first + past) / 2, present.sum(axis=1, keepdims=True)),
        (by_value, distinct - 0.5, distinct[:, -1:]),
    ):
        np.put_along_axis(out, order, np.where(present, position / count.clip(1), 0.5), axis=1)
    return by_rank, by_value


def level_indicators(codes: np.ndarray) -> np.ndarray:
    """Levels x rows, commonest first."""
    _, level, counts = np.unique(codes, return_inverse=True, return_counts=True)
    place = np.argsort(np.argsort(-counts, kind="stable"))
    place = place.clip(max=max_levels(len(codes)))
    return (place[level] == np.arange(place.max() + 1)[:, None]).astype(float)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scales each vector in place. Zeros stay."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1.0)[:, None]
    return vectors


@dataclass(frozen=True)
class Spans:
    """Centred vectors for each feature, whose squared products with another add to a projection."""

    vectors: np.ndarray
    starts: np.ndarray
    freedom: np.ndarray

    @classmethod
    def of(cls, X: Any, layout: Layout, features: np.ndarray, rows: np.ndarray) -> Self:
        part = layout.take(features)
        values = cells(X, rows, layout.columns(features))
        ranks = np.empty_like(values)
        for block in blocks(*values.shape):
            ranks[block] = unit_length(quantiles(values[block])[0] - 0.5)
        freedom = np.ones(len(part))
        if len(ranks) == len(part) and not part.is_indicator.any():
            return cls(ranks, part.starts, freedom)
        spans = [
            _level_span(column) if has_levels else rank[None]
            for column, rank, has_levels in zip(values, ranks, part.is_indicator, strict=True)
        ]
        merged = []
        for at, (start, width) in enumerate(zip(part.starts, part.widths, strict=True)):
            span = np.vstack(spans[start : start + width])
            if width > 1 and span.any():
                span = orth(span.T).T
            merged.append(span)
            freedom[at] = max(1, len(span) - (width == 1))
        sizes = np.array([len(span) for span in merged])
        return cls(np.vstack(merged), np.cumsum(sizes) - sizes, freedom)

    def total(self, by_vector: np.ndarray, axis: int = 0) -> np.ndarray:
        if len(self.starts) == len(self.vectors):
            return by_vector
        return np.add.reduceat(by_vector, self.starts, axis=axis)

    def explained(self, other: "Spans") -> tuple[np.ndarray, np.ndarray]:
        """For each pair, the share of our feature that theirs explains, and the reverse.

        Both are adjusted R-squared, so that many levels explain nothing by chance.
        """
        trace = other.total(self.total((self.vectors @ other.vectors.T) ** 2), axis=1)
        ours, theirs, rows = self.freedom[:, None], other.freedom, self.vectors.shape[1]

        def share(of: np.ndarray, by: np.ndarray) -> np.ndarray:
            left = (1 - trace / of) * (rows - 1) / (rows - 1 - by).clip(1)
            return (1 - left).clip(0, 1)

        return share(ours, theirs), share(theirs, ours)


def _level_span(codes: np.ndarray) -> np.ndarray:
    indicators = level_indicators(codes)
    counts = indicators.sum(axis=1, keepdims=True)
    return (indicators - counts / len(codes)) / np.sqrt(counts)
