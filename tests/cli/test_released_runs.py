"""Run folders that version 0.1.0 wrote, with its predictions and exports. Never regenerate them."""

import json
import shutil
from pathlib import Path

import joblib
import pandas as pd
import pytest

RELEASED = Path(__file__).parent / "format_1_runs"
RUNS = ["linear", "linear_classes", "forest", "tuned_classes"]


@pytest.fixture(params=RUNS)
def run(request, tmp_path):
    return Path(shutil.copytree(RELEASED / request.param, tmp_path / "run"))


def assert_same_table(path, expected):
    pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(expected), rtol=1e-9)


def test_predict(cli, run, tmp_path):
    done = cli("predict", run, RELEASED / "new.csv")
    assert done.status == 0, done.err
    assert "west" in done.err
    assert_same_table(tmp_path / "predictions.csv", run / "expected_predictions.csv")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_pipeline_loads_by_itself(run):
    new = pd.read_csv(RELEASED / "new.csv", keep_default_na=False)
    predicted = pd.Series(joblib.load(run / "pipeline.joblib").predict(new), name="prediction")
    expected = pd.read_csv(run / "expected_predictions.csv").prediction
    pd.testing.assert_series_equal(predicted, expected, check_dtype=False, rtol=1e-9)


def test_export(cli, run):
    done = cli("export", run, "--data", RELEASED / "plant.csv", "--tables")
    assert done.status == 0, done.err
    assert_same_table(run / "export/training_features.csv", run / "expected_features.csv")


def test_report_and_compare(cli, run):
    result = json.loads((run / "result.json").read_text("utf-8"))
    assert cli("report", run).status == 0
    assert result["selected"][0] in (run / "report.html").read_text("utf-8")
    (group,) = json.loads(cli("compare", run, "--json").out)["groups"]
    assert group["winner"]["score"] == pytest.approx(result["score"])
