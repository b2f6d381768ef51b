import json
import pickle
import re
from html import escape
from xml.etree import ElementTree

import joblib
import pandas as pd
import pytest

from harness.report.drawing import shortened

QUICK = ("selector=f_test", "n_jobs=1")


def page_of(outcome):
    assert (outcome.status, outcome.err) == (0, "")
    return (outcome.run / "report.html").read_text("utf-8")


def charts_in(page):
    return set(re.findall(r'data-chart="(\w+)"', page))


def test_the_verdict_comes_first_and_nothing_is_fetched(cli):
    outcome = cli("selector=rfe", "n_jobs=1", "report=true")
    page = page_of(outcome)
    assert page.index(outcome.result["verdict"]) < page.index("<section")
    sections = re.findall(r'<section id="(\w+)"', page)
    assert sections == ["subsets", "importance", "features", "method", "fit", "record"]
    assert charts_in(page) == {"scores", "search_path", "predictions", "fold_scores"}
    assert outcome.result["command"] in page
    assert not re.findall(r'(?:src|href)="(?!#|data:)', page)
    assert len(page.encode()) < 300_000


@pytest.mark.parametrize(
    ("overrides", "charts", "words"),
    [
        ("selector=forward selector.k=3", {"search_path"}, "inner MAE"),
        ("selector=collinear", {"scores", "correlation", "collinear_pair"}, "r = 0.897"),
        ("selector=grey selector.k=3", {"grey"}, "grey relational grade"),
        ("selector=chain selector.k=3", {"correlation"}, "Stages"),
        ("selector=f_test search=optuna search.trials=4", {"tuning"}, "Tuned parameters"),
        ("selector=f_test +model.alpha=[1,9] selector.k=[2,4]", {"score_grid"}, "k and alpha"),
        ("selector=f_test dataset=wine validation=holdout", {"confusion"}, "held-out rows"),
        ("selector=none model=forest", {"predictions"}, "out of bag"),
        ("selector=f_test selector.threshold=1e9", {"predictions"}, "No feature was selected"),
        ("selector=none model=knn model.n_neighbors=[5,9999]", {"predictions"}, ">failed<"),
    ],
)
def test_each_method_shows_its_own_workings(cli, overrides, charts, words):
    page = page_of(cli(*overrides.split(), "n_jobs=1", "report=true"))
    assert charts <= charts_in(page)
    assert words in page
    assert not re.search(r">\s*(nan|None)\s*<", page)


def test_names_stay_text_in_the_page_and_its_figures(cli, tmp_path, awkward_table, awkward_names):
    outcome = cli(*awkward_table, "selector=collinear", "report=true")
    page = page_of(outcome)
    assert "<b>" not in page
    assert "<script>alert" not in page
    assert all(escape(name) in page for name in awkward_names)
    assert cli("report", outcome.run, "--figures", "paper").status == 0
    texts = set(ElementTree.parse(tmp_path / "paper" / "collinear_pair.svg").getroot().itertext())
    assert set(awkward_names[:2]) <= texts


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG")])
def test_every_chart_can_be_saved(cli, tmp_path, awkward_table, suffix, start):
    run = cli(*awkward_table, "selector=f_test").run
    outcome = cli("report", run, "--figures", "new/paper", "--format", suffix)
    assert (outcome.status, outcome.err) == (0, "")
    files = list((tmp_path / "new" / "paper").iterdir())
    drawn = charts_in((run / "report.html").read_text("utf-8"))
    assert {file.stem for file in files} == drawn | {"importance", "chosen_in_folds"}
    assert all(file.read_bytes().startswith(start) for file in files)


def test_a_moved_folder_redraws_the_same_page_without_unpickling(cli, tmp_path, monkeypatch):
    outcome = cli(*QUICK, "report=true")
    page, moved = page_of(outcome), outcome.run.rename(tmp_path / "moved")
    (moved / "report.html").unlink()
    (moved / "pipeline.joblib").write_bytes(b"no pickle")
    for module, name in (joblib, "load"), (pickle, "load"), (pickle, "loads"):
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("unpickled"))
    assert cli("report", moved).status == 0
    assert (moved / "report.html").read_text("utf-8") == page


def test_the_page_is_bounded_for_100_000_features(cli):
    outcome = cli(*QUICK, "selector.k=3")
    run, result = outcome.run, outcome.result
    names = [f"a feature with a long name {at}" for at in range(100_000)]
    table = pd.read_csv(run / "features.csv").iloc[[0] * len(names)]
    table.assign(feature=names).to_csv(run / "features.csv", index=False)
    (run / "result.json").write_text(json.dumps(result | {"selected": names}))
    assert cli("report", run).status == 0
    page = (run / "report.html").read_text("utf-8")
    assert len(page.encode()) < 2_000_000
    assert re.search(r"of 100,000 columns.*features\.csv has all", page)
    assert "Only the first 2,000" in page


def test_a_damaged_file_is_named(cli):
    run = cli(*QUICK).run
    damages = {
        "details.json": '{"correlation": {}}',
        "features.csv": "feature\nage\n",
        "candidates.csv": "",
        "predictions.parquet": "torn",
    }
    for name, damage in damages.items():
        whole = (run / name).read_bytes()
        (run / name).write_text(damage)
        outcome = cli("report", run)
        assert outcome.status == 2
        assert name in outcome.err
        assert "Traceback" not in outcome.err
        (run / name).write_bytes(whole)
    assert not (run / "report.html").exists()


def test_a_failure_to_draw_leaves_the_run_finished(cli, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("no ink")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fail)
    outcome = cli(*QUICK, "report=true")
    assert (outcome.status, outcome.result["status"]) == (0, "ok")
    assert "no ink" in " ".join(outcome.err.split())
    assert not (outcome.run / "report.html").exists()


def test_long_labels_keep_both_ends():
    assert shortened("pressure at the inlet of reactor 12", 20) == "pressure at …ctor 12"
    assert len(shortened("辛烷值" * 10, 20)) <= 12
    assert shortened("two\nlines\x00") == "two lines "
