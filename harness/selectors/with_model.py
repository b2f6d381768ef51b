"""What the selectors that fit a model of their own have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from sklearn.linear_model import Ridge

from harness.data.target import Target
from harness.errors import require_number
from harness.evidence.metrics import Metric, metric_for
from harness.models.fitting import check_model
from harness.models.linear import TunedLinear
from harness.models.logistic import Logistic
from harness.models.ridge import ridge_penalty
from harness.selectors.base import Selector
from harness.selectors.importance import ModelOn
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class WithModel(Selector):
    """A selector that fits a model of its own.

    Parameters
    ----------
    model : estimator
        The model that selects. It has nothing to do with the one that predicts.
    """

    model: Any = None

    takes_weights = takes_survival = True  # `check` asks the model

    @abstractmethod
    def default_model(self, target: Target) -> Any: ...

    def model_on(self, problem: Problem) -> ModelOn:
        model = self.default_model(problem.target) if self.model is None else self.model
        return ModelOn(model, problem, self.seed(problem))

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if self.model is not None:
            seen = target.for_filters() if self.reads_residuals else target
            check_model(self.model, seen, f"{key}.model")


def plain_linear_model(target: Target) -> Any:
    """Ridge or logistic regression, which update a column at a time; for survival, Cox's."""
    if target.kind == "survival":
        return TunedLinear()
    return Logistic() if target.n_classes else Ridge()


@dataclass(kw_only=True, repr=False, eq=False)
class WithInnerFolds(WithModel):
    """A selector that scores its model on inner folds.

    Parameters
    ----------
    folds : int
        How many. They keep groups whole, or run forward in time.
    metric : name, scorer or function
        The run's own, if unset.
    """

    folds: int = 5
    metric: Any = None

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.folds", self.folds, 2, whole=True)
        metric_for(self.metric, target)

    def inner_metric(self, problem: Problem) -> Metric:
        if self.metric is not None:
            return metric_for(self.metric, problem.target)
        is_ridge = ridge_penalty(self.model_on(problem).model) is not None
        # Ridge can predict below 0, where a deviance would punish the most useful features most.
        if is_ridge and problem.metric.loss in ("poisson", "tweedie"):
            return metric_for("rmse", problem.target)
        return problem.metric
