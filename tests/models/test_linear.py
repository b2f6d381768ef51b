"""Ridge and logistic fits against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator

from harness.data.target import Target
from harness.models import ForestClassifier, ForestRegressor, Logistic
from harness.models.fitting import predict_all
from harness.models.svm import ScaledSVR


def table(rows, columns):
    """Uncentred and of mixed units; column 1 is constant and the last is a copy of column 0."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    y = X[:, 0] - X[:, 2] + rng.standard_normal(rows)
    X = X * rng.choice([0.1, 1, 10], columns) + 3
    X[:, 1], X[:, -1] = 2.0, X[:, 0]
    return X, y


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "shape", [(200, 8), (4000, 8), (30, 50), (120, 320), (40, 320), (100, 420)], ids=str
)
def test_logistic(classes, shape):
    X, y = table(*shape)
    y = np.array(list("wxyz"))[y.argsort().argsort() * classes // len(y)]
    exact = LogisticRegression(solver="newton-cg", tol=1e-11, max_iter=1000).fit(X, y)
    found = Logistic().fit(X, y)
    assert_allclose(found.coef_, exact.coef_, atol=1e-4)
    assert_allclose(found.predict_proba(X), exact.predict_proba(X), atol=1e-4)
    assert found.predict(X).tolist() == exact.predict(X).tolist()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("alpha", [0.0, 1e-8, 1.0])
@pytest.mark.parametrize("unit", [1.0, 1e8])
def test_logistic_on_separable_classes(classes, alpha, unit):
    X, _ = table(60, 6)
    y = X[:, 0].argsort().argsort() * classes // len(X)
    X[:, 0] = X[:, -1] = (X[:, 0] + 5 * y) * unit
    assert Logistic(alpha).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("alpha", [0.0, 1e-3, 10.0])
@pytest.mark.parametrize("shape", [(200, 12), (20, 50)], ids=["tall", "wide"])
def test_ridge_on_many_subsets(alpha, shape):
    X, y = table(shape[0] + 10, shape[1])
    subsets = [np.arange(shape[1]), np.array([1]), np.array([0, 1, shape[1] - 1]), np.arange(2, 9)]
    model = Ridge(alpha, solver="svd") if alpha else LinearRegression()
    found = predict_all([(model, each) for each in subsets], X[10:], Target(y[10:]), X[:10], 0)
    for columns, predictions in zip(subsets, found, strict=True):
        expected = model.fit(X[10:, columns], y[10:]).predict(X[:10, columns])
        assert_allclose(predictions, expected, atol=1e-6)


def test_least_squares_finds_the_signal_between_near_copies():
    X, _ = table(100, 5)
    y = np.random.default_rng(1).standard_normal(100)
    X[:, -1] += 1e-5 * y
    (found,) = predict_all([(LinearRegression(), np.arange(5))], X[10:], Target(y[10:]), X[:10], 0)
    assert_allclose(found, y[:10], atol=1e-7)


def test_svm_does_not_depend_on_the_targets_units():
    X, y = table(80, 5)
    small, large = (ScaledSVR(tol=1e-9).fit(X, each).predict(X) for each in (y, 1e6 * y + 7))
    assert_allclose(large, 1e6 * small + 7, rtol=1e-4)


@pytest.mark.parametrize(
    "model", [Logistic(), ForestRegressor(10), ForestClassifier(10), ScaledSVR()], ids=repr
)
def test_scikit_learn_estimator_checks(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    # Our class_weight is "balanced" or nothing. A bootstrap draws as many rows as there are, and
    # `test_weighted_logistic` compares weights with repeats at the solver's own tolerance.
    unmet = {"check_class_weight_classifiers", "check_sample_weight_equivalence_on_dense_data"}
    assert not {name: error for name, error in failed.items() if name not in unmet}


@pytest.mark.parametrize("unit", [1e4, 1e8, 1e12])
@pytest.mark.parametrize("classes", [2, 3, 4])
def test_logistic_separates_classes_in_any_units(classes, unit):
    for seed in range(10):
        X = np.random.default_rng(seed).standard_normal((60, 4))
        y = X[:, 0].argsort().argsort() * classes // len(X)
        X[:, 0] = X[:, -1] = (X[:, 0] + 5 * y) * unit
        assert Logistic(0.0).fit(X, y).score(X, y) == 1
