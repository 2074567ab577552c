"""Pinned downloads, against a server on loopback."""

import hashlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pooch
import pytest

from gpd.inputs import downloads
from gpd.support import InputError
from tests.public import MIRROR
from tests.public import public as need


@pytest.fixture
def replies(tmp_path, monkeypatch):
    """The bodies that the host will send. Each claims to be five bytes long."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "5")
            self.end_headers()
            self.wfile.write(bodies.pop())

    sha256 = hashlib.sha256(b"whole").hexdigest()
    pins = {"list": (sha256, "a/list", f"by {tmp_path.name}; GPL"), "made": (sha256, "", "")}
    monkeypatch.setattr(downloads, "pins", lambda: pins)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.delenv("GPD_MIRROR", raising=False)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, daemon=True).start()
        yield bodies
        server.shutdown()


@pytest.mark.parametrize("body", [b"who", b"wrong"])
def test_a_download_that_is_cut_short_or_changed_is_never_used(replies, tmp_path, body):
    replies.append(body)
    with pytest.raises(InputError, match="cannot download list"):
        downloads.fetch("list")
    assert not list(tmp_path.glob("cache/*"))
    replies.append(b"whole")
    assert downloads.fetch("list").read_bytes() == b"whole"


def test_the_cache_serves_a_file_only_while_it_is_whole(replies):
    replies += [b"whole"] * 2
    downloads.fetch("list")
    downloads.fetch("list").write_bytes(b"who")
    assert len(replies) == 1
    assert downloads.fetch("list").read_bytes() == b"whole"


def test_a_mirror_is_verified_and_never_falls_back_on_the_host(replies, tmp_path):
    replies.append(b"whole")
    with pytest.raises(InputError, match="the mirror lacks"):
        downloads.fetch("list", tmp_path)
    (tmp_path / "list").write_bytes(b"who")
    with pytest.raises(InputError, match="cut short or changed"):
        downloads.fetch("list", tmp_path)
    with pytest.raises(InputError, match="no pinned address"):
        downloads.fetch("made")
    assert replies


def test_a_files_terms_are_stated_once_when_it_is_used(replies, capsys):
    replies.append(b"whole")
    assert downloads.fetch("list") == downloads.fetch("list")
    assert capsys.readouterr().err.count("; GPL).") == 1


def test_every_pin_has_its_terms():
    terms = {name: pin[2] for name, pin in downloads.pins().items()}
    assert all(terms.values()) and "GPL" in terms["authors/prompts-distilbert.txt"]
    assert "no licence" in terms["wordlists/Auto-Debias/wiki_words_5000.txt"]


def test_every_pin_matches_the_mirror():
    need("MANIFEST.tsv")
    assert all(downloads.fetch(name, MIRROR).is_file() for name in downloads.pins())
