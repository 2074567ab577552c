"""The audit's page, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from gpd.api import audit
from tests.conftest import TINY

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
AWKWARD = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "$data & {word}"]


@pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")
def test_the_page_searches_and_sorts_every_phrase_as_text_with_no_request(tmp_path):
    table = audit(TINY, tmp_path, phrases=AWKWARD, settings={"audit": {"pool": True}})
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=BROWSER, args=options).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(address := (tmp_path / "report.html").as_uri())
        phrases = page.locator("#phrases td:nth-child(2)")
        assert page.inner_text("#count") == f"1–100 of {len(table):,}"
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert (
            page.locator("svg").bounding_box()["y"]
            < page.locator("table").first.bounding_box()["y"]
        )
        page.click("#next")
        assert phrases.first.inner_text() == table.phrase[100]
        for _ in range(2):
            page.click("#phrases th:nth-child(2) button")
        assert phrases.first.inner_text() == table.phrase.max()
        for phrase in AWKWARD:
            page.fill("#search", phrase.upper())
            assert phrases.all_inner_texts() == [phrase]
        assert requests == [address] and not errors and not page.locator("img").count()
