import json
import pickle
import re
import shutil
from html import escape, unescape
from pathlib import Path
from xml.etree import ElementTree

import joblib
import numpy as np
import pandas as pd
import pytest

from harness.report.drawing import distinct_labels, shortened
from harness.report.run_page import figures
from harness.runs.reading import read_run

QUICK = ("selector=f_test", "model=linear", "n_jobs=1")


def page_of(outcome):
    assert (outcome.status, outcome.err) == (0, "")
    return (outcome.run / "report.html").read_text("utf-8")


def text_of(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(page, name):
    return page.partition(f'<section id="{name}">')[2].partition("</section>")[0]


def column_rows(page):
    data = json.loads(re.search(r'json">(.*)</script>', section(page, "features"))[1])
    return {row[0]: [*row[1:3], data["reasons"][row[3]]] for row in data["rows"]}


def charts_in(page):
    return set(re.findall(r'data-chart="(\w+)"', page))


def test_the_verdict_comes_first_and_nothing_is_fetched(cli):
    outcome = cli("selector=rfe", "model=linear", "n_jobs=1", "report=true")
    page = page_of(outcome)
    assert outcome.result["verdict"] in text_of(page[page.index("<main") : page.index("<section")])
    sections = re.findall(r'<section id="(\w+)"', page)
    assert sections == ["subsets", "effects", "features", "fit", "importance", "method", "record"]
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
        ("selector=f_test selector.threshold=1e9", {"predictions"}, "No column was selected"),
        ("selector=none model=knn model.n_neighbors=[5,9999]", {"predictions"}, ">failed<"),
    ],
)
def test_each_method_shows_its_own_workings(cli, overrides, charts, words):
    model = ["model=linear"] * ("model=" not in overrides)
    page = page_of(cli(*model, *overrides.split(), "n_jobs=1", "report=true"))
    assert charts <= charts_in(page)
    assert words in page
    assert not re.search(r">\s*(nan|None)\s*<", page)


def test_names_stay_text_in_the_page_and_its_figures(cli, tmp_path, awkward_table, awkward_names):
    outcome = cli(*awkward_table, "selector=collinear", "model=linear", "report=true")
    page = page_of(outcome)
    assert "<b>" not in page
    assert "<script>alert" not in page
    assert all(escape(name) in page for name in awkward_names)
    assert cli("report", outcome.run, "--figures", "paper").status == 0
    texts = set(ElementTree.parse(tmp_path / "paper" / "collinear_pair.svg").getroot().itertext())
    assert set(awkward_names[:2]) <= texts


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG")])
def test_every_chart_can_be_saved(cli, tmp_path, awkward_table, suffix, start):
    run = cli(*awkward_table, *QUICK[:2]).run
    outcome = cli("report", run, "--figures", "new/paper", "--format", suffix)
    assert (outcome.status, outcome.err) == (0, "")
    files = list((tmp_path / "new" / "paper").iterdir())
    drawn = charts_in((run / "report.html").read_text("utf-8"))
    assert {file.stem for file in files} == drawn | {"importance", "chosen_in_folds", "effects"}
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
    table = pd.read_csv(run / "features.csv")
    added = table.iloc[[0] * len(names)].assign(feature=names)
    pd.concat([table, added]).to_csv(run / "features.csv", index=False)
    (run / "result.json").write_text(json.dumps(result | {"selected": names}))
    assert cli("report", run).status == 0
    page = (run / "report.html").read_text("utf-8")
    assert len(page.encode()) < 1_200_000
    assert re.search(r"of 100,010 columns.*features\.csv has all", page)
    assert "Only the first 2,000" in page


def test_a_released_run_draws_in_todays_words(cli, tmp_path):
    released = Path(__file__).parent.parent / "cli" / "format_1_runs" / "forest"
    run = shutil.copytree(released, tmp_path / "released")
    assert cli("report", run).status == 0
    page = (run / "report.html").read_text("utf-8")
    assert read_run(run).result["verdict"] in text_of(page)
    assert not re.search(r"\btied\b|told apart|stands in for it|>\s*(nan|None)\s*<", page)
    assert not section(page, "effects")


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


def test_each_column_says_whether_it_is_needed_and_what_stands_in(planted):
    def make(table, rng):
        twin = table.a + 0.1 * rng.normal(size=len(table))
        return {"twin": twin, "y": 3 * table.a + table.b + 0.3 * rng.normal(size=len(table))}

    rows = column_rows(page_of(planted(make, "selector=forward", "selector.k=2", "fdr=0.05")))
    assert [rows[name][0] for name in ("a", "twin", "h")] == ["selected", "dropped", "dropped"]
    assert [rows[name][1][:3] for name in ("a", "twin", "h")] == ["yes", "yes", "not"]
    assert rows["a"][2] == "Could be replaced by twin."
    assert rows["twin"][2].startswith("a stands in for it.")
    assert "No selected column stands in for it." in rows["h"][2]


