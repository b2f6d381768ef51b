"""One inner fold of a greedy search with logistic regression."""

import numpy as np

from harness.data.columns import blocks
from harness.models.fitting import over_all_classes
from harness.models.logistic import (
    MAX_NEWTON_WEIGHTS,
    class_probabilities,
    design_of,
    fit_weights,
    link,
    logistic_penalty,
    newton,
    outputs_of,
)
from harness.selectors.steps import Steps, Trials

# The curvature p(1 - p) changes by at most the change in a logit, in proportion. So a Newton step
# that moves the logits by d, as a root mean square, is off by about d² / 2.
_TRUSTED_MOVE = 0.4


class LogisticSteps(Steps):
    """Newton's method for all the candidates of one width at once, from the current weights."""

    def start(self, features: np.ndarray) -> None:
        super().start(features)
        self.alpha, self._outputs = (
            logistic_penalty(self.model) or 0.0,
            outputs_of(self.target.values),
        )
        self._present = np.unique(self.target.values)
        self._weights = np.zeros((len(self._outputs), len(self.layout.owner) + 1))
        self._refit()

    def take(self, feature: int) -> None:
        super().take(feature)
        self._refit()

    def current(self) -> np.ndarray:
        return self._predictions

    def trials(self, features: np.ndarray) -> Trials:
        inside = self.columns()
        used = np.union1d(inside, self.layout.columns(features))
        train, test = self._designs(used)
        for width in np.unique(self.layout.widths[features]):
            alike = features[self.layout.widths[features] == width]
            for part in blocks(len(alike), train.shape[1] * (len(inside) + width + 1), 1 << 17):
                own = self.layout.starts[alike[part], None] + np.arange(width)
                shared = np.broadcast_to(inside, (len(own), len(inside)))
                if self.inside[alike[0]]:
                    stays = self.layout.owner[shared] != alike[part, None]
                    subsets = shared[stays].reshape(len(own), len(inside) - width)
                else:
                    subsets = np.hstack([shared, own])
                terms = np.hstack([np.zeros((len(subsets), 1), int), subsets + 1])
                at = np.append(0, used + 1).searchsorted(terms)
                yield alike[part], self._fit(terms, train[at], test[at])[1]

    def estimates(self, features: np.ndarray) -> Trials:
        """For two classes, one Newton step for each single column that could be added.

        The step is the column's residual on those that are in, so all share one Hessian.
        """
        features = features[(self.layout.widths[features] == 1) & ~self.inside[features]]
        if self.target.n_classes != 2 or not len(features):
            return
        inside, (train, test) = self.columns(), self._split
        design, (curvature, errors) = design_of(self._X, inside), np.zeros((2, len(self._X)))
        logits = self._weights[:, np.append(0, inside + 1)] @ design
        fitted, row_weights = link(logits)[0, train], self.target.row_weights
        curvature[train] = row_weights * fitted * (1 - fitted)
        errors[train] = row_weights * (self._outputs[0] - fitted)
        weighted = np.vstack([design * curvature, errors])
        hessian = weighted[:-1] @ design.T + np.diag(self.alpha * (np.arange(len(design)) > 0))
        inverse, held_out = np.linalg.pinv(hessian, hermitian=True), design[:, test]
        for part in blocks(len(features), len(self._X), cells=1 << 17):
            X = self._X.T[self.layout.starts[features[part]]]
            products, changes = X @ weighted.T, X[:, test]
            mix, pull = products[:, :-1] @ inverse, products[:, -1]
            squares = np.square(X, out=X) @ curvature + self.alpha
            variance = squares - np.einsum("ij,ij->i", mix, products[:, :-1])
            is_new = variance > 1e-8 * squares
            changes -= mix @ held_out
            changes *= (pull / np.where(is_new, variance, np.inf))[:, None]
            moves = np.einsum("ij,ij->i", changes, changes) / len(test)
            if (trusted := is_new & (moves < _TRUSTED_MOVE**2)).any():
                after = changes[trusted] + logits[0, test]
                yield features[part][trusted], class_probabilities(after[:, None])

    def _designs(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        design = design_of(self._X, columns)
        return design.take(self._split.train, axis=1), design.take(self._split.test, axis=1)

    def _refit(self) -> None:
        terms, (train, test) = np.append(0, self.columns() + 1), self._designs(self.columns())
        weights, predictions = self._fit(terms[None], train[None], test[None])
        self._weights[:], self._predictions = 0.0, predictions[0]
        self._weights[:, terms] = weights[0]

    def _fit(
        self, terms: np.ndarray, train: np.ndarray, test: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`train` and `test` have a design for each row of `terms`."""
        weights, row_weights = self._weights[:, terms].swapaxes(0, 1), self.target.weights
        if weights[0].size <= MAX_NEWTON_WEIGHTS:
            weights = newton(train, self._outputs, self.alpha, weights, None, row_weights)[0]
        else:
            weights = np.array(
                [
                    fit_weights(each[1:].T, self._outputs, self.alpha, start, row_weights)
                    for each, start in zip(train, weights, strict=True)
                ]
            )
        shares = class_probabilities(weights @ test)
        return weights, over_all_classes(shares, self._present, self.target.n_classes)
