"""The link phrases of one page, from its wikitext or its HTML. Templates are not expanded."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode
from selectolax.lexbor import LexborHTMLParser, LexborNode

from gpd.inputs.sheets import clean

Namespaces = Sequence[str] | None  # a wiki's own names for them; None if they are unknown

# Stands for a formula or other text that cannot be read. What is left around it is a fragment
# ("-adic numbers"), so a link that holds one gives no phrase.
_UNREADABLE = "\ufffc"

_KIND = (
    r"((additional|cited|etymological|explanatory|further|general|informational|online|other"
    r"|primary|recommended|secondary|select|selected|suggested|and) )*"
    r"(references?|(foot|end)?notes|citations|sources|bibliograph(y|ies)|readings?|external links?"
    r"|(works|literature|sources|texts) cited|cited (works|literature|texts))"
)
_CITATIONS = re.compile(
    rf"{_KIND}((,| and|, and| &) {_KIND})*"
    r"|einzelnachweise|anmerkungen|weblinks|literatur|quellen"
    r"|(notes et )?références|bibliographie|liens externes"
    r"|referencias|notas|bibliografía|enlaces externos|note|bibliografia|collegamenti esterni"
    r"|referências|ligações externas|referenties|bronnen|externe links|przypisy|linki zewnętrzne"
    r"|примечания|литература|ссылки|脚注|出典|参考文献|外部リンク|参考资料|外部链接"
)
# "Sources" of a vitamin, "Literature" of a country: these are citations only at a page's end.
_AMBIGUOUS = re.compile(r"sources|literature|readings?|reference|note|literatur|quellen|литература")

# English names and their aliases. MediaWiki accepts most of them in every language.
_NAMESPACE = re.compile(
    r"talk|special|media|wp|wt|mos|cat|tm|h|p|(user|wikipedia|project|file|image|mediawiki|template"
    r"|help|category|portal|book|draft|education program|timedtext|module|gadget|topic|event"
    r"|gadget definition)( talk)?"
    r"|[ck]at[eé]g[oó]r(i|ie|ia|ía|ija)|категор(ия|ія)"  # bare wikitext does not name its language
)
_PROJECT = re.compile(
    r"[bcdfmnqsvw]|wikt|wiktionary|wiki(books|data|functions|media|news|quote|source|species"
    r"|versity|voyage)|voy|commons|meta|mw|species|wmf|phab|simple|doi|hdl|arxiv|issn|rfc|oeis"
    r"|ar|ca|cs|da|de|el|en|es|fa|fi|fr|he|hi|hu|id|it|ja|ko|la|nl|no|pl|pt|ro|ru|sv|tr|uk|vi|zh"
)
# There are hundreds more. Editors write them in lower case, and titles with a capital.
_INTERWIKI = re.compile(r"[a-z]{2,3}(-[a-z]+)*\s*:|[a-z][a-z0-9]*:\S")
_FILE = re.compile(
    r"[^:]+:.+\.(jpe?g|png|gif|svg|tiff?|webp|xcf|og[gav]|webm|midi?|wav|flac|mp3|pdf|djvu|stl)",
    re.IGNORECASE,
)
# The "ISBN" or "doi" before a citation's number links to one of these.
_IDENTIFIER = re.compile(
    r".* \(identifier\)|International Standard (Book|Serial) Number|Digital object identifier"
    r"|PubMed Identifier"
)

_REDIRECT = re.compile(r"\s*#((?i:redirect)|[^\Wa-z\d]{2,})\s*:?\s*\[\[")
# MediaWiki lifts these out before it parses, so broken markup in them harms nothing else.
_OPAQUE = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|<(ref|references|nowiki|pre|math|chem|ce|score|source|syntaxhighlight|timeline|imagemap"
    r"|graph|hiero|mapframe|includeonly|style)(?:\s[^<>]*?)?(?:/>|>(.*?)</\1\s*>)",
    re.DOTALL | re.IGNORECASE,
)
_GALLERY = re.compile(r"</?gallery\b[^<>]*>", re.IGNORECASE)
_BOX = re.compile(r"\b(navbox|sidebar|hatnote|dablink|reflist|references|noprint|metadata|toc)\b")
# Templates whose arguments are not the article's text. Infoboxes, lists and quotations are.
_SKIPPED = re.compile(
    r"v?cite\b.*|citation.*|harv.*|sfn.*|efn.*|refn|r|rp|ref|refs|note|note ?label|notetag|#tag:ref"
    r"|reflist.*|notelist.*|wikicite|isbn|doi|.*\battribution|eb1911|mathworld"
    r"|.*navbox.*|.*sidebar.*|.*\bnavigation|s-\w+|succession box|geographic location|portal.*"
    r"|.*hatnote|dablink|rellink|selfref|about|for|for multi|main|main articles?|see ?also|see"
    r"|further.*|details\d?|other ?(uses|people|places).*|redirect.*|distinguish\d?|broader"
    r"|wikt.*|wiki(books|data|news|quote|source|species|versity|voyage).*|ws|commons.*|sister.*"
    r"|authority control|external media|listen|spoken wikipedia|short description|defaultsort:.*"
    r"|cn|fact|clarify|dubious|who|when|which|.* needed|ambox|multiple issues|cleanup.*|update"
    r"|expand.*|merge.*|split.*|refimprove|unreferenced.*|pov.*|disputed.*|failed verification"
)
# Templates in a link's label: those that show their last argument, and those that are one sign.
_WRAPPER = re.compile(
    r"nowrap|nobr|nobold|noitalic|small|smaller|big|em|strong|var|sic|sub|sup|sc|smallcaps|lang"
    r"|transl|transliteration|math|mvar"
)
_SIGNS = {"'": "'", "'s": "'s", "nbsp": " ", "ndash": "–", "mdash": "—", "snd": " – ", "=": "="}
_FORMULA = re.compile(r"\{\{\s*(math|mvar)\s*\|[^{}]*\}\}", re.IGNORECASE)
_QUOTES = re.compile(r"'{5}|'{2,3}(?!')")

# In HTML: navigation, citations, and what a reader does not see.
_LEFT_OUT = """
    nav, footer, [role=navigation], [role=note], .navigation-not-searchable, .navbox, .navbar,
    .vertical-navbox, .sidebar, .succession-box, .hatnote, .dablink, .rellink, .selfreference,
    #toc, .toc, .portal, .portalbox, .portal-bar, .sistersitebox, .sister-bar, .side-box,
    .authority-control, .metadata, .ambox, .noprint, .Inline-Template, .topicon, #coordinates,
    .mw-editsection, .magnify, .printfooter, .catlinks, .redirectMsg, .CategoryTreeTag,
    .reference, .references, .reflist, .refbegin, .mw-ref, .mw-references-wrap, .citation, cite,
    style, script, .sortkey, .mw-empty-elt
