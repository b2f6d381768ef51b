"""Weights, exposure, events, a test set, bundles and the current list."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness import SubsetSearch
from harness.data.prepare import Transforms
from harness.errors import InputError
from harness.selectors import FTestSelector, NoSelector


def quick(model="linear", selector=None, **keys):
    return SubsetSearch(selector or FTestSelector(), model, **{"n_jobs": 1, "cv": 3} | keys)


@pytest.mark.parametrize("model", [Ridge(30), make_pipeline(StandardScaler(), LinearRegression())])
def test_weights_reach_the_model_and_the_score(table, model):
    X, y = table[0][["x0", "x2"]], table[1]
    weights, folds = np.random.default_rng(0).gamma(1, size=150), KFold(3)
    search = quick(model, NoSelector(), cv=folds, transforms=Transforms(scale=[]))
    search.fit(X, y, sample_weight=weights)
    name = "sample_weight" if isinstance(model, Ridge) else "linearregression__sample_weight"
    expected = cross_val_predict(model, X, y, cv=folds, params={name: weights})
    assert search.score_["value"] == pytest.approx(
        mean_absolute_error(y, expected, sample_weight=weights)
    )
    assert search.predict(X) == pytest.approx(model.fit(X, y, **{name: weights}).predict(X))


def test_a_zero_weight_is_a_dropped_row(table):
    X, y = table
    weights = np.random.default_rng(0).integers(0, 3, 150)
    rows = weights > 0
    spoilt = quick("auto", k=[1, 3]).fit(X, y.where(rows, 1e6), sample_weight=weights)
    dropped = quick("auto", k=[1, 3]).fit(X[rows], y[rows], sample_weight=weights[rows])
    pd.testing.assert_frame_equal(spoilt.candidates_, dropped.candidates_)
    assert (spoilt.predict(X) == dropped.predict(X)).all()


def test_counts_over_an_exposure_give_rates():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(1500, 4)), rng.uniform(0.1, 5, 1500)
    rate = np.exp(0.6 * X[:, 0] - 1)
    search = quick(k=[1, 4]).fit(X, rng.poisson(rate * years), exposure=years)
    assert (search.findings_.summary.metric, search.selected_) == ("poisson", ["x0"])
    assert np.median(search.predict(X) / rate) == pytest.approx(1, abs=0.08)


def test_survival_is_judged_by_the_c_index():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    death, end = rng.exponential(np.exp(-X[:, 1])), rng.exponential(2, 400)
    y, event = np.minimum(death, end), death < end
    search = quick("auto", k=[1, 4]).fit(X, y, event=event)
    assert (search.findings_.summary.metric, search.selected_) == ("c_index", ["x1"])
    risk = search.predict(X)
    pairs = event[:, None] & (y[:, None] < y)
    expected = ((np.sign(risk[:, None] - risk) + 1) / 2)[pairs].mean()
    assert search.score(X, y, event=event) == pytest.approx(expected)
    assert search.score_["low"] < expected < search.score_["high"]


@pytest.mark.parametrize("order", [None, "groups", "time"])
def test_the_test_rows_change_nothing_that_is_chosen_or_fitted(table, order):
    X, y = table
    X = X.assign(x2=X["x2"].round().abs())
    units = {order: np.arange(150) // 3} if order else {}
    train, held = ({key: each[rows] for key, each in units.items()} for rows in np.s_[:100, 100:])
    other = X[100:].assign(x0=np.nan, x2=np.linspace(-50, 50, 50), site="0 new").iloc[:, ::-1]
    other.loc[100, "x0"] = 1e6
    tests = [None, (X[100:], y[100:], held), (other[:20], y[100:120].abs().round())]
    alone, *tested = (
        quick("auto", k=[1, 3, 5], fdr=0.1).fit(X[:100], y[:100], **train, test=test)
        for test in tests
    )
    for search in tested:
        pd.testing.assert_frame_equal(search.features_, alone.features_)
        assert search.candidates_["cv_score"].tolist() == alone.candidates_["score"].tolist()
        assert (search.predict(X) == alone.predict(X)).all()
    expected = mean_absolute_error(y[100:], alone.predict(X[100:]))
    assert tested[0].score_["value"] == pytest.approx(expected)


def test_test_rows_that_cannot_be_scored_are_refused(table):
    X, y = table
    labels = np.where(y > 0, "high", "low")
    with pytest.raises(InputError, match="training lacks: other"):
        quick().fit(X, labels, test=(X[:3], ["high", "low", "other"]))
    with pytest.raises(InputError, match="exposure for both"):
        quick().fit(X, y.abs(), exposure=np.ones(150), test=(X, y.abs()))
    with pytest.raises(InputError, match="test_size"):
        quick(test_size=0.2).fit(X, y, test=(X, y))


def test_a_bundle_is_chosen_whole_and_counted_once(table):
    X, y = table
    search = quick("auto", k=[1, 2], bundles={"probe": ["x0", "x[15]"]}).fit(X, y)
    assert search.selected_ == ["probe", "site"]
    assert X.columns[search.get_support()].tolist() == ["x0", "x1", "x5", "site"]
    assert search.findings_.summary.n_features == 7


def test_the_current_list_is_one_more_reference(table):
    X, y = table
    current = quick(k=3, current=["x0", "x4"]).fit(X, y).references_["current"]
    assert current["value"] == pytest.approx(
        quick(selector=NoSelector()).fit(X[["x0", "x4"]], y).score_["value"]
    )
    assert current["verdict"] == "better"


def test_an_event_or_an_exposure_left_in_the_table_is_no_feature(table):
    X, y = table
    for role, values in (("event", (y > 0) * 1), ("exposure", y.abs() + 1)):
        search = quick(k=2).fit(X.assign(own=values), y.abs().round(), **{role: values})
        assert "own" not in set(search.features_["feature"])
        assert np.isfinite(search.predict(X)).all()


def test_test_rows_without_times_follow_a_series_and_meet_its_forecasts():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(260, 3)).cumsum(axis=0), np.arange(260) + rng.normal(size=260)
    search = quick(k=[1, 3]).fit(X[:200], y[:200], time=np.arange(200), test=(X[200:], y[200:]))
    assert search.references_[search.findings_.summary.headline.rival]["value"] < 5
    assert not search.beats_baseline_
