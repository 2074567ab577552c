"""The notebooks' pages, in a real browser."""

import re
import shutil

import nbformat
import pytest
from playwright.sync_api import sync_playwright

from gpd.pipeline.site import export
from gpd.support.files import write_file
from tests.public import ROOT

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")


@pytest.fixture
def page():
    """At a phone's width. It may ask for nothing but files, and may raise no error."""
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=BROWSER, args=options).new_page()
        faults = []
        page.on("request", lambda asked: asked.url.startswith("file:") or faults.append(asked.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.set_viewport_size({"width": 390, "height": 800})
        yield page
        assert not faults


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Of the committed reports, and one stage's notebook."""
    root = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "docs", root / "docs")
    copies = []
    for pattern in ("reports/*/report.ipynb", "reports/notebooks/prompts-*.ipynb"):
        for source in ROOT.glob(pattern):
            copies.append(root / source.relative_to(ROOT))
            write_file(copies[-1], source.read_bytes())
    export(root, copies, {})
    return root / "reports/notebooks/index.html"


@pytest.mark.parametrize("width", [390, 1280])
def test_the_committed_reports_are_one_site_that_fits_the_screen(page, index, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(index.as_uri())
    assert "language model" in page.inner_text("main p")
    assert page.locator("li a").count() == 5
    equations = 0
    for number in range(5):
        page.locator("li a").nth(number).click()
        page.wait_for_selector(".cell")
        equations += page.locator("math[display=block]").count()
        assert not any("\\" in one for one in page.locator("math").all_text_contents())
        assert "$$" not in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        for chart in page.locator("img").all():
            box = chart.bounding_box()
            assert box["x"] + box["width"] <= width
        if page.url.endswith("report.html"):
            assert page.locator("details .input").count() and not page.is_visible(".input")
        page.click("text=All pages")
        page.wait_for_url(index.as_uri())
    assert equations >= 3


def test_every_link_leads_to_a_page_and_to_its_section(index):
    pages = {path: path.read_text("utf-8") for path in index.parents[1].rglob("*.html")}
    assert index.parents[1] / "manual/docs-extended.html" in pages
    assert 'aria-label="Contents"' in pages[index.parents[1] / "paper/report.html"]
    for path, html in pages.items():
        for address, section in re.findall(r'<a href="(?!http)([^"#]*)#?([^"]*)"', html):
            target = (path.parent / address).resolve() if address else path
            assert f'id="{section}"' in pages[target] if section else target in pages


def test_a_link_to_a_missing_file_is_text_and_a_heading_stays_text(tmp_path):
    source = "[gone](../../docs/gone.md) [raw](raw.ipynb)\n\n# &lt;script&gt;"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(source)])
    for name in ("raw", "report"):
        write_file(path := tmp_path / f"reports/notebooks/{name}.ipynb", nbformat.writes(notebook))
    export(tmp_path, [path], {"m": tmp_path / "missing.html"})
    assert "<p>gone raw</p>" in path.with_suffix(".html").read_text("utf-8")
    for page in tmp_path.rglob("*.html"):
        assert "<script" not in (html := page.read_text("utf-8")) and "missing" not in html
