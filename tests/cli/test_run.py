import json
import os
import pty
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import pandas as pd
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes

from harness import SubsetSearch
from harness.cli.launch import CONF
from harness.cli.overrides import parsed
from harness.selectors import RFESelector


def test_rfe_on_diabetes(shell):
    done = shell("selector=rfe", "model=linear")
    result = done.result
    assert (done.status, done.err) == (0, "")
    assert result["references"]["baseline"]["value"] == pytest.approx(65, abs=1)
    assert result["score"]["value"] == pytest.approx(45, abs=1.5)
    assert result["beats_baseline"]
    assert result["verdict"] in done.out
    assert "\x1b" not in done.out
    assert set(result["references"]) == {"baseline", "all_features", "random"}
    assert set(result["scores"]) >= {"mae", "rmse", "r2"}
    files = {
        "candidates.csv",
        "features.csv",
        "predictions.parquet",
        "pipeline.joblib",
        "config.yaml",
    }
    assert files <= {path.name for path in done.run.iterdir()}
    candidates = pd.read_csv(done.run / "candidates.csv")
    assert (candidates["beats_baseline"] == (candidates["low"] > 0)).all()
    assert set(json.loads(candidates.query("picked")["features"].item())) == set(result["selected"])
    search = SubsetSearch(RFESelector(), "linear").fit(
        *load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    )
    assert (search.selected_, search.score_) == (result["selected"], pytest.approx(result["score"]))


@pytest.mark.parametrize(
    ("dataset", "metric"),
    [("breast_cancer", "roc_auc"), ("wine", "balanced_accuracy"), ("synthetic", "mae")],
)
def test_bundled_sets_get_their_default_metric(cli, dataset, metric):
    result = cli(
        f"dataset={dataset}", "selector=f_test", "selector.k=[3,8]", "validation.repeats=2"
    ).result
    assert (result["metric"], result["beats_baseline"]) == (metric, True)
    assert len(result["validation"]["by_fold"]) == 10


def test_keep_and_drop(cli, on_plant):
    result = cli(*on_plant, "dataset.keep=[n*]", "dataset.drop=flow", "selector.k=2").result
    assert result["selected"] == ["n1", "n2", "heat", "site"]
    assert result["references"]["kept_only"]["verdict"] == "better"
    assert list(result["dataset"]["excluded"]) == ["flow"]


def test_a_verdict_that_rests_on_a_leak_says_so(cli, plant, tmp_path):
    plant.assign(rest=plant["y"] - plant["heat"]).to_csv(tmp_path / "t.csv", index=False)
    done = cli("dataset.path=t.csv", "dataset.target=y", "selector=rfe", "model=linear")
    assert "rests on" in done.result["verdict"]
    assert {"heat", "rest"} == set(done.result["warnings"][0]["columns"])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["selector=rfee"], ["selector=rfee", "'rfe'"]),
        (["selectr=rfe"], ["selectr", "'selector'"]),
        (["sed=1"], ["sed", "'seed'"]),
        (["datset.path=x"], ["datset.path", "dataset.path"]),
        (["dataset.targt=y"], ["dataset.targt=y", "'target'"]),
        (["dataset.target=bmii"], ["bmii", "bmi"]),
        (["dataset.path=absent.csv", "dataset.target=y"], ["absent.csv"]),
        (["dataset=file"], ["dataset.path"]),
        (["metric=rsme"], ["metric=rsme", "'rmse'"]),
        (["metric=f1"], ["metric=f1", "mae"]),
        (["selector.k=0"], ["selector.k=0", "at least 1"]),
        (["selector.k=[3,2.5]"], ["selector.k=2.5"]),
        (["selector.k=[]"], ["selector.k=[]"]),
        (["selector.k=3,5"], ["-m", "selector.k=[3,5]"]),
        (["selector.k=[3"], ["selector.k=[3"]),
        (["selector.k=3", "selector.fraction=0.5"], ["only one"]),
        (["selector=rfe", "selector.threshold=1"], ["selector.threshold=1", "k or fraction"]),
        (["selector=f_test", "selector.model=forest"], ["selector.model"]),
        (["selector=rfe", "selector.model=forrest"], ["forrest", "'forest'"]),
        (["model.alhpa=1"], ["model.alhpa=1", "'alpha'"]),
        (["model.alpha=-1"], ["alpha", "-1"]),
        (["model._target_=sklearn.svm.SVC"], ["SVC", "regression"]),
        (["model._target_=sklearn.svm.SVRR"], ["SVRR", "'SVR'"]),
        (["model._target_=nowhere.Model"], ["nowhere.Model", "working directory"]),
        (["search=optuna", "model.space.alpha=3"], ["model.space.alpha=3", "low"]),
        (["search=optuna", "model.space.depth=[1,2]"], ["model.depth"]),
        (["search.pick=smalest"], ["search.pick=smalest", "'smallest'"]),
        (["validation.folds=1"], ["validation.folds=1"]),
        (["validation.folds=999"], ["validation.folds=999", "442"]),
        (["validation=holdout", "validation.test_size=1.5"], ["validation.test_size=1.5"]),
        (["dataset=wine", "model=svm", "metric=log_loss"], ["log_loss", "probabilities"]),
        (["seed=x"], ["seed=x"]),
        (["n_jobs=0"], ["n_jobs=0"]),
        (["cache=maybe"], ["cache=maybe"]),
        (["search.tolerance=2"], ["search.tolerance=2"]),
        (["search.max_features=0"], ["search.max_features=0"]),
        (["fdr=10"], ["fdr=10"]),
        (["model.class_weight=balanced"], ["class_weight", "classes"]),
        (["model.alpha=1", "model.max_depth=2"], ["model=linear", "model=boosting"]),
        (["model=knn", "dataset.weights=age"], ["KNeighbors", "model=linear"]),
        (["dataset.target=[age,bmi]"], ["-m", "dataset.target=age,bmi"]),
        (["compar"], ["'compare'"]),
    ],
)
def test_mistakes_are_refused_before_any_fitting(cli, tmp_path, arguments, expected):
    done = cli(*arguments)
    assert done.status == 2
    assert all(words in done.err for words in expected), done.err
    assert "Traceback" not in done.err
    assert not (tmp_path / "outputs" / ".cache").exists()


