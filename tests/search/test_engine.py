import pickle

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_selection import RFE, SelectKBest, f_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, log_loss, mean_absolute_error
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from harness import SubsetSearch
from harness.data.dataset import DatasetSpec, load_dataset
from harness.data.prepare import Transforms
from harness.errors import InputError, RunError
from harness.models import ForestRegressor
from harness.search.progress import Listener
from harness.selectors import (
    BackwardSelector,
    ForestSelector,
    ForwardSelector,
    FTestSelector,
    NoSelector,
    RFESelector,
)

PLAIN = Transforms(scale=[StandardScaler()], flag_blanks=False, find_codes=False)
FOLDS = KFold(5, shuffle=True, random_state=0)


def test_rfe_scores_equal_a_pipeline_under_cross_val_predict():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    search = SubsetSearch(RFESelector(), Ridge(), k=[2, 5, 8], transforms=PLAIN).fit(X, y)
    for k, score in zip([2, 5, 8], search.candidates_["score"], strict=True):
        pipeline = make_pipeline(StandardScaler(), RFE(Ridge(), n_features_to_select=k), Ridge())
        assert score == pytest.approx(
            mean_absolute_error(y, cross_val_predict(pipeline, X, y, cv=FOLDS))
        )


@pytest.mark.parametrize("metric", ["balanced_accuracy", "log_loss"])
def test_class_scores_equal_a_pipeline_under_cross_val_predict(metric):
    X, y = load_wine(return_X_y=True)
    search = SubsetSearch(FTestSelector(), "linear", k=[2, 6], transforms=PLAIN, metric=metric).fit(
        X, y
    )
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for k, score in zip([2, 6], search.candidates_["score"], strict=True):
        model = LogisticRegression(tol=1e-10, max_iter=5000)
        pipeline = make_pipeline(StandardScaler(), SelectKBest(f_classif, k=k), model)
        shares = cross_val_predict(pipeline, X, y, cv=folds, method="predict_proba")
        by_priors = np.empty(len(y), int)
        for train, test in folds.split(X, y):
            by_priors[test] = (shares[test] / np.bincount(y[train])).argmax(axis=1)
        scores = {
            "log_loss": log_loss(y, shares),
            "balanced_accuracy": balanced_accuracy_score(y, by_priors),
        }
        assert score == pytest.approx(scores[metric], rel=1e-5)


@pytest.mark.parametrize("model", [Ridge(), KNeighborsRegressor()])
def test_missing_cells_and_text_are_handled_as_a_pipeline_would(table, model):
    X, y = table
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer((numbers, list(X)[:8]), (OneHotEncoder(), ["site"]))
    expected = cross_val_predict(make_pipeline(columns, model), X, y, cv=FOLDS)
    search = SubsetSearch(NoSelector(), model, transforms=PLAIN).fit(X, y)
    assert search.score_["value"] == pytest.approx(mean_absolute_error(y, expected))
    assert search.predict(X) == pytest.approx(make_pipeline(columns, model).fit(X, y).predict(X))


@pytest.mark.parametrize("search", ["grid", "optuna"])
@pytest.mark.parametrize("selector", [RFESelector(), ForestSelector(), ForwardSelector()])
def test_held_out_rows_change_nothing_fitted_in_their_fold(table, selector, search):
    X, y = table
    witness, *others = next(FOLDS.split(X))[1]
    other_X, other_y = X.copy(), y.copy()
    other_X.iloc[others, :8] = np.random.default_rng(1).normal(50, 9, size=(len(others), 8))
    other_X.loc[others, "site"] = "0 new"
    other_y.iloc[[witness, *others]] += np.linspace(100, 900, len(others) + 1)

    def said_of_witness(X, y):
        space = {"model.alpha": {"low": 0.1, "high": 99.0}}
        found = (
            SubsetSearch(selector, Ridge(), k=[1, 3], search=search, trials=4, space=space)
            .fit(X, y)
            .findings_
        )
        at = found.rows.row == witness
        return [
            found.predictions[name][at].item()
            for name in ("baseline", "candidate_0", "candidate_1")
        ]

    assert said_of_witness(other_X, other_y) == said_of_witness(X, y)


