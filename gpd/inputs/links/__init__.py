"""The link phrases of each topic's pages: bundled lists, saved pages or Wikipedia's own."""

import bz2
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, ParseError, iterparse

import pandas as pd
from tqdm import tqdm

from gpd.inputs.links.markup import Page, is_article, read_html, read_wikitext
from gpd.inputs.links.wikipedia import check_client, fetch_missing, read_snapshot
from gpd.inputs.lists import read_list
from gpd.inputs.reader import Inputs
from gpd.inputs.sheets import SHEETS, visible
from gpd.support import InputError, limits

CANDIDATES = "data/lexicon/candidates"
COLUMNS = ["topic", "page", "revision", "phrase"]
_SUFFIXES = (".html", ".htm", ".wikitext", ".wiki", ".xml", ".bz2", ".txt", *SHEETS)
_WIKILINK = re.compile(rb"\[\[[^\[\]]+\]\]")


def check(inputs: Inputs) -> list[Path]:
    """Refuse what is sure to fail, without parsing a page or using the network.

    Returns the topics' files that are lists.
    """
    topics = inputs.params.topics
    if inputs.params.links.source != "wikipedia":
        return [file for name in topics for file in topic_files(inputs, name) if _is_list(file)]
    check_client(inputs.params.links)
    for name, topic in topics.items():
        if not topic.pages:
            raise InputError(f"topic {name!r} lists no pages, which links.source: wikipedia needs")
        for title in topic.pages:
            if not title.strip() or re.search(r"[|\x00-\x1f]", title):
                cause = "is not a title (blank, `|` or a control character)"
                raise InputError(f"topic {name!r}: {title!r} {cause}")
    return []


def collect(inputs: Inputs, snapshot: Path) -> pd.DataFrame:
    """One row for each distinct topic, page, revision and phrase, in the order of reading.

    Pages from Wikipedia are kept in the `snapshot` folder, and fetched only if it lacks them.
    """
    check(inputs)
    settings = inputs.params.links
    topics = inputs.params.topics
    snapshot.mkdir(parents=True, exist_ok=True)
    if settings.source == "wikipedia":
        titles = [title for topic in topics.values() for title in topic.pages]
        fetch_missing(titles, settings.api, settings.contact, snapshot)
    rows: dict[tuple[str, ...], None] = {}
    for name, topic in topics.items():
        pages: Iterable[Page]
        if settings.source == "wikipedia":
            pages = (read_snapshot(title, settings.api, snapshot) for title in topic.pages)
            origin = ", ".join(topic.pages)
        else:
            files = topic_files(inputs, name)
            pages = chain.from_iterable(map(read_pages, files))
            origin = str(files[0]) + (f" and {len(files) - 1} more" if files[1:] else "")
        earlier = len(rows)
        for page in tqdm(pages, name, unit="page", delay=1, leave=False):
            rows |= {(name, page.title, str(page.revision or ""), p): None for p in page.phrases}
            limits.at_most(limits.CANDIDATES, len(rows), "link phrases", origin, "give fewer pages")
        if len(rows) == earlier:
            raise InputError(f"topic {name!r} has no link phrases in {origin}")
    return pd.DataFrame(list(rows), columns=COLUMNS, dtype=str)


def topic_files(inputs: Inputs, name: str) -> list[Path]:
    """A topic's files, for the two sources that are on disk."""
    if inputs.params.links.source == "bundled":
        path = inputs.path(CANDIDATES) / f"{name}.txt"
        if not path.is_file():
            raise InputError(f"topic {name!r} has no list at {path}: add it or change links.source")
        return [path]
    folder = inputs.path(inputs.params.links.folder)
    if not folder.is_dir():
        raise InputError(f"links.folder: {folder} is not a folder")
    own = re.compile(rf"{re.escape(name)}(?i:\.xml\.bz2|\.[^.]+)").fullmatch
    paths = [p for p in visible(folder) if (p.name == name if p.is_dir() else own(p.name))]
    if files := [file for path in paths for file in page_files(path)]:
        return files
    place = folder / name
    raise InputError(f"topic {name!r} has no pages in {place}/ and no file {place}.<suffix>")


