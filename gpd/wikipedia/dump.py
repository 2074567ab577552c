"""Articles of an XML export or dump, streamed."""

from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse

from gpd.wikipedia.outline import Page
from gpd.wikipedia.titles import Site
from gpd.wikipedia.wikitext import read_wikitext


def read_dump(stream: IO[str]) -> Iterator[Page]:
    """The latest revision of each article. No more than two revisions are held at a time."""
    events = iterparse(stream, events=("start", "end"))
    _, root = next(events)
    if _tag(root) != "mediawiki":
        raise ParseError(f"it starts with <{_tag(root)}>, not <mediawiki>")
    site, page = Site(), root
    for event, element in events:
        tag = _tag(element)
        if event == "start":
            page = element if tag == "page" else page
        elif tag == "namespaces":
            site = Site(tuple(name.text for name in element if name.text))
        elif tag == "revision":
            # The parser reads ahead, so only those up to this one are complete.
            revisions = page.findall("{*}revision")
            if revisions[0] is not element:
                page.remove(min(revisions[0], element, key=_age))
        elif tag == "page":
            if article := _article(element, site):
                yield article
            root.clear()


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _id(revision: Element) -> int | None:
    text = revision.findtext("{*}id", "").strip()
    return int(text) if text.isdecimal() else None


def _age(revision: Element) -> tuple[str, int]:
    return revision.findtext("{*}timestamp", ""), _id(revision) or 0


def _article(page: Element, site: Site) -> Page | None:
    title, revision = page.findtext("{*}title", ""), page.find("{*}revision")
    namespace = page.findtext("{*}ns")  # old exports have none
    is_article = namespace.strip() == "0" if namespace else site.is_article(title)
    if not is_article or revision is None or page.find("{*}redirect") is not None:
        return None
    return read_wikitext(revision.findtext("{*}text", ""), title, _id(revision), site)
