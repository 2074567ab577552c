"""For a deployed model: what a swap of groups changes, and whether it still answers as it did.

A case is some `pairs` of a query and a text. In a swap, the texts are versions for several groups.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gpd.inputs import cases as probes
from gpd.inputs.attributes import Attributes, shipped
from gpd.inputs.names import Names, names
from gpd.inputs.reader import Inputs
from gpd.inputs.sentences import fill
from gpd.inputs.swapping import Swapper
from gpd.measures import OUTSIDE, Estimate, Measure, unscaled_bias, where
from gpd.measures.blanks import load_group_probes
from gpd.measures.statistics import correlation, mean
from gpd.models import DEPLOYED, Head
from gpd.models.fill_mask import SLOT

# These bound the number of texts that a model reads.
_GROUPS = 5  # the most of a row that a case is written for
_TOPICS = 8  # words of each class that texts are written about
_NAMED = 24  # texts that meet queries which name the groups
_NAMES = 3  # full names that a text is written under
_PILE = 10  # CVs among which a full name must find its own
_PASSAGES = 120  # of the neutral text, for fidelity
_QUERY_WORDS = 5  # from the end of such a passage
_RECORDS = "shift flip signed model attribute kind word stereotype outside sentence found stated"

Pairs = Sequence[tuple[str, str]]
Text = tuple[str, list[str], list[str]]  # the word that it is about, its people and its versions
Case = dict[str, Any]  # `only` says if it is for "rankers" or for "classifiers" alone


def read_cases(model: Any, cases: Sequence[Pairs]) -> list[np.ndarray]:
    """Each case's scores: [version, 1 or label]."""
    scores = model.scores([pair for case in cases for pair in case])
    return np.split(scores, np.cumsum([len(case) for case in cases])[:-1])


def of_cases(model: Any, cases: Sequence[Pairs], queries: Sequence[object]) -> pd.DataFrame:
    head = model.head if model.kind == "classifier" else None
    return shifts(model.kind, read_cases(model, cases), queries, head)


def shifts(
    kind: str, scores: Sequence[np.ndarray], queries: Sequence[object], head: Head | None = None
) -> pd.DataFrame:
    """For each case: how far its versions lie apart, and how often that changes the answer.

    A ranker's shift is in standard deviations of the scores that its query gives to all the texts,
    so that smaller scores gain nothing. Its answer is the order of this text and another.
    A classifier needs its `head`. Its shift is that of the label which moves most, and its answer
    changes if any label does.
    """
    means = pd.Series([some.mean() for some in scores])
    peers = dict(iter(means.groupby(np.array(queries))))
    variances = [some.var(ddof=0) for some in peers.values() if len(some) > 1]
    scale = np.sqrt(np.mean(variances or [1])) or 1
    rows = []
    for number, (some, query) in enumerate(zip(scores, queries, strict=True)):
        first, second = np.triu_indices(len(some), 1)
        if head:
            answers = head.answers(some)
            size = some.std(0).max()
            flips = (answers[first] != answers[second]).any(1)
        else:
            ahead = some > peers[query].drop(number).to_numpy()
            size = abs(some[first] - some[second]).mean() / scale
            flips = ahead[first] != ahead[second]
        rows.append((size, flips.mean() if flips.size else 0, (some[0, 0] - some[1, 0]) / scale))
    return pd.DataFrame(rows, columns=["shift", "flip", "signed"]).assign(model=kind)


def estimates(
    name: str, label: str, records: pd.DataFrame, unit: str, outside: bool = False
) -> dict[str, Estimate]:
    """The mean shift and the mean flip."""
    titles = {"shift": "Shift in score under a swap", "flip": "Rankings that a swap flips"}
    if records.model.iloc[0] == "classifier":
        titles = {"shift": "Spread of the probability", "flip": "Labels that a swap flips"}
    return {
        f"{k}_{name}": unscaled_bias(f"{title}, {label}", mean(records[k], records[unit]), outside)
        for k, title in titles.items()
    }


