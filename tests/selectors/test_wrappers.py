"""The fast paths of elimination and greedy search against refitting every time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from harness import SubsetSearch
from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics import Tally, metric_for
from harness.models import Logistic
from harness.selectors import BackwardSelector, ForwardSelector, RFESelector
from harness.selectors.logistic_steps import LogisticSteps

WRAPPERS = pytest.mark.parametrize("kind", [ForwardSelector, BackwardSelector, RFESelector])
GREEDY = pytest.mark.parametrize("kind", [ForwardSelector, BackwardSelector])


# A subclass may change anything, so it takes the general path.
class SlowRidge(Ridge):
    pass


class SlowLogistic(Logistic):
    pass


def exact_model(classes):
    return LogisticRegression(solver="newton-cholesky", tol=1e-10) if classes else Ridge()


@pytest.mark.parametrize("shape", [(200, 80), (24, 40)], ids=["tall", "wide"])
def test_rfe_eliminates_in_scikit_learns_order(awkward, classes, shape):
    X, y = awkward(classes, shape[0], shape[1] // (1 + (classes > 2)))
    found = RFESelector().fit(X, y).ranking_
    expected = RFE(exact_model(classes), n_features_to_select=1).fit(np.delete(X, 1, 1), y).ranking_
    assert_array_equal(found[2:-1], expected[1:-1])
    assert [found[0], found[-1]] == sorted(expected[[0, -1]])
    assert found[1] == 0


@pytest.mark.parametrize("classes", [0, 2])
def test_rfe_by_shares_on_a_very_wide_table(awkward, classes):
    X, y = awkward(classes, 30, 2300 if not classes else 1200)
    found, expected = (
        RFESelector(model=model, k=10, step=0.3).fit(X, y).support_
        for model in (None, SlowLogistic() if classes else SlowRidge())
    )
    assert_array_equal(found, expected)


@GREEDY
@pytest.mark.parametrize("shape", [(90, 7), (9, 11)], ids=["tall", "wide"])
def test_greedy_search_equals_scikit_learns(awkward, kind, classes, shape):
    X, y = awkward(classes, *shape)
    X, forward = np.delete(X, [1, -1], axis=1), kind is ForwardSelector
    X = np.hstack([X, awkward(0, shape[0], 30)[0][:, 5:7]]) if len(X) < 10 else X
    k = 2 if forward else X.shape[1] - 2
    folds = (StratifiedKFold if classes else KFold)(3, shuffle=True, random_state=0)
    scoring = "neg_log_loss" if classes else "neg_mean_absolute_error"
    model, direction = exact_model(classes), "forward" if forward else "backward"
    expected = SequentialFeatureSelector(
        model, n_features_to_select=k, direction=direction, cv=folds, scoring=scoring
    ).fit(X, y)
    found = kind(k=k, folds=3, metric="log_loss" if classes else "mae").fit(X, y)
    assert_array_equal(found.support_, expected.support_)
    curve = found.details_["curve"]
    score = cross_val_score(model, expected.transform(X), y, cv=folds, scoring=scoring).mean()
    assert curve["score"][curve["n_features"].index(k)] == pytest.approx(-score, rel=1e-6)


def assert_same_search(kind, X, y, fast, slow, **params):
    if kind is not RFESelector:
        params |= {"folds": 2, "metric": "log_loss" if isinstance(fast, Logistic) else "rmse"}
    found, expected = (kind(model=model, **params).fit(X, y) for model in (fast, slow))
    assert_array_equal(found.ranking_, expected.ranking_)
    curves = [each.details_["curve"]["score"] for each in (found, expected)]
    assert_allclose(*curves, rtol=1e-5, atol=1e-8)


@WRAPPERS
@pytest.mark.parametrize("rows", [90, 14], ids=["tall", "wide"])
def test_fast_path_equals_general_path(planted, kind, classes, rows):
    X, y = planted(classes, site=True, rows=rows)
    X = X.assign(flat=2.0, twin=X["up"], half=np.where(X["a"] > 0.5, "high", "low"))
    models = (Logistic(0.5), SlowLogistic(0.5)) if classes else (Ridge(0.5), SlowRidge(0.5))
    assert_same_search(kind, X, y, *models, keep=["b", "half"])


class LeastSquares(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
        self.intercept_ = y.mean() - X.mean(axis=0) @ self.coef_
        return self

    def predict(self, X):
        return X @ self.coef_ + self.intercept_


@WRAPPERS
@pytest.mark.parametrize("trouble", ["copy", "near_copy", "category", "wide"])
def test_least_squares_that_a_gram_matrix_cannot_solve(planted, kind, trouble):
    X, y = planted(0, site=trouble == "category", rows=8 if trouble == "wide" else 80)
    if trouble.endswith("copy"):
        gap = np.random.default_rng(5).standard_normal(len(X))
        X["twin"], y = X["up"] + 1e-5 * gap * (trouble == "near_copy"), y + gap
    assert_same_search(kind, X, y, LinearRegression(), LeastSquares())
    if trouble == "near_copy":
        assert {"up", "twin"} <= set(
            kind(model=LinearRegression(), k=4).fit(X, y).get_feature_names_out()
        )


@WRAPPERS
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("alpha", [0.0, 1e-6])
def test_separable_classes(planted, as_target, kind, classes, alpha):
    X, _ = planted(0, rows=90)
    found = kind(model=Logistic(alpha), k=1).fit(X, as_target(X["c"], classes))
    assert found.get_feature_names_out().tolist() == ["c"]


def test_tolerance_stops_the_search_and_exhaustion_ends_it(planted):
    X, y = planted(0)
    for selector in (ForwardSelector(tol=0.01), BackwardSelector(tol=-0.01)):
        assert selector.fit(X, y).get_feature_names_out().tolist() == ["up", "down"]
    assert ForwardSelector(k=99).fit(X, y).details_["curve"]["n_features"] == list(range(1, 9))


def test_backward_search_that_stopped_early_still_gives_k(planted):
    X, y = planted(0)
    assert BackwardSelector(tol=-0.01, k=5).fit(X, y).support_.sum() == 5


def test_any_model_searches_but_rfe_needs_importances(planted):
    X, y = planted(0)
    found = ForwardSelector(model=KNeighborsRegressor(), k=2, folds=2).fit(X, y)
    assert found.get_feature_names_out().tolist() == ["up", "down"]
    with pytest.raises(InputError, match="selector=permutation"):
        RFESelector(model=KNeighborsRegressor()).fit(X, y)


class Memory(RegressorMixin, BaseEstimator):
    """Fails if it is asked about a subject (column 0) that it was trained on."""

    def fit(self, X, y):
        self.seen_ = X[:, 0]
        return self

    def predict(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return X[:, -1]


def test_no_subject_is_on_both_sides_of_an_inner_split(planted):
    X, y = planted(0, rows=60)
    subject = np.arange(60) // 4
    X = pd.concat([pd.Series(subject, name="subject"), X[["up", "a"]]], axis=1)
    selector = ForwardSelector(model=Memory(), keep=["subject"], k=1)
    search = SubsetSearch(selector, Ridge(), n_jobs=1).fit(X, y, groups=subject)
    assert search.selected_ == ["subject", "up"]
    with pytest.raises(AssertionError):
        selector.fit(X, y)


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_estimating_logistic_steps_first_changes_no_choice(awkward, monkeypatch, metric):
    X, y = awkward(2, 400, 60)
    weights = None if metric == "roc_auc" else np.linspace(1, 3, len(X))
    selector = ForwardSelector(k=10, metric=metric)
    screened = selector.fit(X, y, sample_weight=weights).scores_
    monkeypatch.delattr(LogisticSteps, "estimates")
    assert_allclose(screened, selector.fit(X, y, sample_weight=weights).scores_, atol=1e-6)


@pytest.mark.parametrize("digits", [1, 12])
def test_the_auc_that_searches_use_is_scikit_learns(digits):
    rng = np.random.default_rng(0)
    target, shares = Target.of(rng.random(200) < 0.3), rng.random((5, 200)).round(digits)
    predictions = np.stack([1 - shares, shares], axis=2)
    found = metric_for("roc_auc", target).signed_scores(Tally(target), predictions)
    assert_allclose(found, [roc_auc_score(target.values, each) for each in shares])


@pytest.mark.parametrize("kind", [ForwardSelector, BackwardSelector, RFESelector])
def test_weighted_fast_paths_equal_the_general_one(planted, classes, kind):
    X, y = planted(classes, site=True, rows=120)
    X = X[["a", "up", "site", "down"]].assign(a=X["a"].mask(X["b"] > 0.7))
    model, weights = Logistic() if classes else Ridge(), np.linspace(0.2, 5, len(X))
    options = {"metric": "log_loss"} if classes and kind is not RFESelector else {}
    fast, general = (
        kind(model=each, keep=["down"], **options).fit(X, y, sample_weight=weights).scores_
        for each in (model, make_pipeline(model))
    )
    assert_allclose(fast, general, atol=1e-4)