def test_a_linear_winner_shows_odds_ratios_and_classes_get_their_curves(planted):
    def make(table, rng):
        is_ill = rng.logistic(size=len(table)) < np.log(3) * table.a - 1
        return {"a": 10 * table.a, "y": np.where(is_ill, "ill", "well")}

    page = page_of(planted(make, "selector.k=1", rows=3000))
    ratio = re.search(r"Odds ratio .* a one unit more (\S+)", text_of(section(page, "effects")))
    assert float(ratio[1]) == pytest.approx(3**0.1, abs=0.015)
    assert {"confusion", "roc", "precision_recall", "calibration"} <= charts_in(page)
    assert "positive class ill" in page
    assert "ROC curve: finding class ill" in page


def test_another_winner_shows_a_curve(planted):
    outcome = planted(lambda t, _: {"y": t.a**2}, "selector=none", "model=boosting", rows=600)
    points = re.search(r'<h3>a</h3>.*?points="(.*?)"', page_of(outcome), re.S)[1]
    heights = [100 - float(point.split(",")[1]) for point in points.split()]
    assert min(heights[0], heights[-1]) > 50 + min(heights)


def test_many_classes_give_a_small_page_with_weighted_counts(planted):
    def make(table, _):
        return {
            "w": 1 + (table.b > 0),
            "y": "class " + pd.qcut(table.a, 60, labels=False).astype(str),
        }

    outcome = planted(make, "selector=forest", "selector.k=1", "dataset.weights=w", rows=600)
    page, table = page_of(outcome), pd.read_csv(outcome.run.parents[2] / "planted.csv")
    matrix = page.partition('data-chart="confusion"')[2].partition("</table>")[0]
    counted = sum(map(int, re.findall(r'%">(\d+)</td>', matrix)))
    assert counted == table.groupby("y")["w"].sum().nlargest(20).sum()
    assert len(page.encode()) < 300_000


def test_survival_is_drawn_by_risk_group(planted):
    def make(table, rng):
        time, end = rng.exponential(np.exp(-table.a)), rng.exponential(3, len(table))
        return {"y": np.minimum(time, end), "seen": (time < end).astype(int)}

    outcome = planted(make, "selector=forest", "selector.k=1", "dataset.event=seen")
    assert "Hazard ratio" in page_of(outcome)
    lines = figures(read_run(outcome.run))["survival"].axes[0].lines
    at_one = {line.get_label(): np.interp(1, *line.get_data()) for line in lines}
    assert at_one["low risk"] > at_one["middle"] > at_one["high risk"]


def test_counts_are_drawn_as_rates(planted):
    def make(table, rng):
        years = rng.uniform(0.5, 5, len(table))
        return {"years": years, "y": rng.poisson(years * np.exp(table.a))}

    outcome = planted(make, "selector=forest", "selector.k=1", "dataset.exposure=years")
    assert {"predictions", "concentration"} <= charts_in(page_of(outcome))
    axes = figures(read_run(outcome.run))["predictions"].axes[0]
    assert axes.get_ylabel() == "mean y per years"
    np.testing.assert_allclose(*axes.lines[-1].get_data(), rtol=0.3, atol=0.15)


def test_a_far_baseline_does_not_flatten_the_scores(cli):
    drawn = figures(read_run(cli(*QUICK, "dataset=breast_cancer").run))
    assert min(drawn[name].axes[0].get_ylim()[0] for name in ("scores", "fold_scores")) > 0.85


def test_the_band_clears_the_baseline_just_where_the_table_says_yes(planted):
    def make(table, rng):
        return {"y": rng.logistic(size=len(table)) < table.a + table.b + table.c - 3}

    run = read_run(planted(make, "selector=random", "selector.k=[1,2,4,8]", rows=400).run)
    band = figures(run)["scores"].axes[0].collections[0].get_paths()[0].vertices
    clears = pd.Series(band[:, 1], band[:, 0]).groupby(level=0).min() > 0.5
    assert clears.tolist() == run.candidates["beats_baseline"].tolist()
    assert clears.nunique() == 2


def test_a_tuned_size_that_lost_is_not_called_the_delivered_one(cli):
    tuning = ["search=optuna", "search.trials=4", "search.tolerance=0.5", "selector.k=[1,6]"]
    outcome = cli(*QUICK, *tuning, "report=true")
    row = re.search(r"selector.k (\d) (\d)", text_of(section(page_of(outcome), "method")))
    assert row.groups() == ("6", "1")
    assert "selector.k" not in outcome.out.partition("Tuned:")[2]


def test_figures_keep_names_as_text_outside_the_page(cli, awkward_table):
    for figure in figures(read_run(cli(*awkward_table, *QUICK[:2], "selector.k=5").run)).values():
        assert figure._repr_svg_().startswith("<svg")


def test_no_label_fits_two_names():
    names = [f"reactor section temperature {n} at the upper inlet" for n in (101, 102, 211)]
    labels = distinct_labels([*names, "x" * 60, "x" * 61], 22)
    assert len(set(labels)) == 5
    assert all(
        number in label for number, label in zip(["101", "102", "211"], labels, strict=False)
    )


def test_long_labels_keep_both_ends():
    assert shortened("pressure at the inlet of reactor 12", 20) == "pressure at …ctor 12"
    assert len(shortened("辛烷值" * 10, 20)) <= 12
    assert shortened("two\nlines\x00") == "two lines "
