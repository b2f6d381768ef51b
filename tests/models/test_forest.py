"""The binned forest against scikit-learn's trees and forests."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from harness.data.target import Target
from harness.errors import InputError
from harness.models import ForestClassifier, ForestRegressor
from harness.models.fitting import predict_all

TASKS = pytest.mark.parametrize("classes", [0, 2, 4])


def table(classes, rows=400, columns=6, usual=0.0):
    """Few enough distinct values that binning loses nothing."""
    rng = np.random.default_rng(0)
    X = rng.integers(40, size=(rows, columns)) / 10
    X[:, 1] = 1.0
    X[np.random.default_rng(1).random(X.shape) < usual * (np.arange(columns) % 3 < 2)] = 1.0
    y = X[:, 0] - X[:, 2] + np.sin(3 * X[:, 3]) + 0.5 * rng.standard_normal(rows)
    return X, pd.qcut(y, classes, labels=False) if classes else y


def forest(classes, **params):
    return (ForestClassifier if classes else ForestRegressor)(random_state=0, **params)


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@TASKS
@pytest.mark.parametrize("limit", [{"max_depth": 2}, {"min_samples_leaf": 25}], ids=str)
@pytest.mark.parametrize(
    "shape", [(400, 6), (150, 200), (600, 30, 0.85)], ids=["tall", "wide", "mostly one value"]
)
def test_one_tree_is_scikit_learns_tree(classes, limit, shape):
    X, y = table(classes, *shape)
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    ours = forest(classes, n_estimators=1, bootstrap=False, max_features=None, **limit).fit(X, y)
    # Both draw lots between splits that tie.
    trees = (kind(random_state=seed, **limit).fit(X, y) for seed in range(50))
    assert any(
        np.allclose(outputs(ours, X), outputs(tree, X), atol=1e-9)
        and np.allclose(ours.feature_importances_, tree.feature_importances_, atol=1e-6)
        for tree in trees
    )


@pytest.mark.parametrize("least", [2, 5, 20])
def test_min_samples_leaf_under_the_bootstrap_gives_as_many_leaves(least):
    X, y = table(0, rows=1000)
    params = {"n_estimators": 1, "min_samples_leaf": least, "max_features": None}
    ours, theirs = (
        sum(len(set(kind(random_state=seed, **params).fit(X, y).predict(X))) for seed in range(5))
        for kind in (ForestRegressor, RandomForestRegressor)
    )
    assert ours == pytest.approx(theirs, rel=0.15)


@TASKS
def test_the_first_trees_are_the_smaller_forest(classes):
    X, y = table(classes)
    models = [forest(classes, n_estimators=size) for size in (1, 7, 16, 17, 40)]
    target = Target.of(y, "classification" if classes else "regression")
    found = predict_all([(model, np.arange(6)) for model in models], X, target, X[:50] + 0.01, 0)
    for model, predictions in zip(models, found, strict=True):
        assert_allclose(predictions, outputs(model.fit(X, y), X[:50] + 0.01), atol=1e-12)


@TASKS
def test_out_of_bag_score_and_importances_match_scikit_learns(classes):
    X, y = table(classes, rows=600)
    params = {"n_estimators": 60, "oob_score": True, "max_features": 3}
    kind = RandomForestClassifier if classes else RandomForestRegressor
    ours, theirs = (
        [clone(model).set_params(random_state=seed).fit(X, y) for seed in range(4)]
        for model in (forest(classes, **params), kind(**params))
    )
    for figure in ("oob_score_", "feature_importances_"):
        means = [np.mean([getattr(m, figure) for m in each], axis=0) for each in (ours, theirs)]
        assert_allclose(*means, atol=0.02)


def test_out_of_bag_rows_are_unseen():
    X, y = table(0)
    model = forest(0, n_estimators=30, oob_score=True).fit(X, y[::-1])
    assert model.oob_score_ < 0.05 < 0.7 < model.score(X, y[::-1])


@TASKS
def test_threads_do_not_change_the_forest(classes):
    X, y = table(classes)
    one = forest(classes, n_estimators=40).fit(X, y)
    two = clone(one).set_params(n_jobs=2).fit(X, y)
    assert_array_equal(outputs(one, X), outputs(two, X))


@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_the_targets_units_do_not_matter(unit, offset):
    X, y = table(0)
    plain, moved = (
        forest(0, max_depth=3).fit(X, each).predict(X) for each in (y, y * unit + offset)
    )
    assert_allclose((moved - offset) / unit, plain, atol=1e-4)


@pytest.mark.parametrize("key", ["n_estimators", "min_samples_leaf", "max_depth", "max_features"])
def test_an_invalid_parameter_is_named(key):
    with pytest.raises(InputError, match=f"model.{key}=0"):
        forest(0, **{key: 0}).fit(*table(0))


@pytest.mark.parametrize(
    ("file", "target", "is_classes", "reading"),
    [
        ("california.csv.gz", "MedHouseVal", False, {}),
        ("nyc_energy_2016.csv.gz", "ENERGY STAR Score", False, {"na_values": "Not Available"}),
        ("AmesHousing.txt", "SalePrice", False, {"sep": "\t"}),
        ("adult.data", 14, True, {"header": None}),
        ("winequality-red.csv", "quality", True, {"sep": ";"}),
    ],
)
def test_held_out_accuracy_matches_scikit_learns(real_data, file, target, is_classes, reading):
    frame = pd.read_csv(real_data / file, low_memory=False, **reading).dropna(subset=[target])
    frame = frame.sample(1500, random_state=0)
    y, numbers = frame.pop(target).to_numpy(), frame.select_dtypes("number")
    X, gaps = numbers.fillna(numbers.median()).fillna(0).to_numpy(float), []
    peer = RandomForestClassifier() if is_classes else RandomForestRegressor(max_features=1 / 3)
    for seed in range(3):
        train, test, y_train, y_test = train_test_split(X, y, test_size=0.4, random_state=seed)
        ours, theirs = (
            model.set_params(n_estimators=30, random_state=seed).fit(train, y_train)
            for model in (forest(is_classes), peer)
        )
        gaps.append(ours.score(test, y_test) - theirs.score(test, y_test))
    assert np.mean(gaps) > -0.015
