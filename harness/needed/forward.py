"""Forward selection of terms by least squares, on their Gram matrix alone."""

import copy

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.special import chdtri

from harness.needed.terms import Terms

# A term with less of its variance left than this is already in the model, up to rounding.
MIN_LEFT = 1e-8
# The squared t statistic that is significant at 5%.
_RELATED_BAR = 3.84


class Fit:
    """The projection of every term, responses too, on the `chosen` ones."""

    def __init__(self, terms: Terms, chosen: list[int]) -> None:
        self.terms, self.chosen = terms, []
        # Row i holds every term's coordinate on the i-th chosen one, after Gram-Schmidt.
        self._rows = np.empty((len(chosen) + 32, len(terms)))
        if len(chosen):
            # Pivoting leaves out a term that rounding has made a mix of the others.
            lower, order, rank, _ = dpstrf(terms.gram[np.ix_(chosen, chosen)], MIN_LEFT, lower=1)
            self.chosen = [chosen[at - 1] for at in order[:rank]]
            self._rows[:rank] = solve_triangular(
                lower[:rank, :rank], terms.gram[self.chosen], lower=True, check_finite=False
            )
        self.left = terms.gram.diagonal() - np.einsum("ij,ij->j", *[self.coordinates] * 2)

    @property
    def coordinates(self) -> np.ndarray:
        return self._rows[: len(self.chosen)]

    @property
    def freedom(self) -> int:
        return self.terms.sample.freedom - len(self.chosen)

    def copy(self) -> "Fit":
        other = copy.copy(self)
        other.chosen, other._rows, other.left = [*self.chosen], self._rows.copy(), self.left.copy()
        return other

    def products(self, some: np.ndarray) -> np.ndarray:
        """Of what is left of `some` terms, with what is left of every term."""
        return self.terms.gram[some] - self.coordinates[:, some].T @ self.coordinates

    def solve(self, coordinates: np.ndarray, transposed: bool = False) -> np.ndarray:
        """From coordinates to coefficients of the chosen terms; transposed, from products."""
        upper = self.coordinates[:, self.chosen]
        return solve_triangular(upper, coordinates, trans=int(transposed), check_finite=False)

    def residuals(self, some: np.ndarray) -> np.ndarray:
        vectors = self.terms.vectors
        return vectors[some] - self.solve(self.coordinates[:, some]).T @ vectors[self.chosen]

    def add(self, term: int) -> None:
        if self.left[term] < MIN_LEFT:
            return
        products = self.terms.gram[term] - self.coordinates[:, term] @ self.coordinates
        row = products / np.sqrt(self.left[term])
        if len(self.chosen) == len(self._rows):
            self._rows = np.vstack([self._rows, np.empty_like(self._rows)])
        self._rows[len(self.chosen)] = row
        self.chosen.append(term)
        self.left -= row * row

    def explain(
        self,
        some: np.ndarray,
        mix: np.ndarray,
        allowed: np.ndarray,
        bars: np.ndarray,
        limit: int,
        response: int | None = None,
    ) -> None:
        """Add up to `limit` terms, while one explains a row of `mix @ some` beyond its bar.

        A bar is a squared t statistic. The levels of a category may also enter together. With a
        `response`, a term must be related to that too, as any confounder is.
        """
        terms, stop = self.terms, len(self.chosen) + limit
        products = mix @ self.products(some)
        left = np.einsum("ij,ij->i", products[:, some], mix)
        floor = MIN_LEFT * np.einsum("ij,jk,ik->i", mix, terms.gram[np.ix_(some, some)], mix)
        while len(self.chosen) < stop:
            known = len(self.chosen)
            variance = np.where(left > floor, left, np.inf)[:, None] / max(1, self.freedom)
            spread = np.where(
                allowed & (self.left > MIN_LEFT), self.left * terms.design_effects, np.inf
            )
            gains = products**2 / variance / spread
            best = gains.max(axis=0) - bars
            if response is not None:
                shared = self.products(np.array([response]))[0] ** 2 * self.freedom
                best[shared < _RELATED_BAR * self.left[response] * self.left] = -1.0
            if best.max() > 0:
                self.add(int(best.argmax()))
            else:
                for term in self._joint_levels(gains)[: stop - known]:
                    self.add(term)
            if len(self.chosen) == known:
                return
            rows = self.coordinates[known:]
            shares = mix @ rows[:, some].T
            products -= shares @ rows
            left -= (shares**2).sum(axis=1)

    def _joint_levels(self, gains: np.ndarray) -> np.ndarray:
        """The levels of the category that is most significant as a whole, if any is."""
        terms = self.terms
        levels = np.flatnonzero(terms.is_level & (gains[:, : terms.n_main] > 0).any(axis=0))
        if not len(levels):
            return levels
        columns = terms.column[levels]
        totals = np.max([np.bincount(columns, each[levels]) for each in gains], axis=0)
        excess = totals - chdtri(np.bincount(columns).clip(1), 0.1 / terms.n_main)
        levels = levels[(columns == excess.argmax()) & (excess.max() > 0)]
        return levels[np.argsort(-gains[:, levels].max(axis=0), kind="stable")]
