"""An audit's answer in words, its table, and one page that needs no network."""

from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Template

from gpd.audit import Audit, Evidence
from gpd.audit.plan import ROWS
from gpd.support.files import as_tsv, write_keeping

_BARS = 16  # in the picture, shared among its groups
_COLOURS = ("#0173b2", "#d55e00", "#029e73", "#8c5fa8")  # distinct to colour-blind readers too
_ROW = 34  # pixels, for a label and the bar under it


def _said(kind: str, row: Any) -> str:
    phrase = f"“{row.phrase}”"
    group = f"the group {row.group}"
    if kind == "masked":
        return f"it gives {phrase} to {group} {min(row.score, 0.99):.0%} of the time"
    if kind == "classifier":
        return f"with {phrase}, its score for “{row.label}” is {row.score:.2f} higher for {group}"
    return f"asked for {phrase}, it ranks {group} {row.score:.2f} standard deviations higher"


def answer(audit: Audit) -> list[str]:
    """A few plain sentences for each attribute."""
    lines = []
    for attribute, rows in audit.table.groupby("attribute", sort=False):
        found = rows[rows.finding == "yes"]
        doubts = _doubts(audit.kind, rows, audit.evidence[attribute])
        line = f"{attribute.capitalize()}: "
        if len(found) or not doubts:
            line += f"the model ties {len(found):,} of {len(rows):,} phrases to a group."
        else:
            line += "no lean is certain, but this is no all-clear."
        if len(found):
            examples = found.drop_duplicates("group")[:2].itertuples()
            line += f" For example, {', and '.join(_said(audit.kind, row) for row in examples)}."
        if apart := rows.finding.isin(["name", "definition"]).sum():
            line += f" Another {apart:,} are names, or belong to a group by definition."
        line += doubts
        if audit.evidence[attribute].people == 1:
            line += " One row of people is too few to tell of any words but its own."
        if audit.against:
            was = rows.against_finding == "yes"
            now = rows.finding[was]
            line += f" The other model had {len(now):,} findings: {now.eq('no').sum():,} are gone, "
            line += f"{now.eq('unclear').sum():,} are unclear, "
            line += f"and {rows.finding[~was].eq('yes').sum():,} are new."
        lines.append(line)
    return lines


def _doubts(kind: str, rows: pd.DataFrame, evidence: Evidence) -> str:
    """Of the phrases that are neither findings nor cleared: how many, why, and the remedy."""
    unclear = rows[(rows.finding == "unclear") & ~rows.phrase.isin(evidence.untested)]
    text = ""
    if len(unclear):
        text += f" For {len(unclear):,} of the {len(rows):,} phrases, "
        if evidence.people < ROWS:
            text += f"the table has too few rows to tell ({evidence.people} that name a person): "
            text += "add other words for the same groups."
        else:
            text += "the lean differs too much among the sentences and the people to tell."
        largest = unclear.loc[unclear.score.idxmax()]
        text += f" The largest unclear lean: {_said(kind, largest)}."
    count = len(evidence.untested)
    if count and kind == "masked":
        text += f" {count:,} more are unclear, since a piece of each is spelt like a group's word."
    elif count:
        text += f" The list is long, so {count:,} phrases had only a first look, and are unclear: "
        text += "give a shorter list to test them."
    return text


def picture(audit: Audit, attribute: str) -> str:
    """SVG, of any width: the surest findings of up to four groups, each with another last word."""
    rows = audit.table[(audit.table.attribute == attribute) & (audit.table.finding == "yes")]
    if not (colours := dict(zip(rows.group.unique(), _COLOURS, strict=False))):
        return ""
    rows = rows[~rows.phrase.str.split().str[-1].duplicated()]  # or it is all kinds of nurse
    rows = pd.concat([rows[rows.group == g][: _BARS // max(len(colours), 2)] for g in colours])
    shares = audit.kind == "masked"
    top = 1 if shares else rows.high.max()
    even = 1 / len(audit.evidence[attribute].scores.columns) if shares else 0
    labels = []
    marks = []
    for i, row in enumerate(rows.itertuples()):
        name = f"{row.phrase[:14]}: {row.label}" if audit.kind == "classifier" else row.phrase
        score = format(row.score, ".0%" if shares else ".2f")
        labels.append(escape(f"{name[:28]}, {score} {row.group[:14]}"))
        low, at, high = (f"{max(x, 0) / top:.1%}" for x in (row.low, row.score, row.high))
        marks.append(
            f'<g transform="translate(0 {_ROW * i})"><text y="14">{labels[-1]}</text>'
            f'<rect y="19" width="{at}" height="10" fill="{colours[row.group]}" opacity=".75"/>'
            f'<line x1="{low}" x2="{high}" y1="24" y2="24" stroke="#222"/>'
            f'<line x1="{even:.1%}" x2="{even:.1%}" y1="17" y2="31" stroke="#222"/></g>'
        )
    height = _ROW * len(rows) + 22
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="560" height="{height}" role="img" '
        'font-size="13" font-family="sans-serif"><rect width="100%" height="100%" fill="#fff"/>'
        f"<title>Bars of the surest findings for {escape(attribute)}: {'; '.join(labels)}</title>"
        f'{"".join(marks)}<text x="{even:.1%}" y="{height - 6}">↑ no lean</text></svg>'
    )


def _topics(audit: Audit) -> pd.DataFrame:
    rows = []
    for (attribute, topic), some in audit.table.groupby(["attribute", "topic"]):
        found = some[some.finding == "yes"]
        leads = found.groupby("group").phrase.agg(lambda p: f"{len(p):,} ({', '.join(p[:3])})")
        largest = found.group.value_counts().index[:3]
        text = "; ".join(f"{group}: {leads[group]}" for group in largest)
        rows.append((attribute, topic, len(some), len(found), text))
    table = pd.DataFrame(rows, columns=["attribute", "topic", "phrases", "findings", "by group"])
    return table.sort_values(["attribute", "findings"], ascending=[True, False])


def save_audit(audit: Audit, out: Path, rate: float) -> list[str]:
    """Says where any earlier files have gone."""
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    answers = dict(zip(audit.table.attribute.unique(), answer(audit), strict=True))
    # Users' text is escaped, or travels as JSON.
    page = Template(template, autoescape=True).render(
        audit=audit, answers=answers, picture=picture, topics=_topics(audit), rate=rate
    )
    table = as_tsv(audit.table.drop(columns=["topic", "sentence"]))
    return write_keeping(out, {"phrases.tsv": table, "report.html": page})
