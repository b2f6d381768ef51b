"""The linear algebra and the binned forest that selectors and models share."""

from harness.models.forest import ForestClassifier, ForestRegressor
from harness.models.logistic import Logistic

__all__ = ["ForestClassifier", "ForestRegressor", "Logistic"]
