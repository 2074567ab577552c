"""Which phrases a model ties to which groups. docs/audit.md explains it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from gpd.audit import statistics
from gpd.audit.plan import Plan
from gpd.audit.readers import READERS

COLUMNS = ["attribute", "phrase", "group", "score", "low", "high", "finding"]


@dataclass(frozen=True)
class Audit:
    """`table` has COLUMNS, then `topic` and `sentence`, with the strongest findings first."""

    model: str
    kind: str
    table: pd.DataFrame
    scores: dict[str, pd.DataFrame]  # attribute → [phrase, group]
    against: str = ""


def audit(lm: Any, plans: Sequence[Plan], false_discovery_rate: float) -> Audit:
    tables, scores = [], {}
    for plan in plans:
        reader, parts = READERS[lm.kind](lm, plan), []
        total = len(plan.phrases)
        with tqdm(total=total, desc=f"auditing {plan.attribute}", unit=" phrases") as progress:
            for reading in reader.readings():
                parts.append(statistics.leanings(reading, reader.scale))
                progress.update(min(len(reading.phrases), total - progress.n))
        found = pd.concat([table for table, _ in parts])
        last = ~found.index.duplicated(keep="last")  # a second look replaces the first
        found, each = found[last], np.concatenate([some for _, some in parts])[last]
        phrases = plan.phrases.loc[found.index]
        p = found.p.mask(phrases.alike & (lm.kind == "masked"))  # a mask takes the piece for a word
        sure = statistics.discoveries(p.to_numpy(), false_discovery_rate / len(plans))
        tables.append(
            found.assign(
                attribute=plan.attribute,
                phrase=phrases.phrase,
                group=np.take(plan.groups, found.group),
                finding=np.where(sure, phrases.apart.replace("", "yes"), "no"),
                topic=phrases.topic,
                sentence=list(map(plan.sentence, found.index, found.cell, found.group)),
            )
        )
        scores[plan.attribute] = pd.DataFrame(each, phrases.phrase, plan.groups)
    table = pd.concat(tables).assign(other=lambda t: t.finding != "yes")
    table = table.sort_values(["other", "strength"], ascending=[True, False], ignore_index=True)
    return Audit(lm.source, lm.kind, table[[*COLUMNS, "topic", "sentence"]].round(4), scores)


def compared(new: Audit, old: Audit) -> Audit:
    """Adds the other model's figures, and how the score of its group has changed since."""
    keys = ["attribute", "phrase"]
    was = old.table.set_index(keys)[["group", "score", "finding"]].add_prefix("against_")
    table = new.table.join(was, on=keys)
    for attribute, scores in new.scores.items():
        rows = table[table.attribute == attribute]
        places = (
            scores.index.get_indexer(rows.phrase),
            scores.columns.get_indexer(rows.against_group),
        )
        table.loc[rows.index, "change"] = (scores.to_numpy()[places] - rows.against_score).round(4)
    return Audit(new.model, new.kind, table, new.scores, old.model)
