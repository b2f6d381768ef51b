"""What the selectors that fit a model of their own have in common."""

from dataclasses import dataclass
from typing import Any

from harness.data.target import Target
from harness.errors import require_number
from harness.evidence.metrics import Metric, metric_for
from harness.models.fitting import check_model
from harness.selectors.base import Selector
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class WithModel(Selector):
    """`model` selects; it has nothing to do with the model that predicts."""

    model: Any = None

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if self.model is not None:
            check_model(self.model, target, f"{key}.model")


@dataclass(kw_only=True, repr=False, eq=False)
class WithInnerFolds(WithModel):
    """Scores `model` on `folds` inner folds by `metric` (the run's own, if unset)."""

    folds: int = 5
    metric: str | None = None

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.folds", self.folds, 2, whole=True)
        metric_for(self.metric, target)

    def inner_metric(self, problem: Problem) -> Metric:
        return problem.metric if self.metric is None else metric_for(self.metric, problem.target)