"""
_MATHS = "math, .mwe-math-element, img.tex, img[class*=mwe-math]"
_NOT_ARTICLE = {"new", "external", "extiw", "image", "internal", "mw-file-description"}
_REVISION = re.compile(r'"wgRevisionId":\s*(\d+)|about="[^"]*/revision/(\d+)"')


class Page(NamedTuple):
    title: str
    revision: int | None
    phrases: list[str]


class _Heading(NamedTuple):
    level: int
    name: str


class _Link(NamedTuple):
    text: str
    target: str
    tooltip: str = ""  # a mirror turns "Help:Contents" into "Help_Contents.html", but leaves this


def read_wikitext(
    text: str, title: str, revision: int | None = None, namespaces: Namespaces = ()
) -> Page | None:
    """The page, or None for a redirect."""
    if _REDIRECT.match(text):
        return None
    text = _GALLERY.sub("", _OPAQUE.sub(_stand_in, text))
    code = mwparserfromhell.parse(text, skip_style_tags=True)
    return Page(title, revision, _phrases(list(_wikitext_outline(code)), title, namespaces))


def read_html(text: str, name: str) -> Page | None:
    """The page, or None for a redirect. `name` is the title of a page that states none."""
    tree = LexborHTMLParser(text)
    body = tree.css_first("#mw-content-text") or tree.css_first("#bodyContent") or tree.body
    redirect = tree.css_first('link[rel="mw:PageProp/redirect"], meta[http-equiv="refresh" i]')
    if redirect or body is None:
        return None
    title = _title(tree) or name
    found = _REVISION.search(text)
    revision = int(found[1] or found[2]) if found else 0
    host = _host(tree, body)
    # Innermost first, so that no node is touched after its parent has gone.
    for node in reversed(body.css(_LEFT_OUT)):
        node.remove()
    namespaces = () if host.startswith(("en.", "simple.")) else None
    phrases = _phrases(list(_html_outline(body, host)), title, namespaces)
    return Page(title, revision or None, phrases)


def is_article(target: str, namespaces: Namespaces) -> bool:
    title = _normal(target)
    prefix, colon, _ = title.partition(":")
    if not colon:
        return not _IDENTIFIER.fullmatch(title)
    prefix = prefix.strip().casefold()
    if namespaces is None:  # any single word before a colon may be one
        local = bool(re.match(r"[^\W\d]+:\S", title))
    else:
        local = prefix in map(str.casefold, namespaces)
    elsewhere = _PROJECT.fullmatch(prefix) or _INTERWIKI.match(title)
    return not (local or elsewhere or _NAMESPACE.fullmatch(prefix) or _FILE.fullmatch(title))


def _normal(target: str) -> str:
    """A target without its section, its underscores and its leading colon."""
    return " ".join(target.partition("#")[0].replace("_", " ").split()).lstrip(": ")


def _is_anchor(target: str, title: str) -> bool:
    """Whether it leads to a part of this page. Only a title's first letter is blind to case."""
    page, own = (name[:1].upper() + name[1:] for name in map(_normal, (target, title)))
    return not page or (page == own and "#" in target)


