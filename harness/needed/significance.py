"""Does a cluster tell something about the target that the other features do not?

The test is post-double-selection (Belloni, Chernozhukov and Hansen, arXiv 1201.0224). It adjusts
for the terms of other features that predict the target, and for those that predict the tested
term, so that a term which both searches miss can bias it only by a product of two small errors.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc

from harness.data.layout import Layout
from harness.models import TunedLinear
from harness.models.learner import Training
from harness.needed.forward import MIN_LEFT, Fit
from harness.needed.sample import Grouping, Sample
from harness.needed.sandwich import robust_p_value
from harness.needed.similarity import unit_length
from harness.needed.terms import Terms

_PRODUCT_ROUNDS = 5
_PRODUCTS_A_ROUND = 100
_MAX_MODEL_TERMS = 600
_MAX_PROBES = 5


class Probe(NamedTuple):
    """Terms to test together against one response. A cluster's `weight`s add to at most 1."""

    p_value: float
    weight: float
    terms: np.ndarray
    response: int
    feature: int


class WorkingModel:
    """A sparse model of the target on `features`, from which any cluster can be taken out."""

    def __init__(
        self, X: Any, layout: Layout, features: np.ndarray, keep: np.ndarray, sample: Sample
    ) -> None:
        forms = sample.responses()
        self.terms = terms = Terms(X, layout, features, sample, np.vstack(forms))
        self._sample, self._unscreened = sample, len(layout.usable) / len(features)
        self._limit = min(_MAX_MODEL_TERMS, sample.freedom // 3)
        # Adjusting for `keep` must not wait for evidence, as long as rows remain.
        start = Fit(terms, [])
        kept = terms.reads[:, keep[features]].any(axis=1)
        for term in np.flatnonzero(kept & (terms.is_leading | terms.is_level))[: self._limit]:
            start.add(term)
        # A skewed target may be simple in its own units or in normal scores: take the better fit.
        fits = []
        for responses in np.split(np.arange(terms.n_responses), len(forms)):
            self._responses, fit = responses, start.copy()
            self._explain_target(fit)
            fits.append((fit.left[responses].sum(), responses, fit))
        _, self._responses, self.fit = min(fits, key=lambda each: each[0])
        for _ in range(_PRODUCT_ROUNDS):
            active = self.fit.chosen
            residuals = self.fit.residuals(self._responses)
            terms.add_steps(residuals, np.array(active, int))
            terms.add_products(residuals, np.array(active, int), _PRODUCTS_A_ROUND)
            self.fit = Fit(terms, active)
            self._explain_target(self.fit)
            if len(self.fit.chosen) == len(active):
                break
        self._main = [np.flatnonzero(terms.owner == at) for at in range(len(features))]

    def differs_among(self, strata: Grouping) -> bool:
        """Whether the residuals' means do, by an F-test at 1%."""
        residuals = unit_length(self.fit.residuals(self._responses))
        roots = self._sample.root_weights
        share = (strata.sums(residuals * roots) ** 2 / strata.sums(roots[None] ** 2)).sum(axis=1)
        return bool(_beta_tail(share.mean(), strata.count - 1, self.fit.freedom) < 0.01)

    def without(self, cluster: np.ndarray) -> Fit:
        """The model refitted with no term that reads the cluster. Copy it before adding to it."""
        reads = self.terms.reads[:, cluster].any(axis=1)
        if not reads[self.fit.chosen].any():
            return self.fit
        fit = Fit(self.terms, [term for term in self.fit.chosen if not reads[term]])
        self._explain_target(fit, ~reads)
        return fit

    def probes(self, cluster: np.ndarray, fit: Fit) -> list[Probe]:
        """The most promising tests of the cluster, by their F-tests in `fit`.

        A member's leading terms, its whole curve or set of levels, and its steps and products
        share its part of the error as a half and two quarters (weighted Bonferroni).
        """
        terms, responses = self.terms, self._responses
        products = fit.products(responses)
        left = np.where(fit.left[responses] > MIN_LEFT, fit.left[responses], np.inf)
        shares = products**2 / left[:, None] / np.where(fit.left > MIN_LEFT, fit.left, np.inf)
        share, found = 1 / len(cluster) / len(responses), []
        for feature in cluster:
            main = self._main[feature]
            leading = main[terms.is_leading[main]]
            crossed = terms.n_main + np.flatnonzero(terms.reads[terms.n_main :, feature])
            singles = (0.75 if len(main) == 1 else 0.5) / max(1, len(leading))
            tried = max(1.0, float(terms.products_tried[feature])) * self._unscreened
            for some, weight in ((leading, singles * share), (crossed, 0.25 / tried * share)):
                p_values = _beta_tail(shares[:, some], 1, fit.freedom)
                for response, at in zip(*np.nonzero(p_values < weight), strict=True):
                    p_value = p_values[response, at]
                    found.append(Probe(p_value, weight, some[[at]], responses[response], feature))
            if len(main) > 1:
                explained = ((products[:, main] @ (basis := _whitener(fit, main))) ** 2).sum(axis=1)
                p_values = _beta_tail(explained / left, basis.shape[1], fit.freedom)
                for response, p_value in zip(responses, p_values, strict=True):
                    found.append(Probe(p_value, 0.25 * share, main, response, feature))
        return sorted(found, key=lambda each: each.p_value / each.weight)[:_MAX_PROBES]

    def least_p_value(self, cluster: np.ndarray) -> float:
        """A quick lower bound for what `test` gives."""
        if self.terms.reads[:, cluster][self.fit.chosen].any():
            return 0.0
        return min([1.0, *(each.p_value / each.weight for each in self.probes(cluster, self.fit))])

    def test(self, cluster: np.ndarray) -> tuple[float, int]:
        """The cluster's p-value, and its member that shows the most."""
        fit, best = self.without(cluster), (1.0, int(cluster[0]))
        allowed = ~self.terms.reads[:, cluster].any(axis=1)
        for probe in self.probes(cluster, fit):
            # A probe must pass its F-test too, so one that fails it needs no more work.
            if probe.p_value / probe.weight < best[0]:
                p_value = max(probe.p_value, self._adjusted(probe, fit.copy(), allowed))
                best = min(best, (p_value / probe.weight, probe.feature))
        return best

    def _adjusted(self, probe: Probe, fit: Fit, allowed: np.ndarray) -> float:
        """The probe's p-value after the second selection."""
        response, some = np.array([probe.response]), probe.terms
        stop = min(len(fit.chosen) + self._limit, 2 * self._sample.freedom // 3)
        while True:
            # What is tested is the curve that fits best, and that moves as terms come in.
            known, basis = len(fit.chosen), _whitener(fit, some)
            mix = fit.products(response)[:, some] @ basis @ basis.T
            fit.explain(
                some, mix, self._selectable(allowed), self._bars(), stop - known, probe.response
            )
            if len(fit.chosen) == known or len(some) == 1:
                break
        basis = _whitener(fit, some)
        if not 0 < basis.shape[1] < fit.freedom or fit.left[probe.response] < MIN_LEFT:
            return 1.0
        both = fit.residuals(np.append(response, some))
        residual, directions = both[0], basis.T @ both[1:]
        slopes = directions @ residual
        usual = _beta_tail(slopes @ slopes / (residual @ residual), len(slopes), fit.freedom)
        if usual > probe.weight:
            return 1.0
        fitted = unit_length((slopes @ directions)[None])[0]
        robust = (
            robust_p_value(fit, units, residual, fitted, len(slopes))
            for units in self._sample.units
        )
        # The F-test fails under unequal variances, and the robust test on a few unanimous rows.
        return max(usual, *robust)

    def _explain_target(self, fit: Fit, allowed: np.ndarray | bool = True) -> None:
        mix, limit = np.eye(len(self._responses)), self._limit - len(fit.chosen)
        fit.explain(self._responses, mix, self._selectable(allowed), self._bars(), limit)

    def _selectable(self, allowed: np.ndarray | bool) -> np.ndarray:
        return allowed & (np.arange(len(self.terms)) >= self.terms.n_responses)

    def _bars(self) -> np.ndarray:
        """The risk inflation criterion (Foster and George 1994): 2 log(candidates)."""
        terms = self.terms
        candidates = np.full(
            len(terms), max(terms.n_main, terms.products_tried.sum() / 2 * self._unscreened), float
        )
        candidates[: terms.n_main] = terms.n_main * self._unscreened
        return 2 * np.log(candidates)


def working_model(
    X: Any, layout: Layout, features: np.ndarray, keep: np.ndarray, sample: Sample
) -> WorkingModel:
    """For survival, the terms of a first model make a Cox model, around which the second works."""
    model = WorkingModel(X, layout, features, keep, sample)
    if sample.target.kind != "survival" or not model.fit.chosen:
        return model
    design = (model.terms.vectors[model.fit.chosen] / sample.root_weights).T
    design *= np.sqrt(len(design))
    risk = TunedLinear(alpha=1.0).learn(design, Training(sample.target)).predictions(design)
    return WorkingModel(X, layout, features, keep, replace(sample, risk=risk))


def _whitener(fit: Fit, some: np.ndarray) -> np.ndarray:
    """Terms x directions: the mixes of `some` whose residuals are orthonormal."""
    coordinates = fit.coordinates[:, some]
    values, vectors = np.linalg.eigh(
        fit.terms.gram[some[:, None], some] - coordinates.T @ coordinates
    )
    return vectors[:, values > MIN_LEFT] / np.sqrt(values[values > MIN_LEFT])


def _beta_tail(share: Any, terms: int, freedom: int) -> Any:
    """The chance that `terms` random directions among `freedom` explain this share: an F-test."""
    if not 0 < terms < freedom:
        return np.ones_like(share)
    return betainc((freedom - terms) / 2, terms / 2, np.clip(1 - share, 0, 1))