def test_a_users_files_add_to_the_built_in_ones_and_replace_them(cli, write):
    write("conf/config.yaml", "another: program")
    write("conf/selector/mine.yaml", "_target_: harness.selectors.FTestSelector\nk: 2")
    write("conf/selector/rfe.yaml", "_target_: harness.selectors.FTestSelector\nk: 1")
    write("elsewhere/selector/rfe.yaml", "_target_: harness.selectors.FTestSelector\nk: 3")
    assert cli("selector=mine").result["selected"] == ["bmi", "s5"]
    assert cli("selector=rfe").result["selected"] == ["bmi"]
    result = cli("selector=rfe", "--config-dir", "elsewhere").result
    assert len(result["selected"]) == 3
    assert cli(*shlex.split(result["command"])[3:]).result["selected"] == result["selected"]


def test_a_key_of_one_family_gives_what_that_model_gives(cli, on_plant):
    for model, keys in {
        "linear": ["model.alpha=40"],
        "boosting": ["model.max_iter=5", "search=random", "search.trials=2"],
    }.items():
        keys = [*on_plant[:3], "selector.k=2", "validation.folds=2", *keys]
        auto, named = cli(*keys).result, cli(*keys, f"model={model}").result
        assert (auto["model"], auto["score"]) == (model, named["score"])


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_the_boosting_libraries_hear_their_own_names_and_the_seed(cli, on_plant, library):
    pytest.importorskip(library)

    def model(*keys):
        few = ["selector.k=2", "validation.folds=2", "model.n_estimators=3"]
        run = cli(*on_plant[:3], f"model={library}", *few, *keys).run
        return joblib.load(run / "pipeline.joblib")[-1].get_params()

    first, second = model("model.eta=0.7"), model("seed=1")
    assert first["learning_rate"] == 0.7
    seed = "random_seed" if library == "catboost" else "random_state"
    assert first[seed] != second[seed]


def test_a_metric_by_its_target(cli, on_plant, write):
    write("own.py", "def worst(y, predicted, power):\n    return abs(y - predicted).max() ** power")
    own = cli(*on_plant, "selector.k=2", "metric._target_=own.worst", "metric.power=1")
    named = cli(*on_plant, "selector.k=2", "metric=neg_max_error")
    assert own.result["score"]["value"] == pytest.approx(-named.result["score"]["value"])
    assert not own.result["higher_is_better"]
    assert "MAE" in cli("predict", own.run, "plant.csv").out