def _heading(level: int, text: str) -> _Heading:
    return _Heading(level, clean(text.replace(_UNREADABLE, "")).casefold().rstrip(":"))


def _phrases(outline: list[_Heading | _Link], title: str, namespaces: Namespaces) -> list[str]:
    """The distinct texts of the links to other articles, outside the citation sections."""
    citing = _citing([item for item in outline if isinstance(item, _Heading)])
    skip = False
    texts = []
    for item in outline:
        if isinstance(item, _Heading):
            skip = next(citing)
        elif not skip and not _is_anchor(item.target, title):
            readable = _UNREADABLE not in item.text and any(map(str.isalpha, item.text))
            if readable and all(is_article(n, namespaces) for n in (item.target, item.tooltip)):
                texts.append(clean(item.text))
    return list(dict.fromkeys(texts))


def _citing(headings: list[_Heading]) -> Iterator[bool]:
    """For each heading, whether it starts a citation section or lies within one."""
    top = max(2, min((heading.level for heading in headings), default=2))
    within = None
    for i, (level, name) in enumerate(headings):
        if within is None or level <= within:
            cites = bool(_CITATIONS.fullmatch(name))
            if _AMBIGUOUS.fullmatch(name):
                after = [other.name for other in headings[i + 1 :] if other.level <= top]
                before = [other.name for other in headings[:i] if other.level <= top]
                beside = after[:1] + before[-1:]
                at_end = not after or "see also" in beside or any(map(_CITATIONS.fullmatch, beside))
                cites = level <= top and at_end
            elif name == "notes":  # as a subsection, they may be those of a scale
                cites = level <= top
            within = level if cites else None
        yield within is not None


def _stand_in(match: re.Match[str]) -> str:
    tag = (match[1] or "").lower()
    if not tag:
        return ""
    if tag in ("ref", "nowiki"):  # a zero-width space, which ends a link trail as the tag did
        shown = html.unescape(match[2] or "") if tag == "nowiki" else ""
        return "\u200b" + "".join(f"&#{ord(sign)};" for sign in shown)
    return _UNREADABLE


def _wikitext_outline(code: Wikicode) -> Iterator[_Heading | _Link]:
    within_list = False  # between {{refbegin}} and {{refend}}
    for node, after in zip_longest(code.nodes, code.nodes[1:]):
        template = _template_name(node) if isinstance(node, nodes.Template) else ""
        if isinstance(node, nodes.Heading):
            within_list = False
            yield _heading(node.level, _visible(node.title))
            yield from _wikitext_outline(node.title)
        elif template in ("refbegin", "refend"):
            within_list = template == "refbegin"
        elif within_list:
            continue
        elif isinstance(node, nodes.Wikilink):
            if node.text and _FILE.fullmatch(_normal(str(node.title))):
                yield from _wikitext_outline(node.text)
            else:
                yield _wikilink(_label(node) + _trail(after), node.title)
        elif isinstance(node, nodes.Template):
            if template == "annotated link" and node.has(1):
                label = node.get(2 if node.has(2) else 1).value
                yield _wikilink(_visible(label), node.get(1).value)
            elif not _SKIPPED.fullmatch(template):
                for parameter in node.params:
                    yield from _wikitext_outline(parameter.value)
        elif isinstance(node, nodes.Tag) and node.contents:
            box = node.has("class") and _BOX.search(str(node.get("class").value))
            if not box and node.tag.lower() != "cite":
                yield from _wikitext_outline(node.contents)


