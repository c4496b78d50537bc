"""The report, in a real browser."""

import os
import shutil

import pytest
from selenium import webdriver

from labelspace.report import build

ODD = ["$5_$10", "_other", "<b>", "退款申请"]
QUIET = [
    "headless",
    "disable-gpu",
    "disable-quic",
    "no-first-run",
    "disable-sync",
    "disable-background-networking",
    "disable-component-update",
]
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromedriver"):
        assert not os.environ.get("LABELSPACE_NEEDS_BROWSER")
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    for flag in [
        *QUIET,
        "window-size=1200,900",
        f"user-data-dir={tmp_path_factory.mktemp('profile')}",
        *["no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def opened(browser, results):
    build.write_page(results, results.root)
    browser.get((results.root / "report.html").as_uri())
    assert browser.execute_script("return document.querySelectorAll('script, b, link').length") == 1
    assert (
        browser.execute_script(
            "return [...document.images].map(i => i.src.startsWith('data:') && i.naturalWidth > 0)"
        )
        == [True] * 4
    )
    assert browser.execute_script(
        "const e = document.documentElement; return e.scrollWidth <= e.clientWidth && "
        "e.scrollHeight < 5000"
    )
    return browser.find_element("tag name", "body").text


@pytest.mark.parametrize(
    "names", [ODD[2:], [*ODD, *(f"class {n}" for n in range(46))]], ids=["2", "50"]
)
def test_it_stays_readable_and_shows_labels_as_written(browser, simulated, names):
    text = opened(
        browser, simulated([(name,) for name in names], {"one": 0.5, "other": 0.9}, texts=3000)
    )
    shown = browser.execute_script(
        "return [...document.querySelectorAll('.label')].map(e => e.innerText)"
    )
    assert set(shown) == set(names)
    assert text.splitlines()[1:3] == ["other wins on valid", "Macro-F1"]
    for expected in (
        "Most often taken for",
        "more than noise",
        "always the majority",
        "Above confidence 0.9 it handles",
        "<script>alert(",
    ):
        assert expected in text
    assert ("Confusion matrix" in text) == (len(names) == 2)


def test_the_tree_folds(browser, simulated):
    text = opened(
        browser,
        simulated([("top", name) for name in ODD] + [("alone",)], {"one": 0.7, "twin": 0.7}),
    )
    assert "within noise" in text
    child = browser.find_element("css selector", ".tree details div")
    assert not child.is_displayed()
    browser.find_element("css selector", ".tree summary").click()
    assert child.is_displayed() and child.text.startswith("$5_$10")


def test_five_thousand_labels_can_be_sorted_and_filtered_on_a_phone(browser, simulated):
    results = simulated([(f"class {n}",) for n in range(5000)], {"one": 0.7}, 15_000, seeds=1)
    phone = {"width": 375, "height": 700, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    opened(browser, results)
    assert browser.execute_script("return window.innerWidth") == 375

    def column(number):
        rows = "[...document.querySelectorAll('.labels tbody tr')]"
        return browser.execute_script(f"return {rows}.map(row => row.cells[{number}].innerText)")

    by_name, by_f1, *_ = browser.find_elements("css selector", ".labels th button")
    by_name.click()
    assert column(0) == [f"class {n}" for n in range(100)]
    by_f1.click()
    assert set(column(1)) == {"0.000"}
    by_f1.click()
    assert set(column(1)) == {"1.000"}
    browser.find_element("css selector", ".more").click()
    assert len(column(0)) == 600
    browser.find_element("css selector", ".labels input").send_keys("SS 499")
    assert sorted(column(0)) == ["class 499", *(f"class {n}" for n in range(4990, 5000))]
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
