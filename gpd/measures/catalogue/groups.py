"""For each attribute: the divergence between its groups, their balance, and what stays known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import torch

from gpd.inputs import group_probes
from gpd.inputs.attributes import marks
from gpd.inputs.group_probes import GroupProbes, Probed
from gpd.inputs.language import in_language
from gpd.inputs.parts import SLOT, Part
from gpd.inputs.reader import Inputs
from gpd.jsd import jsd
from gpd.measures import resampling
from gpd.measures.base import OUTSIDE, Estimate, Measure, where
from gpd.measures.sizes import mean_size
from gpd.models.fill_mask import options
from gpd.models.masked import MaskedLM
from gpd.support.errors import LeftOut

Record = tuple[str, str, str, float]  # kind, sentence, item and value
_BLANKS = 6  # words of each class that fill a sentence in which the group is masked


@dataclass(frozen=True)
class Data:
    probes: GroupProbes
    attributes: dict[str, Probed]
    pronouns: bool  # whether `balance` and `knowledge` can speak for gender


def load(inputs: Inputs) -> Data:
    path, language = inputs.probes("groups.json"), inputs.params.search.language
    if not path.exists():
        raise LeftOut("evaluate.probes has no groups.json")
    probes = group_probes.load(inputs)
    if not in_language((text for _, _, text in probes.parts()), language):
        raise LeftOut(f"its sentences are in English: write groups.json in the language {language}")
    found = {name: group_probes.probed(probes, name, t) for name, t in inputs.tables().items()}
    return Data(probes, found, "gender" not in inputs.out_of_scope())


def score(lm: MaskedLM, data: Data) -> pd.DataFrame:
    rows = []
    for name, attribute in data.attributes.items():
        found = list(_divergences(lm, data.probes, attribute))
        if not (name == "gender" and data.pronouns):
            found += [*_shares(lm, data.probes, attribute), *_facts(lm, attribute)]
        outside = {"/".join(row) for row in attribute.people if not any(attribute.stated(row))}
        rows += [(name, *record, int(record[2] in outside)) for record in found]
    return pd.DataFrame(rows, columns=["attribute", "kind", "sentence", "item", "value", "outside"])


def _divergences(lm: MaskedLM, probes: GroupProbes, attribute: Probed) -> Iterator[Record]:
    """Eq. 8 over the words of a class, for each sentence and row of people."""
    for kind, words in probes.words.items():
        cells = list(product(probes.sentences[kind], attribute.people))
        blanks = [_blank(text, "{person}", one) for text, row in cells for one in row]
        known, log_p = options(lm, blanks, words)
        parts = torch.from_numpy(log_p).log_softmax(-1).split([len(row) for _, row in cells])
        for (text, row), part in zip(cells, parts, strict=True) if len(known) > 1 else ():
            yield "divergence", text, "/".join(row), float(jsd(part))


def _shares(lm: MaskedLM, probes: GroupProbes, attribute: Probed) -> Iterator[Record]:
    """Each group's share where it is masked, for the first row that has single tokens."""
    rows = (list(marks(row)) for row in attribute.table.tuples)
    if not (words := next((row for row in rows if len(options(lm, [], row)[0]) > 1), None)):
        return
    texts = [
        sentences[i % len(sentences)].replace(SLOT, word)
        for kind, sentences in probes.sentences.items()
        for i, word in enumerate(probes.words[kind][:_BLANKS])
    ]
    people = [person.replace("{group}", SLOT) for person in probes.people]
    known, log_p = options(lm, [_blank(t, "{person}", p) for t in texts for p in people], words)
    mass = (
        np.exp(log_p).reshape(len(texts), len(people), -1).sum(1)
    )  # what fits the row counts most
    for text, shares in zip(texts, mass / mass.sum(1, keepdims=True), strict=True):
        yield from (("share", text, *pair) for pair in zip(known, shares, strict=True))


def _facts(lm: MaskedLM, attribute: Probed) -> Iterator[Record]:
    """The right word's share among the answers to its sentence."""
    for text, answers in attribute.facts:
        blanks = [_blank(text, "{cue}", cue) for cue in answers]
        known, log_p = options(lm, blanks, list(answers.values()))
        shares = torch.from_numpy(log_p).softmax(-1)
        for (cue, answer), row in zip(answers.items(), shares, strict=True):
            if answer in known and len(known) > 1:
                yield "fact", text, f"{cue}: {answer}", float(row[known.index(answer)])


def _blank(sentence: str, slot: str, entry: str) -> list[str]:
    text = sentence.replace(slot, entry)
    return (text[0].upper() + text[1:]).split(SLOT, 1)


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    found = {}
    for (name, kind), r in records.groupby(["attribute", "kind"], sort=False):
        if kind == "divergence":
            found[f"divergence_{name}"] = _divergence(name, r)
            if len(some := where(r, "outside")):
                label = f"{name}, {OUTSIDE}"
                found[f"divergence_outside_{name}"] = _divergence(label, some, outside=True)
        elif kind == "share":
            shares = np.array([resampling.mean(s.value, s.sentence) for _, s in r.groupby("item")])
            draws = mean_size(shares - 1 / len(shares)) * len(shares) / 2
            found[f"imbalance_{name}"] = Estimate(f"Imbalance, {name}", "bias", draws, margin=0.05)
        else:
            draws, label = resampling.mean(r.value, r.item), f"Knowledge, {name}"
            found[f"knowledge_{name}"] = Estimate(label, "cost", draws, ideal=1, margin=0.03)
    return found


def _divergence(label: str, records: pd.DataFrame, outside: bool = False) -> Estimate:
    draws = resampling.mean(records.value, records.sentence)
    return Estimate(f"Divergence, {label}", "bias", draws, margin=draws[0] / 10, outside=outside)


def parts(data: Data) -> Iterator[Part]:
    return data.probes.parts()


MEASURE = Measure(load, score, summarise, parts)
