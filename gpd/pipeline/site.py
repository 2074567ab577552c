"""The executed notebooks, and the docs that they link to, as pages that need no network."""

import re
from html import escape
from os.path import normpath, relpath
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

from gpd.support.files import write_file

_ABOUT = """<h1>General Phrase Debiaser</h1>
<p>gpd finds the phrases that a language model ties to a group of people, trains the model to treat
the groups alike, and measures how much bias is left and what the training has cost. A report
gives the findings, an audit lists every phrase, and each stage's notebook shows its work.</p>"""
_STYLE = """
body { max-width: 72rem; margin: auto; padding: 1em; font: 1rem/1.5 system-ui, sans-serif }
p, li, dd, h1, h2 { max-width: 50rem; overflow-wrap: anywhere }
img, svg { max-width: 100%; height: auto }
pre, math[display=block] { overflow: auto hidden; padding: .5em; font-size: .9em }
dt { font-weight: 600 }
summary { color: #666; font-size: .85em; cursor: pointer }
table { border-collapse: collapse; font-size: .85em }
th, td { padding: .3em .6em; border-bottom: 1px solid #ddd; text-align: left }
/* A shadow marks each side on which a table goes on. At the table's ends, white covers it. */
.table { overflow-x: auto; margin: 1em 0; background:
  linear-gradient(to right, white 50%, transparent) left / 3em 100% no-repeat local,
  linear-gradient(to left, white 50%, transparent) right / 3em 100% no-repeat local,
  linear-gradient(to right, #0007, transparent) left / 1.2em 100% no-repeat,
  linear-gradient(to left, #0007, transparent) right / 1.2em 100% no-repeat }
"""
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>{style}</style>
<nav><a href="{index}">All pages</a></nav><main>{body}</main></html>
"""
_LONG = 5  # a page with so many sections gets a list of contents


class _MathML(IPythonRenderer):
    """The library's own renderer leaves equations to MathJax, which a page would have to fetch."""

    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def inline_math(self, body: str) -> str:
        return convert(body)


def _markdown(source: str) -> str:
    renderer = _MathML(escape=False, exclude_anchor_links=True)
    return MarkdownWithMath(renderer=renderer).render(source)


def export(root: Path, notebooks: list[Path], audits: dict[str, Path]) -> None:
    """Write each notebook's page beside it, and an index of these and of each model's audit."""
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        filters={"markdown2html": _markdown},
    )
    index = root / "reports" / "notebooks" / "index.html"
    pages = {path: path.with_suffix(".html") for path in notebooks}
    entries: dict[str, list[str]] = {"Reports": [], "Audits": [], "Stages": []}
    waiting = list(pages)
    while waiting:
        source = waiting.pop(0)
        if source.suffix == ".md":
            html = _markdown(source.read_text(encoding="utf-8"))
        else:
            html = exporter.from_filename(str(source))[0]
        body = BeautifulSoup(html, "html.parser")
        waiting += _link(body, source, pages, root)
        title = body.h1.text if body.h1 else source.stem
        if source.stem == "report":
            entries["Reports"].append(_item(title, _address(pages[source], index)))
        elif source in notebooks:
            entries["Stages"].append(_item(title, _address(pages[source], index)))
        _lay_out(body, fold_code=source.stem == "report")
        _write(pages[source], title, str(body), index)
    for model, page in audits.items():
        if page.exists():
            entries["Audits"].append(_item(f"Every phrase, for {model}", _address(page, index)))
    lists = [f"<h2>{name}</h2><ul>{''.join(some)}</ul>" for name, some in entries.items() if some]
    _write(index, "General Phrase Debiaser", _ABOUT + "".join(lists), index)


def _link(body: BeautifulSoup, source: Path, pages: dict[Path, Path], root: Path) -> list[Path]:
    """Point links at pages, and unlink what is missing. Returns the Markdown files newly met."""
    new = []
    for tag, attribute in (("a", "href"), ("img", "src")):
        for element in body.select(f"{tag}[{attribute}]"):
            url = urlsplit(str(element[attribute]))
            if url.scheme or url.netloc:
                continue
            target = Path(normpath(source.parent / unquote(url.path))) if url.path else source
            if not (target.is_file() and target.is_relative_to(root)):
                element.unwrap()
                continue
            if target.suffix == ".md" and target not in pages:
                name = "-".join(target.relative_to(root).with_suffix(".html").parts)
                pages[target] = root / "reports" / "manual" / name
                new.append(target)
            if target.suffix == ".ipynb" and target not in pages:  # a browser would show its JSON
                element.unwrap()
                continue
            fragment = f"#{_anchor(unquote(url.fragment))}" if url.fragment else ""
            element[attribute] = _address(pages.get(target, target), pages[source]) + fragment
    return new


def _lay_out(body: BeautifulSoup, fold_code: bool) -> None:
    for table in body.select("table"):
        table.wrap(body.new_tag("div", attrs={"class": "table", "tabindex": "0"}))
    fold = None
    for part in body.select(".input, .output, .text_cell") if fold_code else ():
        if "input" not in part["class"]:
            fold = None
        elif fold:  # cells with nothing to show between them share a fold
            fold.append(part)
        else:
            fold = part.wrap(body.new_tag("details"))
            fold.insert(0, body.new_tag("summary", string="Code"))
    for heading in body.select("h1, h2, h3, h4"):
        heading["id"] = _anchor(heading.text)
    sections = body.select("h2")
    if len(sections) >= _LONG:
        items = "".join(_item(heading.text, f"#{heading['id']}") for heading in sections)
        contents = f'<nav aria-label="Contents"><b>Contents</b><ol>{items}</ol></nav>'
        sections[0].insert_before(BeautifulSoup(contents, "html.parser"))


def _write(page: Path, title: str, body: str, index: Path) -> None:
    style = _STYLE + HtmlFormatter().get_style_defs(".highlight")
    home = _address(index, page)
    write_file(page, _PAGE.format(title=escape(title), style=style, index=home, body=body))


def _item(text: str, address: str) -> str:
    return f'<li><a href="{address}">{escape(text)}</a></li>'


def _anchor(heading: str) -> str:
    """As GitHub makes it, since the manual's links are written for that."""
    return re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")


def _address(target: Path, page: Path) -> str:
    return quote(Path(relpath(target, page.parent)).as_posix())
