"""Pages from a MediaWiki API, by Wikipedia's rules for clients, kept so that a rerun is offline."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from time import monotonic, sleep
from typing import Any, Literal
from urllib.request import getproxies, proxy_bypass

import urllib3
from pydantic import BaseModel, ValidationError
from tqdm import tqdm
from urllib3.exceptions import HTTPError, InvalidHeader, LocationParseError

from gpd import __version__
from gpd.inputs.links.markup import Page, read_wikitext
from gpd.inputs.sheets import clean
from gpd.settings import LinkSettings
from gpd.support import InputError, limits
from gpd.support.files import write_json

PAUSE = 0.25  # seconds between a reply and the next request: under five requests a second
_SLOW = 1  # after a reply that took longer, Wikimedia asks for the long pause
_LONG_PAUSE = 5  # also the least that the API's manual asks for after a maxlag refusal
_LONGEST_WAIT = 120  # a server that asks for more is better tried another time
_BACKOFF = (0, 0, 1, 2, 4)  # seconds before each attempt at a request
_BUSY = (429, 500, 502, 503, 504)
_TIMEOUT = urllib3.Timeout(connect=4, read=20)
_BATCH = 10  # the API allows 50, but 10 of the longest titles fill an 8 kB address
_CONTACT = re.compile(r"[\w.+-]@[\w-]+\.[\w-]{2}|https?://[\w-]+\.[\w-]")
_QUERY = {
    "action": "query",
    "format": "json",
    "formatversion": "2",
    "maxlag": "5",
    "prop": "revisions",
    "rvprop": "ids|timestamp|content",
    "rvslots": "main",
    "redirects": "1",
    "meta": "siteinfo",
    "siprop": "namespaces|namespacealiases",
}


class Revision(BaseModel):
    """A page as it was fetched, and the layout of its file in the snapshot."""

    format: Literal[1]
    api: str
    requested: str
    title: str
    revision: int | None
    timestamp: str
    namespaces: list[str]
    wikitext: str


class Client:
    """Sends one request at a time.

    mwclient would read a reply of any size, give up at HTTP 429, and retry without a pause.
    """

    def __init__(self, api: str, contact: str) -> None:
        url = urllib3.util.parse_url(api)
        self.api = api
        self.host = str(url.netloc)
        self._agent = f"gpd/{__version__} ({contact.strip()}) urllib3/{urllib3.__version__}"
        self._proxy = None if proxy_bypass(self.host) else getproxies().get(str(url.scheme))
        self._wait = 0.0

    def query(self, fields: dict[str, str]) -> dict[str, Any]:
        unanswered = False
        for backoff in _BACKOFF:
            sleep(max(self._wait, backoff))
            try:
                response, body = self._get(fields)
            except HTTPError as error:
                failure = f"cannot reach {self.host}: {_line(error.__cause__ or error)}"
                if unanswered:
                    break
                unanswered = True
                continue
            cause = f"HTTP {response.status}"
            if response.status not in _BUSY:
                reply = self._parse(response, body)
                if "error" not in reply:
                    return reply
                cause = _line(f"{reply['error']['code']}: {reply['error'].get('info')}")
                if not cause.startswith(("maxlag:", "ratelimited:")):  # these arrive as HTTP 200
                    raise InputError(f"{self.host} refused the request: {cause}")
                self._wait = _LONG_PAUSE
            try:
                asked = urllib3.Retry().get_retry_after(response) or 0
            except InvalidHeader:
                asked = _LONG_PAUSE
            if asked > _LONGEST_WAIT:
                failure = f"{self.host} asks for a wait of {asked:.0f} s ({cause}): try later"
                break
            self._wait = max(self._wait, asked)
            failure = f"{self.host} is busy ({cause}): try again later"
        raise InputError(failure)

    def _get(self, fields: dict[str, str]) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        pool = urllib3.ProxyManager(self._proxy) if self._proxy else urllib3.PoolManager()
        started = monotonic()
        try:
            with pool.request(
                "GET",
                self.api,
                fields=_QUERY | fields,
                headers={"User-Agent": self._agent, "Accept-Encoding": "gzip"},
                timeout=_TIMEOUT,
                retries=False,
                redirect=False,
                preload_content=False,
            ) as response:
                body = response.read(limits.PAGE_SIZE + 1)
        finally:
            pool.clear()
            self._wait = _LONG_PAUSE if monotonic() - started > _SLOW else PAUSE
        limits.at_most(limits.PAGE_SIZE, len(body), "bytes a reply", self.api, "check links.api")
        return response, body

    def _parse(self, response: urllib3.BaseHTTPResponse, body: bytes) -> dict[str, Any]:
        if moved := response.get_redirect_location():
            raise InputError(f"{self.api} has moved to {moved.partition('?')[0]}: set links.api")
        if response.status == 403:
            raise InputError(
                f"{self.api} answered HTTP 403, which usually means that it blocks this "
                "User-Agent or network: put your own e-mail address or URL in links.contact, "
                "or try without a VPN or proxy"
            )
        if response.status != 200:
            raise InputError(f"{self.api} answered HTTP {response.status}")
        return {**json.loads(body)}


def check_client(settings: LinkSettings) -> None:
    if not settings.contact.strip():
        raise InputError("links.contact is empty: Wikipedia asks for your e-mail or web address")
    if not (settings.contact.isascii() and settings.contact.isprintable()):
        raise InputError("links.contact goes in an HTTP header: write it as one line of ASCII")
    if not _CONTACT.search(settings.contact):
        raise InputError(
            "links.contact: Wikipedia asks for an e-mail address or a full URL with https://, "
            f"and {settings.contact!r} has neither"
        )
    try:
        url = urllib3.util.parse_url(settings.api)
    except LocationParseError:
        url = urllib3.util.Url()
    if url.scheme not in ("http", "https") or not url.host or url.query or url.fragment or url.auth:
        raise InputError(f"links.api must be a plain http(s) address, not {settings.api!r}")


def fetch_missing(titles: list[str], api: str, contact: str, folder: Path) -> None:
    """The good pages of a batch are kept before a bad one is reported."""
    client = Client(api, contact)
    absent = [t for t in dict.fromkeys(titles) if not (folder / file_name(api, t)).exists()]
    for start in tqdm(range(0, len(absent), _BATCH), "Fetching", delay=1, leave=False):
        try:
            for page in _revisions(client, absent[start : start + _BATCH]):
                write_json(folder / file_name(api, page.requested), page.model_dump())
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"{api} did not answer in MediaWiki's JSON: check links.api") from None


def read_snapshot(title: str, api: str, folder: Path) -> Page:
    path = folder / file_name(api, title)
    try:
        saved = Revision.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(f"{path} is not a format 1 snapshot: delete it to fetch it anew") from None
    page = read_wikitext(saved.wikitext, saved.title, saved.revision, saved.namespaces)
    return page or Page(saved.title, saved.revision, [])


def file_name(api: str, title: str) -> str:
    """The title's letters are there for the reader; the hash tells pages apart."""
    words = "-".join(re.findall("[a-z0-9]+", title.lower()))[:60] or "page"
    digest = hashlib.sha256(f"{api}\n{title}".encode()).hexdigest()[:16]
    return f"{words}-{digest}.json"


