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


def test_the_notebooks_are_a_site_with_typeset_equations(page, tmp_path):
    sources = ROOT.glob("notebooks/[23]*.ipynb")
    export(*(shutil.copyfile(source, tmp_path / source.name) for source in sources))
    page.goto((tmp_path / "index.html").as_uri())
    page.click("text=3_prompts")
    assert page.locator("math[display=block]").count() == 2 and "\\frac" not in page.inner_text(
        "main"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.click("text=All pages")
    assert page.locator("li").count() == 2