def test_a_holdout_is_chosen_and_fitted_without_its_rows(table):
    X, y = table
    train, test = map(np.sort, train_test_split(np.arange(150), test_size=0.3, random_state=0))
    search = SubsetSearch(RFESelector(), k=[1, 3, 9], test_size=0.3).fit(X, y)
    alone = SubsetSearch(RFESelector(), k=[1, 3, 9]).fit(X.iloc[train], y.iloc[train])
    assert search.selected_ == alone.selected_
    assert search.candidates_["cv_score"].tolist() == pytest.approx(
        alone.candidates_["score"].tolist()
    )
    held_out = mean_absolute_error(y.iloc[test], alone.predict(X.iloc[test]))
    assert search.score_["value"] == pytest.approx(held_out)


class Recorder(RegressorMixin, BaseEstimator):
    """Notes each fit, and which values of the first column it was fitted on and asked about."""

    calls = None

    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y):
        self.seen_, self.ridge_ = X.copy(), Ridge(self.alpha).fit(X, y)
        return self

    def predict(self, X):
        if len(X) != len(self.seen_) or (self.seen_ != X).any():  # Not the training score.
            Recorder.calls.append((self.alpha, self.seen_, X.copy()))
        return self.ridge_.predict(X)


@pytest.fixture
def calls(monkeypatch):
    # Effects are drawn from predictions for made-up rows, which score nothing.
    monkeypatch.setattr("harness.search.delivery.effects", lambda *_: [])
    Recorder.calls = []
    return Recorder.calls


@pytest.mark.parametrize("scheme", ["groups", "time"])
def test_no_split_inner_or_outer_breaks_groups_or_time(calls, scheme):
    rng = np.random.default_rng(0)
    unit = rng.permutation(np.arange(120) // 4)
    X = np.column_stack([unit, rng.normal(size=(120, 3))])
    search = SubsetSearch(
        ForwardSelector(model=Recorder(), folds=2),
        Recorder(),
        k=1,
        keep=[0],
        transforms=Transforms(scale=[], find_codes=False),
        search="random",
        trials=2,
        space={"model.alpha": [1, 2]},
        cv=3,
        test_size=0.2,
        n_jobs=1,
    )
    search.fit(X, rng.normal(size=120), **{scheme: unit})
    assert len(calls) > 100
    for _, train, test in calls:
        assert not set(train[:, 0]) & set(test[:, 0])
        assert scheme == "groups" or train[:, 0].max() < test[:, 0].min()


def test_fifty_trials_over_twenty_sizes_fit_no_setting_twice(calls):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 25))
    space = {"selector.k": {"low": 1, "high": 20}}
    search = SubsetSearch(
        FTestSelector(), Recorder(), search="optuna", trials=50, space=space, cv=2, n_jobs=1
    )
    trials = search.fit(X, X[:, :5].sum(axis=1) + rng.normal(size=90)).findings_.trials
    assert len(trials) == 3 * 50
    assert trials["repeated"].any()
    assert (trials["state"] == "pruned").any()
    fits = [(train.tobytes(), test.tobytes()) for _, train, test in calls]
    assert len(fits) == len(set(fits))


def test_a_timeout_stops_tuning_and_says_so(table):
    found = (
        SubsetSearch(FTestSelector(), Ridge(), search="optuna", trials=9999, timeout=1e-6)
        .fit(*table)
        .findings_
    )
    assert found.trials["trial"].max() < 10
    assert [note.kind for note in found.warnings] == ["timeout"]


def test_equal_subsets_are_one_candidate(table):
    candidates = SubsetSearch(FTestSelector(), Ridge(), k=[3, 9, 50, 60]).fit(*table).candidates_
    assert candidates[["k", "n_features"]].to_numpy().tolist() == [[3, 3], [9, 9]]


def test_a_forest_grid_equals_its_forests_one_by_one(table):
    def scores(sizes):
        grid = {"model.n_estimators": sizes, "model.min_samples_leaf": [1, 7]}
        return (
            SubsetSearch(FTestSelector(), ForestRegressor(), k=3, grid=grid)
            .fit(*table)
            .candidates_["score"]
            .tolist()
        )

    assert scores([1, 4, 19]) == scores([1]) + scores([4]) + scores([19])


