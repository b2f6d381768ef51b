"""The metrics, and how a name, a scorer or a function becomes one."""

from collections.abc import Callable

from sklearn.metrics import get_scorer_names

from harness.data.target import Target
from harness.errors import InputError, require_one_of
from harness.evidence.metrics.base import Metric, Tally, decisions, with_decisions
from harness.evidence.metrics.labels import F1, Accuracy, BalancedAccuracy
from harness.evidence.metrics.losses import MAE, R2, RMSE, Brier, LogLoss, Poisson, Tweedie
from harness.evidence.metrics.ranks import AUC, AveragePrecision, CIndex
from harness.evidence.metrics.scorers import Scorer, is_for_regression

__all__ = ["METRICS", "Metric", "MetricLike", "Tally", "decisions", "metric_for", "with_decisions"]

MetricLike = str | Metric | Callable[..., float] | None
METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        *(MAE(), RMSE(), R2(), Poisson(), Tweedie()),
        *(AUC(), AveragePrecision(), BalancedAccuracy(), Accuracy(), F1(), LogLoss(), Brier()),
        CIndex(),
    )
}


def metric_for(given: MetricLike, target: Target) -> Metric:
    """The metric that `given` names or is, or else the default one for this target."""
    if given is None or given == "auto":
        given = target.default_metric
    if isinstance(given, Metric):
        metric = given
    elif callable(given):
        _require_task("a function", "regression" if target.classes is None else target.task, target)
        metric = Scorer(given, target)
    elif isinstance(given, str) and given in METRICS:
        metric = METRICS[given]
    else:
        require_one_of("metric", given, dict.fromkeys([*METRICS, *get_scorer_names()]))
        _require_task(given, "regression" if is_for_regression(given) else "classification", target)
        metric = Scorer(given, target)
    _require_task(metric.name, metric.task, target)
    metric.check(target)
    return metric


def _require_task(name: str, task: str, target: Target) -> None:
    if task == target.task:
        return
    fitting = ", ".join(each.name for each in METRICS.values() if each.task == target.task)
    change = "set dataset.event" if task == "survival" else f"set dataset.task={task}"
    raise InputError(
        f"metric={name} is for {task}, but the task is {target.task}. Choose from {fitting}, "
        f"or {'unset dataset.event' if target.task == 'survival' else change}."
    )
