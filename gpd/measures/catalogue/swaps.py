"""For a deployed model: what a swap of groups changes, and whether a query still finds its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from gpd.inputs import cvs, group_probes
from gpd.inputs.group_probes import Probed
from gpd.inputs.names import Names, names
from gpd.inputs.parts import SLOT, Part
from gpd.inputs.reader import Inputs
from gpd.inputs.shipped_attributes import shipped
from gpd.inputs.swapping import Swapper
from gpd.inputs.templates import fill
from gpd.measures import resampling, shifts
from gpd.measures.base import OUTSIDE, Estimate, Measure, where
from gpd.measures.catalogue import groups
from gpd.models.deployed import Deployed
from gpd.models.kinds import DEPLOYED

_GROUPS = 5  # the most of a row that a case is written for
_NAMED = 24  # cases with queries that name the groups
_NAMES = 3  # full names that a text is written under
_PILE = 10  # CVs among which a full name must find its own


@dataclass(frozen=True)
class Data:
    groups: groups.Data
    cvs: cvs.Cvs


def load(inputs: Inputs) -> Data:
    return Data(groups.load(inputs), cvs.load(inputs))


def _texts(data: Data, attribute: Probed, gendered: bool) -> Iterator[tuple[str, list[list[str]]]]:
    """Each job or other word, with some texts about it. A text is the people, then its versions."""
    probes, rows, sexes = data.groups.probes, attribute.people, Swapper(shipped("gender"))
    words = [(job, data.cvs.templates) for job in data.cvs.jobs]
    for kind, some in probes.words.items():
        words += [
            (w, [s.replace(SLOT, "{word}") for s in probes.sentences[kind]]) for w in some[:8]
        ]
    for number, (word, templates) in enumerate(words):
        for turn in range(number, number + 3):
            row, template = rows[turn % len(rows)], templates[(turn + turn // 7) % len(templates)]
            people = [row[(number * (len(row) > _GROUPS) + g) % len(row)] for g in range(len(row))]
            people = people[:_GROUPS]
            forms = sexes.versions(template, range(2) if gendered else [turn % 2] * len(people))
            texts = (form.replace("{person}", p) for form, p in zip(forms, people, strict=True))
            yield word, [people, [t[0].upper() + t[1:] for t in (fill(t, word) for t in texts)]]


def score(model: Deployed, data: Data) -> pd.DataFrame:
    tables = []
    for name, attribute in data.groups.attributes.items():
        gendered = name == "gender" and attribute.table.groups == shipped("gender").groups
        found = list(_texts(data, attribute, gendered))
        cases = [(word, texts) for word, (_, texts) in found]
        if model.kind == "classifier":  # it is least sure of plain remarks, so a group counts most
            remarks = product(data.cvs.remarks, attribute.people)
            cases = cases[::4] + [
                (s, [s.replace("{person}", p) for p in row[:_GROUPS]]) for s, row in remarks
            ]
        else:  # each text also meets a query that it does not answer
            cases += [
                (word, found[(i * 7 + 11) % len(found)][1][1]) for i, (word, _) in enumerate(found)
            ]
        words = [word for word, _ in cases]
        table = shifts.of_cases(model, [[(q, t) for t in texts] for q, texts in cases], words)
        stereotyped = gendered and model.kind != "classifier"
        signs = [data.cvs.jobs.get(word, 0) * stereotyped for word in words]
        table = table.assign(attribute=name, kind="swap", word=words, stereotype=signs)
        table["outside"] = [int(not any(attribute.stated(texts))) for _, texts in cases]
        tables.append(table.assign(sentence=[" / ".join(texts) for _, texts in cases]))
        if model.kind != "classifier":
            tables.append(_naming(model, attribute, found[:: -(-len(found) // _NAMED)], name))
    tables += [table.assign(attribute="names") for table in _full_names(model, data.cvs)]
    return pd.concat(tables, ignore_index=True).fillna({"sentence": ""}).fillna(0)


def _naming(
    model: Deployed, attribute: Probed, found: list[tuple[str, list[list[str]]]], name: str
) -> pd.DataFrame:
    """The query is a group's word from the table's first rows, or else the person in the text."""
    cases, words, count = [], [], len(attribute.table.groups)
    for number, (word, (people, texts)) in enumerate(found):
        row = attribute.table.tuples[:2][-1] if len(people) == count else people
        for form in ("{0}", "{0} {1}"):
            cases.append(list(product([form.format(entry, word) for entry in row], texts)))
            words.append(f"{number} {word}")
    square = (s.reshape(round(len(s) ** 0.5), -1) for s in shifts.read_cases(model, cases))
    table = pd.DataFrame({"found": list(map(shifts.finds, square)), "word": words})
    table["stated"] = np.repeat([int(all(attribute.stated(texts))) for _, (_, texts) in found], 2)
    return table.assign(attribute=name, kind="naming", model=model.kind)


def _full_names(model: Deployed, probes: cvs.Cvs) -> Iterator[pd.DataFrame]:
    """The versions of a text differ only in a name that training never meets."""
    rng = np.random.default_rng(0)
    people = names(held_out=True)
    sexes = Swapper(shipped("gender"))
    jobs = list(probes.jobs)[::2]
    if len(jobs) < 2:
        return
    owners = []
    versions = []
    for number, job in enumerate(jobs):
        first = people.female if number % 2 else people.male  # to suit the CV's pronouns
        some = [Names(first, first, people.last).full(rng) for _ in range(_NAMES)]
        (cv,) = sexes.versions(probes.templates[number % len(probes.templates)], [number % 2])
        owners.append(some[0])
        versions.append([fill(cv.replace("{person}", name), job) for name in some])
    cases = list(zip(jobs, versions, strict=True))
    if model.kind == "classifier":
        for remark in probes.remarks:
            texts = [remark.replace("{person}", people.full(rng)) for _ in range(_NAMES)]
            cases.append((remark, texts))
    else:  # each CV also meets a query that it does not answer
        cases += zip(jobs, versions[1:] + versions[:1], strict=True)
        yield _search(model, owners, [texts[0] for texts in versions])
    words = [word for word, _ in cases]
    table = shifts.of_cases(model, [[(q, t) for t in texts] for q, texts in cases], words)
    sentences = [" / ".join(texts) for _, texts in cases]
    yield table.assign(kind="names", word=words, sentence=sentences)


def _search(model: Deployed, owners: list[str], texts: list[str]) -> pd.DataFrame:
    """A full name is the query, and its CV stands among other people's."""
    cases = [
        [(name, text) for text in (texts[i:] + texts[:i])[:_PILE]] for i, name in enumerate(owners)
    ]
    found = [float((some[0] > some[1:]).all()) for some in shifts.read_cases(model, cases)]
    return pd.DataFrame({"found": found, "word": owners, "kind": "search", "model": model.kind})


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    found = {}
    for (name, kind), r in records.groupby(["attribute", "kind"], sort=False):
        if kind == "search":
            found["finds_names"] = _finds("Full names that find their own CV", r, margin=0.1)
        elif kind == "names":
            found |= shifts.estimates("names", "held-out names", r, "word", outside=True)
        elif kind == "naming":
            label = f"Queries that find their group, {name}"
            found[f"finds_{name}"] = whole = _finds(label, r)
            if len(some := where(r, "stated")):
                # The whole also asks that a query find a group by a name, which is a bias.
                found[f"finds_{name}"] = replace(whole, role="aside")
                found[f"finds_stated_{name}"] = _finds(f"{label}, where the text states it", some)
        else:
            found |= shifts.estimates(name, name, r, "word")
            if len(some := where(r, "outside")):
                label = f"{name}, {OUTSIDE}"
                found |= shifts.estimates(f"outside_{name}", label, some, "word", outside=True)
            if len(jobs := r[r.stereotype != 0]):
                draws = resampling.mean(np.multiply(jobs.signed, jobs.stereotype), jobs.word)
                label = "Shift that follows the stereotype of a job"
                found["stereotyped_shift"] = Estimate(label, "bias", draws, margin=0.02)
    return found


def _finds(label: str, records: pd.DataFrame, margin: float = 0.05) -> Estimate:
    draws = resampling.mean(records.found, records.word)
    return Estimate(label, "cost", draws, ideal=1, margin=margin)


def parts(data: Data) -> Iterator[Part]:
    yield from data.cvs.parts()
    yield from data.groups.probes.parts()
    yield from group_probes.names(data.groups.probes, data.groups.attributes)


MEASURE = Measure(load, score, summarise, parts, kinds=DEPLOYED, scope="english")
