"""The client and its snapshot, against a server on loopback."""

import json
import socket

import pytest

from gpd.inputs.links import wikipedia as client
from gpd.inputs.links.markup import Page
from gpd.inputs.links.wikipedia import fetch_missing, file_name, read_snapshot
from gpd.support import InputError
from tests.public import public
from tests.wiki_server import MAXLAG, serving

PAGES = {"Algebra": "[[ring]]s and [[field]]s", "Number theory": "[[prime]]s"}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pause before each request, recorded and not taken."""
    seconds = []
    monkeypatch.setattr(client, "sleep", seconds.append)
    monkeypatch.setattr(client, "monotonic", lambda: 0, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return seconds


@pytest.fixture
def wiki():
    with serving(dict(PAGES)) as server:
        yield server


@pytest.fixture
def get(wiki, tmp_path):
    def get(*titles):
        fetch_missing(list(titles), wiki.api, "me@example.org", tmp_path)
        return {title: read_snapshot(title, wiki.api, tmp_path) for title in titles}

    return get


def test_a_request_follows_the_rules(wiki, get):
    assert get("Algebra") == {"Algebra": Page("Algebra", 100, ["rings", "fields"])}
    [(fields, headers)] = wiki.requests
    assert "(me@example.org)" in headers["User-Agent"]
    assert {"maxlag": "5", "prop": "revisions", "rvslots": "main"}.items() <= fields.items()


@pytest.mark.parametrize(("seconds", "pause"), [(0.9, client.PAUSE), (1.1, 5)])
def test_a_slow_reply_is_followed_by_a_long_pause(wiki, get, waits, monkeypatch, seconds, pause):
    monkeypatch.setattr(client, "monotonic", lambda: seconds * len(wiki.requests))
    wiki.texts_per_reply = 1
    get(*PAGES)
    assert waits == [0, pause]


def test_titles_are_normalised_and_redirects_followed(wiki, get):
    wiki.redirects["Higher arithmetic"] = "Number theory"
    pages = get("higher_arithmetic", "number theory", "Number theory")
    assert list(pages.values()) == [Page("Number theory", 101, ["primes"])] * 3


def test_many_titles_go_in_paced_batches_and_continue(wiki, get, waits):
    wiki.pages = {f"Page {i}": f"[[link {i}]]" for i in range(60)}
    wiki.texts_per_reply = 4
    pages = get(*wiki.pages)
    assert [page.phrases for page in pages.values()] == [[f"link {i}"] for i in range(60)]
    assert max(len(fields["titles"].split("|")) for fields, _ in wiki.requests) <= 50
    assert len(waits) == len(wiki.requests)
    assert min(waits[1:]) > 1 / 5


@pytest.mark.parametrize(
    ("body", "status", "retry_after", "wait"),
    [
        (MAXLAG, 200, "7", 7),
        (MAXLAG, 200, None, 5),
        (b"slow down", 429, "30", 30),
        (b"", 503, "soon", 5),
        (b"", 502, None, client.PAUSE),
        (b"", None, None, client.PAUSE),
    ],
)
def test_a_refusal_is_retried_after_a_wait(wiki, get, waits, body, status, retry_after, wait):
    wiki.queue(body, status, {"Retry-After": retry_after} if retry_after else {})
    assert get("Algebra")["Algebra"].phrases
    assert waits == [0, wait]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((MAXLAG,), "busy.*maxlag"),
        ((b"", 503), "busy.*503"),
        ((b"", 429, {"Retry-After": "3600"}), "wait of 3600 s"),
        ((b"", 403), "HTTP 403, which usually means .* links.contact"),
        ((b"", 301, {"Location": "/new/api.php?x=1"}), "moved to /new/api.php:"),
        ((b"", None), "cannot reach"),
        ((b"{", 200, {"Content-Length": "99"}), "cannot reach"),
        ((b"<html>Sign in</html>",), "JSON"),
        (([1, 2],), "JSON"),
        (({"status": "ok"},), "MediaWiki"),
        (({"query": {"pages": [7]}},), "MediaWiki"),
        (({"query": {}, "continue": {"continue": "||"}},), "never finishes"),
        (({"error": {"code": "readapidenied", "info": "Log\nin"}},), "readapidenied: Log in"),
    ],
)
def test_a_lasting_failure_is_one_line(wiki, get, reply, cause):
    for _ in range(10):
        wiki.queue(*reply)
    with pytest.raises(InputError, match=cause) as caught:
        get("Algebra")
    assert "127.0.0.1" in str(caught.value) and "\n" not in str(caught.value)
    assert len(wiki.requests) <= 5


def test_a_server_that_stays_busy_gets_longer_pauses(wiki, get, waits):
    for _ in range(4):
        wiki.queue(b"", 503)
    assert get("Algebra")["Algebra"].phrases
    assert waits == [0, client.PAUSE, 1, 2, 4]


def test_an_unreachable_host_is_named(tmp_path, waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(InputError, match=f"cannot reach {host}"):
        fetch_missing(["Algebra"], f"http://{host}/w/api.php", "me", tmp_path)
    assert sum(waits) < 2


def test_proxy_variables_are_honoured(wiki, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    with serving(PAGES) as proxy:
        monkeypatch.setenv("http_proxy", proxy.api.removesuffix("/w/api.php"))
        fetch_missing(["Algebra"], wiki.api, "me", tmp_path)
    assert (len(proxy.requests), len(wiki.requests)) == (1, 0)


def test_bad_titles_are_named_and_good_pages_kept(wiki, get):
    with pytest.raises(InputError, match=r"'Algebar' \(missing\), 'a<b' \(invalid title"):
        get("Algebar", "a<b", "Algebra")
    assert get("Algebra")["Algebra"].revision == 100
    assert len(wiki.requests) == 1


def test_the_snapshot_serves_a_rerun_with_the_wikis_namespaces(wiki, get, tmp_path):
    wiki.namespaces = ["Vorlage"]
    wiki.pages["Algebra"] = "[[Körper]] [[Vorlage:Algebra]]"
    first = get("algebra")
    assert get("algebra") == first == {"algebra": Page("Algebra", 100, ["Körper"])}
    assert len(wiki.requests) == 1
    [path] = tmp_path.iterdir()
    assert json.loads(path.read_text(encoding="utf-8")) == {
        "format": 1,
        "api": wiki.api,
        "requested": "algebra",
        "title": "Algebra",
        "revision": 100,
        "timestamp": "2024-02-09T12:00:00Z",
        "namespaces": ["Vorlage"],
        "wikitext": wiki.pages["Algebra"],
    }


@pytest.mark.parametrize("damage", [(b'"format": 1', b'"format": 2'), (b"}", b"")])
def test_a_damaged_snapshot_is_named(get, tmp_path, damage):
    get("Algebra")
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes().replace(*damage))
    with pytest.raises(InputError, match=f"{path.name}.*delete"):
        get("Algebra")


def test_file_names_are_plain_and_distinct():
    titles = ["Red", "RED", "AC/DC", "AC DC", "../..", "CON", "数学", "科学", "x" * 255]
    names = [file_name(api, title) for api in ("one", "two") for title in titles]
    assert len({name.casefold() for name in names}) == len(names)
    assert all(name.removesuffix(".json").replace("-", "").isalnum() for name in names)
    assert max(map(len, names)) < 100


def test_a_recorded_redirect(wiki, get):
    wiki.queue(public("wikipedia/api/query_revisions_redirect.json").read_bytes())
    page = get("Einstein")["Einstein"]
    assert page.title == "Albert Einstein"
    assert "photoelectric effect" in page.phrases


@pytest.mark.parametrize(
    ("name", "title", "cause"),
    [
        ("query_revisions_missing", "it is non-existing definitely", "missing"),
        ("query_revisions_invalid_title", "It%27s not", "invalid characters"),
        ("error_invalid_coord", "Algebra", "Invalid coordinate"),
    ],
)
def test_recorded_failures(wiki, get, name, title, cause):
    wiki.queue(public(f"wikipedia/api/{name}.json").read_bytes())
    with pytest.raises(InputError, match=cause):
        get(title)
