"""The benchmark's inputs. Nothing here is timed."""

import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pooch
import pytest

from benchmarks import workload
from gpd.errors import InputError
from gpd.lexicon import read_attributes
from tests.public import MIRROR, public


def test_the_full_form_runs_on_the_authors_inputs(monkeypatch):
    pairs = read_attributes(public("authors/search-pairs.tsv")).tuples
    monkeypatch.setenv("GPD_MIRROR", str(MIRROR))
    work = workload.authors()
    assert work.tuples == list(pairs)
    assert (len(work.phrases), len(work.words), len(work.published)) == (372, 5000, 500)


def test_a_file_with_the_wrong_hash_is_never_used(tmp_path, monkeypatch):
    monkeypatch.delenv("GPD_MIRROR", raising=False)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setitem(workload.PUBLIC, "list", ("list", hashlib.sha256(b"whole").hexdigest()))
    (tmp_path / "list").write_bytes(b"who")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        host = f"http://127.0.0.1:{server.server_port}"
        with pytest.raises(InputError, match="cannot download list"):
            workload.fetch("list", host)
        (tmp_path / "list").write_bytes(b"whole")
        assert workload.fetch("list", host).read_bytes() == b"whole"
        server.shutdown()
    (tmp_path / "list").write_bytes(b"other")
    monkeypatch.setenv("GPD_MIRROR", str(tmp_path))
    with pytest.raises(InputError, match="SHA-256"):
        workload.fetch("list")
