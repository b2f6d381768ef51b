"""Support vector regression that does not depend on the target's units."""

from typing import Any, Self

import numpy as np
from sklearn.svm import SVR


class ScaledSVR(SVR):
    """`C` and `epsilon` apply to the standardised target."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.y_mean_, self.y_scale_ = np.mean(y), np.std(y) or 1.0
        return super().fit(X, (np.asarray(y) - self.y_mean_) / self.y_scale_, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        return super().predict(X) * self.y_scale_ + self.y_mean_
