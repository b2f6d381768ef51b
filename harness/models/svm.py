"""Support vector regression that does not depend on the target's units."""

from typing import Any, Self

import numpy as np
from sklearn.svm import SVR
from sklearn.utils import check_X_y


class ScaledSVR(SVR):
    """`C` and `epsilon` apply to the standardised target."""

    def fit(self, X: Any, y: Any) -> Self:
        y = check_X_y(X, y, accept_sparse="csr", y_numeric=True, estimator=self)[1]
        self.y_mean_, self.y_scale_ = np.mean(y), np.std(y) or 1.0
        return super().fit(X, (y - self.y_mean_) / self.y_scale_)

    def predict(self, X: Any) -> np.ndarray:
        return super().predict(X) * self.y_scale_ + self.y_mean_
