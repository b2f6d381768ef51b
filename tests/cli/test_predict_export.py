import json

import joblib
import numpy as np
import openpyxl
import pandas as pd
import pytest


def test_predict_needs_only_the_selected_columns_in_any_order(cli, on_plant, plant, tmp_path):
    run = cli(*on_plant, "selector.k=3").run
    new = plant[["site", "flow", "heat"]].head(6).astype(object)
    new.iloc[1], new.iloc[2, 0], new.iloc[3, 1] = None, "unseen", "Not Available"
    new.to_csv(tmp_path / "new.csv", index=False, sep=";")
    assert cli("predict", run, "new.csv", "-o", "out.csv").status == 0
    predictions = pd.read_csv(tmp_path / "out.csv")["prediction"]
    assert predictions.notna().sum() == 6
    assert predictions[[0, 4, 5]].tolist() == pytest.approx(plant["y"][[0, 4, 5]].tolist(), abs=2.5)
    raw = pd.read_csv(tmp_path / "new.csv", sep=";")
    assert joblib.load(run / "pipeline.joblib").predict(raw) == pytest.approx(predictions)
    new.drop(columns="heat").to_csv(tmp_path / "less.csv", index=False)
    lacking = cli("predict", run, "less.csv")
    assert (lacking.status, "heat" in lacking.err) == (2, True)


def test_classes_come_back_as_text_and_never_as_formulas(cli, plant, tmp_path):
    labelled = plant.assign(y=np.where(plant["y"] > 0, "=A1", "low")).rename(
        columns={"heat": "@heat"}
    )
    labelled.to_csv(tmp_path / "t.csv", index=False)
    run = cli("dataset.path=t.csv", "dataset.target=y", "selector=f_test", "model=linear").run
    cli("predict", run, "t.csv", "-o", "out.xlsx")
    cli("export", run, "-o", "sheets", "--format", "xlsx", "--tables")
    predicted = pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl")
    assert (predicted["prediction"] == labelled["y"]).mean() > 0.85
    assert list(predicted)[1:] == ["probability_=A1", "probability_low"]
    for path in tmp_path.rglob("*.xlsx"):
        assert all(
            cell.data_type != "f" for row in openpyxl.load_workbook(path).active for cell in row
        )
    assert "'@heat" in (run / "features.csv").read_text()
    assert "@heat" in set(
        pd.read_excel(tmp_path / "sheets/features.xlsx", engine="openpyxl")["feature"]
    )


def test_export_writes_each_part_in_its_own_units(cli, plant, tmp_path):
    plant["y"] = np.log(plant["n1"].abs() + 0.01) * 9 + plant["y"]
    plant.loc[:9, "y"] = None
    plant.to_csv(tmp_path / "t.csv", index=False)
    keys = [
        "selector=f_test",
        "model=linear",
        "selector.k=3",
        "transforms=log",
        "validation=holdout",
    ]
    done = cli("dataset.path=t.csv", "dataset.target=y", *keys)
    assert cli("export", done.run, "-o", "out", "--format", "parquet").status == 0
    parts = {path.stem: pd.read_parquet(path) for path in (tmp_path / "out").iterdir()}
    assert {name: len(part) for name, part in parts.items()} == {
        "training_features": 82,
        "training_labels": 82,
        "testing_features": 28,
        "testing_labels": 28,
        "no_score": 10,
    }
    assert list(parts["no_score"]) == done.result["selected"]
    rows = plant.dropna().set_index("y").loc[parts["testing_labels"]["y"]]
    assert parts["testing_features"]["log_n1"].tolist() == pytest.approx(
        np.log(rows["n1"].abs() + 0.01).tolist()
    )


def test_export_notices_data_that_moved_or_changed(cli, on_plant, plant, tmp_path):
    run = cli(*on_plant).run
    (tmp_path / "plant.csv").rename(tmp_path / "moved.csv")
    assert "--data" in cli("export", run).err
    assert cli("export", run, "--data", "moved.csv").status == 0
    plant.iloc[1:].to_csv(tmp_path / "plant.csv", index=False)
    assert "has changed" in cli("export", run).err


def test_no_input_is_overwritten(cli, plant, tmp_path):
    source = tmp_path / "training_features.csv"
    plant.to_csv(source, index=False)
    before = source.read_bytes()
    run = cli(f"dataset.path={source}", "dataset.target=y", "selector=f_test", "model=linear").run
    for arguments in (
        ["export", run, "-o", "."],
        ["predict", run, source, "-o", f"./{source.name}"],
    ):
        done = cli(*arguments)
        assert (done.status, "overwrite" in done.err) == (2, True)
    assert source.read_bytes() == before


