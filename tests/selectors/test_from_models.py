"""Selectors that read a fitted model, against slow references."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge, lars_path
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from harness import selectors
from harness.models import ForestClassifier, ForestRegressor


def exact_elastic_net(classes, rows, alpha, l1_ratio):
    if not classes:
        return ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-12, max_iter=100_000)
    model = LogisticRegression(l1_ratio=l1_ratio, solver="saga", tol=1e-9, max_iter=100_000)
    if getattr(model, "penalty", None) == "l2":  # before scikit-learn 1.8
        model.set_params(penalty="elasticnet")
    strength = {"alpha": alpha * rows} if hasattr(model, "alpha") else {"C": 1 / (alpha * rows)}
    return model.set_params(random_state=0, **strength)


@pytest.mark.parametrize("shape", [(150, 12), (30, 60)], ids=["tall", "wide"])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_lasso_and_elastic_net_coefficients(awkward, classes, shape, l1_ratio):
    X, y = awkward(classes, *shape)
    found = selectors.LassoSelector(alpha=0.04, l1_ratio=l1_ratio).fit(X, y)
    exact = np.atleast_2d(exact_elastic_net(classes, len(X), 0.04, l1_ratio).fit(X, y).coef_)
    if l1_ratio == 1:
        # Any split between two copies is as good: the earlier one gets it all.
        exact[:, 0], exact[:, -1] = exact[:, 0] + exact[:, -1], 0.0
    assert_allclose(np.nan_to_num(found.scores_), np.linalg.norm(exact, axis=0), atol=2e-3)
    assert_array_equal(found.support_, exact.any(axis=0))


@pytest.mark.parametrize("shape", [(150, 12), (30, 60)], ids=["tall", "wide"])
def test_lasso_scores_are_the_penalties_of_entry(awkward, shape):
    X, y = awkward(0, *shape)
    alphas, _, path = lars_path(X[:, :-1], y - y.mean(), method="lasso")
    entry = np.where(path.any(axis=1), alphas[(path != 0).argmax(axis=1) - 1], 0) / alphas[0]
    first = np.argsort(-entry)[:5]
    found = selectors.LassoSelector(k=5).fit(X, y)
    assert found.get_support(indices=True).tolist() == sorted(first)
    assert_allclose(found.scores_[first], entry[first], rtol=0.12)


def test_permutation_in_trees_equals_really_permuting(planted, classes):
    X, y = planted(classes, site=True)
    X = X.assign(flat=1.0, twin=X["up"])
    forest = (ForestClassifier if classes else ForestRegressor)(10, random_state=0)
    fast, slow = (
        selectors.PermutationSelector(model=model).fit(X, y).scores_
        for model in (forest, make_pipeline(forest))
    )
    assert_allclose(fast, slow, atol=1e-10)


def test_permutation_is_the_held_out_loss(planted):
    X, y = planted(0)
    Z, rng, losses = ((X - X.mean()) / X.std(ddof=0)).to_numpy(), np.random.default_rng(0), []
    for train, test in KFold(3, shuffle=True, random_state=0).split(Z):
        model = Ridge().fit(Z[train], y[train])
        errors = model.predict(Z[test]) - y[test]
        moves = (Z[test][rng.integers(len(test), size=(200, len(test)))] - Z[test]) * model.coef_
        losses.append(np.abs(errors[:, None] + moves).mean(axis=(0, 1)) - np.abs(errors).mean())
    found = selectors.PermutationSelector(model=Ridge(), repeats=60).fit(X, y).scores_
    assert_allclose(found, np.mean(losses, axis=0), atol=0.01)


def test_histogram_boosting_gains_equal_exact_boostings_importances(planted):
    X, y = planted(0)
    shared = {"max_depth": 2, "min_samples_leaf": 20}
    model = HistGradientBoostingRegressor(max_iter=15, **shared)
    exact = GradientBoostingRegressor(n_estimators=15, random_state=0, **shared).fit(X, y)
    found = selectors.BoostingSelector(model=model).fit(X, y).scores_
    assert_allclose(found, exact.feature_importances_, atol=1e-5)


def test_boosting_needs_no_model_even_for_a_small_table(planted, classes):
    X, y = planted(classes, rows=36)
    found = selectors.BoostingSelector(k=2).fit(X, y)
    assert found.get_feature_names_out().tolist() == ["up", "down"]


def test_boruta_confirms_the_planted_features_alone(planted, classes):
    X, y = planted(classes)
    found = selectors.BorutaSelector(n_estimators=40).fit(X, y)
    assert found.get_feature_names_out().tolist() == ["up", "down"]


def test_stability_is_the_share_of_subsamples(planted):
    X, y = planted(0)
    base = selectors.FTestSelector(k=3)
    found = selectors.StabilitySelector(base=base, n_subsamples=20, threshold=1.0).fit(X, y)
    assert found.get_feature_names_out().tolist() == ["up", "down"]
    assert found.scores_.sum() == pytest.approx(3)
