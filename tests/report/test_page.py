"""The pages, in a real browser."""

import base64
import os
import re
import shutil
import subprocess

import pytest
from answered import answered, drift, got_worse
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

from labelspace.evaluation.abstention import Route
from labelspace.report import build, drift_page, evaluation_page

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


@pytest.fixture
def phone(browser):
    size = {"width": 375, "height": 700, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    yield browser
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def each(browser, selector, value="e.innerText"):
    script = f"return [...document.querySelectorAll(arguments[0])].map(e => {value})"
    return browser.execute_script(script, selector)


def find(browser, selector):
    return browser.find_element("css selector", selector)


def opened(browser, path, images):
    browser.get("about:blank")  # Opening the same address again would keep its filters.
    browser.get(path.as_uri())
    assert len(each(browser, "script, b, link")) == 1
    assert (
        each(browser, "img", "e.src.startsWith('data:') && e.naturalWidth > 0") == [True] * images
    )
    assert each(browser, "html", "e.scrollWidth <= e.clientWidth") == [True]
    assert all(each(browser, "nav a", "!!document.querySelector(e.hash)"))
    assert each(browser, "nav a", "e.hash")[1:] == each(browser, "main > section", "'#' + e.id")
    assert browser.get_log("browser") == []
    return find(browser, "body").get_property("innerText")


def on_paper(browser):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    pdf = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {})["data"])
    return subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode()


def study(browser, results):
    build.write_page(results, results.root)
    return opened(browser, results.root / "report.html", images=4)


@pytest.fixture(scope="module")
def bad_month(tmp_path_factory):
    """An evaluation with 252 labels, in which `card_arrival` has 30 of the 269 mistakes."""
    counts = {(f"label_{n}", f"label_{n}"): 5 for n in range(250)}
    counts |= {(f"label_{n}", "label_0"): 1 for n in range(1, 240)}
    counts |= {("card_arrival", "label_1"): 18, ("card_arrival", "label_2"): 12}
    found = answered(counts, unused=["untested"], text="<b>Where</b> is card {row}?")
    found.routes = [Route(0.9, 1519, 1000, 1000, 910, ["card_arrival"], None)]
    path = tmp_path_factory.mktemp("evaluation") / "report.html"
    path.write_text(evaluation_page.page(got_worse(found, "card_arrival"), found))
    return path


@pytest.mark.parametrize(
    "names", [ODD[2:], [*ODD, *(f"class {n}" for n in range(46))]], ids=["2", "50"]
)
def test_it_stays_readable_and_shows_labels_as_written(browser, simulated, names):
    skills = {"one": 0.5, "other": 0.9}
    text = study(browser, simulated([(name,) for name in names], skills, texts=3000))
    assert each(browser, "html", "e.scrollHeight")[0] < 7000
    browser.execute_script("dispatchEvent(new Event('beforeprint'))")
    assert set(each(browser, ".label")) == set(names)
    assert re.search(r"Best method\s*other\s+Right on \d+ of 900 texts \(\d+%", text)
    for expected in ("Most often taken for", "more than chance", "the majority", "<script>alert("):
        assert expected in text
    assert ("Confusion matrix" in text) == (len(names) == 2)


def test_the_tree_folds(browser, simulated):
    paths = [("top", name) for name in ODD] + [("alone",)]
    text = study(browser, simulated(paths, {"one": 0.7, "twin": 0.7}))
    assert "may be chance" in text and "Level 1 (the broadest): right on" in text
    child = find(browser, ".tree details div")
    assert not child.is_displayed()
    find(browser, ".tree summary").click()
    assert child.is_displayed() and child.text.startswith("$5_$10")


def test_each_data_set_of_a_study_has_its_own_lists_and_a_wide_table_is_printed_whole(
    browser, simulated
):
    results = simulated([("top", "a"), ("top", "b"), ("c",)], {"one": 0.7}, 300, seeds=3)
    results.outline["tables"]["scores"] = ["set", "set"]
    build.write_page(results, results.root)
    opened(browser, results.root / "report.html", images=8)
    find(browser, "#data-2-weakest .go a").click()
    assert [bool(value) for value in each(browser, "[name=label]", "e.value")] == [False, True]
    cells = each(browser, "#table-1 tr:nth-child(2) td")
    assert len(cells) == 10 and " ".join(cells) in " ".join(on_paper(browser).split())


