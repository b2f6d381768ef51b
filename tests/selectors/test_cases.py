"""Inputs that are known to break feature selectors, and the cuts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge

from harness import SubsetSearch, selectors
from harness.errors import InputError
from harness.models import Logistic

DRAWS_LOTS = {"forest", "boruta", "permutation", "random", "none"}


def test_missing_and_infinite_cells_and_a_column_constant_in_one_fold(name, build, planted):
    X, y = planted(2, rows=80)
    X.loc[3, "up"], X.loc[5, "down"] = np.nan, np.inf
    X = X.assign(flat=7.0, once=(X.index == 9) * 1.0)
    k = None if name == "none" else [2, 50]
    search = SubsetSearch(build(name), Logistic(), k=k, fdr=None, cv=2, n_jobs=1).fit(X, y)
    features = search.features_.set_index("feature")
    assert np.isfinite(search.candidates_["score"]).all()
    assert features.loc["flat", ["selected", "reason"]].tolist() == [False, "constant"]
    assert features.loc["flat", "share_of_folds"] == 0
    assert features.loc["once", "share_of_folds"] <= 0.5


def test_a_class_that_a_training_fold_lacks(name, build, planted):
    X, y = planted(3, site=True, rows=40)
    y = np.where(X.index == 0, -1, y)
    k = None if name == "none" else 2
    search = SubsetSearch(build(name, 3), Logistic(), k=k, fdr=None, cv=2, n_jobs=1).fit(X, y)
    assert np.isfinite(search.score_["value"])
    assert search.predict_proba(X).shape == (40, 4)


def test_of_two_identical_columns_the_earlier_wins(name, classes, build, planted):
    if name in DRAWS_LOTS:
        pytest.skip("ties are settled by the seed")
    X, y = planted(classes)
    X = X[["a", "up", "b"]].assign(twin=X["up"])
    rank = build(name, classes).set_params(k=4).fit(X, y).ranking_
    assert rank[1] > 0
    assert rank[3] == 0 or rank[1] < rank[3]


def test_k_beyond_what_an_earlier_stage_leaves():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 60))
    stages = {"first": selectors.FTestSelector(k=12), "second": selectors.RFESelector()}
    search = SubsetSearch(
        selectors.ChainSelector(stages=stages), Ridge(), k=[5, 12, 30, 50], n_jobs=1
    )
    assert search.fit(X, X[:, 0] + X[:, 1]).candidates_["n_features"].tolist() == [5, 12]


@pytest.mark.parametrize("selector", [selectors.MRMRSelector, selectors.CollinearSelector])
def test_the_near_copy_of_a_kept_column_is_redundant(planted, classes, selector):
    X, y = planted(classes)
    X["rough"] = X["up"] + 0.05 * X["a"]
    found = selector(keep=["rough"], k=3).fit(X, y).get_feature_names_out()
    assert {"rough", "down"} <= set(found)
    assert "up" not in found


def test_chi2_names_a_negative_column_and_refuses_regression(planted):
    X, y = planted(2)
    with pytest.raises(InputError, match="'debt'"):
        SubsetSearch(selectors.Chi2Selector()).fit(X.assign(debt=-X["a"]), y)
    with pytest.raises(InputError, match="needs classes"):
        SubsetSearch(selectors.Chi2Selector()).fit(*planted(0))


@pytest.mark.parametrize("selector", [selectors.FTestSelector, selectors.MRMRSelector])
def test_wide_noise_does_not_beat_the_baseline(selector):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((100, 5000)), rng.standard_normal(100)
    search = SubsetSearch(selector(), Ridge(), k=[1, 5, 20], n_jobs=1).fit(X, y)
    assert not search.candidates_["beats_baseline"].any()


@pytest.mark.parametrize(("fraction", "count"), [(0.29, 29), (0.005, 1), (0.001, 1), (1.0, 100)])
def test_a_fraction_is_rounded_and_never_selects_nothing(fraction, count):
    X = np.random.default_rng(0).random((20, 100))
    assert selectors.FTestSelector(fraction=fraction).fit(X, X[:, 0]).support_.sum() == count


@pytest.mark.parametrize("threshold", ["mean", "median", 0.5])
def test_thresholds(planted, threshold):
    fitted = selectors.FTestSelector(k=1).fit(*planted(0))
    scores = fitted.scores_
    level = {"mean": scores.mean(), "median": np.median(scores)}.get(threshold, threshold)
    assert_array_equal(fitted.cut(threshold=threshold).support_, scores >= level)


def test_units_do_not_decide(name, build, planted):
    if name == "chi2":
        pytest.skip("counts have no units")
    X, y = planted(0)
    plain, rescaled = (build(name, 0).fit(each, y) for each in (X, X * 32.0 ** np.arange(-4, 4)))
    assert_array_equal(plain.ranking_, rescaled.ranking_)


@pytest.mark.parametrize(
    "cut", [{"k": 0}, {"k": 1.5}, {"fraction": 2}, {"threshold": "max"}, {"k": 1, "fraction": 0.5}]
)
def test_an_invalid_cut_is_named(planted, cut):
    with pytest.raises(InputError, match=f"selector.{next(iter(cut))}="):
        selectors.FTestSelector(**cut).fit(*planted(0))
