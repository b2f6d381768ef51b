"""`harness.select`, and what a fitted search shows and saves."""

import json
import pickle
import shlex

import joblib
import nbformat
import numpy as np
import pandas as pd
import pytest
from hydra import initialize
from hydra.core.global_hydra import GlobalHydra
from nbclient import NotebookClient
from sklearn.linear_model import Ridge

import harness
from harness.cli.launch import CONF
from harness.data.dataset import DatasetSpec, load_dataset
from harness.errors import InputError
from harness.selectors import FTestSelector

QUICK = {"selector": "f_test", "model": "linear"}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def untidy(plant):
    """With an identifier, percentages as text, duplicate rows and a leak."""
    table = plant.assign(flow=(plant["flow"] * 10).round(1).astype(str) + "%", leak=2 * plant["y"])
    return pd.concat([table, table[:15]], ignore_index=True).assign(id=range(135))


def test_a_frame_a_path_and_the_command_line_agree(cli, untidy, tmp_path):
    untidy.to_csv("t.csv", index=False)
    keys = {"drop": "leak", "keep": ["n1"], "max_features": 4, "model.alpha": [1, 50], "seed": 3}
    by_path = harness.select(tmp_path / "t.csv", "y", selector="f_test", **keys)
    by_frame = harness.select(untidy, "y", selector="f_test", **keys)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    done = cli(*shlex.split(by_path.provenance_.command)[3:])
    assert done.result["dataset"]["keep"] == ["n1"]
    delivered = joblib.load(done.run / "pipeline.joblib")
    for search in (by_path, by_frame):
        assert (search.selected_, search.score_) == (done.result["selected"], done.result["score"])
        assert (search.predict(untidy) == delivered.predict(untidy)).all()
    assert done.result["verdict"] in " ".join(str(by_frame).split())


def test_the_checks_apply(untidy):
    search = harness.select(untidy, "y", **QUICK)
    assert "id" not in search.feature_names_in_
    assert "leak" in [note.kind for note in search.warnings_]


def test_load_dataset_and_fit_equal_the_command_line(cli):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"subject": np.repeat(range(20), 6), "dose": np.tile([1, 2, 4], 40)})
    table["noise"] = rng.integers(0, 2, 120)
    table["y"] = (table["dose"] + 3 * rng.normal(size=20)[table["subject"]]).round()
    table.to_csv("t.csv", index=False)
    keys = ["dataset.path=t.csv", "dataset.target=y", "selector=f_test", "model=linear"]
    result, data = cli(*keys).result, load_dataset(DatasetSpec(path="t.csv", target="y"))
    assert result["validation"]["scheme"] == "groups"
    search = harness.SubsetSearch(FTestSelector(), "linear", task=data.task)
    assert search.fit(data.X, data.y, data.groups, data.time).score_ == result["score"]
    assert search.fit_dataset(data).score_ == result["score"]


def test_keys_take_objects_and_any_spelling(plant, write):
    write("conf/selector/rfe.yaml", "_target_: harness.selectors.FTestSelector\nk: 2")
    plant = plant.rename(columns={"heat": "it's 1,2", "y": 2016})
    expected = harness.select(plant, 2016, selector=FTestSelector(), model=Ridge(9), k=2).score_
    for keys in (
        {"selector": "rfe", "model__alpha": 9},
        {"selector": "f_test", "selector.k": np.int64(2), "model": {"alpha": 9}},
    ):
        assert harness.select(plant, 2016, **keys).score_ == expected
    bundles = {"温度": ["it's 1,2", "n*"]}
    assert "温度" in harness.select(plant, 2016, **QUICK, bundles=bundles).selected_
    held_out = harness.select(plant[:90], 2016, **QUICK, test_path=plant[90:])
    assert held_out.findings_.summary.validation.holdout["test_rows"] == 30


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"max_feature": 3}, "'max_features'"),
        ({"selector": "rfee"}, "'rfe'"),
        ({"experiment": "screen"}, "command line"),
    ],
)
def test_mistakes_are_refused(plant, keys, words):
    with pytest.raises(InputError, match=words):
        harness.select(plant, "y", **keys)


def test_a_callers_own_hydra_is_left_alone(plant):
    with initialize(None, version_base="1.3"):
        own = GlobalHydra.instance().hydra
        harness.select(plant, "y", **QUICK, k=1)
        assert GlobalHydra.instance().hydra is own


@pytest.mark.parametrize("way", ["select", "fit"])
def test_a_saved_search_is_a_whole_run(cli, plant, way):
    plant.to_csv("t.csv", index=False)
    if way == "select":
        search = harness.select(plant, "y", **QUICK)
    else:
        search = harness.SubsetSearch(FTestSelector(), "linear").fit(plant.iloc[:, :-1], plant["y"])
    run = pickle.loads(pickle.dumps(search)).save("run")
    assert search.selected_[0] in (run / "report.html").read_text("utf-8")
    assert cli("predict", run, "t.csv").status == 0
    assert pd.read_csv("predictions.csv")["prediction"].to_numpy() == pytest.approx(
        search.predict(plant)
    )
    assert (
        json.loads(cli("compare", run, "--json").out)["groups"][0]["winner"]["score"]
        == search.score_
    )
    assert "--data" in cli("export", run).err
    assert cli("export", run, "--data", "t.csv").status == 0
    assert list(pd.read_csv(run / "export/training_features.csv")) == search.selected_


def test_a_notebook_shows_the_summary_the_report_and_the_figures(plant, tmp_path, monkeypatch):
    plant.to_csv("t.csv", index=False)
    monkeypatch.setenv("PYTHONPATH", str(CONF.parent))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [
        "import harness\nharness.SubsetSearch()",
        "search = harness.select('t.csv', 'y', selector='f_test', model='linear')\nsearch",
        "print(search)",
        "next(iter(search.figures().values()))",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    NotebookClient(notebook, timeout=300).execute()
    unfitted, fitted, printed, figure = (cell.outputs[-1] for cell in notebook.cells)
    assert unfitted.data["text/plain"] == "SubsetSearch()"
    assert fitted.data["text/html"].startswith("<iframe")
    assert "&lt;svg" in fitted.data["text/html"]
    assert fitted.data["text/plain"] == printed.text.rstrip()
    assert "Selected: heat" in printed.text
    assert {"image/png", "image/svg+xml"} & set(figure.data)
