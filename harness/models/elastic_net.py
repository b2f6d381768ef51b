"""Elastic-net linear and logistic models, refitted along a path of penalties."""

import numpy as np

from harness.data.target import Target
from harness.models.logistic import link, outputs_of

_TOLERANCE = 1e-12


class ElasticNetPath:
    """Minimises mean loss + penalty x (l1_ratio |w| + (1 - l1_ratio) w² / 2), for centred `X`.

    Means and centring are under the target's weights.

    Coordinate descent runs on the Gram matrix of a working set, which grows until no other
    column violates the optimality conditions. Classes reweight it, as Newton's method does.
    """

    def __init__(
        self, X: np.ndarray, target: Target, l1_ratio: float, unpenalised: np.ndarray
    ) -> None:
        self._X, self._l1_ratio, self._penalised = X, l1_ratio, 1.0 - unpenalised
        self._is_logistic = bool(target.n_classes)
        y, self._shares = target.values, target.row_weights / target.row_weights.sum()
        self._outputs = outputs_of(y) if self._is_logistic else (y - self._shares @ y)[None]
        self._scale = self._outputs.var(axis=1).max() or 1.0
        self.coefficients = np.zeros((len(self._outputs), X.shape[1]))
        self._intercepts = np.zeros((len(self._outputs), 1))
        self._working, self._gram = np.empty(0, np.intp), np.empty((0, 0))
        self._design = np.empty((0, len(X)))
        self._admit(np.flatnonzero(unpenalised))
        self._solve(0.0)
        largest = (self.pull() * self._penalised).max() / l1_ratio
        self.largest_penalty = largest if largest > 1e-10 * np.sqrt(self._scale) else 0.0

    def pull(self) -> np.ndarray:
        """The size of the loss's gradient for each column."""
        return np.abs(((self._outputs - self._fitted()) * self._shares) @ self._X).max(axis=0)

    def fit(self, penalty: float) -> None:
        while True:
            self._solve(penalty)
            if len(self._working) == self._X.shape[1]:
                return
            pull = self.pull()
            pull[self._working] = 0.0
            violating = np.flatnonzero(pull > penalty * self._l1_ratio * (1 + 1e-9))
            if not len(violating):
                return
            # The strongest few at a time: most of the others fall back once those are in.
            strongest = np.argsort(-pull[violating].round(12), kind="stable")
            self._admit(np.sort(violating[strongest[: max(20, len(self._working) // 2)]]))

    def _admit(self, columns: np.ndarray) -> None:
        self._working = np.append(self._working, columns)
        self._design = np.vstack([self._design, self._X.T[columns]])
        if not self._is_logistic:
            border = (self._X.T[columns] * self._shares) @ self._design.T
            self._gram = np.block([[self._gram, border[:, : len(self._gram)].T], [border]])

    def _fitted(self) -> np.ndarray:
        linear = self.coefficients[:, self._working] @ self._design + self._intercepts
        return link(linear) if self._is_logistic else linear

    def _solve(self, penalty: float) -> None:
        penalties = penalty * self._penalised[self._working]
        for _ in range(100 if self._is_logistic else 1):
            moves = [self._step(output, penalties) for output in range(len(self._outputs))]
            if max(moves) < 1e-8:
                return

    def _step(self, output: int, penalties: np.ndarray) -> float:
        """Solve one output's quadratic model. Returns how far the fit moved."""
        from harness.models.descent import descend

        fitted, start = self._fitted()[output], self.coefficients[output, self._working]
        residuals = (self._outputs[output] - fitted) * self._shares
        l1, l2 = penalties * self._l1_ratio, penalties * (1 - self._l1_ratio)
        gradient, tolerance = self._design @ residuals, _TOLERANCE * self._scale
        if not self._is_logistic:
            self.coefficients[output, self._working] = descend(
                self._gram, gradient, start, l1, l2, tolerance
            )
            return 0.0
        moving = np.flatnonzero((start != 0) | (np.abs(gradient) > l1))
        weights = np.maximum(fitted * (1 - fitted), 1e-5) * self._shares
        means = self._design[moving] @ weights / weights.sum()
        weighted = (self._design[moving] - means[:, None]) * np.sqrt(weights)
        gram, gradient = weighted @ weighted.T, gradient[moving] - means * residuals.sum()
        found = descend(gram, gradient, start[moving], l1[moving], l2[moving], tolerance)
        change, shift = found - start[moving], residuals.sum() / weights.sum()
        # The quadratic model holds only nearby, so no row's logit moves far in one step.
        reach = np.abs(change @ self._design[moving] + shift - means @ change).max()
        damping = min(1.0, 3 / reach) if reach else 1.0
        self.coefficients[output, self._working[moving]] += damping * change
        self._intercepts[output] += damping * (shift - means @ change)
        return float(change @ gram @ change + shift**2 * weights.sum())