def test_a_failing_candidate_is_recorded_and_cannot_win(table):
    def search(neighbours):
        grid = {"model.n_neighbors": neighbours}
        return SubsetSearch(FTestSelector(), KNeighborsRegressor(), k=3, grid=grid).fit(*table)

    failed, sound = search([999, 5]).candidates_.to_dict("records")
    assert "n_neighbors" in failed["error"]
    assert (failed["picked"], failed["beats_baseline"], sound["picked"]) == (False, False, True)
    with pytest.raises(RunError, match="Every candidate failed"):
        search([999])


def test_a_reference_that_blows_up_is_no_win():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 80))
    search = SubsetSearch(FTestSelector(), Ridge(1e-6), k=1).fit(X, X[:, 0] + rng.normal(size=100))
    assert search.references_["all_features"]["blown_up"]
    assert search.references_["all_features"]["verdict"] == "unclear"


def test_a_skewed_target_must_beat_the_mean_too():
    rng = np.random.default_rng(0)
    search = SubsetSearch(FTestSelector(), Ridge(), k=1, metric="rmse")
    search.fit(rng.normal(size=(3000, 3)), rng.lognormal(size=3000))
    assert search.references_["baseline"]["verdict"] == "better"
    assert search.references_["mean"]["verdict"] != "better"
    assert not search.beats_baseline_


@pytest.mark.parametrize("metric", ["roc_auc", "balanced_accuracy", "accuracy", "f1", "log_loss"])
def test_rare_classes_are_named_and_give_no_nan(table, metric):
    X, y = table
    labels = np.where(y > 0, "high", "low").astype(object)
    labels[:3] = ["once", "twice", "twice"]
    search = SubsetSearch(RFESelector(), k=[2, 4], metric=metric).fit(X, labels)
    assert "once (1), twice (2)" in search.findings_.warnings[0].message
    assert np.isfinite(search.candidates_[["score", "low", "high"]].to_numpy()).all()
    assert np.isfinite(list(search.score_.values())).all()
    assert set(search.predict(X)) <= set(labels)


def test_a_search_that_cannot_finish_is_refused_and_names_another():
    X = np.random.default_rng(0).normal(size=(30, 20_000))
    with pytest.raises(InputError, match=r"roughly .* hours.* selector=f_test"):
        SubsetSearch(BackwardSelector(), "linear", n_jobs=1).fit(X, np.arange(30) % 2)


@pytest.mark.parametrize("model", [ForestRegressor(20), "auto"])
def test_the_result_is_the_same_on_any_number_of_cores_and_after_pickling(table, model):
    serial, parallel = (
        SubsetSearch(ForestSelector(), model, k=[1, 2, 3, 4, 6, 9], n_jobs=n).fit(*table)
        for n in (1, 2)
    )
    pd.testing.assert_frame_equal(serial.candidates_, parallel.candidates_, check_exact=True)
    assert (
        pickle.loads(pickle.dumps(parallel)).predict(table[0]) == serial.predict(table[0])
    ).all()


def test_progress_moves_within_a_selectors_fit(table):
    class Watcher(Listener):
        def progress(self, stage, done, total):
            seen.extend([done / total] * (stage == "Selecting"))

    seen, (X, y) = [], table
    data = load_dataset(DatasetSpec(path=X.assign(y=y), target="y"))
    SubsetSearch(model="linear", cv=2, n_jobs=1).fit_dataset(data, Watcher())
    assert (seen == sorted(seen), seen[0], seen[-1]) == (True, 0, 1)
    assert np.diff(seen).max() <= 0.25
    assert len(set(seen)) > 10


def test_tuning_leaves_optunas_log_level_alone(table):
    level = optuna.logging.get_verbosity()
    SubsetSearch(FTestSelector(), search="random", trials=1, cv=2, k=[1, 2]).fit(*table)
    assert optuna.logging.get_verbosity() == level == optuna.logging.INFO
