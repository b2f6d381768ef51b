"""`SubsetSearch` as scikit-learn's users expect it, and outside models as they expect theirs."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    KFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from harness import SubsetSearch
from harness.data.prepare import Transforms
from harness.models import Logistic
from harness.selectors import FTestSelector, NoSelector

SEARCHES = [
    SubsetSearch(selector, model, k=10, cv=2, n_jobs=1)
    for selector, model in [(None, None), (FTestSelector(), Ridge()), (FTestSelector(), Logistic())]
]
UNSCALED = Transforms(scale=[])
RESAMPLED = "Scaling and inner folds count rows, so weights are not exactly repeated rows."


def quick(model="linear", **keys):
    return SubsetSearch(FTestSelector(), model, **{"k": [1, 3], "n_jobs": 1} | keys)


@parametrize_with_checks(
    SEARCHES,
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": RESAMPLED for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names|X has feature names")
@pytest.mark.parametrize("search", SEARCHES[:2], ids=["auto", "ridge"])
@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_output_and_feature_name_checks(search, check):
    getattr(estimator_checks, check)("SubsetSearch", search)


def test_every_parameter_is_documented():
    lines = [line for line in inspect.getdoc(SubsetSearch).splitlines() if " : " in line]
    documented = {name for line in lines for name in line.partition(" : ")[0].split(", ")}
    assert set(SubsetSearch().get_params()) <= documented


def test_cross_validating_a_search_on_classes():
    X, y = make_classification(120, 6, random_state=0)
    assert cross_val_score(quick(), X, y, cv=2, scoring="roc_auc").min() > 0.8
    assert cross_val_predict(quick(), X, y, cv=2, method="predict_proba").shape == (120, 2)
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(quick(task="classification"), X, y, cv=3).min() > 0.85
    with pytest.warns(UserWarning, match='task="classification"'):
        cross_val_score(quick(), X, y, cv=3)


def test_cv_and_random_state_take_scikit_learns_forms(table):
    def score(**keys):
        return quick(**keys).fit(*table).score_

    assert score(cv=None) == score(cv=5)
    assert score(cv=KFold(3).split(table[0])) == score(cv=KFold(3))
    assert score(random_state=None) != score(random_state=None)
    assert score(random_state=np.random.RandomState(1)) == score(
        random_state=np.random.RandomState(1)
    )


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_keep_their_names(table, convert):
    X, y = table
    ours, theirs = quick().fit(X, y), quick().fit(convert(X), y)
    assert (theirs.selected_, theirs.score_) == (ours.selected_, ours.score_)
    assert theirs.predict(convert(X[X.columns[::-1]])) == pytest.approx(ours.predict(X))
    assert set(X.columns[theirs.get_support()]) == {"x0", "x1", "site"}


def test_labels_that_are_not_text_stay_the_users_own(table):
    X, y = table
    X = X.set_axis([*range(2015, 2023), "site"], axis=1)
    search = quick(keep=[2022]).fit(X, y)
    assert set(search.selected_) == {2022, 2015, 2016, "site"}
    assert search.predict(X[search.selected_]) == pytest.approx(search.predict(X))


def test_times_as_text_are_dates(table):
    days = pd.Series(pd.date_range("2019-11-01", periods=150)).sample(frac=1, random_state=0)
    rows = quick().fit(*table, time=days.dt.strftime("%m/%d/%Y").tolist()).findings_.rows
    assert days.iloc[rows.row].groupby(rows.fold).min().is_monotonic_increasing
    assert days.iloc[rows.row].min() > days.drop(days.index[rows.row]).max()


@pytest.mark.parametrize("model", [Ridge(), Logistic(), "auto"])
def test_a_large_sparse_matrix_stays_sparse(model, monkeypatch):
    rng = np.random.default_rng(0)
    signal = rng.poisson(0.7, (600, 2)).astype(float)
    X = sparse.hstack([signal, sparse.random_array((600, 300), density=0.03, rng=rng)]).tocsr()
    y = signal[:, 0] - signal[:, 1] + rng.normal(0, 0.3, 600)
    y = y > 0.5 if isinstance(model, Logistic) else y
    dense = quick(model, k=2, cv=2).fit(X.toarray(), y)
    assert quick(model, k=2, cv=2).fit(X, y).score_ == dense.score_
    monkeypatch.setattr("harness.data.columns.MAX_DENSIFIED_CELLS", 20_000)
    search = quick(model, k=2, cv=2).fit(X, y)
    assert search.pipeline_["features"].transforms.is_sparse_
    assert search.get_support(indices=True).tolist() == [0, 1]
    assert search.score(X, y) == pytest.approx(dense.score(X.toarray(), y), abs=0.01)
    assert ("all_features" in search.references_, search.warnings_) == (True, [])


@pytest.mark.parametrize(("labels", "heavy"), [((1, 2), 1), (("no", "yes"), "yes")])
def test_outside_models_see_the_users_labels(labels, heavy):
    X, codes = make_classification(150, 4, flip_y=0.3, random_state=0)
    y, model = np.array(labels)[codes], LogisticRegression(class_weight={heavy: 10})
    search = SubsetSearch(NoSelector(), model, transforms=UNSCALED).fit(X, y)
    assert search.predict_proba(X) == pytest.approx(model.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1"])
def test_a_models_own_decisions_are_scored_and_delivered(metric):
    X, y = make_classification(150, 4, flip_y=0.3, random_state=0)
    model, folds = FixedThresholdClassifier(LogisticRegression(), threshold=0.8), KFold(3)
    search = SubsetSearch(NoSelector(), model, transforms=UNSCALED, metric=metric, cv=folds)
    search.fit(X, y)
    expected = np.mean(cross_val_predict(model, X, y, cv=folds) == y)
    assert search.findings_.summary.scores["accuracy"] == pytest.approx(expected)
    assert (search.predict(X) == model.fit(X, y).predict(X)).all()


@pytest.mark.parametrize("labels", [("b", "a", "c"), (7, 3, 5), (False, True, True)])
@pytest.mark.parametrize(
    ("module", "name", "keys"),
    [
        ("xgboost", "XGBClassifier", {}),
        ("lightgbm", "LGBMClassifier", {"verbose": -1}),
        ("catboost", "CatBoostClassifier", {"verbose": 0, "allow_writing_files": False}),
    ],
)
def test_the_boosting_libraries_take_any_labels(labels, module, name, keys):
    model = getattr(pytest.importorskip(module), name)(n_estimators=5, learning_rate=0.5, **keys)
    X, codes = load_iris(return_X_y=True)
    y = np.array(labels)[codes]
    search = quick(model, k=2, cv=2, metric="accuracy").fit(X, y)
    assert search.score_["value"] > 0.85
    assert (search.predict(X) == y).mean() > 0.9
    assert (search.classes_[search.predict_proba(X).argmax(axis=1)] == y).mean() > 0.9
