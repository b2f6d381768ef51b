"""Our own models, and the linear algebra and the trees that selectors share with them."""

from harness.models.booster import Booster
from harness.models.forest import ForestClassifier, ForestRegressor
from harness.models.linear import TunedLinear
from harness.models.logistic import Logistic

__all__ = ["Booster", "ForestClassifier", "ForestRegressor", "Logistic", "TunedLinear"]
