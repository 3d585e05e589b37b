"""The report, as Chromium shows it."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains

from frigid.cli import main
from samples import EXAMPLES, PARACETAMOL, mgf

BROWSER, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
HOSTILE = "</script><img src=x onerror=document.title=1><!--"

pytestmark = pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs chromium and chromedriver")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "more.mgf").write_text(mgf(PARACETAMOL, TITLE=HOSTILE, PEPMASS="<b>"))
    command = ["generate", str(EXAMPLES), str(folder / "more.mgf"), "--preset", "fast"]
    assert main([*command, "-o", str(folder / "report.html")]) == 0
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    quiet = "headless disable-gpu disable-quic no-first-run disable-sync"
    quiet += " disable-background-networking disable-component-update"
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [
        *quiet.split(),
        "host-resolver-rules=MAP * ~NOTFOUND",
        "window-size=1400,900",
        *["no-sandbox"] * is_root,
    ]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as opened:
        yield opened


@pytest.fixture
def select(browser, report):
    browser.get(report.as_uri())
    yield lambda selector: browser.find_elements("css selector", selector)
    assert browser.get_log("browser") == []


def names(select):
    return [
        cell.get_attribute("textContent")
        for cell in select("tbody tr:not([hidden]) td:first-child")
    ]


def test_the_table_sorts_and_searches(select):
    assert len(names(select)) == 6
    select("th")[0].click()
    assert names(select)[1:] == sorted(names(select)[1:], key=str.lower)
    select("th")[-1].click()
    sure = [int(cell.text.strip("< %")) for cell in select("td:last-child") if cell.text]
    assert sure == sorted(sure, reverse=True)
    select("#search")[0].send_keys("c8h10n4")
    assert names(select) == ["caffeine"]


def test_pointing_at_a_peak_lights_up_its_fragment(select, browser):
    assert len(select(".card .molecule")) == 10
    assert not select(".fragment .halo")
    ActionChains(browser).move_to_element(
        max(select(".peak.explained"), key=lambda p: p.size["height"])
    ).perform()
    assert select(".fragment .halo")
    assert "ppm" in select("#pointed")[0].text


def test_an_identifier_stays_text(select, browser):
    select("tbody tr")[-1].click()
    assert select("h2")[0].text == HOSTILE
    assert "'<b>' is not a number" in select("main")[0].text
    assert (browser.title, select("img")) == ("FRIGID report", [])


def test_a_page_that_was_cut_off_still_opens(select, browser, report):
    (cut := report.with_name("cut.html")).write_bytes(report.read_bytes()[:-50])
    browser.get(cut.as_uri())
    assert len(names(select)) == 5
