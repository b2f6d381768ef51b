import functools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics import METRICS, Tally, metric_for, with_decisions
from harness.fingerprint import digest

OF_VALUES = {
    "mae": reference.mean_absolute_error,
    "rmse": reference.root_mean_squared_error,
    "r2": reference.r2_score,
    "poisson": reference.mean_poisson_deviance,
    "tweedie": functools.partial(reference.mean_tweedie_deviance, power=1.5),
}
OF_PROBABILITIES = {
    "roc_auc": functools.partial(reference.roc_auc_score, multi_class="ovr"),
    "average_precision": reference.average_precision_score,
    "log_loss": reference.log_loss,
    "brier": reference.brier_score_loss,
}
CASES = [
    (name, classes)
    for name, metric in METRICS.items()
    for classes in ([2, 4] if metric.task == "classification" else [0])
]


def concordance_by_pairs(times, risks, event):
    """Harrell's definition. A row that is censored at the time of an event outlived it."""
    outlived = (times[:, None] < times) | ((times[:, None] == times) & ~event)
    return np.mean((np.sign(risks[:, None] - risks)[event[:, None] & outlived] + 1) / 2)


def scored_elsewhere(name, target, predicted):
    y = target.values
    if name == "c_index":
        return concordance_by_pairs(y, predicted, target.event)
    if name in OF_VALUES:
        return OF_VALUES[name](y, predicted)
    if name == "brier" and target.n_classes > 2:
        return sum(reference.brier_score_loss(y == c, each) for c, each in enumerate(predicted.T))
    if name in OF_PROBABILITIES:
        return OF_PROBABILITIES[name](y, predicted[:, 1] if target.n_classes == 2 else predicted)
    labels = predicted.argmax(axis=1)
    if name == "f1":
        return reference.f1_score(y, labels, average="binary" if target.n_classes == 2 else "macro")
    return getattr(reference, f"{name}_score")(y, labels)


def example(name, classes, rows=300):
    """With few distinct values, so that ties abound."""
    rng = np.random.default_rng(classes)
    if name == "c_index":
        times = rng.integers(1, 30, rows)
        risks = rng.integers(0, 6, rows) - times // 8.0
        return Target.of(times, event=rng.random(rows) < 0.6), risks
    if not classes:
        y = rng.poisson(2, rows).astype(float)
        return Target(y), y / 2 + rng.exponential(size=rows)
    y = rng.choice(classes, rows, p=np.arange(classes, 0, -1) / sum(range(classes + 1)))
    votes = rng.integers(1, 4, (rows, classes)) + np.eye(classes)[y]
    return Target(y, np.arange(classes)), votes / votes.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_scores_equal_an_independent_library(name, classes):
    target, predicted = example(name, classes)
    ours = METRICS[name].score(Tally(target), predicted)
    assert ours == pytest.approx(scored_elsewhere(name, target, predicted), rel=1e-9)


def test_without_censoring_the_c_index_is_somers_d():
    target, risks = example("c_index", 0)
    ours = METRICS["c_index"].score(Tally(replace(target, event=np.ones(300, bool))), risks)
    assert 2 * ours - 1 == pytest.approx(stats.somersd(target.values, -risks).statistic)


@pytest.mark.parametrize(("name", "classes"), [*CASES, ("matthews_corrcoef", 4)])
def test_weights_equal_repeated_rows(name, classes):
    target, predicted = example(name, classes)
    counts = np.random.default_rng(0).integers(1, 5, len(predicted))
    repeated, weighted = np.repeat(np.arange(len(counts)), counts), replace(target, weights=counts)
    metric = metric_for(name, weighted)
    expected = metric.score(Tally(target.take(repeated)), predicted[repeated])
    assert metric.score(Tally(weighted), predicted) == pytest.approx(expected, rel=1e-9)
    for key, guess in metric.guesses(target.take(repeated)).items():
        assert metric.guesses(weighted)[key] == pytest.approx(guess)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "c_index"])
def test_a_rows_influence_is_the_derivative_by_its_weight(name):
    (target, predicted), metric = example(name, 2, rows=60), METRICS[name]
    weights = np.random.default_rng(0).uniform(0.5, 2, 60)
    sums = metric.sums(Tally(replace(target, weights=weights), np.arange(60)), predicted[None])
    for change in 1 + 1e-4 * np.eye(60)[:10]:
        linear = metric.signed_score(tuple(np.tensordot(change, s, (0, 1)) for s in sums))
        exact = metric.score(Tally(replace(target, weights=weights * change)), predicted)
        assert linear[0] == pytest.approx(exact, abs=1e-9)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "c_index", "roc_auc_ovr"])
def test_ranks_within_strata_give_the_mean_of_theirs(name):
    target, predicted = example(name, 2)
    stratum, known = np.repeat([0, 1, 2], [50, 100, 150]), name.removesuffix("_ovr")
    each = [
        scored_elsewhere(known, target.take(stratum == at), predicted[stratum == at])
        for at in range(3)
    ]
    ours = metric_for(name, target).score(Tally(target, stratum=stratum), predicted)
    assert ours == pytest.approx(np.mean(each))


