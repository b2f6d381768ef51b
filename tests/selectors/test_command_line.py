"""Selectors, models and transforms as users combine them."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from harness import SubsetSearch
from harness.config.building import Builder
from harness.data.prepare import Transforms
from harness.data.target import Target
from harness.models import Logistic

ROOT = Path(__file__).parents[2]
EXTRAS = ("lightgbm", "xgboost", "catboost")
MODELS = sorted(path.stem for path in (ROOT / "conf/model").glob("*.yaml"))
QUICK = ("validation.folds=2", "n_jobs=1", "cache=false")
FEWER_TREES = {
    **dict.fromkeys(("boosting", "sklearn_boosting"), "max_iter"),
    "catboost": "iterations",
    **dict.fromkeys(("sklearn_forest", "lightgbm", "xgboost"), "n_estimators"),
}


@pytest.fixture
def run_on_planted(cli, planted, tmp_path):
    def run(classes, *arguments):
        # Boosting wants 20 rows a leaf, so each level needs that many in a fold.
        X, y = planted(classes, site=True, rows=500)
        X.assign(y=y).to_csv(tmp_path / "table.csv", index=False)
        outcome = cli("dataset.path=table.csv", "dataset.target=y", *QUICK, *arguments)
        assert outcome.status == 0, outcome.err
        assert not [each for each in outcome.result["warnings"] if each["kind"] == "library"]
        return outcome.result

    return run


def model_arguments(key, model):
    if model in EXTRAS:
        pytest.importorskip(model)
    return [f"{key}={model}", *[f"++{key}.{FEWER_TREES.get(model)}=15"] * (model in FEWER_TREES)]


@pytest.mark.parametrize("model", MODELS)
def test_every_model_predicts(run_on_planted, classes, model):
    arguments = model_arguments("model", model)
    assert run_on_planted(classes, "selector=f_test", "selector.k=3", *arguments)["beats_baseline"]


@pytest.mark.parametrize("model", EXTRAS)
def test_an_extra_selects(run_on_planted, classes, model):
    arguments = model_arguments("selector.model", model)
    result = run_on_planted(
        classes, "selector=boosting", "selector.k=3", "model=linear", *arguments
    )
    assert sorted(result["selected"]) == ["down", "site", "up"]


@pytest.mark.parametrize(("key", "model"), [("model", "lightgbm"), ("selector.model", "catboost")])
def test_a_missing_extra_names_its_install_command(cli, monkeypatch, key, model):
    monkeypatch.setitem(sys.modules, model, None)
    outcome = cli("selector=boosting", f"{key}={model}")
    assert outcome.status == 2
    assert f"pip install {model}" in outcome.err


@pytest.mark.parametrize("model", ["lightgbm", "xgboost"])
def test_a_mistyped_key_of_an_extra_is_refused(cli, model):
    pytest.importorskip(model)
    outcome = cli("selector=f_test", f"model={model}", "+model.learning_rat=0.5")
    assert (outcome.status, "'learning_rate'" in outcome.err) == (2, True)


def test_every_transform_suits_every_selector(name, build, planted):
    X, y = planted(2, rows=150)
    X, found = X * 10.0 ** np.array([3, 0, 1, 2, 0, 1, 0, 1]), {}
    for path in (ROOT / "conf/transforms").glob("*.yaml"):
        node = Builder(Target.of(y), "roc_auc").build(yaml.safe_load(path.read_text()), "", False)
        derives = bool(node["derive"])
        k = None if name == "none" else 6 if derives else 2
        search = SubsetSearch(
            build(name), Logistic(), k=k, fdr=None, transforms=Transforms(**node), cv=2, n_jobs=1
        )
        found[path.stem] = set(search.fit(X, y).selected_)
        if name not in ("variance", "random", "chi2"):
            assert {"up", "down"} <= {each.split("_")[-1] for each in found[path.stem]}, path.stem
    assert found["standard"] == found["minmax"] == found["none"]


def test_chain_stages_are_swept_and_say_what_they_dropped(cli, planted, tmp_path):
    X, y = planted(0)
    X = X.assign(rare=(X.index < 4) * 1.0, echo=X["up"] + 0.3 * X["a"], y=y)
    X.to_csv(tmp_path / "table.csv", index=False)
    outcome = cli(
        "dataset.path=table.csv",
        "dataset.target=y",
        "selector=chain",
        "model=linear",
        "selector.stages.variance.threshold=0.03",
        "selector.stages.collinear.threshold=[0.8,0.999]",
        "selector.stages.forest.k=[1,2]",
        *QUICK,
    )
    candidates = pd.read_csv(outcome.run / "candidates.csv")
    assert set(candidates["stages.forest.k"]) == {1, 2}
    features = pd.read_csv(outcome.run / "features.csv", index_col="feature")
    dropped = features.loc[["rare", "echo", "b"]]
    assert dropped["stage"].tolist() == ["variance", "collinear", "forest"]
    expected = [X["rare"].var(ddof=0), X["echo"].corr(X["up"])]
    assert dropped["evidence"].tolist()[:2] == pytest.approx(expected)
    assert features.loc["echo", "displaced_by"] == "up"


def test_the_guide_lists_every_selector(name):
    assert f"\n| `{name}`" in (ROOT / "docs/selectors.md").read_text("utf-8")


def test_diabetes_importance_above_the_mean(cli):
    result = cli("experiment=chapter_importance", "n_jobs=1").result
    assert sorted(result["selected"]) == ["bmi", "s5"]
    assert result["references"]["baseline"]["value"] == pytest.approx(65.3, abs=0.5)
    assert result["references"]["all_features"]["value"] == pytest.approx(44.3, abs=0.5)


def test_california_by_linear_elimination(cli, real_data):
    path = real_data / "california.csv.gz"
    arguments = ("experiment=chapter_rfe", f"dataset.path={path}", "transforms=none", "n_jobs=1")
    # The chapter shuffles its folds, though neighbouring rows are alike.
    result = cli(*arguments, "dataset.time=null").result
    assert sorted(result["selected"]) == ["Latitude", "Longitude", "MedInc"]
    scores = [result["score"], *map(result["references"].get, ("baseline", "all_features"))]
    assert [each["value"] for each in scores] == pytest.approx([0.548, 0.884, 0.532], abs=0.003)


def test_the_forest_finds_madelons_interactions(cli, real_data):
    data = (f"dataset.path={real_data / 'madelon.csv.gz'}", "dataset.target=target")
    result = cli(
        *data, "selector=forest", "model=knn", "metric=accuracy", "search.pick=best", "n_jobs=1"
    ).result
    assert result["score"]["value"] >= 0.89
    assert len(result["selected"]) <= 20
