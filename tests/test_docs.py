"""The manual's links lead somewhere."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.public import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("data/lexicon/**/*.md")]


def html(path):
    return MarkdownIt().enable("table").render(path.read_text(encoding="utf-8"))


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"<h\d>(.*)</h", html(path))
    return {re.sub(r"<.*?>|[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda path: str(path.relative_to(ROOT)))
def test_every_link_has_its_target(page):
    broken = []
    for link in re.findall(r'(?:href|src)="(?!https?:)(.*?)"', html(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    readme = html(ROOT / "README.md")
    assert not [path for path in ROOT.glob("docs/*.md") if f'"docs/{path.name}"' not in readme]
