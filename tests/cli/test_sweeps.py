import json
import pickle
import shlex
import shutil
from pathlib import Path

import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend

from harness.data import dataset
from harness.selectors import MRMRSelector

RELEASED = Path(__file__).parent / "format_1"


def compared(cli, *folders):
    return json.loads(cli("compare", *folders, "--json").out)


def counting(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a: calls.append(1) or original(*a))
    return calls


@pytest.mark.parametrize("cache", ["true", "false"])
def test_a_sweep_reads_once_and_shares_selector_fits(cli, monkeypatch, cache):
    reads, fits = (
        counting(monkeypatch, dataset, "load_dataset"),
        counting(monkeypatch, MRMRSelector, "rank"),
    )
    done = cli("selector=mrmr", "-m", "model=linear,knn", "selector.k=5,3", f"cache={cache}")
    assert (done.status, len(done.runs)) == (0, 4)
    assert (len(reads), len(fits)) == (1, 6)
    assert done.out.count("leader [95%]") == 1


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_failing_jobs_stop_nothing_and_are_each_listed(shell, launcher):
    done = shell("-m", "selector=chi2,f_test", "model.alpha=1,-1", f"hydra/launcher={launcher}")
    results = [json.loads((run / "result.json").read_text()) for run in done.runs]
    assert done.status == 2
    assert sorted(result["status"] for result in results) == ["failed"] * 3 + ["ok"]
    assert (done.out.count("needs classes"), done.out.count("Got -1")) == (2, 1)
    cores = next(result["config"]["n_jobs"] for result in results if result["status"] == "ok")
    assert cores == {"basic": -1, "joblib": 1}[launcher]


def test_compare_ranks_like_runs_and_sets_the_others_apart(cli, tmp_path):
    cli(
        "-m",
        "selector=random,rfe",
        "model=linear",
        "selector.k=2,6",
        "hydra.sweep.dir=outputs/sweep",
    )
    for name in ("seed=1", "metric=rmse", "dataset=wine", "selector.k=0"):
        cli("selector=f_test", "model=linear", name, f"hydra.run.dir=outputs/{name}")
    for name, file in {"unfinished": "result.json", "damaged": "predictions.parquet"}.items():
        shutil.copytree(tmp_path / "outputs/sweep/0", tmp_path / "outputs" / name)
        (tmp_path / "outputs" / name / file).unlink()
    comparison = compared(cli, "outputs")
    group, *others = comparison["groups"]
    scores = [run["score"] for run in group["runs"]]
    assert (len(scores), scores) == (4, sorted(scores))
    assert group["runs"][0]["settings"] == {"selector": "rfe", "selector.k": 6}
    assert group["winner"]["path"] == "outputs/sweep/3"
    assert group["winner"]["score"]["value"] >= scores[0]
    assert group["runs"][-1]["against_leader"]["verdict"] == "worse"
    assert group["agreement"][0]["feature"] in ("bmi", "s5")
    assert len(group["subsets"][0]["features"]) == 2
    reasons = " | ".join(other["reason"] for other in others)
    assert all(words in reasons for words in ("another target", "another metric (rmse)", "seed 1"))
    failed = {each["path"]: each["status"] for each in comparison["failed"]}
    assert failed == {
        "outputs/damaged": "damaged",
        "outputs/selector.k=0": "failed",
        "outputs/unfinished": "unfinished",
    }
    shown = cli("compare", "--csv", "table.csv")
    assert "Ranked apart" in shown.out
    assert pd.read_csv(tmp_path / "table.csv")["score"][:4].tolist() == pytest.approx(scores)


def test_screen_ends_with_one_table(cli, on_plant):
    done = cli("experiment=screen", *on_plant[:2], "selector.k=[1,3]", "validation.folds=2")
    assert (done.status, len(done.runs)) == (0, 4)
    assert "beats the median baseline" in done.out
    again = cli(*shlex.split(done.result["command"])[3:])
    assert (len(again.runs), again.result["score"]) == (1, done.result["score"])


def test_tuning_is_recorded_and_follows_the_command_line(cli):
    done = cli(
        "selector=f_test", "model=knn", "search=optuna", "search.trials=6", "model.weights=uniform",
        "model.space.n_neighbors.low=20", "selector.k=[2,4]",
    )  # fmt: skip
    trials = pd.read_csv(done.run / "trials.csv")
    assert len(trials) == 6 * 6
    assert "model.weights" not in trials
    assert trials["model.n_neighbors"].between(20, 30).all()
    assert set(trials["selector.k"]) == {2, 4}
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(done.run / "optuna.journal")))
    study = optuna.load_study(study_name="final", storage=storage)
    assert study.best_params["model.n_neighbors"] == done.result["tuned"]["model.n_neighbors"]


@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.iterdir()))
@pytest.mark.parametrize("damage", [b"", b"{}", b"[1]", "half"])
def test_a_damaged_file_is_reported_or_not_needed(cli, tmp_path, name, damage):
    shutil.copytree(RELEASED, tmp_path / "run")
    whole = (RELEASED / name).read_bytes()
    (tmp_path / "run" / name).write_bytes(whole[: len(whole) // 2] if damage == "half" else damage)
    comparison = compared(cli, "run")
    is_needed = name in ("result.json", "candidates.csv", "predictions.parquet")
    assert [each["status"] for each in comparison["failed"]] == ["damaged"] * is_needed
    if is_needed or (name in ("features.csv", "details.json") and damage != b"{}"):
        drawn = cli("report", "run")
        assert drawn.status == 2
        assert "damaged" in drawn.err


def test_a_format_1_folder_opens_without_unpickling(cli, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    shutil.copytree(RELEASED, tmp_path / "run")
    (tmp_path / "run/pipeline.joblib").write_bytes(pickle.dumps(Trap()))
    result = json.loads((RELEASED / "result.json").read_text("utf-8"))
    assert compared(cli, "run")["groups"][0]["winner"]["score"] == result["score"]
    assert cli("report", "run").status == 0
    assert cli("export", "run", "--tables").status == 0
    assert not (tmp_path / "unpickled").exists()


def test_a_sweep_runs_each_target(cli, on_plant):
    done = cli("-m", on_plant[0], *on_plant[2:], "dataset.target=y,heat", "dataset.drop=[y,heat]")
    datasets = [json.loads((run / "result.json").read_text())["dataset"] for run in done.runs]
    assert [each["target"] for each in datasets] == ["y", "heat"]
    assert not any({"y", "heat"} & set(each["features"]) for each in datasets)
