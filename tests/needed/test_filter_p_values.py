"""The p-values of `f_test` and `chi2`, against statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.feature_selection import chi2
from statsmodels.multivariate.manova import MANOVA

from harness.errors import InputError
from harness.selectors import Chi2Selector, FTestSelector


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((600, 4)), columns=["age", "a", "b", "holed"])
    X["a"] += X["age"]
    X["holed"] = X["holed"].mask(rng.random(600) < 0.2)
    site, town = rng.integers([[4], [90]], size=(2, 600))
    X = X.assign(site=[f"s{at}" for at in site], town=[f"t{at}" for at in town])
    X["zone"] = np.where(site < 2, "north", X["site"])
    return X.assign(y=X["age"] + 0.1 * X["b"] + 0.2 * (site == 1) + rng.standard_normal(600))


TERMS = {"holed": "holed.fillna(0) + holed.isna()", "pair": "a + b"}


@pytest.mark.parametrize("keep", [[], ["age"], ["age", "zone"]])
def test_f_test_is_the_test_of_nested_linear_models(frame, keep):
    X = frame.drop(columns="y")
    selection = FTestSelector(keep=keep).fit(X, frame["y"]).selection_
    smaller, is_free = " + ".join(["y ~ 1", *keep]), ~X.columns.isin(keep)
    expected = []
    for name in X.columns[is_free]:
        with np.errstate(all="ignore"):
            design = smf.ols(f"{smaller} + {TERMS.get(name, name)}", frame).exog
        basis = np.linalg.svd(design, full_matrices=False)[0][:, : np.linalg.matrix_rank(design)]
        expected.append(
            sm.OLS(frame["y"], basis).fit().compare_f_test(smf.ols(smaller, frame).fit())[1]
        )
    assert_allclose(selection.p_value[is_free], expected, rtol=1e-6)
    assert_allclose(
        selection.q_value[is_free], sm.stats.multipletests(expected, method="fdr_bh")[1], rtol=1e-6
    )
    assert np.isnan(selection.q_value[~is_free]).all()


def test_f_test_of_classes_is_pillais_for_a_bundle_and_an_ancova_for_a_column(frame):
    frame["label"] = pd.qcut(frame["y"], 3, labels=list("pqr"))
    X = frame[["age", "a", "b"]].assign(single=frame["b"])
    selector = FTestSelector(keep=["age"]).fit(X, frame["label"], bundles={"pair": ["a", "b"]})
    pair = MANOVA.from_formula("a + b ~ age + label", frame).mv_test()["label"]["stat"]
    single = sm.stats.anova_lm(smf.ols("b ~ age + label", frame).fit(), typ=2)
    expected = [pair.loc["Pillai's trace", "Pr > F"], single.loc["label", "PR(>F)"]]
    assert_allclose(selector.selection_.p_value[[1, 3]], expected, rtol=1e-6)


def test_f_test_over_an_exposure_is_weighted_least_squares(frame):
    rng = np.random.default_rng(1)
    exposure = rng.uniform(1, 9, len(frame))
    counts = rng.poisson(exposure * np.exp(0.05 * frame["b"]))
    found = FTestSelector().fit(frame[["b"]], counts, exposure=exposure).selection_.p_value
    reference = sm.WLS(counts / exposure, sm.add_constant(frame["b"]), exposure).fit()
    assert_allclose(found, reference.f_pvalue)


@pytest.mark.parametrize("selector", [FTestSelector(), Chi2Selector()])
def test_p_values_of_noise_stay_uniform_under_weights(selector):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(5, (500, 1000)), rng.integers(2, size=500)
    p_values = selector.fit(X, y, sample_weight=rng.lognormal(size=500)).selection_.p_value
    assert 0.025 < (p_values < 0.05).mean() < 0.08


def test_chi2_has_the_p_values_of_counts_levels_and_blanks(frame):
    y, counts = frame["y"] > 0, frame[["a", "b"]].abs().round()
    X = counts.assign(town=frame["town"], holed=np.where((frame["y"] > 2), np.nan, counts["b"]))
    found = Chi2Selector().fit(X, y).selection_.p_value
    town, blank = (
        stats.chi2_contingency(pd.crosstab(each, y), correction=False).pvalue
        for each in (X["town"], X["holed"].isna())
    )
    assert_allclose(found, [*chi2(counts, y)[1], town, 2 * blank], rtol=1e-6)


def test_dependent_rows_get_no_p_values(frame):
    selector = FTestSelector().fit(frame[["a", "b"]], frame["y"], groups=frame["town"])
    assert np.isnan(selector.selection_.p_value).all()


def test_f_test_refuses_more_kept_columns_than_it_can_adjust_for():
    X = np.random.default_rng(0).random((10, 12))
    with pytest.raises(InputError, match="Keep fewer"):
        FTestSelector(keep=list(range(11))).fit(X, X[:, 11])
