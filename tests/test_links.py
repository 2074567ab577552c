"""The three sources of stage 1."""

import pytest
from pydantic import ValidationError

from gpd.inputs import links
from gpd.settings import LinkSettings, Topic
from gpd.support import InputError
from tests.conftest import with_sections
from tests.wiki_server import serving

MATH = {"math": Topic(seeds=["algebra"], pages=["Algebra", "algebra"])}


def settings(source, **changes):
    values = {"folder": "pages", "api": "http://127.0.0.1/w/api.php", "contact": "me@example.org"}
    return LinkSettings(source=source, **values | changes)


def check(source, topics, root):
    return links.check(with_sections(root, links=source, topics=topics))


def collect(source, topics, root):
    return links.collect(with_sections(root, links=source, topics=topics), root / "data/wikipedia")


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


def rows(table):
    assert list(table.columns) == ["topic", "page", "revision", "phrase"]
    return [tuple(row) for row in table.to_numpy()]


def test_bundled(tmp_path):
    write(tmp_path, {"data/lexicon/candidates/math.txt": "ring\nNA\nring\n"})
    table = collect(settings("bundled"), MATH, tmp_path)
    assert rows(table) == [("math", "math", "", "ring"), ("math", "math", "", "NA")]


def test_local_reads_a_topics_folder_and_file(tmp_path):
    files = {"math/A.wiki": "[[ring]]", "math/copy/A.wiki": "[[ring]]", "math.TXT": "ring"}
    write(tmp_path / "pages", files | {"mathematics.txt": "other", "math.old.txt": "other"})
    expected = [("math", "A", "", "ring"), ("math", "math", "", "ring")]
    assert rows(collect(settings("local"), MATH, tmp_path)) == expected
    absolute = settings("local", folder=str(tmp_path / "pages"))
    assert rows(collect(absolute, MATH, tmp_path / "elsewhere")) == expected


def test_wikipedia_then_its_snapshot(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    topics = MATH | {"art": Topic(seeds=["art"], pages=["Algebra"])}
    with serving({"Algebra": "[[ring]]s"}) as wiki:
        chosen = settings("wikipedia", api=wiki.api)
        first = collect(chosen, topics, tmp_path)
    assert rows(first) == [("math", "Algebra", "100", "rings"), ("art", "Algebra", "100", "rings")]
    assert len(list((tmp_path / "data/wikipedia").iterdir())) == 2
    assert collect(chosen, topics, tmp_path).equals(first)


@pytest.mark.parametrize("source", ["bundled", "local", "wikipedia"])
def test_no_topics(tmp_path, source):
    assert rows(collect(settings(source), {}, tmp_path)) == []


def test_a_topic_without_phrases(tmp_path):
    write(tmp_path, {"pages/math.wiki": "No links.", "data/lexicon/candidates/math.txt": "ring"})
    with pytest.raises(InputError, match=r"'math' has no link phrases in .*math\.wiki"):
        collect(settings("local"), MATH, tmp_path)


@pytest.mark.parametrize(
    ("source", "files", "cause"),
    [
        ("bundled", {"pages/math.txt": "ring"}, "'math' has no list"),
        ("local", {"data/lexicon/candidates/math.txt": "ring"}, "links.folder"),
        ("local", {"pages/art.txt": "opera"}, "'math' has no pages"),
        ("local", {"pages/math/README.md": ""}, "'math' has no pages"),
        ("local", {"pages/math/A.pdf": ""}, "A.pdf has an unknown suffix"),
    ],
)
def test_missing_files_never_fall_back(tmp_path, source, files, cause):
    write(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        check(settings(source), MATH, tmp_path)


@pytest.mark.parametrize(
    ("changes", "pages", "cause"),
    [
        ({"contact": " "}, ["A"], "contact is empty"),
        ({"contact": "me\r\nyou"}, ["A"], "one line of ASCII"),
        ({"contact": "数学"}, ["A"], "one line of ASCII"),
        ({"contact": "me"}, ["A"], "an e-mail address or a full URL"),
        ({"contact": "@me on example.org"}, ["A"], "an e-mail address or a full URL"),
        ({"api": "127.0.0.1/w/api.php"}, ["A"], "links.api"),
        ({"api": "ftp://127.0.0.1/api.php"}, ["A"], "links.api"),
        ({"api": "http://127.0.0.1:port/"}, ["A"], "links.api"),
        ({}, [], "lists no pages"),
        ({}, ["A|B"], "not a title"),
        ({}, [" "], "not a title"),
    ],
)
def test_wikipedia_settings(tmp_path, changes, pages, cause):
    topics = {"math": Topic(seeds=["algebra"], pages=pages)}
    with pytest.raises(InputError, match=cause):
        check(settings("wikipedia", **changes), topics, tmp_path)


@pytest.mark.parametrize("contact", ["https://example.org/me", "Jo Doe; j.doe+gpd@example.co.uk"])
def test_a_contact_may_be_a_url_or_hold_a_name(tmp_path, contact):
    assert check(settings("wikipedia", contact=contact), MATH, tmp_path) == []


@pytest.mark.parametrize("seeds", [[], ["algebra", " "]])
def test_a_topic_needs_seeds(seeds):
    with pytest.raises(ValidationError, match="seed"):
        Topic(seeds=seeds, pages=[])
