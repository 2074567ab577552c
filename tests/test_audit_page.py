"""The audit's page, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from gpd.api import audit
from tests.conftest import TINY
from tests.public import ROOT

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
AWKWARD = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "$data & {word}", "{{ rate }}"]
PHRASES = "#phrases td[data-name=phrase]"

pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Of the awkward phrases, beside a pool that has only the jobs."""
    out = tmp_path_factory.mktemp("audit")
    others = shutil.ignore_patterns("[!o]*.txt")
    lexicon = shutil.copytree(ROOT / "data/lexicon/audit", out / "lexicon", ignore=others)
    settings = {"audit": {"pool": True, "lexicon": str(lexicon)}}
    table = audit(TINY, out, phrases=AWKWARD, settings=settings)
    table.attrs["page"] = (out / "report.html").as_uri()
    return table


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=BROWSER, args=options)


@pytest.fixture
def page(browser, table):
    """At a phone's width. It may ask for nothing but files, and may raise no error."""
    faults = []
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.on("request", lambda asked: asked.url.startswith("file:") or faults.append(asked.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(table.attrs["page"])
        yield page
    assert not faults


def test_every_phrase_is_searched_and_sorted_as_text(page, table):
    phrases = page.locator(PHRASES)
    assert page.inner_text("#count") == f"1–100 of {len(table):,}"
    page.click("#next")
    assert phrases.first.inner_text() == table.phrase[100]
    for _ in range(2):
        page.click("#phrases th:nth-child(2) button")
    assert phrases.first.inner_text() == table.phrase.max()
    for phrase in AWKWARD:
        page.fill("#search", phrase.upper())
        assert phrases.all_inner_texts() == [phrase]
    assert not page.locator("img").count()


def test_a_category_matches_only_as_a_whole(page, table):
    for text, rows in [("end", False), ("male", table.group == "male"), ("gender", True)]:
        page.fill("#search", text)
        count = (table.phrase.str.contains(text, case=False) | rows).sum()
        assert page.inner_text("#count").endswith(f" of {count:,}")


def test_after_back_the_rows_agree_with_the_form(page):
    page.fill("#search", "nurse")
    page.select_option("#finding", "yes")
    found = page.locator(PHRASES).all_inner_texts()
    assert found and all("nurse" in phrase for phrase in found)
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#search")).to_have_value("nurse")
    expect(page.locator(PHRASES)).to_have_text(found)


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_off_the_screen(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == width
    edges = "all => all.map(one => one.getBoundingClientRect().right)"
    assert max(page.locator("td, th, svg text").evaluate_all(edges)) <= width


def test_the_picture_comes_first_and_has_its_findings_as_text(page, table):
    picture = page.get_by_role("img", name=f"findings for gender: {table.phrase[0]}, ")
    assert picture.bounding_box()["y"] < page.locator("table").first.bounding_box()["y"]
