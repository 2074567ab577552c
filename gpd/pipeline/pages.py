"""Executed notebooks as pages that need no network, with an index."""

from collections import defaultdict
from collections.abc import Iterable
from html import escape
from os.path import relpath
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from jinja2 import DictLoader
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from gpd.support.files import write_file

_HEAD = """<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
main, nav { max-width: 72rem; margin: 0 auto; font-family: system-ui, sans-serif }
dt { font-weight: 600; margin-top: 1em }
.output_html pre, .highlight pre { font-family: monospace !important; white-space: pre !important;
  overflow-x: auto !important }
math[display=block] { overflow-x: auto; overflow-y: hidden; padding: .5em 0 }
.jp-RenderedHTMLCommon, .jp-RenderedImage { overflow-x: auto !important }
.jp-RenderedHTMLCommon table { table-layout: auto !important }
.jp-RenderedImage img, .jp-RenderedHTMLCommon svg {
  max-width: clamp(40rem, 100%, 60rem) !important }
</style>"""
# The library's own template fetches MathJax, Mermaid and RequireJS.
_TEMPLATE = (
    "{% extends 'lab/index.html.j2' %}{% block html_head_js %}{% endblock %}"
    "{% block html_head_js_mathjax %}{% endblock %}"
    "{% block html_head_js_mermaidjs %}{% raw %}" + _HEAD + "{% endraw %}{% endblock %}"
    "{% block body_header %}{{ super() }}"
    '<nav><a href="{{ resources.index | e }}">All pages</a></nav>{% endblock %}'
)


class _MathML(IPythonRenderer):
    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def inline_math(self, body: str) -> str:
        return convert(body)


def _markdown(source: str) -> str:
    linked = source.replace("report.ipynb)", "report.html)")
    return MarkdownWithMath(renderer=_MathML(escape=False)).render(linked)


def export(index: Path, notebooks: Iterable[Path]) -> None:
    """Write each one's HTML beside it, and list them by title. A report's leaves out the code."""
    exporter = HTMLExporter(
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        extra_loaders=[DictLoader({"offline": _TEMPLATE})],
        template_file="offline",
        filters={"markdown2html": _markdown},
    )
    titled = defaultdict(list)
    for path in notebooks:
        notebook, page = nbformat.read(path, 4), path.with_suffix(".html")
        exporter.exclude_input = path.stem == "report"
        first = next((c.source for c in notebook.cells if c.cell_type == "markdown"), path.stem)
        title = first.partition("\n")[0].lstrip("# ")
        resources: dict[str, Any] = {"index": _address(index, page), "metadata": {"name": title}}
        write_file(page, exporter.from_notebook_node(notebook, resources)[0])
        name = "open the report" if exporter.exclude_input else escape(path.stem)
        titled[title].append(f'<a href="{_address(page, index)}">{name}</a>')
    items = (f"<dt>{escape(t)}</dt><dd>{', '.join(links)}</dd>" for t, links in titled.items())
    start = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>gpd</title>{_HEAD}'
    body = f"<h1>The reports, and each stage's notebook</h1><dl>{''.join(items)}</dl>"
    write_file(index, f'{start}<main style="padding: 0 1em">{body}</main></html>\n')


def _address(target: Path, page: Path) -> str:
    return quote(Path(relpath(target, page.parent)).as_posix())