def test_a_pipeline_from_other_versions_names_the_command_that_refits_it(cli, on_plant):
    done = cli(*on_plant)
    result = done.result
    result["versions"]["scikit-learn"] = "0.1"
    (done.run / "result.json").write_text(json.dumps(result))
    (done.run / "pipeline.joblib").write_bytes(b"csklearn.gone\nThing\n.")
    refused = cli("predict", done.run, "plant.csv")
    assert refused.status == 2
    assert "scikit-learn 0.1" in refused.err
    assert result["command"] in refused.err


def test_inspect_fits_nothing_and_shows_the_checks(cli, plant, tmp_path):
    plant.assign(id=range(120), twice=plant["y"] * 2).to_csv(
        tmp_path / "t.csv", index=False, sep=";", decimal=","
    )
    shown = cli("inspect", "t.csv", "dataset.target=y").out
    assert all(
        words in shown for words in ("separator ';'", "row identifier", "leak", "regression")
    )
    assert json.loads(cli("inspect", "t.csv", "--json").out)["rows"] == 120
    assert "'target'" in cli("inspect", "t.csv", "dataset.targt=y").err
    assert not (tmp_path / "outputs").exists()


@pytest.fixture
def graded(cli, tmp_path):
    """A run on rates that were written as percentages, and a way to predict with it."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"grade": random.choice(["-ve", "Average"], 80), "rate": random.integers(1, 30, 80)}
    )
    frame["y"] = frame.rate + 20 * (frame.grade == "Average") + random.normal(0, 0.1, 80)
    frame.assign(rate=frame.rate.astype(str) + "%").to_csv(tmp_path / "t.csv", index=False)
    run = cli("dataset.path=t.csv", "dataset.target=y", "selector=none", "model=linear").run

    def predict(*rows):
        (tmp_path / "new.csv").write_text("\n".join(["grade,rate", *rows]))
        done = cli("predict", run, "new.csv", "-o", "out.csv")
        return pd.read_csv(tmp_path / "out.csv")["prediction"].tolist(), done.err

    return predict


def test_predict_reads_other_spellings_of_what_training_held(graded):
    predictions, warnings = graded("-ve,12%", "'-ve,0.12", "-VE,12%", "Average,12%")
    assert (predictions, warnings) == (pytest.approx([12, 12, 12, 32], abs=0.5), "")


def test_predict_says_what_the_model_could_not_use(graded):
    _, warnings = graded("Avrage,12%", "-ve,1200%")
    assert "Avrage" in warnings
    assert "clipped, in rate (1 row)" in warnings


def test_export_leaves_no_other_runs_testing_rows_beside_its_own(cli, on_plant):
    held_out = cli(*on_plant, "validation=holdout").run
    assert cli("export", held_out, "-o", "out").status == 0
    refused = cli("export", cli(*on_plant).run, "-o", "out")
    assert (refused.status, "testing_features.csv" in refused.err) == (2, True)


def test_predict_does_not_warn_of_far_values_that_training_held(cli, plant, tmp_path):
    plant.loc[0, "heat"] = 1e4
    plant.to_csv(tmp_path / "t.csv", index=False)
    run = cli("dataset.path=t.csv", "dataset.target=y", "selector=none", "model=linear").run
    assert cli("predict", run, "t.csv", "-o", "out.csv").err == ""


def test_predict_scores_a_file_that_has_the_target(cli, on_plant, plant, tmp_path):
    run = cli(*on_plant, "selector.k=3").run
    new = plant.head(40).assign(y=plant["y"].mask(plant.index < 10) + 5)
    new.to_csv(tmp_path / "new.csv", index=False)
    shown = cli("predict", run, "new.csv").out
    error = (pd.read_csv(tmp_path / "predictions.csv")["prediction"] - new["y"]).abs().mean()
    assert f"MAE {error:.3f} on 30 rows" in shown
    new.drop(columns="y").to_csv(tmp_path / "new.csv", index=False)
    assert "MAE" not in cli("predict", run, "new.csv").out


def test_export_gives_a_test_files_rows_and_a_bundles_columns(cli, on_plant, plant, tmp_path):
    plant[:90].to_csv(tmp_path / "plant.csv", index=False)
    plant[90:].to_csv(tmp_path / "later.csv", index=False)
    keys = ["dataset.test_path=later.csv", "dataset.bundles.pair=[heat,flow]", "selector.k=1"]
    done = cli(*on_plant, *keys)
    assert done.result["selected"] == ["pair"]
    assert done.result["dataset"]["spellings"] == {"pair": ["heat", "flow"]}
    assert cli("export", done.run, "-o", "out").status == 0
    for part, rows in {"training": plant[:90], "testing": plant[90:]}.items():
        written = pd.read_csv(tmp_path / f"out/{part}_features.csv")
        pd.testing.assert_frame_equal(written, rows[["heat", "flow"]].reset_index(drop=True))
