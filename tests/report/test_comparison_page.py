import re

import pandas as pd

from harness.report.comparison_charts import pareto_front
from harness.report.comparison_page import write_comparison_page
from harness.runs.comparison import compare

CHARTS = ["ranking", "curves", "pareto", "agreement"]


def test_a_sweep_draws_one_page_and_its_jobs_on_demand(cli, tmp_path):
    outcome = cli("-m", "selector=rfe,f_test", "n_jobs=1", "report=true")
    sweep = outcome.run.parent
    assert list(sweep.rglob("report.html")) == [sweep / "report.html"]
    assert re.findall(r'data-chart="(\w+)"', (sweep / "report.html").read_text("utf-8")) == CHARTS
    assert cli("report", sweep / "1").status == 0
    assert cli("report", sweep, "--figures", "paper").status == 0
    assert 'href="1/report.html"' in (sweep / "report.html").read_text("utf-8")
    assert {file.stem for file in (tmp_path / "paper").iterdir()} == set(CHARTS)


def test_unlike_and_failed_runs_are_set_apart(cli, tmp_path, awkward_table):
    cli(*awkward_table, "selector=none")
    cli("selector=f_test", "selector.threshold=1e9", "n_jobs=1")
    cli("selector=f_test", "selector.k=-1")
    assert cli("compare", "--html", "new/page.html").status == 0
    page = (tmp_path / "new" / "page.html").read_text("utf-8")
    assert page.count("Ranked apart") == 1
    assert "1 run without a result" in page
    assert "&lt;b&gt;bold" in page
    assert "<b>" not in page


def test_failed_runs_alone_still_make_a_page(cli, tmp_path):
    cli("selector=f_test", "selector.k=-1")
    assert cli("compare", "--html", "page.html").status == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "No run finished" in page
    assert "selector.k=-1" in page


def test_500_runs_fit_in_one_page(cli, tmp_path):
    comparison = compare([cli("selector=f_test", "n_jobs=1").run])
    comparison["groups"][0]["runs"] *= 500
    write_comparison_page(comparison, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert len(page.encode()) < 2_000_000
    assert "The next 494 runs are grey" in page


def test_the_front_holds_what_no_smaller_subset_matches():
    points = pd.Series([5.0, 4.0, 4.0, 2.0, 3.0], index=[1, 1, 2, 3, 4])
    assert pareto_front(points, higher_is_better=False).to_dict() == {1: 4.0, 3: 2.0}
    assert pareto_front(points, higher_is_better=True).to_dict() == {1: 5.0}
