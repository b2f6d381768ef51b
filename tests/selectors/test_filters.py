"""Each filter against a slow, independent reference."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import feature_selection as reference
from sklearn.metrics import mutual_info_score

from harness import selectors

SHAPES = pytest.mark.parametrize("shape", [(150, 12), (30, 60)], ids=["tall", "wide"])


def varying(values):
    """Without the constant column of an `awkward` table."""
    return np.delete(values, 1, axis=-1)


def f_scores(X, y, classes):
    return (reference.f_classif if classes else reference.f_regression)(X, y)[0]


@SHAPES
def test_f_test(awkward, classes, shape):
    X, y = awkward(classes, *shape)
    found = selectors.FTestSelector().fit(X, y).scores_
    assert_allclose(varying(found), f_scores(varying(X), y, classes), rtol=1e-8)


def test_f_test_of_a_categorical_column_has_the_p_value_of_its_anova(planted):
    X, y = planted(0, site=True, rows=60)
    found = selectors.FTestSelector().fit(X[["site"]], y).scores_[0]
    anova = stats.f_oneway(*(y[X["site"] == level] for level in X["site"].unique()))
    assert stats.f.logsf(found, 1, 58) == pytest.approx(np.log(anova.pvalue))


@SHAPES
@pytest.mark.parametrize("classes", [2, 3])
def test_chi2(awkward, classes, shape):
    X, y = awkward(classes, *shape)
    X = np.round(3 * np.abs(X))
    found = selectors.Chi2Selector().fit(X, y).scores_
    assert_allclose(varying(found), reference.chi2(varying(X), y)[0], atol=1e-10)


def test_chi2_of_a_categorical_column_has_the_p_value_of_its_table(planted):
    X, y = planted(3, site=True)
    found = selectors.Chi2Selector().fit(X[["site"]], y).scores_[0]
    table = stats.chi2_contingency(pd.crosstab(X["site"], y))
    assert stats.chi2.logsf(found, 2) == pytest.approx(np.log(table.pvalue))


def test_variance(awkward):
    X = varying(awkward(0, 50, 8)[0]) * np.arange(1, 8)
    assert_allclose(selectors.VarianceSelector(scale="none").fit(X).scores_, X.var(axis=0))
    assert_allclose(
        selectors.VarianceSelector().fit(X).scores_, (X / np.ptp(X, axis=0)).var(axis=0)
    )


@pytest.mark.parametrize("shape", [(700, 8), (30, 60)], ids=["tall", "wide"])
@pytest.mark.parametrize("neighbours", [1, 3, 7])
def test_mutual_information(awkward, classes, shape, neighbours):
    X, y = awkward(classes, *shape)
    X[:, 3] = np.exp(2 * X[:, 3])
    estimate = reference.mutual_info_classif if classes else reference.mutual_info_regression
    expected = estimate(varying(X), y, n_neighbors=neighbours, random_state=0)
    found = selectors.MutualInfoSelector(n_neighbors=neighbours).fit(X, y).scores_
    # With few rows a class, scikit-learn's distances are rounded, and a count can be off by one.
    assert_allclose(varying(found), expected, atol=0.08 if classes and len(X) < 50 else 1e-9)


def test_mutual_information_treats_codes_and_text_as_discrete(planted, classes):
    X, y = planted(classes, site=True)
    codes = pd.factorize(X["site"])[0]
    table = pd.DataFrame({"text": X["site"], "codes": codes, "recoded": (codes * 3) % 8})
    expected = (
        mutual_info_score(codes, y)
        if classes
        else reference.mutual_info_regression(codes[:, None], y, discrete_features=True)[0]
    )
    assert_allclose(selectors.MutualInfoSelector().fit(table, y).scores_, expected)


def uncorrelated(strength, order, threshold):
    """The features that stay, and for each of the others the one that displaces it."""
    kept, displaced = [], {}
    for column in order:
        if kept and strength[column, kept].max() >= threshold:
            displaced[column] = f"x{kept[strength[column, kept].round(9).argmax()]}"
        else:
            kept.append(column)
    return sorted(kept), displaced


@pytest.mark.parametrize(
    ("shape", "method", "missing"),
    [
        ((150, 30), "pearson", 0.0),
        ((150, 30), "pearson", 0.2),
        ((150, 30), "spearman", 0.0),
        ((30, 700), "pearson", 0.05),
        ((30, 2100), "pearson", 0.05),
    ],
)
def test_collinear(awkward, shape, method, missing):
    X, y = awkward(0, *shape)
    X = varying(X) + 1000
    X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
    frame, threshold = pd.DataFrame(X), 0.3 if len(X) > 30 else 0.7
    order = np.argsort(-selectors.FTestSelector().fit(X, y).scores_.round(7), kind="stable")
    kept, displaced = uncorrelated(frame.corr(method).abs().to_numpy(), order, threshold)
    found = selectors.CollinearSelector(threshold=threshold, method=method).fit(X, y)
    assert found.get_support(indices=True).tolist() == kept
    assert found.selection_.displaced_by[list(displaced)].tolist() == list(displaced.values())


def test_collinear_drops_a_relabelled_category_but_not_one_that_shares_a_level(planted):
    X, y = planted(0, site=True)
    table = X[["site"]].assign(upper=X["site"].str.upper(), flag=(X["site"] == "s") * 1.0)
    found = selectors.CollinearSelector(threshold=0.9, keep=["flag"]).fit(table, y)
    assert found.get_feature_names_out().tolist() == ["site", "flag"]


@SHAPES
def test_mrmr(awkward, classes, shape):
    X, y = awkward(classes, *shape)
    relevance = f_scores(varying(X), y, classes)
    strength, order = np.abs(np.corrcoef(varying(X).T)).clip(0.001), []
    for _ in range(8):
        merit = relevance / (strength[:, order].mean(axis=1) if order else 1)
        merit[order] = -1
        order.append(merit.round(7).argmax())
    found = selectors.MRMRSelector(k=8).fit(X, y)
    assert_array_equal(varying(found.ranking_)[order], np.arange(1, 9))


@SHAPES
def test_relieff(awkward, classes, shape):
    X, y = awkward(classes, *shape)
    unit, weights = varying(X) / np.ptp(varying(X), axis=0), 0
    for row in range(len(X)):
        gaps = np.abs(unit - unit[row])
        nearest = np.argsort(gaps.sum(axis=1))[1:]
        kind = y if classes else (np.abs(y - y[row]) >= y.std(ddof=1)) * 1
        for each in np.unique(kind):
            share = np.mean(kind == each) / np.mean(kind != kind[row])
            gap = gaps[nearest[kind[nearest] == each][:5]].mean(axis=0)
            weights += gap * (-1 if each == kind[row] else share)
    found = selectors.ReliefFSelector(n_neighbors=5).fit(X, y).scores_
    assert_allclose(varying(found), weights / len(X), atol=1e-12)


def grey_grades(X, reference, rho=0.5):
    X, reference = ((each - each.mean(axis=0)) / np.ptp(each, axis=0) for each in (X, reference))
    gaps = np.abs(X - reference[:, None])
    return np.mean((gaps.min() + rho * gaps.max()) / (gaps + rho * gaps.max()), axis=0)


@pytest.mark.parametrize("shape", [(3000, 40), (30, 60)], ids=["in_blocks", "wide"])
def test_grey(awkward, shape):
    X, y = awkward(0, *shape)
    classic = selectors.GreySelector(align=False, rho=0.3).fit(X, y).scores_
    assert_allclose(varying(classic), grey_grades(varying(X), y, 0.3))
    signs = np.sign(np.corrcoef(y, varying(X).T)[0, 1:])
    aligned = selectors.GreySelector().fit(X, y).scores_
    assert_allclose(varying(aligned), grey_grades(varying(X) * signs, y))


def test_grey_matrix_has_a_row_for_each_reference(planted):
    X, y = planted(0, site=True)
    grey = selectors.GreySelector(align=False).fit(X, y).details_["grey"]
    assert sorted(grey["features"]) == sorted(X.columns.drop("site"))
    shown = X[grey["features"]].to_numpy()
    assert_allclose(grey["matrix"], [grey_grades(shown, each) for each in shown.T], atol=1e-4)


def test_grey_ranks_a_negated_target_first_unless_classic(planted):
    X, y = planted(0)
    X["negated"] = -y
    assert selectors.GreySelector().fit(X, y).ranking_[-1] == 1
    classic = pd.Series(selectors.GreySelector(align=False).fit(X, y).scores_, X.columns)
    assert classic["negated"] < classic[list("abcdef")].min()
