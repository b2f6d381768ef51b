"""What a run folder holds, and the older ones as they are read today."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.runs.reading import read_run

HERE = Path(__file__).parent


def test_format_1_is_read_as_format_2(cli, on_plant):
    new, old = read_run(cli(*on_plant).run), read_run(HERE / "format_1")
    for part in (lambda r: r, lambda r: r["dataset"], lambda r: r["validation"]):
        assert set(part(new.result)) <= set(part(old.result))
    assert set(new.features) == set(old.features)
    assert set(new.candidates) == set(old.candidates)
    everything, table = old.result["references"]["all_features"], old.candidates
    assert table["cost"].tolist() == pytest.approx((table["score"] - everything["value"]).tolist())
    assert table.query("picked")["cost_low"].item() == pytest.approx(-everything["high"])
    whole = read_run(HERE / "format_1_runs/forest").candidates
    assert ((whole["cost_low"] <= whole["cost"]) & (whole["cost"] <= whole["cost_high"])).all()
    assert "cannot be" not in old.result["verdict"]


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_thousand_classes_make_a_small_folder(cli, tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(3000) % 1000)
    table = pd.DataFrame(rng.normal(size=(1000, 2))[codes] + rng.normal(0, 0.01, (3000, 2)))
    table.add_prefix("x").assign(y=[f"c{code}" for code in codes]).to_parquet(
        tmp_path / "t.parquet"
    )
    keys = ["selector=none", "model=knn", "model.n_neighbors=1", "validation.folds=2"]
    done = cli("dataset.path=t.parquet", "dataset.target=y", *keys)
    assert (done.run / "predictions.parquet").stat().st_size < 200_000
    winner = json.loads(cli("compare", done.run, "--json").out)["groups"][0]["winner"]
    assert winner["score"]["value"] == pytest.approx(done.result["score"]["value"])


def test_json_is_utf_8_on_any_console(spawn, cli, plant, tmp_path, monkeypatch):
    plant.rename(columns={"heat": "温度😀é"}).to_csv(tmp_path / "t.csv", index=False)
    run = cli("dataset.path=t.csv", "dataset.target=y", "selector=f_test", "model=linear").run
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    inspected, compared = spawn("inspect", "t.csv", "--json"), spawn("compare", run, "--json")
    assert json.loads(inspected.communicate()[0])["columns"][0]["name"] == "温度😀é"
    assert "温度😀é" in json.loads(compared.communicate()[0])["groups"][0]["winner"]["selected"]


def test_a_sweep_whose_reader_has_gone_still_writes_its_pages(spawn, on_plant, tmp_path):
    sweep = spawn(
        "-m", *on_plant, "selector.k=1,2", "hydra.sweep.dir=sweep", stderr=subprocess.DEVNULL
    )
    sweep.stdout.close()
    sweep.wait(120)
    page = (tmp_path / "sweep/report.html").read_text("utf-8")
    for job in "01":
        assert f'href="{job}/report.html"' in page
        assert (tmp_path / "sweep" / job / "report.html").exists()


@pytest.mark.parametrize("name", ["auto", "boosting_classes"])
def test_a_saved_format_2_folder_opens_whole(cli, tmp_path, name):
    """Once they are released, never write these folders again."""
    run, tables = (
        shutil.copytree(HERE / "format_2_runs" / name, tmp_path / "run"),
        HERE / "format_1_runs",
    )
    result = json.loads((run / "result.json").read_text("utf-8"))
    assert cli("predict", run, tables / "new.csv").status == 0
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "predictions.csv"), pd.read_csv(run / "expected_predictions.csv")
    )
    assert cli("export", run, "--data", tables / "plant.csv", "--tables").status == 0
    assert cli("report", run).status == 0
    assert result["selected"][0] in (run / "report.html").read_text("utf-8")
    (group,) = json.loads(cli("compare", run, "--json").out)["groups"]
    assert group["winner"]["score"] == pytest.approx(result["score"])
