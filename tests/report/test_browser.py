import json
import shutil

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (executable := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a file on a phone's screen. Any other request, error or dialog fails the test."""
    context = browser.new_context(
        viewport={"width": 380, "height": 800}, permissions=["clipboard-read", "clipboard-write"]
    )
    page, problems = context.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))

    def open_file(path):
        def allow_only_the_file(route):
            if route.request.url == path.as_uri():
                route.continue_()
            else:
                problems.append(route.request.url)
                route.abort()

        page.route("**/*", allow_only_the_file)
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        return page

    yield open_file
    context.close()
    assert problems == []


def column(page, number):
    return page.locator(f"#features tbody td:nth-child({number})").all_text_contents()


def test_searching_sorting_and_paging(cli, visit):
    data = ["dataset=synthetic", "dataset.features=300", "dataset.rows=60", "n_jobs=1"]
    page = visit(cli(*data, "selector=f_test", "selector.k=4", "report=true").run / "report.html")
    assert len(column(page, 1)) == 200
    page.get_by_role("button", name="Show more").click()
    assert len(column(page, 1)) == 300
    page.get_by_role("button", name="Rank").click()
    assert column(page, 3)[:11] == [str(rank) for rank in range(1, 12)]
    page.get_by_role("button", name="Rank").click()
    assert column(page, 3)[:2] == ["300", "299"]
    page.get_by_role("searchbox").fill("SELECTED")
    assert column(page, 3) == ["4", "3", "2", "1"]
    assert page.get_by_role("status").text_content() == "4 of 300 columns"


def test_awkward_names_are_shown_found_and_copied(cli, visit, awkward_table, awkward_names):
    outcome = cli(*awkward_table, "selector=f_test", "selector.k=5", "report=true")
    page = visit(outcome.run / "report.html")
    assert sorted(column(page, 1)) == sorted(awkward_names)
    page.get_by_role("searchbox").fill("辛烷")
    assert column(page, 1) == ["辛烷值 RON（原料）"]
    page.get_by_role("button", name="Copy list").click()
    page.get_by_role("button", name="Copied").wait_for()
    assert json.loads(page.evaluate("navigator.clipboard.readText()")) == outcome.result["selected"]


def test_the_comparison_opens(cli, visit, awkward_table):
    outcome = cli("-m", *awkward_table, "selector=f_test,rfe", "report=true")
    assert visit(outcome.run.parent / "report.html").locator("figure svg").count() == 4
