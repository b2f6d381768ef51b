"""The pages in real browsers, on a phone's screen unless a test says otherwise."""

import base64
import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
from selenium.webdriver.common.print_page_options import PrintOptions  # noqa: E402
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

QUICK = ("selector=f_test", "model=linear", "n_jobs=1", "report=true")
PHONE = {"width": 380, "height": 740}
CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"there is no {names[0]} on PATH")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    """Both prefer the dark, which paper must ignore."""
    if request.param == "chromium":
        options, start = webdriver.ChromeOptions(), webdriver.Chrome
        options.binary_location = program("chromium")
        service = webdriver.ChromeService(program("chromedriver"))
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        flags = [*CHROMIUM_FLAGS, "--force-dark-mode", *["--no-sandbox"] * is_root]
    else:
        options, start = webdriver.FirefoxOptions(), webdriver.Firefox
        options.binary_location = program("firefox-esr", "firefox")
        options.set_preference("layout.css.prefers-color-scheme.content-override", 0)
        service, flags = webdriver.FirefoxService(program("geckodriver")), ["-headless"]
        # geckodriver refuses this request, and Selenium leaves the refusal unclosed.
        service.send_remote_shutdown_command = lambda: None
    for flag in flags:
        options.add_argument(flag)
    options.enable_bidi = True
    with start(options, service) as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        self.run("arguments[0].scrollIntoView({block: 'center'})", self.find(selector))
        self.find(selector).click()

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def column(self, number):
        return self.texts(f"#features tbody td:nth-child({number})")

    def is_on_screen(self, selector):
        box = self.run("return arguments[0].getBoundingClientRect()", self.find(selector))
        across = 0 <= box["left"] < box["right"] <= PHONE["width"]
        return across and 0 <= box["top"] < box["bottom"] <= PHONE["height"]

    def copied_by(self, selector):
        """What a paste gives after a click on that button."""
        self.click(selector)
        WebDriverWait(self.driver, 30).until(lambda _: self.find(selector).text == "Copied")
        area = self.run("return document.body.appendChild(document.createElement('textarea'))")
        area.send_keys(webdriver.Keys.CONTROL, "v")
        return area.get_property("value")

    def print_to(self, path):
        """The text of each A4 page."""
        options = PrintOptions()
        options.page_width, options.page_height = 21.0, 29.7
        path.write_bytes(base64.b64decode(self.driver.print_page(options)))
        text = subprocess.check_output([program("pdftotext"), "-raw", path, "-"], encoding="utf-8")
        return [" ".join(page.split()) for page in text.split("\f")[:-1]]


@pytest.fixture
def visit(browser):
    """An error, a console message or a page wider than the screen fails the test."""
    problems = []
    on_error = browser.script.add_javascript_error_handler(problems.append)
    on_message = browser.script.add_console_message_handler(problems.append)
    tab = browser.current_window_handle
    browser.browsing_context.set_viewport(context=tab, viewport=PHONE)

    def open_file(path):
        assert path.exists()
        browser.browsing_context.navigate(context=tab, url=path.as_uri(), wait="complete")
        page = Page(browser)
        assert page.run("return document.documentElement.scrollWidth") <= PHONE["width"]
        assert page.run("return performance.getEntriesByType('resource').length") == 0
        return page

    yield open_file
    browser.script.remove_javascript_error_handler(on_error)
    browser.script.remove_console_message_handler(on_message)
    assert problems == []


@pytest.fixture
def houses(cli, tmp_path):
    """A run in which three of ten columns matter, and whose file has spaces around a name."""
    values = np.random.default_rng(0).normal(size=(300, 11))
    values[:, 3] = values[:, 0] + 0.3 * values[:, 3]
    values[:, -1] += values[:, :3] @ [4, 3, -2]
    names = [" living  area ", "quality", "age", "rooms", *(f"noise {at}" for at in "abcdef")]
    pd.DataFrame(values, columns=[*names, "price"]).to_csv(tmp_path / "houses.csv", index=False)
    data = ["dataset.path=houses.csv", "dataset.target=price"]
    return cli(*data, "selector=forward", "selector.k=[1,2,3,5]", "fdr=0.1", *QUICK[1:])