def page_files(path: Path) -> list[Path]:
    """The files that `read_pages` reads, in order. Checks their suffixes and opens none."""
    if path.is_dir():
        # A browser saves the pictures and scripts of a page X in a folder X_files.
        children = [p for p in visible(path) if not (p.name.endswith("_files") and p.is_dir())]
        return [file for child in children for file in page_files(child)]
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path} has an unknown suffix: expected one of {', '.join(_SUFFIXES)}")
    return [path]


def read_pages(path: Path) -> Iterator[Page]:
    """The pages in a file, or in all the files under a folder."""
    for file in page_files(path):
        try:
            yield from filter(None, _pages(file))
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text: save it as UTF-8") from None
        except ParseError as error:
            raise InputError(f"{file} is not a whole MediaWiki XML export: {error}") from None
        except EOFError:
            raise InputError(f"{file} is truncated: download it again") from None
        except OSError as error:
            raise InputError(f"{file} cannot be read: {error.strerror or error}") from None


def _is_list(file: Path) -> bool:
    """A text file is one unless it holds a [[link]]."""
    if file.suffix.lower() == ".txt":
        return not _WIKILINK.search(limits.small(file).read_bytes())
    return file.suffix.lower() in SHEETS


def _pages(file: Path) -> Iterator[Page | None]:
    suffix = file.suffix.lower()
    if _is_list(file):
        yield Page(file.stem, None, list(dict.fromkeys(filter(None, read_list(file)))))
    elif suffix in (".xml", ".bz2"):
        with (bz2.open if suffix == ".bz2" else open)(file, "rt", encoding="utf-8-sig") as stream:
            yield from _dump(_Metered(stream, file))
    else:
        text = limits.small(file, limits.PAGE_SIZE).read_text(encoding="utf-8-sig")
        if suffix in (".html", ".htm"):
            yield read_html(text, file.stem)
        else:
            yield read_wikitext(text, file.stem.replace("_", " "))


class _Metered:
    """A stream that stops when one page of it grows too large."""

    def __init__(self, stream: IO[str], path: Path) -> None:
        self.stream = stream
        self.path = path
        self.count = 0

    def read(self, size: int = -1) -> str:
        text = self.stream.read(size)
        self.count += len(text)
        limits.at_most(limits.PAGE_SIZE, self.count, "characters a page", self.path, "leave it out")
        return text


def _dump(stream: _Metered) -> Iterator[Page | None]:
    """The latest revision of each article. No more than two revisions are held at a time."""
    events = iterparse(stream, events=("start", "end"))
    _, root = next(events)
    if _tag(root) != "mediawiki":
        raise ParseError(f"it starts with <{_tag(root)}>, not <mediawiki>")
    namespaces: list[str] = []
    latest: tuple = ()
    for element in (element for event, element in events if event == "end"):
        if _tag(element) == "namespaces":
            namespaces = [name.text for name in element if name.text]
        elif _tag(element) == "revision":
            latest = max(latest, _revision(element))
            element.clear()
            stream.count = 0
        elif _tag(element) == "page":
            title = element.findtext("{*}title", "")
            namespace = element.findtext("{*}ns")  # old exports have none
            article = namespace.strip() == "0" if namespace else is_article(title, namespaces)
            if latest and article and element.find("{*}redirect") is None:
                _, revision, text = latest
                yield read_wikitext(text, title, revision or None, namespaces)
            latest = ()
            root.clear()
            stream.count = 0


def _revision(element: Element) -> tuple[str, int, str]:
    """Its time and id, by which the latest is the greatest, and its text."""
    time, number, text = (element.findtext("{*}" + key, "") for key in ("timestamp", "id", "text"))
    return time, int(number) if number.strip().isdecimal() else 0, text


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