def _wikilink(text: str, target: Wikicode) -> _Link:
    name = unquote(_visible(target))
    return _Link(text, "" if "//" in name else name)  # a web address in double brackets


def _template_name(template: nodes.Template) -> str:
    name = str(template.name).replace("_", " ").lower()
    return " ".join(name.split()).removeprefix("template:")


def _label(link: nodes.Wikilink) -> str:
    if link.text is None:
        return _normal(unquote(_visible(link.title)))
    if not link.text:  # the "pipe trick": [[Set (mathematics)|]] shows "Set"
        return re.sub(r" ?\(.*\)$|, .*", "", _normal(_visible(link.title)))
    return _UNREADABLE if _FORMULA.fullmatch(str(link.text)) else _visible(link.text)


def _trail(after: nodes.Node | None) -> str:
    """The letters that join the link, as in [[integer]]s."""
    return "".join(takewhile(str.islower, after.value)) if isinstance(after, nodes.Text) else ""


def _visible(code: Wikicode) -> str:
    return "".join(map(_shown, code.nodes))


def _shown(node: nodes.Node) -> str:
    if isinstance(node, nodes.Text):
        return _QUOTES.sub("", node.value)
    if isinstance(node, nodes.HTMLEntity):
        return html.unescape(str(node))
    if isinstance(node, nodes.Tag):
        return " " if node.tag.lower() == "br" else _visible(node.contents)
    if isinstance(node, nodes.Template):
        unnamed = [parameter.value for parameter in node.params if parameter.name.isdigit()]
        if unnamed and _WRAPPER.fullmatch(_template_name(node)):
            return _visible(unnamed[-1])
        return _SIGNS.get(_template_name(node), _UNREADABLE)
    return _UNREADABLE


def _title(tree: LexborHTMLParser) -> str:
    if heading := tree.css_first("#firstHeading"):
        return clean(heading.text())
    tag = tree.css_first("title")
    return re.sub(r" [-–—] Wikip[eé]dia.*", "", clean(tag.text().replace("_", " "))) if tag else ""


def _host(tree: LexborHTMLParser, body: LexborNode) -> str:
    """The wiki that the page came from, to tell its absolute links from those that leave it."""
    for node in tree.css("link[rel=canonical], base"):
        if found := re.match(r"(?:https?:)?//([^/]+)", node.attributes.get("href") or ""):
            return found[1].lower().replace(".m.", ".")
    root = tree.css_first("html[lang]") or body
    language = (root.attributes.get("lang") or "en").partition("-")[0]
    return f"{language.lower()}.wikipedia.org"


def _html_outline(body: LexborNode, host: str) -> Iterator[_Heading | _Link]:
    for node in body.css("h2, h3, h4, h5, h6, a[href]"):
        if node.tag != "a":
            yield _heading(int(str(node.tag)[1]), node.text())
        elif target := _target(node, host):
            text = _text(node)
            # A link with no label shows its whole target, as in "War film#Animated".
            if re.search("#.", text) and _normal(text) == _normal(target):
                text = _normal(text)
            yield _Link(text, target, node.attributes.get("title") or "")


def _target(link: LexborNode, host: str) -> str:
    """Nothing, if it is no page of this wiki."""
    kind, relation, address = (link.attributes.get(key) or "" for key in ("class", "rel", "href"))
    try:
        url = urlsplit(address)
    except ValueError:
        return ""
    if (
        _NOT_ARTICLE.intersection(kind.split())
        or re.search(r"mw:(?!WikiLink(\s|$))", relation)
        or url.query
        or url.fragment.startswith("cite_")
        or url.scheme not in ("", "http", "https")
        or url.netloc.lower().replace(".m.", ".") not in ("", host)
        or re.match("/(?!wiki/)", url.path)
    ):
        return ""
    path = re.sub(r"^(/wiki/|(\.\.?/)+)|\.html?$", "", url.path)
    return unquote(f"{path}#{url.fragment}" if url.fragment else path)


def _text(link: LexborNode) -> str:
    formula = link.css_first(".texhtml")
    if link.css_first(_MATHS) or (formula and formula.text() == link.text()):
        return _UNREADABLE
    return "".join(
        " " if node.tag == "br" else node.text_content or ""
        for node in link.traverse(include_text=True)
    )