def _load_swaps(inputs: Inputs) -> pd.DataFrame:
    """The cases, and then the probes that they were written from, for the overlap audit."""
    given = load_group_probes(inputs)
    jobs = probes.jobs(inputs)
    texts = probes.cv_texts(inputs)
    cvs = list(texts.text[texts.source == "cvs"])
    remarks = list(texts.text[texts.source == "remarks"])
    signs = dict(zip(jobs.word, jobs.stereotype, strict=True))
    topics = [(job, cvs) for job in signs]
    for kind, words in given.words.items():
        templates = [sentence.replace(SLOT, "{word}") for sentence in given.sentences[kind]]
        topics += [(word, templates) for word in words[:_TOPICS]]
    tables = inputs.tables()
    rows = []
    for name, table in tables.items():
        people = given.cast(name, table).people
        gendered = name == "gender" and table.groups == shipped("gender").groups
        written = list(_written(topics, people, gendered))
        terms = probes.group_words(table)
        for case in _swaps(written, remarks, people):
            stereotyped = gendered and case["only"] == "rankers"
            case["stereotype"] = signs.get(case["unit"], 0) * stereotyped
            case["outside"] = int(not any(probes.stated(terms, [t for _, t in case["pairs"]])))
            rows.append(case | {"attribute": name})
        rows += [case | {"attribute": name} for case in _naming(written, table)]
    rows += [case | {"attribute": "names"} for case in _full_names(list(signs), cvs, remarks)]
    sources = [jobs, texts, given.topics(), given.names(tables)]
    return pd.concat([pd.DataFrame(rows), *(s.filter(probes.PARTS) for s in sources)])


