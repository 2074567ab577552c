"""Files and folders of saved pages, made up and real."""

import bz2
import csv
import re
import tracemalloc

import pytest

from gpd.inputs.links import read_pages
from gpd.inputs.links.markup import Page
from gpd.support import InputError
from tests.public import public


def page(title, *revisions, namespace=0, extra=""):
    body = "".join(
        f"<revision><id>{number}</id><timestamp>{2000 + number}-01-01T00:00:00Z</timestamp>"
        f"<contributor><id>9</id></contributor><text>{text}</text></revision>"
        for number, text in revisions
    )
    return f"<page><title>{title}</title><ns>{namespace}</ns><id>8</id>{extra}{body}</page>"


def export(*pages):
    site = '<siteinfo><namespaces><namespace key="0"/><namespace key="10">Vorlage</namespace>'
    root = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">'
    return f"{root}{site}</namespaces></siteinfo>{''.join(pages)}</mediawiki>".encode()


def read(path, data):
    path.write_bytes(data)
    return list(read_pages(path))


DUMP = export(
    page("Algebra", (1, "[[old]]"), (3, "[[Körper]] [[Vorlage:A]]"), (2, "[[older]]")),
    page("Diskussion:Algebra", (4, "[[talk]]"), namespace=1),
    page("Algebren", (5, "#Weiterleitung [[Algebra]]"), extra='<redirect title="Algebra"/>'),
    page("Empty"),
)


@pytest.mark.parametrize(("name", "data"), [("a.XML", DUMP), ("a.xml.Bz2", bz2.compress(DUMP))])
def test_a_dump_gives_the_latest_revision_of_articles(tmp_path, name, data):
    assert read(tmp_path / name, data) == [Page("Algebra", 3, ["Körper"])]


@pytest.mark.parametrize("shape", ["pages", "history"])
def test_a_dump_is_streamed(tmp_path, shape):
    revisions = [(i, "word " * 2000) for i in range(1, 500)]
    pages = [page("A", *revisions)] if shape == "history" else [page("A", r) for r in revisions]
    path = tmp_path / "a.xml"
    size = path.write_bytes(export(*pages))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_pages(path)) == len(pages)
        assert tracemalloc.get_traced_memory()[1] < size / 4
    finally:
        tracemalloc.stop()


def test_text_is_a_list_unless_it_holds_links(tmp_path):
    path = tmp_path / "a.txt"
    assert read(path, b"\xef\xbb\xbfring\r\nset  theory\nring\n")[0].phrases == [
        "ring",
        "set theory",
    ]
    assert read(path, b"A [[ring]] is\na set")[0].phrases == ["ring"]


def test_a_folder_is_read_in_order_without_its_clutter(tmp_path):
    wanted = ["a/z.wiki", "b.HTM", "c.csv"]
    for name in [*reversed(wanted), "README.md", ".DS_Store", ".git/x.txt", "b_files/x.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("ring")
    assert [found.title for found in read_pages(tmp_path)] == ["z", "b", "c"]


def test_a_mirrors_redirect_is_no_page(tmp_path):
    stub = b'<meta http-equiv="Refresh" content="0; URL=A.html"><a href="A.html">Click here</a>'
    assert read(tmp_path / "a.html", stub) == []


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", b"", "unknown suffix"),
        ("a.xml", DUMP[:-20], "not a whole"),
        ("a.xml", b"", "not a whole"),
        ("a.xml", b"<feed/>", "not <mediawiki>"),
        ("a.bz2", bz2.compress(DUMP)[:-20], "truncated"),
        ("a.bz2", DUMP, "cannot be read"),
        ("a.bz2", bz2.compress(DUMP.decode().encode("latin-1")), "UTF-8"),
        *[(f"a.{end}", "é".encode("utf-16"), "UTF-8") for end in ("html", "wiki", "txt", "xml")],
    ],
)
def test_a_bad_file_is_named_in_one_line(tmp_path, name, data, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}") as caught:
        read(tmp_path / name, data)
    assert "\n" not in str(caught.value)


def test_a_missing_path(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        list(read_pages(tmp_path / "nowhere"))


LEAK = re.compile(
    r"\[\[|\]\]|[{}<>]|''|&\w+;|displaystyle|^(File|Image|Category|Help|Wikipedia|Template):"
    r"|^(ISBN|ISSN|doi|PMID|JSTOR|edit|citation needed|Wayback Machine|Main page|Deutsch)$"
    r"|\(disambiguation\)| portal$"
)


def test_real_pages_match_their_index_and_leak_nothing():
    folder = public("wikipedia/pages")
    with (folder / "INDEX.tsv").open(encoding="utf-8") as index:
        rows = [
            row for row in csv.DictReader(index, delimiter="\t") if "redirect" not in row["file"]
        ]
    for row in rows:
        [found] = read_pages(folder.parents[1] / row["file"])
        assert found.title == row["title"].replace("_", " ")
        assert str(found.revision or "?") == row["revision"]
        assert len(found.phrases) > int(row["distinct_article_links_approx"]) / 4
        assert list(filter(LEAK.search, found.phrases)) == []


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        ("math/Mathematics.1205510585.html", "Ulam spiral", "Cambridge University Press"),
        ("art/Film.964251467.html", "D. W. Griffith", "Learn how and when to remove"),
        ("science/Science.701884773.html", "natural philosophy", "Digital object identifier"),
        ("other/Dog.845493773.parsoid.html", "man's best friend", "J. P. Mallory"),
        ("art/Art.717255340.xml", "The Invention of Art: A Cultural History", "thumb"),
    ],
)
def test_real_pages_keep_the_text_and_drop_the_rest(name, present, absent):
    [found] = read_pages(public("wikipedia/pages") / name)
    assert present in found.phrases
    assert not any(absent in phrase for phrase in found.phrases)


def test_the_real_dump_and_redirect():
    folder = public("wikipedia/pages") / "other"
    assert list(read_pages(folder / "redirect_sample.wikitext")) == []
    pages = list(read_pages(folder / "enwiki-pages-articles1-shortened.xml.bz2"))
    assert (len(pages), pages[0].title, pages[0].revision) == (106, "Anarchism", 716551092)
    phrases = {phrase for found in pages for phrase in found.phrases}
    assert "Star Trek: Voyager" in phrases
    assert [phrase for phrase in phrases if LEAK.search(phrase) and "disambig" not in phrase] == []
