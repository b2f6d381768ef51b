"""Tables, models and selectors of the user's own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.linear_model import Lasso, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from harness import SubsetSearch, selectors
from harness.errors import InputError
from harness.models import Booster, ForestRegressor


def chosen(selector):
    return selector.get_feature_names_out().tolist()


def test_a_polars_frame_keeps_its_names_and_its_text(planted):
    polars = pytest.importorskip("polars")
    X, y = planted(0, site=True)
    frame = polars.from_pandas(X)
    selector = selectors.FTestSelector(k=3).set_output(transform="polars").fit(frame, y)
    assert_array_equal(selector.scores_, selectors.FTestSelector().fit(X, y).scores_)
    assert selector.transform(frame).equals(frame[["up", "site", "down"]])


@pytest.mark.parametrize("labels", [range(2010, 2018), [0, "b", 2.5, *"cdefg"]], ids=str)
def test_labels_that_are_not_text(planted, labels):
    X, y = planted(0)
    X = X.set_axis(list(labels), axis=1)
    selector = selectors.FTestSelector(k=2, keep=[labels[0]]).fit(X, y)
    assert chosen(selector) == [str(labels[at]) for at in (0, 2, 5)]
    assert_array_equal(selector.transform(X), X.iloc[:, [0, 2, 5]])


def test_text_is_typed_as_in_a_file_and_a_date_brings_its_parts(planted):
    X, _ = planted(0)
    days = pd.date_range("2020-01-01", periods=len(X))
    table = X.assign(up=X["up"].map("{:.1%}".format), day=days.strftime("%m/%d/%Y"))
    selector = selectors.FTestSelector(k=2).fit(table, X["up"] + 0.5 * (days.day_of_week == 2))
    assert chosen(selector) == ["up", "day"]


def test_times_given_as_text_are_dates(planted):
    X, y = planted(0)
    days = pd.date_range("2019-10-01", periods=len(X))
    as_dates, as_text = (
        selectors.ForwardSelector(k=3).fit(X, y, time=time).scores_
        for time in (days, days.strftime("%m/%d/%Y").tolist())
    )
    assert_array_equal(as_text, as_dates)


@pytest.mark.parametrize("importance", ["model", "shap"])
def test_a_pipeline_eliminates_as_its_last_step_does(planted, importance):
    X, y = planted(0, site=True)
    bare = Ridge(1e-6)
    pipeline = make_pipeline(VarianceThreshold(), MinMaxScaler(), StandardScaler(), bare)
    plain, piped = (
        selectors.RFESelector(model=model, importance=importance).fit(X, y)
        for model in (bare, pipeline)
    )
    assert_allclose(piped.scores_, plain.scores_, rtol=1e-4)
    with pytest.raises(InputError, match=r"PCA in selector\.model makes new columns"):
        selectors.RFESelector(model=make_pipeline(PCA(), bare), importance=importance).fit(X, y)


def test_lightgbm_ranks_by_gain_and_not_by_its_count_of_splits():
    lightgbm, rng = pytest.importorskip("lightgbm"), np.random.default_rng(0)
    X = np.column_stack([rng.random((400, 3)), rng.integers(2, size=400)])
    y = rng.random(400) < 0.1 + 0.8 * X[:, 3]
    model = lightgbm.LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1)
    assert model.fit(X, y).feature_importances_.argmin() == 3
    assert chosen(selectors.BoostingSelector(model=model, k=1).fit(X, y)) == ["x3"]


def booster_of(library, classes):
    if library == "ours":
        return Booster(max_iter=20)
    module, kind = pytest.importorskip(library), "Classifier" if classes else "Regressor"
    prefix, options = {
        "lightgbm": ("LGBM", {"verbose": -1, "n_jobs": 1}),
        "xgboost": ("XGB", {"n_jobs": 1}),
        "catboost": ("CatBoost", {"verbose": 0, "thread_count": 1, "allow_writing_files": False}),
    }[library]
    return getattr(module, prefix + kind)(n_estimators=10, max_depth=3, **options)


@pytest.mark.parametrize("library", ["ours", "lightgbm", "xgboost", "catboost"])
def test_elimination_by_a_boosters_shap_values(planted, classes, library):
    X, y = planted(classes, site=True, rows=400)
    model = booster_of(library, classes)
    selector = selectors.RFESelector(model=model, importance="shap", step=2, k=3).fit(X, y)
    assert chosen(selector) == ["up", "site", "down"]


def test_a_linear_models_shap_values_are_exact(planted):
    X, y = planted(0)
    Z = StandardScaler().fit_transform(X)
    found = selectors.RFESelector(importance="shap", step=1.0).fit(X, y).scores_
    assert_allclose(found, np.abs(Z * Ridge().fit(Z, y).coef_).mean(axis=0))


def test_elimination_by_permutation_takes_any_model(planted):
    X, y = planted(0)
    selector = selectors.RFESelector(model=KNeighborsRegressor(), importance="permutation", k=2)
    assert chosen(selector.fit(X, y)) == ["up", "down"]
    with pytest.raises(InputError, match=r"no SHAP values.*importance=permutation"):
        selector.set_params(model=ForestRegressor(2), importance="shap").fit(X, y)


@pytest.mark.parametrize("keep", [["a"], [0]])
def test_a_stages_keep_stays_through_the_whole_chain(planted, keep):
    X, y = planted(0)

    def selected(first, second):
        stages = {
            "first": selectors.FTestSelector(k=2, keep=first),
            "second": selectors.LassoSelector(k=2, keep=second),
        }
        chain = selectors.ChainSelector(stages=stages)
        in_search = SubsetSearch(chain, Ridge(), pick="best", n_jobs=1).fit(X, y).selected_
        assert set(in_search) == set(chosen(chain.fit(X, y)))
        return chosen(chain)

    assert selected(keep, None) == selected(None, keep) == ["a", "up", "down"]
    with pytest.raises(InputError, match="keep=aa is no column"):
        selected(["aa"], None)


def test_no_random_state_draws_afresh(planted):
    X, y = planted(0)
    one, other = (selectors.ForwardSelector(k=2, random_state=None).fit(X, y) for _ in range(2))
    assert chosen(one) == chosen(other) == ["up", "down"]
    assert one.scores_[2] != other.scores_[2]


class Unaware(selectors.ScoreSelector):
    def check(self, target, key="selector"):
        """Does not call what it inherits."""

    def measure(self, problem):
        raise AssertionError("It should have been refused.")


@pytest.mark.parametrize(
    "selector",
    [
        Unaware(),
        selectors.OutsideSelector(selector=SelectKBest(k=2)),
        selectors.ChainSelector(stages={"only": SelectKBest(k=2)}),
        selectors.StabilitySelector(base=SelectKBest(k=2)),
        selectors.ForwardSelector(model=KNeighborsRegressor()),
    ],
    ids=lambda each: type(each).__name__,
)
@pytest.mark.parametrize("given", ["sample_weight", "exposure", "event"])
def test_what_cannot_be_honoured_is_refused_with_an_alternative(planted, selector, given):
    X, y = planted(0)
    for estimator in (selector, SubsetSearch(selector, n_jobs=1)):
        with pytest.raises(InputError, match=r"cannot .*(selector=lasso|model=linear)"):
            estimator.fit(X, y + 2, **{given: np.ones(len(X))})


def test_an_outside_selector_that_takes_weights_gets_them(planted):
    X, _ = planted(0)
    is_heavy = np.arange(len(X)) % 3 == 0
    selector = selectors.OutsideSelector(selector=SelectFromModel(Lasso(1e-3), max_features=1))
    selector.fit(X, np.where(is_heavy, X["a"], X["b"]), sample_weight=1 + 30 * is_heavy)
    assert chosen(selector) == ["a"]


def test_a_selector_without_its_method_cannot_be_made():
    class Forgetful(selectors.ScoreSelector): ...

    with pytest.raises(TypeError, match="measure"):
        Forgetful()
