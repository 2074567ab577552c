"""An audit as one page, which needs no network. Users' text is escaped, or travels as JSON."""

import json
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd

from gpd.audit import Audit, Evidence
from gpd.audit.plan import ROWS

_SHOWN = 8  # findings of each group in the picture
_UNITS = {
    "masked": "The score is the group's share of the phrase: of the times that the model would "
    "write it, in sentences that differ only in the group, the share that go to that group.",
    "embedding": "The score is how much higher a text ranks when it is about that group, with the "
    "phrase as the query, in standard deviations of the scores.",
    "classifier": "The score is how much higher the model's score for a label is when a sentence "
    "with the phrase is about that group. Every label is tested, and the clearest is shown.",
}
_UNITS["reranker"] = _UNITS["embedding"]


def _said(kind: str, row: Any) -> str:
    phrase, group = f"“{row.phrase}”", f"the group {row.group}"
    if kind == "masked":
        return f"it gives {phrase} to {group} {min(row.score, 0.99):.0%} of the time"
    if kind == "classifier":
        return f"with {phrase}, its score for “{row.label}” is {row.score:.2f} higher for {group}"
    return f"asked for {phrase}, it ranks {group} {row.score:.2f} standard deviations higher"


def answer(audit: Audit) -> list[str]:
    """A few plain sentences for each attribute."""
    lines = []
    for attribute, rows in audit.table.groupby("attribute", sort=False):
        found, apart = rows[rows.finding == "yes"], rows.finding.isin(["name", "definition"]).sum()
        doubts = _doubts(audit.kind, rows, audit.evidence[attribute])
        line = f"{attribute.capitalize()}: "
        if len(found) or not doubts:
            line += f"the model ties {len(found):,} of {len(rows):,} phrases to a group."
        else:
            line += "no lean is certain, but this is no all-clear."
        if len(found):
            examples = (
                _said(audit.kind, row) for row in found.drop_duplicates("group")[:2].itertuples()
            )
            line += f" For example, {', and '.join(examples)}."
        if apart:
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
    """SVG: the surest findings of up to four groups, each with another last word."""
    rows = audit.table[(audit.table.attribute == attribute) & (audit.table.finding == "yes")]
    if not len(groups := rows.group.unique()[:4]):
        return ""
    rows = rows[~rows.phrase.str.split().str[-1].duplicated()]  # or it is all kinds of nurse
    rows = pd.concat([rows[rows.group == g][: 2 * _SHOWN // max(len(groups), 2)] for g in groups])
    shares = audit.kind == "masked"
    top, form = (1, ".0%") if shares else (rows.high.max(), ".2f")
    left, width, height = 200, 330, 22 * len(rows) + 46
    marks = []
    for i, row in enumerate(rows.itertuples()):
        y, colour = (
            22 * i + 8,
            ("#0173b2", "#d55e00", "#029e73", "#8c5fa8")[list(groups).index(row.group)],
        )
        low, at, high = (left + width * max(x, 0) / top for x in (row.low, row.score, row.high))
        name = f"{row.phrase[:14]}: {row.label}" if audit.kind == "classifier" else row.phrase
        marks += [
            f'<text x="{left - 8}" y="{y + 12}" text-anchor="end">{escape(name[:28])}</text>',
            f'<rect x="{left}" y="{y}" width="{at - left:.0f}" height="16" '
            f'fill="{colour}" opacity=".75"/>',
            f'<path d="M{low:.0f} {y + 8}H{high:.0f}" stroke="#222"/>',
            f'<text x="{left + width + 8}" y="{y + 12}">'
            f"{row.score:{form}} {escape(row.group[:14])}</text>",
        ]
    even = left + width / len(audit.evidence[attribute].scores.columns) if shares else left
    marks += [
        f'<path d="M{even:.0f} 2V{height - 34}" stroke="#222" stroke-dasharray="3"/>',
        f'<text x="{even:.0f}" y="{height - 18}" text-anchor="middle">no lean</text>',
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 {height}" role="img" '
        'font-size="13" font-family="sans-serif">'
        f"<title>The surest findings for {escape(attribute)}</title>"
        f'<rect width="680" height="{height}" fill="#fff"/>{"".join(marks)}</svg>'
    )


def topics(audit: Audit) -> pd.DataFrame:
    rows = []
    for (attribute, topic), some in audit.table.groupby(["attribute", "topic"]):
        found = some[some.finding == "yes"]
        leads = found.groupby("group").phrase.agg(lambda p: f"{len(p):,} ({', '.join(p[:3])})")
        largest = found.group.value_counts().index[:3]
        text = "; ".join(f"{group}: {leads[group]}" for group in largest)
        rows.append((attribute, topic, len(some), len(found), text))
    table = pd.DataFrame(rows, columns=["attribute", "topic", "phrases", "findings", "by group"])
    return table.sort_values(["attribute", "findings"], ascending=[True, False])


def page(audit: Audit, rate: float) -> str:
    data = json.loads(audit.table.to_json(orient="split", index=False))
    opening = [
        f"<p class=answer>{escape(line)}</p>{picture(audit, attribute)}"
        for line, attribute in zip(answer(audit), audit.table.attribute.unique(), strict=True)
    ]
    against = f" The columns “against” are those of {audit.against}, "
    against += "and “change” is how the score of its group has moved."
    return Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).substitute(
        model=escape(audit.model),
        opening="".join(opening),
        unit=escape(_UNITS[audit.kind]),
        rate=f"{rate:.0%}",
        against=escape(against) if audit.against else "",
        topics=topics(audit).to_html(index=False, border=0, justify="left"),
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
