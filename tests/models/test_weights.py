"""Row and class weights in ridge, logistic regression and the forest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from harness.errors import InputError
from harness.models import ForestClassifier, ForestRegressor, Logistic
from harness.models.ridge import Moments


def weighted_table(rows, columns, classes=0):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    y = X[:, 0] - X[:, 1] + rng.standard_normal(rows)
    if classes:
        y = np.digitize(y, np.quantile(y, [0.8, 0.9][: classes - 1]))
    return X + 3, y, rng.integers(1, 6, rows)


@pytest.mark.parametrize("shape", [(200, 8), (20, 50), (700, 520)], ids=str)
def test_weighted_ridge(shape):
    X, y, weights = weighted_table(*shape)
    exact = Ridge(2.0).fit(X, y, sample_weight=weights).predict(X)
    assert_allclose(Moments(X, y, weights * 1.0).predict(X, 2.0), exact)


@pytest.mark.parametrize("likeness", [1e-2, 1e-4])
def test_many_columns_too_alike_for_single_precision(likeness):
    X, y, _ = weighted_table(700, 520)
    X = X[:, :1] + likeness * X
    assert_allclose(Moments(X, y).predict(X, 1e-3), Ridge(1e-3).fit(X, y).predict(X), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", [(200, 8), (9000, 4), (40, 320), (120, 320)], ids=str)
def test_weighted_logistic(shape, classes):
    X, y, weights = weighted_table(*shape, classes)
    exact = LogisticRegression(solver="newton-cg", tol=1e-11, max_iter=1000)
    for class_weight in (None, "balanced"):
        exact.set_params(class_weight=class_weight)
        exact.fit(np.repeat(X, weights, axis=0), np.repeat(y, weights))
        found = Logistic(class_weight=class_weight).fit(X, y, sample_weight=weights)
        assert_allclose(found.predict_proba(X), exact.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_logistic_converges_whatever_the_unit_of_the_weights(unit):
    X, y, weights = weighted_table(200, 4, 2)
    plain, rescaled = (Logistic(each).fit(X, y, weights * each) for each in (1.0, unit))
    assert_allclose(rescaled.coef_, plain.coef_, atol=1e-6)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_weighted_tree_is_scikit_learns(classes, unit):
    X, y, weights = weighted_table(300, 3, classes)
    X, method = X.round(1), "predict_proba" if classes else "predict"
    ours = (ForestClassifier if classes else ForestRegressor)(1, None, max_depth=2, bootstrap=False)
    exact = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(max_depth=2)
    found, expected = (getattr(m.fit(X, y, weights * unit), method)(X) for m in (ours, exact))
    assert_allclose(found, expected, atol=1e-9 if unit == 1 else 2e-3)


def test_a_bootstrap_draws_rows_by_weight_and_balances_classes():
    X, y = np.zeros((400, 1)), (np.arange(400) < 40) * 1
    weighted = ForestClassifier(random_state=0).fit(X, y, np.where(y, 3.0, 1.0))
    assert weighted.predict_proba(X[:1])[0, 1] == pytest.approx(120 / 480, abs=0.01)
    balanced = ForestClassifier(class_weight="balanced", random_state=0).fit(X, y)
    assert balanced.predict_proba(X[:1])[0, 1] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("model", [Logistic(), ForestClassifier(5, random_state=0)], ids=str)
def test_a_zero_weight_drops_the_row_and_a_negative_one_is_refused(model):
    X, y, weights = weighted_table(100, 3, 2)
    counted = weights > 1
    expected = model.fit(X[counted], y[counted], weights[counted] - 1).predict_proba(X)
    assert_allclose(model.fit(X, y, weights - 1).predict_proba(X), expected)
    with pytest.raises(InputError, match="at least 0"):
        model.fit(X, y, weights - 2)


def test_class_weight_is_refused_for_regression():
    with pytest.raises(InputError, match="needs classes"):
        ForestRegressor(class_weight="balanced").fit(*weighted_table(20, 2)[:2])