def test_the_first_screen_of_a_phone_has_the_list_and_its_cost(houses, visit):
    page = visit(houses.run / "report.html")
    assert page.texts("h1") == ["Keep 3 of 10 columns."]
    assert "at most" in page.find(".verdict p").text
    assert page.texts("header .names .needed") == ["living area", "quality", "age"]
    for selector in ".verdict", ".explanation", "header .names", "header [data-copy]":
        assert page.is_on_screen(selector)


def test_each_size_is_stepped_to_and_copied_as_the_file_spells_it(houses, visit):
    page = visit(houses.run / "report.html")
    assert page.copied_by("header [data-copy=lines]") == " living  area \nquality\nage"
    page.click("[data-step='-1']")
    assert page.texts(".stepper h3") == ["2 columns"]
    assert "Dropping the other columns costs about" in page.find(".step").text
    assert json.loads(page.copied_by(".stepper [data-copy=list]")) == [" living  area ", "quality"]
    page.click(".sizes tbody tr:last-child td")
    assert (len(page.texts(".stepper li")), len(page.texts(".stepper li.kept"))) == (5, 2)
    page.find(".stepper input").send_keys(webdriver.Keys.HOME)
    assert page.texts(".stepper li") == ["living area"]


def test_a_name_and_its_reason_are_seen_together(houses, visit):
    page = visit(houses.run / "report.html")
    page.click("[type=search]")
    page.find("[type=search]").send_keys("rooms")
    assert page.column(1)[0] == "rooms"
    assert page.column(4)[0].startswith("living area stands in for it.")
    assert page.is_on_screen("#features td:nth-child(1)")
    assert page.is_on_screen("#features td:nth-child(4)")


def test_the_screen_is_dark_and_paper_has_everything(houses, visit, tmp_path):
    page = visit(houses.run / "report.html")
    script = "return getComputedStyle(arguments[0])[arguments[1]].match(/\\d+/g).map(Number)"
    assert max(page.run(script, page.find("body"), "backgroundColor")) < 50
    assert min(page.run(script, page.find(".chart text"), "fill")) > 150
    first, *rest = page.print_to(tmp_path / "report.pdf")
    for words in "Keep 3 of 10 columns.", "Selected is", "Beats baseline", "As above, with age":
        assert words in first
    assert "living area stands in for it." in " ".join(rest)


def test_searching_sorting_and_paging(cli, visit, browser):
    data = ["dataset=synthetic", "dataset.features=300", "dataset.rows=60"]
    page = visit(cli(*data, *QUICK, "selector.k=4").run / "report.html")
    desktop = {"width": 1100, "height": 800}
    browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=desktop)
    assert len(page.column(1)) == 200
    page.click(".more")
    assert len(page.column(1)) == 300
    page.click("#features th:nth-child(5) button")
    assert page.column(5)[:11] == [str(rank) for rank in range(1, 12)]
    page.click("#features th:nth-child(5) button")
    assert page.column(5)[:2] == ["300", "299"]
    page.find("[type=search]").send_keys("SELECTED")
    assert page.column(5) == ["4", "3", "2", "1"]
    assert page.texts("[role=status]") == ["4 of 300 columns"]


def test_awkward_names_are_shown_found_and_copied(cli, visit, awkward_table, awkward_names):
    outcome = cli(*awkward_table, *QUICK, "selector.k=[2,5]")
    page = visit(outcome.run / "report.html")
    assert sorted(page.column(1)) == sorted(page.texts(".stepper li")) == sorted(awkward_names)
    page.find("[type=search]").send_keys("辛烷")
    assert page.column(1) == ["辛烷值 RON（原料）"]
    assert json.loads(page.copied_by("header [data-copy=list]")) == outcome.result["selected"]


def test_the_comparison_leads_to_a_run(cli, visit, awkward_table):
    outcome = cli("-m", *awkward_table, "selector=f_test,rfe", "selector.k=2", *QUICK[1:])
    page = visit(outcome.run.parent / "report.html")
    assert len(page.texts("figure svg")) >= 3
    page.click(".ranking a")
    WebDriverWait(page.driver, 30).until(lambda _: page.texts("#features h2"))