def test_any_estimator_by_its_target(cli):
    done = cli(
        "selector=f_test",
        "model._target_=sklearn.tree.DecisionTreeRegressor",
        "model.max_depth=[1,3]",
    )
    assert set(pd.read_csv(done.run / "candidates.csv")["model.max_depth"]) == {1, 3}


def test_hydras_own_flags_work(cli, tmp_path):
    assert "RFESelector" in cli("--cfg", "job", "selector=rfe").out
    assert "SweepWatcher" in cli("--cfg", "all", "--resolve").out
    assert cli("selector=f_test", "hydra.run.dir=a b/(é)").run == tmp_path / "a b" / "(é)"


NAMES = [
    "Site EUI (kBtu/ft²)",
    "辛烷值",
    "2016",
    "a=b",
    "1.10",
    "${x}",
    "it's, #1 & ~",
    "[red]x[/red]",
    "=1+1",
]


@pytest.mark.parametrize("name", NAMES)
def test_names_and_paths_work_as_typed_and_the_recorded_command_repeats_the_run(
    cli, plant, tmp_path, name
):
    path = f"{name.replace('/', '')}.csv"
    plant.rename(columns={"y": name, "heat": f"{name}!"}).to_csv(tmp_path / path, index=False)
    done = cli(
        f"dataset.path={path}",
        f"dataset.target={name}",
        f"dataset.keep={name}!",
        "selector=f_test",
        "model=linear",
    )
    assert done.result["dataset"]["target"] == name
    assert f"{name}! (kept)" in done.out
    assert cli(*shlex.split(done.result["command"])[3:]).result["score"] == done.result["score"]


_names = st.text("ab1.,é辛 ()[]{}$\\'\"=~#&*?:-", min_size=1, max_size=8)


@settings(derandomize=True, database=None, max_examples=150, deadline=None)
@given(_names.filter(lambda name: not (name[0] == name[-1] and name[0] in "'\"") and name != "???"))
@example("C:\\data\\${x}\\")
def test_any_name_survives_quoting(name):
    assert parsed([f"dataset.groups={name}"]) == {"dataset.groups": name}
    assume(not (name.startswith("[") and "," in name))  # As the target, that is a list.
    assert parsed([f"dataset.target={name}"]) == {"dataset.target": name}


def test_lists_split_at_commas_outside_quotes_and_brackets():
    typed = """dataset.drop=[Area (a, b), "x, y",温度,feed_*,2016,size [m],it's]"""
    assert parsed([typed])["dataset.drop"] == [
        "Area (a, b)",
        "x, y",
        "温度",
        "feed_*",
        "2016",
        "size [m]",
        "it's",
    ]


def test_control_codes_in_names_do_not_reach_the_terminal(cli, plant, tmp_path):
    plant.rename(columns={"heat": "a\x1b[2Jb"}).to_parquet(tmp_path / "t.parquet")
    done = cli("dataset.path=t.parquet", "dataset.target=y", "selector=f_test")
    assert "[2Jb" in done.out
    assert "\x1b" not in done.out


def test_a_terminal_gets_a_progress_bar(spawn, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    process = spawn("selector=f_test", "model=linear", "report=false", stderr=theirs)
    assert "baseline" in process.communicate()[0]
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert " left " in shown


def test_a_terminal_is_told_of_the_first_compile(spawn, monkeypatch, tmp_path, write):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    kernel = "def double(x):\n    return 2 * x\ndouble.__module__ = 'harness.jit'"
    write("kernel.py", f"from harness.jit import njit\n{kernel}\nnjit(double)(1)")
    shown = []
    for _ in range(2):
        ours, theirs = pty.openpty()
        assert spawn(module="kernel", stderr=theirs).wait() == 0
        os.write(theirs, b".")
        shown.append("Compiling" in os.read(ours, 1 << 16).decode())
        os.close(ours)
        os.close(theirs)
    assert shown == [True, False]


def test_help_is_short_and_lists_every_option(cli):
    shown = cli("--help").out
    assert len(shown.splitlines()) <= 50
    words = set(shown.replace(",", " ").split())
    assert {path.stem for path in CONF.glob("*/*.yaml")} <= words


def test_a_built_wheel_runs_from_another_folder(shell, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").iterdir())) as wheel:
        wheel.extractall(tmp_path / "site")
    assert (tmp_path / "site/harness/conf/selector/rfe.yaml").exists()
    done = shell("selector=rfe", "model=linear", "report=true", pythonpath=[tmp_path / "site"])
    assert (done.status, done.err) == (0, "")
    assert (done.run / "report.html").exists()