def test_five_thousand_labels_can_be_sorted_and_filtered_on_a_phone(phone, simulated):
    study(phone, simulated([(f"class {n}",) for n in range(5000)], {"one": 0.7}, 15_000, seeds=1))
    assert phone.execute_script("return window.innerWidth") == 375
    names, scores = "#labels td:first-child .label", "#labels td:nth-child(3)"
    by_name, _, by_f1, *_ = phone.find_elements("css selector", "#labels th button")
    by_name.click()
    assert each(phone, names) == [f"class {n}" for n in range(25)]
    by_f1.click()
    assert set(each(phone, scores)) == {"0.000"}
    find(phone, "#labels .more").click()
    assert len(each(phone, names)) == 125
    phone.execute_script("arguments[0].click()", by_f1)
    assert each(phone, scores) == ["1.000"] * 25
    assert 0 <= each(phone, "#labels th", "e.getBoundingClientRect().top")[0] < 700
    find(phone, "#labels input").send_keys("SS 499")
    assert sorted(each(phone, names)) == ["class 499", *(f"class {n}" for n in range(4990, 5000))]


def test_a_label_or_a_confusion_leads_to_all_of_its_texts(browser, bad_month):
    text = opened(browser, bad_month, images=3)
    assert "Worse than its original test" in text and "910 of 1,000" in text
    assert each(browser, "#change-1 .label") == ["card_arrival", "small"]
    assert each(browser, "#mistakes output") == ["10 of 269 shown."]
    find(browser, ".weak .go a").click()
    find(browser, "#mistakes .more").click()
    assert each(browser, "#mistakes .true .label") == ["card_arrival"] * 30
    Select(find(browser, "[name=pair]")).select_by_visible_text("card_arrival → label_2 (12)")
    assert each(browser, "#mistakes .answer .label") == ["label_2"] * 10
    find(browser, "#confusions td a").click()
    assert each(browser, "#mistakes output") == ["10 of 18 shown. The filter hides 251."]
    browser.back()
    WebDriverWait(browser, 5).until(lambda _: "of 12" in each(browser, "#mistakes output")[0])


def test_the_filter_ignores_separators_and_survives_back(browser, bad_month):
    opened(browser, bad_month, images=3)
    find(browser, "#labels input").send_keys("Card arrival")
    find(browser, "nav a[href='#detail']").click()
    browser.get("about:blank")
    for step in (browser.back, browser.refresh, browser.back):
        step()
        assert each(browser, "#labels td:first-child .label") == ["card_arrival"]
        assert each(browser, "#labels input", "e.value") == ["Card arrival"]


def test_a_phone_shows_changes_and_mistakes_whole_and_keeps_names_in_place(phone, bad_month):
    opened(phone, bad_month, images=3)
    whole = "#change-1 td, #routing td, #confusions td, #mistakes li p"
    assert max(each(phone, whole, "e.getBoundingClientRect().right")) <= 375
    left = "e.getBoundingClientRect().left"
    before = each(phone, "#labels tbody tr:first-child td", left)
    each(phone, "#labels .wide", "e.scrollLeft = 1000")
    after = each(phone, "#labels tbody tr:first-child td", left)
    assert after[0] == before[0] and after[-1] < before[-1]


def test_a_pdf_has_every_row_and_column(browser, bad_month):
    opened(browser, bad_month, images=3)
    printed = on_paper(browser)
    assert len(set(re.findall(r"is card (\d+)\?", printed))) == 269
    assert (
        len(re.findall(r"label_\d+ +6 +0\.909 +0\.833 +1\.000 +50 +label_0.\(1\)", printed)) == 237
    )
    assert "252 of 252 shown" in printed and re.search(r"untested +0( +\u2013){3}", printed)
    assert each(browser, "#labels output") == ["25 of 252 shown."]


def test_drift_shows_topics_and_shares_as_text(phone, tmp_path):
    word = '"><b>' + "long" * 40
    (tmp_path / "report.html").write_text(drift_page.page(drift(word)))
    text = opened(phone, tmp_path / "report.html", images=0)
    assert "The texts have changed" in text and each(phone, ".topic .text") == [word]
    assert each(phone, "#shares td")[1:] == ["+4.6", "1.5%", "6.1%", "61"]
