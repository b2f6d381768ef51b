"""Which model and which subset are delivered, and how a class is decided."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, f1_score, make_scorer, mean_pinball_loss
from sklearn.neighbors import KNeighborsRegressor

from harness import SubsetSearch
from harness.errors import InputError
from harness.models import Booster
from harness.selectors import FDRSelector, ForestSelector, FTestSelector, NoSelector


def quick(model="linear", selector=None, **keys):
    return SubsetSearch(selector or FTestSelector(), model, **{"n_jobs": 1} | keys)


@pytest.mark.parametrize(("shape", "winner"), [(np.positive, "linear"), (np.square, "boosting")])
def test_auto_names_the_better_family_and_spares_the_other(shape, winner):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    y = shape(X[:, :3]).sum(axis=1) + rng.normal(0, 0.3, 400)
    search = quick("auto", ForestSelector(), cv=4).fit(X, y)
    fitted = search.candidates_["model"].value_counts()
    assert (search.findings_.summary.model, fitted[winner]) == (winner, 10)
    assert 4 <= fitted.drop(winner).item() < 10
    assert set(search.selected_) >= {"x0", "x1", "x2"}
    whole = search.candidates_.query("n_features == 10")["score"]
    assert search.references_["all_features"]["value"] == pytest.approx(whole.min())


@pytest.mark.parametrize(
    ("key", "values", "model"),
    [("alpha", [1, 300], Ridge()), ("max_iter", [3, 9], Booster())],
)
def test_a_key_that_one_family_has_chooses_it(table, key, values, model):
    auto, named = (quick(m, k=3, grid={f"model.{key}": values}).fit(*table) for m in (None, model))
    pd.testing.assert_frame_equal(auto.candidates_, named.candidates_)


def test_keys_of_both_families_are_refused(table):
    with pytest.raises(InputError, match="No one model"):
        quick(None, grid={"model.alpha": [1], "model.max_depth": [2]}).fit(*table)


def test_the_pick_is_the_smallest_within_the_tolerance(table):
    sizes = []
    for tolerance in (0.0, 0.3, 0.9):
        search = quick(tolerance=tolerance).fit(*table)
        scores = search.candidates_.set_index("n_features")["score"]
        allowed = tolerance * (search.references_["baseline"]["value"] - scores.min())
        sizes.append(len(search.selected_))
        assert sizes[-1] == scores.index[scores <= scores.min() + allowed].min()
    assert sizes[0] > sizes[-1]
    assert len(quick(pick="best", tolerance=0.9).fit(*table).selected_) == sizes[0]


@pytest.mark.parametrize(
    "keys",
    [{}, {"k": [1, 8]}, {"fraction": [0.1, 0.9]}, {"threshold": 0.0}, {"keep": ["x7"]}],
    ids=str,
)
def test_max_features_is_tried_and_never_passed(table, keys):
    search = quick(max_features=4, **keys).fit(*table)
    assert search.candidates_["n_features"].max() == 4
    assert search.features_["share_of_folds"].sum() <= 4 + 1e-9


def test_max_features_binds_tuning_and_refuses_what_cannot_meet_it(table):
    space = {"selector.k": {"low": 3, "high": 9}}
    tuned = quick(max_features=2, search="random", trials=2, space=space, cv=2).fit(*table)
    assert tuned.candidates_["n_features"].max() == tuned.findings_.trials["selector.k"].max() == 2
    with pytest.raises(InputError, match="max_features=2"):
        quick(selector=SelectKBest(f_regression, k=5), max_features=2).fit(*table)
    with pytest.raises(InputError, match="no room"):
        quick(keep=["x0", "x1"], max_features=2).fit(*table)


def test_nothing_is_added_when_keep_holds_the_signal():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 40))).add_prefix("x")
    search = quick(keep=["x0"], k=[1, 3, 8]).fit(X, 2 * X["x0"] + rng.normal(size=200))
    assert search.selected_ == ["x0"]
    assert search.candidates_["k"].tolist() == [0, 1, 3, 8]
    assert search.predict(X[["x0"]]).shape == (200,)


def test_needed_columns_stand_ins_and_effects():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 6)), columns=["a", "b", "n1", "n2", "n3", "n4"])
    X["twin"] = X["a"] + rng.normal(0, 0.05, 400)
    y = 3 * X["a"] - 2 * X["b"] + rng.normal(size=400)
    search = quick(selector=SelectKBest(lambda X, y: -np.arange(7.0), k=2), fdr=0.1).fit(X, y)
    features = search.features_.set_index("feature")
    assert sorted(map(sorted, search.needed_)) == [["a", "twin"], ["b"]]
    assert (features["q_value"] <= 0.1).sum() == 3
    assert (features.at["twin", "stand_in"], features.at["a", "replacements"]) == ("a", ["twin"])
    assert features.loc[["a", "b"], "effect"].tolist() == pytest.approx([3, -2], abs=0.2)
    assert quick(k=2).fit(X, y).needed_ is None


@pytest.mark.parametrize(
    ("metric", "scorer", "cuts"),
    [("f1", f1_score, [2.2]), ("balanced_accuracy", balanced_accuracy_score, [1.5, 2.5])],
)
@pytest.mark.parametrize("model", ["linear", "auto"])
def test_a_label_metric_gets_a_decision_that_the_delivered_model_keeps(model, metric, scorer, cuts):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y = np.digitize(0.8 * X[:, 0] + rng.normal(size=6000), cuts)
    search = quick(model, NoSelector(), metric=metric, cv=3).fit(X[:2000], y[:2000])
    likeliest = scorer(y[2000:], search.predict_proba(X[2000:]).argmax(axis=1))
    assert scorer(y[2000:], search.predict(X[2000:])) > likeliest + 0.1
    assert search.score_["value"] > likeliest + 0.1


def test_balanced_classes_are_not_balanced_twice():
    X, y = make_classification(300, 4, weights=[0.85], random_state=0)
    grid = {"model.class_weight": ["balanced"]}
    search = quick(None, k=2, grid=grid, metric="balanced_accuracy", cv=2).fit(X, y)
    assert set(search.candidates_["model"]) == {"linear", "boosting"}
    assert (search.predict(X) == search.predict_proba(X).argmax(axis=1)).all()


def test_a_scorer_of_the_users_own(table):
    scorer = make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)
    found = quick(k=3, metric=scorer).fit(*table).findings_
    expected = mean_pinball_loss(
        found.rows.target.values, found.predictions["candidate_0"], alpha=0.9
    )
    assert abs(found.candidates["score"].item()) == pytest.approx(expected)


@pytest.mark.parametrize("role", ["sample_weight", "exposure", "event"])
def test_a_model_that_cannot_honour_a_role_refuses_and_names_another(table, role):
    X, y = table
    with pytest.raises(InputError, match=r"KNeighborsRegressor.*model=linear"):
        quick(KNeighborsRegressor(), NoSelector()).fit(X, y.abs(), **{role: np.ones(150)})


def test_selector_fdr_cuts_at_the_runs_rate_and_may_deliver_nothing(table):
    search = quick(selector=FDRSelector(), fdr=0.02, cv=2).fit(*table)
    assert search.candidates_["threshold"].tolist() == [0.02]
    assert quick(selector=FDRSelector(threshold=0.2), cv=2).fit(*table).findings_.summary.fdr == 0.2
    X, noise = table[0], np.random.default_rng(1).normal(size=150)
    search = quick("auto", FDRSelector(), cv=2).fit(X, noise)
    assert (search.selected_, search.needed_, search.beats_baseline_) == ([], [], False)
    assert search.predict(X) == pytest.approx(np.median(noise))
    assert "baseline" in str(search)


def test_the_defaults_find_an_interaction_and_say_what_is_needed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 6)), columns=[*"abcdef"])
    search = SubsetSearch(cv=3).fit(X, X["a"] ** 2 + X["b"] * X["c"] + rng.normal(0, 0.1, 600))
    assert sorted(search.selected_) == [*"abc"]
    assert sorted(search.needed_) == [["a"], ["b"], ["c"]]
    assert search.findings_.summary.model == "boosting"
