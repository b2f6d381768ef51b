import re
import shlex
from html import unescape

import pandas as pd

from harness.report.comparison_charts import pareto_front
from harness.report.comparison_page import write_comparison_page
from harness.runs.comparison import compare

CHARTS = ["ranking", "curves", "pareto", "agreement"]
QUICK = ("model=linear", "n_jobs=1")


def test_a_sweep_links_to_a_page_for_every_run(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.report.comparison_page._MAX_RUNS_DRAWN", 1)
    sweep = cli("-m", *QUICK, "selector=rfe,f_test", "selector.k=1,5", "report=true").run.parent
    page = (sweep / "report.html").read_text("utf-8")
    assert re.findall(r'data-chart="(\w+)"', page) == CHARTS
    links = re.findall(r'<a [^>]*href="(.*?)"', page)
    assert sorted(links) == [f"{job}/report.html" for job in range(4)]
    leader, *_, last = ((sweep / link).read_text("utf-8") for link in links)
    assert ("data-chart" in leader, "data-chart" in last) == (True, False)
    command = shlex.split(unescape(re.search("<pre>(.*?)</pre>", last)[1]))
    assert cli(*command[3:]).status == 0
    assert "data-chart" in (sweep / links[-1]).read_text("utf-8")
    assert cli("report", sweep, "--figures", "paper").status == 0
    assert {file.stem for file in (tmp_path / "paper").iterdir()} == set(CHARTS)


def test_identical_runs_share_a_row_that_has_their_cost(cli):
    outcome = cli("-m", *QUICK, "selector=f_test,mrmr", "selector.k=1", "report=true")
    page = (outcome.run.parent / "report.html").read_text("utf-8")
    rows = page.partition("<tbody>")[2].partition("</tbody>")[0]
    assert (rows.count("<tr"), rows.count("<a ")) == (1, 2)
    cost = f"{outcome.result['cost']['value']:+.2f}"
    assert cost in rows
    assert cost in outcome.out


def test_unlike_and_failed_runs_are_set_apart(cli, tmp_path, awkward_table):
    cli(*awkward_table, "selector=none", "model=linear")
    cli("selector=f_test", "selector.threshold=1e9", *QUICK)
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
    comparison = compare([cli("selector=f_test", *QUICK).run])
    comparison["groups"][0]["runs"] *= 500
    write_comparison_page(comparison, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert len(page.encode()) < 2_000_000
    assert "The next 494 runs are grey" in page


def test_the_front_holds_what_no_smaller_subset_matches():
    points = pd.Series([5.0, 4.0, 4.0, 2.0, 3.0], index=[1, 1, 2, 3, 4])
    assert pareto_front(points, higher_is_better=False).to_dict() == {1: 4.0, 3: 2.0}
    assert pareto_front(points, higher_is_better=True).to_dict() == {1: 5.0}