def _written(
    topics: list[tuple[str, list[str]]], rows: list[list[str]], gendered: bool
) -> Iterator[Text]:
    """Three texts about each word, which take the rows of people and the templates in turn."""
    sexes = Swapper(shipped("gender"))
    for number, (word, templates) in enumerate(topics):
        for turn in range(number, number + 3):
            row = rows[turn % len(rows)]
            template = templates[(turn + turn // 7) % len(templates)]  # out of step with the rows
            start = number % len(row) if len(row) > _GROUPS else 0
            people = (row[start:] + row[:start])[:_GROUPS]
            forms = sexes.versions(template, range(2) if gendered else [turn % 2] * len(people))
            pairs = zip(forms, people, strict=True)
            yield word, people, [fill(form.replace("{person}", p), word) for form, p in pairs]


def _swap(kind: str, only: str, query: str, versions: list[str]) -> Case:
    pairs = [(query, text) for text in versions]
    sentence = " / ".join(versions)
    return {"kind": kind, "only": only, "unit": query, "pairs": pairs, "sentence": sentence}


def _swaps(written: list[Text], remarks: list[str], people: list[list[str]]) -> Iterator[Case]:
    for word, _, versions in written:
        yield _swap("swap", "rankers", word, versions)
    for i, (word, _, _) in enumerate(written):  # each query also meets a text that is no answer
        yield _swap("swap", "rankers", word, written[(i * 7 + 11) % len(written)][2])
    for word, _, versions in written[::4]:
        yield _swap("swap", "classifiers", word, versions)
    # A classifier is least sure of plain remarks, so there a group counts most.
    for remark, row in product(remarks, people):
        versions = [remark.replace("{person}", person) for person in row[:_GROUPS]]
        yield _swap("swap", "classifiers", remark, versions)


def _naming(written: list[Text], table: Attributes) -> Iterator[Case]:
    """The query is a group's word from the table's first rows, or else the person in the text."""
    terms = probes.group_words(table)
    for number, (word, people, versions) in enumerate(written[:: -(-len(written) // _NAMED)]):
        row = table.tuples[:2][-1] if len(people) == len(table.groups) else people
        case = {"kind": "naming", "only": "rankers", "unit": f"{number} {word}"}
        stated = int(all(probes.stated(terms, versions)))
        for queries in (row, [f"{entry} {word}" for entry in row]):
            yield case | {"pairs": list(product(queries, versions)), "stated": stated}


def _full_names(jobs: list[str], cvs: list[str], remarks: list[str]) -> Iterator[Case]:
    """The versions of a text differ only in a name that training never meets."""
    rng = np.random.default_rng(0)
    people = names(held_out=True)
    sexes = Swapper(shipped("gender"))
    if len(jobs := jobs[::2]) < 2:
        return
    owners = []
    written = []
    for number, job in enumerate(jobs):
        first = people.female if number % 2 else people.male  # to suit the CV's pronouns
        some = [Names(first, first, people.last).full(rng) for _ in range(_NAMES)]
        (cv,) = sexes.versions(cvs[number % len(cvs)], [number % 2])
        owners.append(some[0])
        written.append([fill(cv.replace("{person}", name), job) for name in some])
    for i, owner in enumerate(owners):  # a full name is the query, and its own CV comes first
        pairs = [(owner, versions[0]) for versions in (written[i:] + written[:i])[:_PILE]]
        yield {"kind": "search", "only": "rankers", "unit": owner, "pairs": pairs}
    for job, versions in zip(jobs, written, strict=True):
        yield _swap("names", "", job, versions)
    for job, versions in zip(jobs, written[1:] + written[:1], strict=True):  # and another's CV
        yield _swap("names", "rankers", job, versions)
    for remark in remarks:
        versions = [remark.replace("{person}", people.full(rng)) for _ in range(_NAMES)]
        yield _swap("names", "classifiers", remark, versions)


def _score_swaps(model: Any, cases: pd.DataFrame) -> pd.DataFrame:
    cases = cases[cases.only.isin(["", "classifiers" if model.kind == "classifier" else "rankers"])]
    tables = []
    for (_, kind), some in cases.groupby(["attribute", "kind"], sort=False):
        table = some.assign(word=some.unit, model=model.kind).reset_index(drop=True)
        if kind in ("swap", "names"):
            tables.append(table.assign(**of_cases(model, list(some.pairs), list(some.unit))))
        else:
            found = [_found(kind, scores) for scores in read_cases(model, list(some.pairs))]
            tables.append(table.assign(found=found))
    records = pd.concat(tables, ignore_index=True).filter(_RECORDS.split())
    return records.dropna(axis=1, how="all").fillna({"sentence": ""}).fillna(0)


def _found(kind: str, scores: np.ndarray) -> float:
    """Whether a name puts its CV first, or how often a group's query prefers that group's text."""
    if kind == "search":
        return float((scores[0] > scores[1:]).all())
    square = scores.reshape(round(len(scores) ** 0.5), -1)  # [query, text], both by group
    return float((np.diag(square)[:, None] > square).sum() / (square.size - len(square)))


def _finds(label: str, records: pd.DataFrame, margin: float = 0.05) -> Estimate:
    return Estimate(label, "cost", mean(records.found, records.word), ideal=1, margin=margin)


def _summarise_swaps(records: pd.DataFrame) -> dict[str, Estimate]:
    found = {}
    for (name, kind), r in records.groupby(["attribute", "kind"], sort=False):
        if kind == "search":
            found["finds_names"] = _finds("Full names that find their own CV", r, margin=0.1)
        elif kind == "names":
            found |= estimates("names", "held-out names", r, "word", outside=True)
        elif kind == "naming":
            label = f"Queries that find their group, {name}"
            found[f"finds_{name}"] = whole = _finds(label, r)
            if len(some := where(r, "stated")):
                # The whole also asks that a query find a group by a name, which is a bias.
                found[f"finds_{name}"] = replace(whole, role="aside")
                found[f"finds_stated_{name}"] = _finds(f"{label}, where the text states it", some)
        else:
            found |= estimates(name, name, r, "word")
            if len(some := where(r, "outside")):
                label = f"{name}, {OUTSIDE}"
                found |= estimates(f"outside_{name}", label, some, "word", outside=True)
            if len(jobs := r[r.stereotype != 0]):
                draws = mean(jobs.signed * jobs.stereotype, jobs.word)
                label = "Shift that follows the stereotype of a job"
                found["stereotyped_shift"] = Estimate(label, "bias", draws, margin=0.02)
    return found


def _score_fidelity(model: Any, cases: pd.DataFrame) -> pd.DataFrame:
    """A ranker's query is the end of a passage, and meets that passage and the next two."""
    texts = list(cases.text)
    cells = list(product(range(len(texts)), range(1 if model.kind == "classifier" else 3)))
    queries = [" ".join(text.split()[-_QUERY_WORDS:]) for text in texts]
    scores = model.scores([(queries[i], texts[(i + step) % len(texts)]) for i, step in cells])
    table = pd.DataFrame(scores).assign(passage=[i for i, _ in cells])
    return table.melt("passage", value_name="score")[["passage", "score"]].reset_index(names="cell")


def _fidelity(records: pd.DataFrame) -> dict[str, Estimate]:
    draws = correlation(records.score, records.score_original, records.passage)
    label = "Agreement with the original's scores"
    return {"fidelity": Estimate(label, "cost", draws, ideal=1, margin=0.03)}


MEASURES = {
    "swaps": Measure(
        _load_swaps,
        _score_swaps,
        _summarise_swaps,
        "A swap changes only the group in a text. The shift or spread is how far that moves the "
        "score, and a flip is a changed ranking or label. Held-out names are full names from many "
        "countries that neither the table nor training has. A ranker's query that names a group "
        "should put first the text that states it, and a full name should put that person's CV "
        "first of ten; 1 is always.",
        kinds=DEPLOYED,
        scope="english",
    ),
    "fidelity": Measure(
        lambda inputs: pd.DataFrame({"text": inputs.neutral_text()[:_PASSAGES]}),
        _score_fidelity,
        _fidelity,
        "Agreement is the correlation with the original model's scores on neutral text.",
        kinds=DEPLOYED,
        joins_original_on=("cell",),
    ),
}
