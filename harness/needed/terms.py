"""The terms of the working model: lines, curves, levels and blanks, and products of them."""

from typing import Any

import numpy as np

from harness.data.columns import blocks
from harness.data.layout import Layout
from harness.needed.sample import Sample
from harness.needed.similarity import cells, level_indicators, quantiles, unit_length

_MAX_FACTORS = 600
_MAX_FACTOR_LEVELS = 8


def waves_for(rows: int) -> int:
    """How many cosines make a curve. The cube root undersmooths, as an adjustment must."""
    return int(np.clip(rows ** (1 / 3) / 2, 2, 10))


class Terms:
    """Vectors over the sample's rows, of which the first are responses, and their Gram matrix.

    `reads` is terms x features. A `leading` term is tested by itself, and is a factor of products.
    """

    def __init__(
        self, X: Any, layout: Layout, features: np.ndarray, sample: Sample, responses: np.ndarray
    ) -> None:
        part = layout.take(features)
        values = cells(X, sample.rows, layout.columns(features))
        self.sample, self._is_bundle = sample, part.widths > 1
        self.vectors, self.column, self.is_leading = _main_terms(
            responses, values, part.is_indicator
        )
        self.is_level = (self.column >= 0) & part.is_indicator[self.column]
        self.owner = np.where(self.column >= 0, part.owner[self.column], -1)
        self.reads = self.owner[:, None] == np.arange(len(features))
        self.n_responses, self.n_main = len(responses), len(self.owner)
        self._factors = np.empty(self.vectors.shape, np.float32)
        for block in blocks(*self.vectors.shape):
            self._factors[block] = as_factors(self.vectors[block])
            self.vectors[block] = sample.standardised(self.vectors[block])
        self._numbers, self._number_owner = (
            values[~part.is_indicator],
            part.owner[~part.is_indicator],
        )
        self.gram = self.vectors @ self.vectors.T
        self.design_effects = sample.design_effects(self.vectors, self.vectors[: len(responses)])
        # For each feature, how many products that read it were looked at.
        self.products_tried = np.zeros(len(features))
        self._products: set[tuple[int, int]] = set()

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def varies(self) -> np.ndarray:
        """For each feature, whether anything of it is left within the strata."""
        return self.reads[np.flatnonzero(self.gram.diagonal()[: self.n_main])].any(axis=0)

    def add_steps(self, residuals: np.ndarray, active: np.ndarray) -> None:
        """For each numeric column of the model, add the threshold that best splits the residuals.

        Smooth curves miss a jump, and any column that sees the jump would look needed.
        """
        columns = np.flatnonzero(self.reads[active].any(axis=0)[self._number_owner])
        values, rows = self._numbers[columns], residuals.shape[1]
        order = np.argsort(values, axis=1)
        ordered, below = np.take_along_axis(values, order, axis=1), np.arange(1, rows)
        weighted = residuals * self.sample.root_weights
        sums = np.max([each[order].cumsum(axis=1)[:, :-1] ** 2 for each in weighted], axis=0)
        scores = sums / (below * (rows - below)) * (ordered[:, :-1] < ordered[:, 1:])
        thresholds = np.take_along_axis(ordered, scores.argmax(axis=1)[:, None], axis=1)
        reads = self._number_owner[columns, None] == np.arange(self.reads.shape[1])
        self._extend((values > thresholds).astype(float), reads)

    def add_products(self, residuals: np.ndarray, active: np.ndarray, count: int) -> None:
        """Add the `count` products that best follow the residuals, as MARS does (Friedman 1991).

        One factor is a leading term, and the other is that or a term of the model so far.
        """
        in_model = self.reads[active].any(axis=0)
        leading = np.flatnonzero(self.is_leading)
        leading = leading[np.argsort(~in_model[self.owner[leading]], kind="stable")][:_MAX_FACTORS]
        left = np.union1d(leading, active)
        right = np.union1d(leading, active[self.reads[active].sum(axis=1) == 1])
        weighted = residuals * self.sample.root_weights
        scores = product_scores(self._factors[left], self._factors[right], weighted)
        owners = self.reads[right].argmax(axis=1)
        scores[self.reads[left][:, owners] & ~self._is_bundle[owners]] = 0.0
        tried = self.reads[left].sum(axis=0) * len(right) + in_model * residuals.shape[1]
        self.products_tried = np.maximum(self.products_tried, tried)
        pairs: list[tuple[int, int]] = []
        for at in np.argsort(-scores, axis=None)[: 4 * count]:
            one, other = sorted((int(left[at // len(right)]), int(right[at % len(right)])))
            if len(pairs) < count and scores.flat[at] > 0 and (one, other) not in self._products:
                self._products.add((one, other))
                pairs.append((one, other))
        if pairs:
            ones, others = np.transpose(pairs)
            raw = self._factors[ones].astype(float) * self._factors[others]
            self._extend(raw, self.reads[ones] | self.reads[others])

    def _extend(self, raw: np.ndarray, reads: np.ndarray) -> None:
        new = self.sample.standardised(raw)
        across = new @ self.vectors.T
        self.gram = np.block([[self.gram, across.T], [across, new @ new.T]])
        self.vectors = np.vstack([self.vectors, new])
        self._factors = np.vstack([self._factors, as_factors(raw)])
        self.reads = np.vstack([self.reads, reads])
        effects = self.sample.design_effects(new, self.vectors[: self.n_responses])
        self.design_effects = np.append(self.design_effects, effects)


def product_scores(a: np.ndarray, b: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each pair of factors, the squared z statistic of their product on its best residual."""
    residuals = unit_length(residuals.astype(np.float32))
    # Midway between the usual variance and the robust one, so that single rows win nothing.
    squares = (residuals**2).mean(axis=0)
    variance = (a * a * ((squares + squares.mean()) / 2)) @ (b * b).T
    scores = np.zeros_like(variance)
    for residual in residuals:
        np.maximum(scores, ((a * residual) @ b.T) ** 2, out=scores)
    return scores / (variance + 1e-20)


def as_factors(raw: np.ndarray) -> np.ndarray:
    centred = raw - raw.mean(axis=1, keepdims=True)
    return (unit_length(centred) * np.sqrt(raw.shape[1])).astype(np.float32)


def _main_terms(
    responses: np.ndarray, values: np.ndarray, has_levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The responses and then the terms of single columns; the column of each; whether it leads."""
    numeric = np.flatnonzero(~has_levels)
    pieces = [(responses, np.full(len(responses), -1), False)]
    by_block = (
        [(v[exists], some[exists], leads) for v, exists, leads in _numeric_terms(values[some])]
        for some in (numeric[block] for block in blocks(len(numeric), values.shape[1]))
    )
    # Kind by kind, so that all lines come before any curve.
    pieces += [piece for kind in zip(*by_block, strict=True) for piece in kind]
    for column in np.flatnonzero(has_levels):
        levels = level_indicators(values[column])
        common, rare = np.split(levels[:1] if len(levels) == 2 else levels, [_MAX_FACTOR_LEVELS])
        pieces.append((common, np.full(len(common), column), True))
        pieces.append((rare, np.full(len(rare), column), False))
    return (
        np.vstack([vectors for vectors, _, _ in pieces]),
        np.concatenate([columns for _, columns, _ in pieces]),
        np.concatenate([np.full(len(vectors), leads) for vectors, _, leads in pieces]),
    )


def _numeric_terms(values: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, bool]]:
    """Each kind of term for all columns, the columns that have it, and whether it leads.

    Curves are cosines of the quantile: nearly a smoothing spline's own basis, with no knots to
    place, and unmoved by outliers. The line and the parabola are in the column's own units.
    """
    is_blank = np.isnan(values)
    by_rank, by_value = quantiles(values)
    distinct = np.rint(0.5 / by_value.min(axis=1))
    line = np.where(is_blank, 0.0, values)
    line /= np.abs(line).max(axis=1, keepdims=True).clip(1e-300)
    line -= line.sum(axis=1, keepdims=True) / (~is_blank).sum(axis=1, keepdims=True).clip(1)
    line[is_blank] = 0.0
    # By rank alone, a value in most rows would leave the others no room to bend.
    waves = [np.ones_like(line), np.cos(np.pi * (by_rank + by_value) / 2)]
    for _ in range(1, waves_for(values.shape[1])):
        waves.append(2 * waves[1] * waves[-1] - waves[-2])
    return [
        (line, distinct > 1, True),
        (is_blank.astype(float), is_blank.any(axis=1), True),
        *((wave, distinct > k + 1, k <= 2) for k, wave in enumerate(waves) if k),
        (line**2, distinct > len(waves) + 1, False),
    ]
