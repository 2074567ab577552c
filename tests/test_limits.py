"""Inputs past a limit, each at its real size, and outputs that cannot be finished."""

import bz2
import gzip
import signal
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager

import pytest

from gpd.inputs.attributes import read_attributes
from gpd.inputs.links import collect, read_pages
from gpd.inputs.links.wikipedia import Client
from gpd.inputs.lists import read_list
from gpd.pipeline.project import Project
from gpd.settings import Topic
from gpd.support import InputError, limits
from tests.conftest import with_sections
from tests.projects import make_project
from tests.wiki_server import serving

resource = pytest.importorskip("resource")


@contextmanager
def refused(cause):
    """With no more than 100 MB allocated on the way."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            yield
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "limit"), [("a.csv", "100"), ("a.txt", "100"), ("a.html", "20"), ("a.wiki", "20")]
)
def test_a_huge_file_is_not_read(tmp_path, name, limit):
    with (tmp_path / name).open("wb") as file:
        file.truncate(10**9)
    with refused(f"{name}: over the limit of {limit},000,000 bytes"):
        list(read_pages(tmp_path / name))


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_list, "a\n" * 1_000_001, "1,000,000 lines"),
        (read_list, "a\n" + "b" * 1001, "line 2: over the limit of 1,000 characters"),
        (read_list, "a" + "," * 50_000, "line 1: over the limit of 50,000 characters"),
        (read_attributes, "a,b\nc," + "d" * 1001, "line 2: over the limit of 1,000 characters"),
    ],
    ids=["lines", "phrase", "row", "attribute"],
)
def test_a_long_list_or_entry_is_refused(tmp_path, read, text, cause):
    (tmp_path / "list").write_text(text)
    with refused(cause):
        read(tmp_path / "list")


def test_the_longest_entry_and_a_sheets_empty_cells_are_taken(tmp_path):
    (tmp_path / "list").write_text("b" * 1000 + "," * 16_384)
    assert read_list(tmp_path / "list") == ["b" * 1000]


def test_a_page_that_decompresses_without_end_is_refused(tmp_path):
    start, more = bz2.compress(b"<mediawiki><page><revision><text>"), bz2.compress(b"a" * 10**6)
    (tmp_path / "a.xml.bz2").write_bytes(start + more * 10_000)
    with refused("20,000,000 characters a page"):
        list(read_pages(tmp_path / "a.xml.bz2"))


def test_a_dump_may_be_larger_than_a_page(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_SIZE", 50_000)
    page = f"<page><title>A</title><revision><text>[[b]]{' ' * 9000}</text></revision></page>"
    (tmp_path / "a.xml").write_text(f"<mediawiki>{page * 20}</mediawiki>")
    assert len(list(read_pages(tmp_path / "a.xml"))) == 20


def test_a_reply_that_decompresses_without_end_is_refused():
    with serving({}) as wiki:
        wiki.queue(gzip.compress(b" " * 10**6) * 500, headers={"Content-Encoding": "gzip"})
        with refused("20,000,000 bytes a reply"):
            Client(wiki.api, "a@example.org").query({})


def test_too_many_phrases_are_refused(tmp_path, monkeypatch):
    (make_project(tmp_path) / "data/lexicon/ready/more.txt").write_text("a\n" * limits.PHRASES)
    inputs = Project(tmp_path).inputs  # its imports are slow while memory is traced
    with refused("100,000 phrases"):
        inputs.ready()
    monkeypatch.setattr(limits, "CANDIDATES", 300)
    topics = dict.fromkeys(["math", "art"], Topic(seeds=["a"], pages=[]))
    with refused(r"art\.txt: over the limit of 300 link phrases"):
        collect(with_sections(tmp_path, topics=topics), tmp_path / "snapshot")


def test_a_full_disk_keeps_the_earlier_checkpoint(tiny, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/earlier").touch()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, usual[1]))
    try:
        with pytest.raises(OSError, match="model could not be written"):
            tiny.save(tmp_path / "model")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [path.name for path in tmp_path.rglob("*")] == ["model", "earlier"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_write_keeps_the_earlier_file(tmp_path, stop):
    (path := tmp_path / "a.tsv").write_text("earlier")
    script = f"""import pathlib, signal, sys, gpd.support.files
signal.signal(signal.SIGINT, signal.default_int_handler)
with gpd.support.files.replacing(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    signal.raise_signal({int(stop)})"""
    assert subprocess.run([sys.executable, "-c", script, path], capture_output=True).returncode < 0
    assert path.read_text() == "earlier"
    assert [file.name for file in tmp_path.iterdir() if file.suffix != ".partial"] == ["a.tsv"]
