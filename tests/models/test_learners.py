import itertools
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor, QuantileRegressor, Ridge, TweedieRegressor
from sklearn.metrics import log_loss, mean_absolute_error, mean_poisson_deviance

from harness.data.folds import Rows
from harness.data.target import Target
from harness.models import Booster, Logistic, TunedLinear
from harness.models.learner import Training


def table(rows=300, columns=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    X[:, 1] += X[:, 0]
    return rng, X, 0.6 * X[:, 0] - 0.4 * X[:, 2]


def weights_of(rng, rows):
    weights = rng.uniform(0.2, 3, rows)
    return weights / weights.mean()


@pytest.mark.parametrize("shape", [(300, 5), (40, 90), (450, 420)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_linear_squared_loss_is_ridge(shape, form):
    rng, X, signal = table(*shape)
    y, weights = 1e4 * (signal + rng.standard_normal(len(X))), weights_of(rng, len(X))
    ours = TunedLinear(alpha=5.0).fit(form(X), y, weights)
    assert_allclose(ours.predict(form(X)), Ridge(5.0).fit(X, y, weights).predict(X), atol=2)


@pytest.mark.parametrize("classes", [2, 4])
def test_linear_log_loss_is_logistic_regression(classes):
    rng, X, signal = table()
    y = (signal + rng.logistic(size=len(X))).argsort().argsort() * classes // len(X)
    ours, theirs = TunedLinear(alpha=2.0).fit(X, y), Logistic(2.0).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize(
    ("loss", "peer"),
    [
        ("poisson", PoissonRegressor(alpha=0, tol=1e-9)),
        ("tweedie", TweedieRegressor(power=1.5, alpha=0, tol=1e-9)),
    ],
)
def test_linear_counts_match_scikit_learn(loss, peer):
    rng, X, signal = table()
    y, weights = rng.poisson(np.exp(signal)), weights_of(rng, len(X))
    ours = TunedLinear(alpha=0.0, loss=loss, task="regression").fit(X, y, weights)
    assert_allclose(ours.coef_[0], peer.fit(X, y, weights).coef_, atol=1e-4)
    assert_allclose(ours.predict(X), peer.predict(X), rtol=1e-3)


def test_linear_absolute_loss_is_near_median_regression():
    rng, X, signal = table(1000)
    y = signal + rng.standard_cauchy(len(X))
    ours = TunedLinear(alpha=0.0, loss="absolute").fit(X, y)
    assert_allclose(ours.coef_[0], QuantileRegressor(alpha=0).fit(X, y).coef_, atol=0.05)


def test_linear_survival_maximises_the_partial_likelihood():
    rng, X, signal = table(150, 3)
    times = np.ceil(5 * rng.exponential(np.exp(-signal)))
    event, weights = rng.random(len(X)) < 0.7, weights_of(rng, len(X))

    def loss(coefficients):
        score = X @ coefficients
        at_risk = (times >= times[:, None]) @ (weights * np.exp(score))
        return (weights * event) @ (np.log(at_risk) - score)

    ours = TunedLinear(alpha=0.0).fit(X, times, weights, event=event)
    assert_allclose(ours.coef_[0], minimize(loss, np.zeros(3)).x, atol=1e-4)


def test_the_penalty_is_tuned_both_ways():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 1)) + 0.003 * rng.standard_normal((400, 30))
    y = 300 * (X[:, 0] - X[:, 1]) + 0.1 * rng.standard_normal(400)
    assert TunedLinear(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97
    X, y = rng.standard_normal((400, 150)), rng.standard_normal(400)
    assert TunedLinear(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > -0.1


def test_a_tall_table_is_tuned_on_a_sample_and_fitted_on_all_its_rows():
    rng, X, signal = table(120_000)
    y = signal + rng.standard_normal(len(X))
    ours = TunedLinear(random_state=0).fit(X, y)
    assert_allclose(ours.coef_[0], Ridge(ours.alpha_).fit(X, y).coef_, atol=5e-4)
    assert_allclose(ours.coef_[0], [0.6, 0, -0.4, 0, 0], atol=0.015)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_booster_is_as_accurate_as_histogram_boosting(loss):
    X, y = make_friedman1(4000, noise=1, random_state=0)
    errors = [
        mean_absolute_error(y[2000:], model.fit(X[:2000], y[:2000]).predict(X[2000:]))
        for model in (Booster(loss=loss, random_state=0), HistGradientBoostingRegressor(loss=loss))
    ]
    assert errors[0] < 1.02 * errors[1]


@pytest.mark.parametrize("classes", [2, 5])
def test_booster_classifies_as_well_as_histogram_boosting(classes):
    X, y = make_classification(3000, 12, n_informative=6, n_classes=classes, random_state=0)
    losses = [
        log_loss(y[1500:], model.fit(X[:1500], y[:1500]).predict_proba(X[1500:]))
        for model in (Booster(random_state=0), HistGradientBoostingClassifier(max_iter=50))
    ]
    assert losses[0] < 1.05 * losses[1]


def test_booster_fits_counts_and_survival():
    rng, X, _ = table(10_000)
    score, seen, new = X[:, 0] ** 2 / 4 - np.abs(X[:, 2]), slice(5000), slice(5000, None)
    y = rng.poisson(np.exp(score))
    ours = Booster(loss="poisson", task="regression", random_state=0).fit(X[seen], y[seen])
    peer = HistGradientBoostingRegressor(loss="poisson", max_iter=40).fit(X[seen], y[seen])
    deviances = [mean_poisson_deviance(y[new], each.predict(X[new])) for each in (ours, peer)]
    assert deviances[0] < 1.02 * deviances[1]
    times, ends = rng.exponential(np.exp(-score)), rng.exponential(3, len(X))
    ours.fit(X[seen], np.minimum(times, ends)[seen], event=(times < ends)[seen])
    assert np.corrcoef(ours.predict(X[new]), score[new])[0, 1] > 0.9


def test_booster_reads_blanks_and_levels():
    rng, X, _ = table(6000, 3)
    effects, X[:, 0] = rng.standard_normal(300), rng.integers(300, size=len(X))
    X[rng.random(len(X)) < 0.3, 1] = np.nan
    y = effects[X[:, 0].astype(int)] + 2 * np.isnan(X[:, 1]) + 0.3 * rng.standard_normal(len(X))
    training = Training(Target(y[:4000]), categorical=np.array([True, False, False]))
    model = Booster(random_state=0).learn(X[:4000], training)
    assert np.std(model.predictions(X[4000:]) - y[4000:]) < 0.37
    unseen = np.array([[np.nan, 0, np.nan], [999, 0, 0]])
    assert np.abs(model.predictions(unseen)).max() < 0.6


def test_many_levels_of_noise_get_little_importance():
    rng, X, _ = table(2000, 3)
    X[:, 0], X[:, 1] = rng.integers(200, size=len(X)), rng.random(len(X)) < 0.5
    training = Training(
        Target(0.4 * X[:, 1] + rng.standard_normal(len(X))), None, "auto", np.arange(3) == 0
    )
    importances = Booster(random_state=0).learn(X, training).feature_importances_
    assert importances[0] < importances[1]


@pytest.mark.parametrize("model", [Booster, TunedLinear])
def test_tuning_keeps_groups_whole(model):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(80), 10)
    X, y = rng.standard_normal((80, 60))[groups], rng.standard_normal(80)[groups]
    fitted = model(random_state=0).learn(X, Training(Target(y), Rows.of(len(y), groups)))
    assert fitted.predictions(rng.standard_normal((500, 60))).std() < 0.5


@pytest.mark.parametrize("model", [Booster, TunedLinear])
def test_weights_and_balanced_classes_move_the_fit(model):
    rng, X, _ = table(1000)
    y = rng.random(len(X)) < 0.1
    for fitted in (
        model(class_weight="balanced", random_state=0).fit(X, y),
        model(random_state=0).fit(X, y, np.where(y, (~y).sum() / y.sum(), 1)),
    ):
        assert pickle.loads(pickle.dumps(fitted)).predict_proba(X)[:, 1].mean() == pytest.approx(
            0.5, abs=0.07
        )


@pytest.mark.parametrize("model", [Booster, TunedLinear])
@pytest.mark.parametrize("rows", [1, 2, 5, 50])
def test_no_columns_and_few_rows_give_the_mean(model, rows):
    y = np.arange(rows) * 1.5
    for X in (np.empty((rows, 0)), np.ones((rows, 2))):
        found = model(random_state=0).learn(X, Training(Target(y))).predictions(X)
        assert_allclose(found, y.mean(), atol=1e-3)


def test_contributions_are_shapley_values():
    _, X, signal = table(200, 4)
    X[::7, 1] = np.nan
    model = Booster(max_iter=5, max_leaf_nodes=9, early_stopping=False, random_state=0)
    model.fit(X, signal + X[:, 0] * X[:, 3] + np.isnan(X[:, 1]))
    trees, bins = model.trees_, model.binning_.apply(X[:, model.columns_])

    def walk(tree, node, row, known):
        """The expected value given the known columns, and the node's weight."""
        column = trees.column[tree, node]
        if column < 0:
            return trees.values[tree, node, 0], trees.cover[tree, node]
        values, covers = zip(
            *(walk(tree, trees.child[tree, node] + side, row, known) for side in (0, 1)),
            strict=True,
        )
        code = bins[column, row]
        side = code > trees.last_left[tree, node] if code else trees.blank_right[tree, node]
        is_known = model.columns_[column] in known
        return values[int(side)] if is_known else np.average(values, weights=covers), sum(covers)

    for row in (0, 1):
        expected = np.zeros(4)
        for order in itertools.permutations(range(4)):
            worth = [sum(walk(t, 0, row, order[:n])[0] for t in range(5)) for n in range(5)]
            expected[list(order)] += np.diff(worth) * model.loss_.scale / math.factorial(4)
        assert_allclose(model.contributions(X)[row], expected, atol=1e-5)
    assert np.ptp(model.predict(X) - model.contributions(X).sum(axis=1)) < 1e-5
