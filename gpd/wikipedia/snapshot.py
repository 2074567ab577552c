"""Fetched pages, kept on disk so that a rerun needs no network."""

import hashlib
import re
from pathlib import Path

from pydantic import ValidationError
from tqdm import tqdm

from gpd.errors import InputError
from gpd.files import write_json
from gpd.wikipedia.api import Revision, fetch
from gpd.wikipedia.client import Client
from gpd.wikipedia.outline import Page
from gpd.wikipedia.titles import Site
from gpd.wikipedia.wikitext import read_wikitext


def snapshot_pages(titles: list[str], api: str, contact: str, folder: Path) -> dict[str, Page]:
    """The page of each title. Only those that the folder lacks are fetched."""
    paths = {title: folder / file_name(api, title) for title in titles}
    if absent := [title for title, path in paths.items() if not path.exists()]:
        fetched = fetch(Client(api, contact), absent)
        for revision in tqdm(fetched, "Fetching", len(absent), unit="page", delay=1, leave=False):
            write_json(paths[revision.requested], revision.model_dump())
    reading = tqdm(paths.items(), "Reading", unit="page", delay=1, leave=False)
    return {title: _read(path) for title, path in reading}


def file_name(api: str, title: str) -> str:
    """The title's letters are there for the reader; the hash tells pages apart."""
    words = "-".join(re.findall("[a-z0-9]+", title.lower()))[:60] or "page"
    digest = hashlib.sha256(f"{api}\n{title}".encode()).hexdigest()[:16]
    return f"{words}-{digest}.json"


def _read(path: Path) -> Page:
    try:
        saved = Revision.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(f"{path} is not a format 1 snapshot: delete it to fetch it anew") from None
    site = Site(tuple(saved.namespaces))
    page = read_wikitext(saved.wikitext, saved.title, saved.revision, site)
    return page or Page(saved.title, saved.revision, [])
