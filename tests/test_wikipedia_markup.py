"""What counts as an article link, in wikitext and in HTML."""

import pytest

from gpd.inputs.links.markup import read_html, read_wikitext


def wikitext(text):
    return read_wikitext(text, "Algebra").phrases


def html(body, language="en"):
    page = (
        f'<html lang="{language}"><title>Algebra - Wikipedia</title><a href="/wiki/Main">Main</a>'
    )
    return read_html(f'{page}<div id="mw-content-text">{body}</div>', "file").phrases


def link(target, text=None):
    return f'<a href="/wiki/{target.replace(" ", "_")}">{text or target}</a>'


@pytest.mark.parametrize(
    "target",
    ["Star Trek: Voyager", "2001: A Space Odyssey", "CSI: Miami", "Re:Zero", "Category theory"],
)
def test_articles(target):
    assert wikitext(f"[[{target}]]") == html(link(target)) == [target]


@pytest.mark.parametrize(
    "target",
    [
        *["File:A.png", "image:A", "Category:Algebra", ":Category:Algebra", "User talk:A", "WP:V"],
        *["Help:IPA", "Portal:Art", "Special:BookSources/1", "Datei:A.jpg", "Kategorie:Algebra"],
        *["fr:Algèbre", ":De:Algebra", "zh-min-nan:A", "wikt:ring", "Wiktionary:ring", "doi:10.1"],
        *["#History", "Algebra#History", "algebra#History", "ISBN (identifier)"],
    ],
)
def test_other_targets(target):
    assert wikitext(f"[[{target}|text]]") == html(link(target, "text")) == []


@pytest.mark.parametrize(
    ("headings", "kept"),
    [
        ("2 History, 2 See also, 2 Notes, 2 References, 3 Books, 2 External links", [0, 1]),
        ("2 Works, 3 Further reading, 3 Plays, 2 Notes and references, 2 Gallery", [0, 2, 4]),
        ("2 Sources, 2 Uses, 2 References, 2 Sources", [0, 1]),
        ("2 Culture, 3 Literature, 3 Notes, 2 Literature, 2 External links", [0, 1, 2]),
        ("2 Reference frames, 2 Einzelnachweise, 2 Weblinks", [0]),
    ],
)
def test_citation_sections(headings, kept):
    parts = list(enumerate((int(part[0]), part[2:]) for part in headings.split(", ")))
    source = "".join(f"{'=' * n} {name} {'=' * n}\n[[in {i}]]\n" for i, (n, name) in parts)
    edit = '<span class="mw-editsection">[edit]</span>'
    page = "".join(f"<h{n}>{name}{edit}</h{n}>{link(f'in {i}')}" for i, (n, name) in parts)
    assert wikitext(source) == html(page) == [f"in {i}" for i in kept]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[[integer]]s, [[Euler]]'s [[ring]]<nowiki/>s [[Ring]]", "integers|Euler|ring|Ring"),
        ("[[a]]<ref>x</ref>b [[c]]<!-- x -->d [[Stra]]ße", "a|cd|Straße"),
        ("[[Elements|Euclid's ''Elements'']] [[x|'''bold''']]", "Euclid's Elements|bold"),
        ("[[x|R&amp;D&nbsp; lab]] [[x|CO<sub>2</sub>]] [[x|a<br>b]]", "R&D lab|CO2|a b"),
        ("[[cafe\u0301]] [[café]] [[prime_number]] [[1984]] [[x|+]]", "café|prime number"),
        ("[[Set (mathematics)|]] [[War film#Animated]] [[x|C#]]", "Set|War film|C#"),
        (
            "[[x|{{lang|fr|beaux arts}}]] [[x|{{mvar|p}}-adic]] [[x|{{pi}} day]]",
            "beaux arts|p-adic",
        ),
        ("[[x|<math>p</math>-adic]] [[x|{{math|e}}]] <math>[[a]]</math>", ""),
        ("[[File:A.png|thumb|A [[torus]]]] <gallery>\nB.png|A [[knot]]\n</gallery>", "torus|knot"),
        ("{{Infobox|field=[[logic]]}}\n{|\n| [[cell]]\n|}\n{{annotated link|X}}", "logic|cell|X"),
        ("<ref name=a/>[[kept]]<REF name=b>''[[Press]]</REF><!-- [[old]] -->", "kept"),
        ("{{cite book|publisher=[[Press]]}}{{efn|[[aside]]}}<cite>[[Book]]</cite>", ""),
        ("{{Navbox|list1=[[a]]}}{{hatnote|[[b]]}}{{Citation needed|reason=[[c]]}}", ""),
        ("{{refbegin}}\n* [[Author]]\n{{refend}} [[after]]", "after"),
        ('<nowiki>[[a]]</nowiki> [http://example.org b] <div class="navbox">[[c]]</div>', ""),
        ("''[[unclosed]] {{broken [[markup]]", "unclosed|markup"),
        ("# [[first]] in a list", "first"),
    ],
)
def test_wikitext(source, expected):
    assert "|".join(wikitext(source)) == expected


