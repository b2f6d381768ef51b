import numpy as np
import pytest
from sklearn import metrics as reference

from harness.data.target import Target
from harness.evidence.metrics import METRICS, Tally
from harness.evidence.resampling import RESAMPLES, Bootstrap, ScoredRows
from harness.evidence.stability import nogueira, selection_shares


def scored_by_sklearn(name, y, predicted):
    if predicted.ndim == 1:
        functions = {
            "mae": reference.mean_absolute_error,
            "rmse": reference.root_mean_squared_error,
        }
        return functions.get(name, reference.r2_score)(y, predicted)
    labels, is_binary = predicted.argmax(axis=1), predicted.shape[1] == 2
    if name == "roc_auc":
        return reference.roc_auc_score(
            y, predicted[:, 1] if is_binary else predicted, multi_class="ovr"
        )
    if name == "f1":
        return reference.f1_score(y, labels, average="binary" if is_binary else "macro")
    if name == "log_loss":
        return reference.log_loss(y, predicted)
    return getattr(reference, f"{name}_score")(y, labels)


def example(classes, rows=300):
    rng = np.random.default_rng(classes)
    if not classes:
        y = 1e6 + rng.exponential(size=rows)
        return Target(y), y + rng.normal(size=rows)
    y = rng.choice(classes, rows, p=np.arange(classes, 0, -1) / sum(range(classes + 1)))
    # Few distinct votes, so that ties abound.
    votes = rng.integers(1, 4, (rows, classes)) + np.eye(classes)[y]
    return Target(y, np.arange(classes)), votes / votes.sum(axis=1, keepdims=True)


CASES = [
    (name, classes)
    for name, metric in METRICS.items()
    for classes in ([0] if metric.task == "regression" else [2, 4])
]


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_scores_equal_sklearn(name, classes):
    (target, predicted), metric = example(classes), METRICS[name]
    ours = metric.sign * metric.signed_scores(Tally(target), predicted[None])[0]
    assert ours == pytest.approx(scored_by_sklearn(name, target.values, predicted), rel=1e-9)


@pytest.mark.parametrize(("name", "classes"), CASES)
@pytest.mark.parametrize("rows", [300, 3000])
def test_the_bootstrap_spreads_like_really_resampling_rows(name, classes, rows):
    (target, predicted), metric = example(classes, rows), METRICS[name]
    each, zeros = np.arange(rows), np.zeros(rows, int)
    draws = Bootstrap(metric, ScoredRows(each, zeros, each, zeros, target)).draws([predicted])
    resamples = np.random.default_rng(1).integers(rows, size=(120, rows))
    slow = [
        metric.signed_scores(Tally(target.take(at)), predicted[None, at])[0] for at in resamples
    ]
    assert draws.inside.shape == (RESAMPLES, 1)
    assert draws.inside.std() == pytest.approx(np.std(slow), rel=0.25)


def test_auc_within_strata_is_the_mean_of_theirs():
    target, predicted = example(2)
    stratum = np.repeat([0, 1, 2], [50, 100, 150])
    each = [
        reference.roc_auc_score(target.values[stratum == at], predicted[stratum == at, 1])
        for at in range(3)
    ]
    ours = METRICS["roc_auc"].signed_scores(Tally(target, stratum=stratum), predicted[None])
    assert ours[0] == pytest.approx(np.mean(each))


def test_stability_is_one_for_agreement_and_zero_for_chance():
    rng = np.random.default_rng(0)
    by_chance = [rng.choice(100, 10, replace=False) for _ in range(200)]
    assert nogueira(selection_shares(by_chance, 100), 200) == pytest.approx(0, abs=0.01)
    assert nogueira(selection_shares(by_chance[:1] * 5, 100), 5) == 1
    # Shares 1, 1/2, 1/2, 0: unbiased variances average 1/4, and so does chance's.
    assert nogueira(selection_shares([np.array([0, 1]), np.array([0, 2])], 4), 2) == 0
