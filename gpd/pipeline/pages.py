"""Executed notebooks as pages that need no network, with an index."""

from html import escape
from pathlib import Path
from typing import Any

from jinja2 import DictLoader
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from gpd.support.files import write_file

_HEAD = """<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
main, nav { max-width: 72rem; margin: 0 auto; font-family: system-ui, sans-serif }
math[display=block] { overflow-x: auto; overflow-y: hidden; padding: .5em 0 }
.jp-RenderedHTMLCommon, .jp-RenderedImage { overflow-x: auto !important }
.jp-RenderedHTMLCommon table { table-layout: auto !important }
.jp-RenderedImage img, .jp-RenderedHTMLCommon svg { max-width: min(100%, 60rem) !important }
</style>"""
# The library's own template fetches MathJax, Mermaid and RequireJS.
_TEMPLATE = (
    "{% extends 'lab/index.html.j2' %}{% block html_head_js %}{% endblock %}"
    "{% block html_head_js_mathjax %}{% endblock %}"
    "{% block html_head_js_mermaidjs %}{% raw %}" + _HEAD + "{% endraw %}{% endblock %}"
    "{% block body_header %}{{ super() }}{% if resources.indexed %}"
    '<nav><a href="index.html">All pages</a></nav>{% endif %}{% endblock %}'
)


class _MathML(IPythonRenderer):
    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def inline_math(self, body: str) -> str:
        return convert(body)


def _markdown(source: str) -> str:
    return MarkdownWithMath(renderer=_MathML(escape=False)).render(source)


def export(*notebooks: Path) -> None:
    """Write each one's HTML beside it, and an index of several. A report's leaves out the code."""
    exporter = HTMLExporter(
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        extra_loaders=[DictLoader({"offline": _TEMPLATE})],
        template_file="offline",
        filters={"markdown2html": _markdown},
    )
    links = []
    for path in notebooks:
        exporter.exclude_input = path.stem == "report"
        resources: dict[str, Any] = {"indexed": len(notebooks) > 1}
        write_file(
            page := path.with_suffix(".html"), exporter.from_filename(str(path), resources)[0]
        )
        links.append(f'<li><a href="{escape(page.name)}">{escape(path.stem)}</a></li>')
    if len(notebooks) > 1:
        body = f"<h1>The report, and each stage's notebook</h1><ul>{''.join(links)}</ul>"
        start = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>gpd</title>{_HEAD}'
        write_file(notebooks[0].with_name("index.html"), f"{start}<main>{body}</main></html>\n")