def _revisions(client: Client, titles: list[str]) -> Iterator[Revision]:
    renamed: dict[str, str] = {}
    pages: dict[str, dict[str, Any]] = {}
    namespaces: set[str] = set()
    for query in _continued(client, titles):
        for step in _rows(query, "normalized") + _rows(query, "redirects"):
            renamed[step["from"]] = step["to"]
        for page in _rows(query, "pages"):
            pages.setdefault(page["title"], {}).update(page)
        for row in _rows(query, "namespaces") + _rows(query, "namespacealiases"):
            namespaces.update(row[key] for key in ("name", "canonical", "alias") if row.get(key))

    problems = []
    for requested in titles:
        title = clean(requested)
        for _ in renamed:  # bounded, as redirects can form a loop
            title = renamed.get(title, title)
        page = pages.get(title, {})
        latest = (page.get("revisions") or [{}])[0]
        # Older versions of MediaWiki have no slots, and call the text "*".
        slot = latest.get("slots", {}).get("main", latest)
        text = slot.get("content", slot.get("*"))
        if text is None:
            problems.append(f"{requested!r} ({_problem(page)})")
            continue
        yield Revision(
            format=1,
            api=client.api,
            requested=requested,
            title=title,
            revision=latest.get("revid"),
            timestamp=latest.get("timestamp", ""),
            namespaces=sorted(namespaces),
            wikitext=text,
        )
    if problems:
        raise InputError(f"{client.host} has no page {', '.join(problems)}")


def _continued(client: Client, titles: list[str]) -> Iterator[dict[str, Any]]:
    """The parts of one answer. A reply that is too large holds only some pages' text."""
    more: dict[str, str] = {}
    for _ in range(len(titles) + 2):  # each part holds at least one page, or the namespaces
        reply = client.query({"titles": "|".join(map(clean, titles))} | more)
        yield reply["query"]
        if not (more := reply.get("continue", {})):
            return
    raise InputError(f"{client.host} never finishes its answer for {titles[0]!r}")


def _rows(query: dict[str, Any], key: str) -> list[dict[str, Any]]:
    table = query.get(key, [])
    return list(table.values() if isinstance(table, dict) else table)


def _problem(page: dict[str, Any]) -> str:
    if "invalid" in page:
        return _line(f"invalid title: {page.get('invalidreason', 'no reason given')}")
    return "missing" if "missing" in page else "no text on this wiki"


def _line(value: object) -> str:
    return clean(str(value))[:200]
