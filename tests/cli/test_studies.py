"""The published studies, and real tables with nothing but a path and a target."""

import json

import pandas as pd
import pytest


def test_nyc_energy_reproduces_the_published_split(cli, real_data, tmp_path):
    path = real_data / "nyc_energy_2016.csv.gz"
    done = cli("experiment=nyc_energy", f"dataset.path={path}", "model=linear")
    assert done.result["validation"]["training_median"] == 66
    assert done.result["references"]["baseline"]["value"] == pytest.approx(24.5164, abs=5e-5)
    assert done.result["beats_baseline"]
    cli("export", done.run, "-o", "out")
    assert {file.stem: len(pd.read_csv(file)) for file in (tmp_path / "out").iterdir()} == {
        "training_features": 6622, "training_labels": 6622,
        "testing_features": 2839, "testing_labels": 2839, "no_score": 1858,
    }  # fmt: skip
    pairs = json.loads((done.run / "details.json").read_text("utf-8"))["pairs"]
    twins = {"Site EUI (kBtu/ft²)", "Weather Normalized Site EUI (kBtu/ft²)"}
    assert [p["r"] for p in pairs if {p["dropped"], p["kept"]} == twins] == [
        pytest.approx(0.997, abs=0.002)
    ]


def test_octane_keeps_the_feed_and_is_judged_in_time_order(cli, real_data):
    result = cli(
        "experiment=octane", f"dataset.path={real_data / 'octane.csv'}", "model.n_estimators=30"
    ).result
    assert sum(name.startswith("feed_") for name in result["selected"]) == 7
    assert len(result["selected"]) <= 30
    assert (result["validation"]["scheme"], result["beats_baseline"]) == ("time", False)
    assert result["references"]["baseline"]["value"] == pytest.approx(0.185, abs=0.002)


@pytest.mark.parametrize(
    ("file", "target", "leak"),
    [
        ("octane.csv", "ron_loss", {"feed_ron", "product_ron"}),
        ("bike_hour.csv", "cnt", {"casual", "registered"}),
    ],
)
def test_leaks_are_named_and_folds_run_forward(cli, real_data, file, target, leak):
    result = cli(
        f"dataset.path={real_data / file}",
        f"dataset.target={target}",
        "selector=f_test",
        "model=linear",
        "selector.k=3",
    ).result
    assert [set(note["columns"]) for note in result["warnings"] if note["kind"] == "leak"] == [leak]
    assert result["validation"]["scheme"] == "time"


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("nyc_energy_2016.csv.gz", "ENERGY STAR Score"),
        ("AmesHousing.txt", "SalePrice"),
        ("AirQualityUCI.csv", "CO(GT)"),
        ("adult.data", "last"),
    ],
)
def test_raw_tables_beat_the_baseline_clearly(cli, real_data, file, target):
    keys = [
        f"dataset.path={real_data / file}",
        f"dataset.target={target}",
        "selector=f_test",
        "validation.folds=2",
    ]
    baseline = cli(*keys, "selector.k=10").result["references"]["baseline"]
    assert baseline["low"] > 0.25 * baseline["value"]


def test_subjects_stay_whole(cli, real_data):
    keys = [f"dataset.path={real_data / 'parkinsons_updrs.data'}", "dataset.target=total_UPDRS"]
    done = cli(*keys, "selector=forward", "model=linear", "dataset.drop=motor_UPDRS")
    predictions = pd.read_parquet(done.run / "predictions.parquet")
    subjects = pd.read_csv(real_data / "parkinsons_updrs.data")["subject#"].to_numpy()[
        predictions["row"]
    ]
    assert predictions.groupby(subjects)["fold"].nunique().max() == 1
    assert not done.result["beats_baseline"]