@pytest.mark.parametrize("name", sorted(set(reference.get_scorer_names()) - set(METRICS)))
def test_every_named_scorer_equals_scikit_learn_or_is_refused_as_there(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 2))
    y, scorer = np.exp(X[:, 0] + rng.normal(size=80)), reference.get_scorer(name)
    if scorer._score_func.__module__.endswith("_regression"):
        model, wrong = PoissonRegressor().fit(X, y), Target.of(y > 2)
        predicted = model.predict(X)
    else:
        wrong, y = Target.of(y), np.digitize(y, [0.5, 2] if "top_k" in name else [2])
        y = y + (X[:, 1] > 1) * (y == 2)
        model = LogisticRegression().fit(X, y)
        predicted = model.predict_proba(X)
    with pytest.raises(InputError, match="but the task is"):
        metric_for(name, wrong)
    if name.endswith("_samples"):
        with pytest.raises(InputError, match="cannot score"):
            metric_for(name, Target.of(y))
    else:
        metric = metric_for(name, Target.of(y))
        assert metric.sign == 1
        assert metric.score(Tally(Target.of(y)), predicted) == pytest.approx(scorer(model, X, y))


def test_a_named_scorer_takes_the_positive_class():
    target = Target.of(["bad"] * 3 + ["good"] * 7)
    predicted = np.eye(2)[[0, 0, 1] + [1] * 7]
    assert metric_for("recall", target).score(Tally(target), predicted) == pytest.approx(2 / 3)


def test_a_function_is_given_the_users_labels_and_its_direction_is_found():
    def cost(y_true, y_pred):
        return np.mean(5 * ((y_true == "bad") & (y_pred == "good")) + (y_pred == "bad") * 1.0)

    target = Target.of(["bad"] * 3 + ["good"] * 7)
    metric = metric_for(cost, target)
    assert (metric.sign, metric.label, metric.tunes_decision) == (-1, "cost", True)
    assert metric.score(Tally(target), np.eye(2)[[1] * 10]) == 1.5
    assert metric.guesses(target)["baseline"].argmax() == 0
    with pytest.raises(InputError, match="sample_weight"):
        metric_for(cost, replace(target, weights=np.ones(10)))


@pytest.mark.parametrize(
    ("given", "classes", "expected"),
    [
        ("neg_mean_absolute_error", 0, {"loss": "absolute", "sign": 1}),
        (reference.mean_squared_error, 0, {"loss": "squared", "sign": -1}),
        ("neg_mean_poisson_deviance", 0, {"loss": "poisson"}),
        (reference.roc_auc_score, 2, {"judges_ranks": True, "needs_probabilities": False}),
        ("neg_brier_score", 2, {"judges_ranks": False, "needs_probabilities": True}),
        ("recall", 2, {"judges_labels": True, "tunes_decision": False}),
        (reference.make_scorer(reference.fbeta_score, beta=2), 2, {"label": "fbeta_score"}),
    ],
)
def test_a_scorers_properties_are_found(given, classes, expected):
    metric = metric_for(given, example("", classes)[0])
    assert {name: getattr(metric, name) for name in expected} == expected


def test_a_function_is_tried_on_the_targets_own_scale():
    def near_enough(y_true, y_pred):
        return np.mean(abs(y_true - y_pred) < 10_000)

    assert metric_for(near_enough, Target(np.linspace(1e5, 1e6, 50))).sign == 1


@pytest.mark.parametrize(("name", "expected"), [("f1_macro", 1 / 4), ("matthews_corrcoef", 0)])
def test_chance_is_the_score_of_guessing_by_the_classes_shares(name, expected):
    target = example("", 4)[0]
    assert metric_for(name, target).chance(target) == pytest.approx(expected)


def test_a_lopsided_loss_has_its_own_best_constant():
    target = Target(np.linspace(0, 100, 1001))
    pinball = functools.partial(reference.mean_pinball_loss, alpha=0.9)
    assert metric_for(pinball, target).guesses(target)["constant"] == pytest.approx(90, abs=2)


def test_different_scorers_have_different_keys():
    target = example("", 2)[0]
    scorers = [reference.make_scorer(reference.fbeta_score, beta=beta) for beta in (1, 2, 2)]
    one, two, again = (digest(metric_for(each, target).key) for each in scorers)
    assert one != two == again


@pytest.mark.parametrize("name", ["f1", "balanced_accuracy", "matthews_corrcoef"])
def test_a_tuned_decision_nears_the_best_threshold_on_fresh_rows(name):
    rng = np.random.default_rng(0)
    risk = 1 / (1 + np.exp(3.2 - rng.normal(size=20_000)))
    target, shares = Target.of(rng.random(20_000) < risk), np.column_stack([1 - risk, risk])
    metric, known, fresh = metric_for(name, target), np.arange(5000), np.arange(5000, 20_000)
    multipliers = metric.tune_decision(target.take(known), shares[known])
    tuned, plain, *others = (
        metric.score(Tally(target.take(fresh)), with_decisions(shares[fresh], np.array(each)))
        for each in (multipliers, [1, 1], *([t, 1 - t] for t in np.linspace(0.02, 0.3, 15)))
    )
    assert tuned > max(others) - 0.02 > plain + 0.1


def test_only_label_metrics_have_a_decision_to_tune():
    target, predicted = example("", 2)
    assert METRICS["roc_auc"].tune_decision(target, predicted) is None


@pytest.mark.parametrize(
    ("given", "y", "message"),
    [
        ("poisson", [-1.5, 2.5, 3.5], "has -1.5"),
        ("c_index", [1.5, 2.5, 3.5], "set dataset.event"),
        ("brier_score", [0, 1, 1], "Did you mean"),
        (lambda y_true, y_pred: 1.0, [1.5, 2.5, 3.5], "alike"),
    ],
)
def test_a_metric_that_cannot_score_the_target_is_refused(given, y, message):
    with pytest.raises(InputError, match=message):
        metric_for(given, Target.of(y))