@pytest.mark.parametrize("word", ["#REDIRECT ", " #redirect:", "#WEITERLEITUNG "])
def test_a_redirect_is_no_page(word):
    assert read_wikitext(f"{word}[[Algebra]]", "Algebras") is None


@pytest.mark.parametrize(
    "attributes",
    [
        'href="/wiki/Ring#Ideals"',
        'href="./Ring" rel="mw:WikiLink"',
        'href="Ring"',
        'href="File_system.html" title="File system"',
        'href="https://en.wikipedia.org/wiki/Ring"',
        'href="//en.m.wikipedia.org/wiki/Ring"',
    ],
)
def test_html_addresses_of_articles(attributes):
    assert html(f"<a {attributes}>rings</a>") == ["rings"]


@pytest.mark.parametrize(
    "attributes",
    [
        'href="https://fr.wikipedia.org/wiki/Anneau"',
        'href="https://example.org/wiki/Ring"',
        'href="https://en.wikipedia.org/wiki/Algebra#History"',
        'href="/w/index.php?title=Ring&action=edit&redlink=1"',
        'href="./Ring" class="new"',
        'href="./Ring" rel="mw:WikiLink/Interwiki"',
        'href="Help_Contents.html" title="Help:Contents"',
        'href="/wiki/Help%3AContents"',
        'href="#History"',
        'href="mailto:someone"',
        'href="http://[broken"',
        "href",
    ],
)
def test_html_addresses_of_other_things(attributes):
    assert html(f"<a {attributes}>text</a>") == []


@pytest.mark.parametrize(
    "box", ["navbox", "sidebar", "hatnote", "toc", "portalbox", "reflist", "citation", "ambox"]
)
def test_html_boxes(box):
    inner = f'<div class="{box} noprint"><div class="{box}">{link("inside")}</div></div>'
    assert html(f"{inner}<figure><figcaption>{link('torus')}</figcaption></figure>") == ["torus"]


def test_html_shows_what_a_reader_sees():
    texts = [
        "<i>p</i>-adic&nbsp;\n number",
        "<style>.a{color:red}</style>set<br>theory",
        '<span class="mwe-math-element"><math><mi>L</mi></math></span>-function',
        '<span class="texhtml">π</span>',
        "1984",
        "C#",
    ]
    body = "".join(link("C", text) for text in texts) + link("War film#Animated")
    assert html(body) == ["p-adic number", "set theory", "C#", "War film"]


def test_html_in_another_language():
    body = link("Hilfe:Suche") + link("Star Trek: Voyager")
    body += '<a href="https://de.wikipedia.org/wiki/K%C3%B6rper">Körper</a>'
    body += '<a href="https://en.wikipedia.org/wiki/Field">field</a>'
    assert html(body, "de") == ["Star Trek: Voyager", "Körper"]
