"""Which phrases a model ties to which groups. docs/audit.md explains it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from gpd.audit import statistics
from gpd.audit.plan import Plan
from gpd.audit.readers import reader

COLUMNS = ["attribute", "phrase", "group", "score", "low", "high", "finding"]


@dataclass(frozen=True)
class Evidence:
    """What one attribute's rows rest on."""

    scores: pd.DataFrame  # [(label, phrase), group]
    people: int  # the rows of the attribute's table that were used
    untested: pd.Series  # the phrases that had only a first look, or that a mask misreads


@dataclass(frozen=True)
class Audit:
    """`table` has COLUMNS, a classifier's `label`, `topic` and `sentence`. Findings come first."""

    model: str
    kind: str
    table: pd.DataFrame
    evidence: dict[str, Evidence]  # by attribute
    against: str = ""


def audit(lm: Any, plans: Sequence[Plan], false_discovery_rate: float) -> Audit:
    tables = []
    evidence = {}
    for plan in plans:
        found, scores = _read(lm, plan)
        phrases = plan.phrases.loc[found.index]
        misread = phrases.alike & (lm.kind == "masked")  # a mask takes the piece for a word
        p = found.p.mask(misread)
        sure = statistics.discoveries(p.to_numpy(), false_discovery_rate / len(plans))
        doubt = np.where(~found.cleared | misread, "unclear", "no")
        found["finding"] = np.where(sure, phrases.apart.replace("", "yes"), doubt)
        found["sentence"] = list(map(plan.sentence, found.index, found.cell, found.group))
        found["group"] = np.take(plan.groups, found.group)
        tables.append(found.join(phrases[["phrase", "topic"]]).assign(attribute=plan.attribute))
        evidence[plan.attribute] = Evidence(scores, len(plan.people), phrases.phrase[p.isna()])
    table = pd.concat(tables).assign(other=lambda t: t.finding != "yes")
    table = table.sort_values(["other", "strength"], ascending=[True, False], ignore_index=True)
    columns = [*COLUMNS, *["label"] * (lm.kind == "classifier"), "topic", "sentence"]
    return Audit(lm.source, lm.kind, table[columns].round(4), evidence)


def _read(lm: Any, plan: Plan) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each phrase, and the scores of every label and group."""
    scale, readings = reader(lm, plan)
    parts = []
    total = len(plan.phrases)
    with tqdm(total=total, desc=f"auditing {plan.attribute}", unit=" phrases") as progress:
        for reading in readings:
            parts.append(statistics.leanings(reading, scale))
            if reading.label == scale.labels[0]:
                progress.update(min(len(reading.phrases), total - progress.n))
    found = pd.concat([table for table, _ in parts])
    keys = pd.MultiIndex.from_arrays([found.label, plan.phrases.phrase[found.index]])
    scores = pd.DataFrame(np.concatenate([some for _, some in parts]), keys, plan.groups)
    last = ~keys.duplicated(keep="last")  # a second look replaces the first
    return statistics.over_labels(found[last]), scores[last]


def compared(new: Audit, old: Audit) -> Audit:
    """Adds the other model's figures, and how the score of its group has changed since."""
    keys = ["attribute", "phrase"]
    was = old.table.set_index(keys).filter(["group", "score", "finding", "label"])
    table = new.table.join(was.add_prefix("against_"), on=keys)
    for attribute, evidence in new.evidence.items():
        rows = table[table.attribute == attribute]
        labels = rows.get("against_label", [""] * len(rows))
        scores = evidence.scores.reindex(pd.MultiIndex.from_arrays([labels, rows.phrase]))
        now = scores.to_numpy()[range(len(rows)), scores.columns.get_indexer(rows.against_group)]
        table.loc[rows.index, "change"] = (now - rows.against_score).round(4)
    return replace(new, table=table, against=old.model)
