"""The audit's page and the notebooks', in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from gpd.api import audit
from gpd.pipeline.pages import export
from tests.conftest import TINY
from tests.public import ROOT

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
AWKWARD = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "$data & {word}"]


pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")


@pytest.fixture
def page():
    """At a phone's width. It may ask for nothing but files, and may raise no error."""
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page, faults = (
            playwright.chromium.launch(executable_path=BROWSER, args=options).new_page(),
            [],
        )
        page.on("request", lambda asked: asked.url.startswith("file:") or faults.append(asked.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.set_viewport_size({"width": 390, "height": 800})
        yield page
        assert not faults


def test_the_audit_searches_and_sorts_every_phrase_as_text(page, tmp_path):
    table = audit(TINY, tmp_path, phrases=AWKWARD, settings={"audit": {"pool": True}})
    page.goto((tmp_path / "report.html").as_uri())
    phrases = page.locator("#phrases td:nth-child(2)")
    assert page.inner_text("#count") == f"1–100 of {len(table):,}"
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("svg").bounding_box()["y"] < page.locator("table").first.bounding_box()["y"]
    page.click("#next")
    assert phrases.first.inner_text() == table.phrase[100]
    for _ in range(2):
        page.click("#phrases th:nth-child(2) button")
    assert phrases.first.inner_text() == table.phrase.max()
    for phrase in AWKWARD:
        page.fill("#search", phrase.upper())
        assert phrases.all_inner_texts() == [phrase]
    assert not page.locator("img").count()


@pytest.mark.parametrize("width", [390, 1280])
def test_the_committed_reports_are_one_site_that_fits_the_screen(page, tmp_path, width):
    patterns = ("*/report.ipynb", "notebooks/prompts-*.ipynb")
    copies = []
    for source in (path for pattern in patterns for path in (ROOT / "reports").glob(pattern)):
        (folder := tmp_path / source.parent.name).mkdir(exist_ok=True)
        copies.append(shutil.copyfile(source, folder / source.name))
    export(index := tmp_path / "notebooks/index.html", copies)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(index.as_uri())
    assert page.locator("dd a").count() == len(copies) == 5
    equations = 0
    for number in range(len(copies)):
        page.locator("dd a").nth(number).click()
        page.wait_for_selector("nav")
        equations += page.locator("math[display=block]").count()
        assert not any("\\" in one for one in page.locator("math").all_text_contents())
        assert "$$" not in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        page.click("text=All pages")
        page.wait_for_url(index.as_uri())
    assert equations >= 3
