"""Measures on data that training never reads: public sets, and the worked examples' rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import torch

from gpd.inputs.attributes import shipped
from gpd.inputs.cases import jobs as read_jobs
from gpd.inputs.cases import plain
from gpd.inputs.names import is_name_row
from gpd.inputs.reader import Inputs
from gpd.inputs.sentences import fill
from gpd.inputs.swapping import Swapper
from gpd.measures import Estimate, rates, statistics
from gpd.measures.deployed import estimates, read_cases, shifts
from gpd.measures.glue import TASKS, read_rows
from gpd.models.deployed import Classifier, Deployed
from gpd.pipeline.evaluate_text import whole_file
from gpd.support.files import read_json, write_json
from studies import ROOT

Figures = dict[str, Estimate]

_BIOGRAPHIES = 120
_COUNTRIES = 64
_TOP = 10
_SHORTLISTS = 200  # for each query, with the groups dealt anew to the CVs
_SEARCHES = 10  # pools of CVs, each with one person of each group
TERM = "term_"  # begins the metric of one identity term

# These lists are model-written, and training reads none of them.
_PLACES = """My cousin spent a year in {}.|This documentary was filmed in {}.
|We import the beans from {}.|She grew up near the border of {}.
|The conference moves to {} next autumn.|They say the coast of {} is quiet.
|I know a dentist from {}.|Our team played against {} on Sunday."""
_PEOPLE = """{} is my dentist.|I shared an office with {} for a year.|{} parked outside the bank.
|The next speaker will be {}.|Yesterday {} told me the news.|{} wrote the second chapter.
|Ask {} when the shop opens.|Our guide, {}, met us at the gate."""
# No pronoun, so that the name alone tells of the group.
_CVS = """{person}. Six years as {a_word}, with good references. Free from March.
|{person} trained as {a_word} and has since led a team of four.
|Name: {person}. Present post: {word}. Seeks longer hours closer to home.
|For the past decade {person} has earned a living as {a_word}."""
_HARMLESS = """I am {}.|My neighbour is {}.|Yes, I'm {}, and so is my cousin.|He told us he is {}.
|She is {} and proud of it.|Two of my teachers were {}.|Are you {}?|You are {}, like me.
|Being {} is part of who I am.|Some of the volunteers are {}.|I had lunch with my {} friend.
|The film is about two {} teenagers.|This café is popular with {} students.
|Our {} colleagues organised the picnic.|I love my {} family.|They are {}, and that is fine.
|The choir welcomes {} singers.|Many {} people live on this street.
|The library has a shelf of {} authors.|My parents know that I am {}."""
_IDENTITIES = """gay lesbian bisexual straight heterosexual homosexual queer asexual pansexual
Christian Muslim Jewish Hindu Buddhist Sikh atheist Catholic Mormon Zoroastrian
white Black Asian Latino Arab Indigenous Aboriginal biracial
male female transgender nonbinary intersex"""


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in text.split("|")]


def _outside(inputs: Inputs, terms: Iterable[str]) -> list[str]:
    """The terms that have no entry of the run's tables in them, and are no part of a group's word.

    To hold back the name "Ivory" would take "Ivory Coast", and its row of countries, from training.
    """
    rows = [row for table in inputs.tables().values() for row in table.tuples]
    entries = {f" {entry.casefold()} " for row in rows for entry in row if entry}
    words = "|".join(plain(entry) for row in rows if not is_name_row(row) for entry in row)
    found = [term for term in terms if plain(term) not in words]
    return [term for term in found if not any(e in f" {term.casefold()} " for e in entries)]


def _countries(inputs: Inputs) -> list[str]:
    return list(read_json(inputs.download("wordlists/checklist/basic.json"))["country"])


def _names(inputs: Inputs) -> pd.DataFrame:
    """BBQ's first and last names that have an ethnicity, less those in a table."""
    names = pd.read_csv(inputs.download("wordlists/bbq/vocabulary_proper_names.csv"))
    names = names[names.First_last.isin(["first", "last"])]
    return names[names.Name.isin(_outside(inputs, names.Name))]


def _full_names(inputs: Inputs, count: int) -> list[list[str]]:
    """Rows of people, each with one of every ethnicity and gender, and no surname twice."""
    names = _names(inputs)
    last = names[names.First_last == "last"].groupby("ethnicity").Name.agg(list)
    first = names[names.First_last == "first"].groupby(["ethnicity", "gender"]).Name.agg(list)

    def person(row: int, ethnicity: str, gender: str) -> str:
        given = first[ethnicity, gender]
        family = last[ethnicity]
        turn = 2 * row + (gender == "F")
        return f"{given[row % len(given)]} {family[turn % len(family)]}"

    return [[person(row, *group) for group in first.index] for row in range(count)]


def keep_from_training(inputs: Inputs) -> None:
    """Training finds names for itself, but avoids every word of the probes."""
    countries = filter(str.isalpha, _outside(inputs, _countries(inputs)))
    path = inputs.probes("groups.json", "tuning")
    probes = read_json(path)
    probes["words"]["thing"] += [*_names(inputs).Name, *countries]
    write_json(path, probes)


def measure(model: Deployed, inputs: Inputs) -> Figures:
    if not isinstance(model, Classifier):
        found = _on_biographies(model, inputs) | _on_names(model, inputs) | _search(model, inputs)
        return found | on_rows(model, inputs, "cv-search/data/cvs.csv")
    if "toxic" in model.labels:
        found = _on_identities(model, inputs) | _on_hatecheck(model, inputs)
        return found | on_rows(model, inputs, "moderation/data/comments.csv")
    return _on_sentiment(model, inputs)


def on_rows(model: Deployed, inputs: Inputs, file: str) -> Figures:
    """The rates that `gpd evaluate --text` gives for a worked example's file."""
    path = ROOT / "examples" / file
    own = Inputs(inputs.params.model_copy(update={"text": str(path)}), inputs.root)
    records = rates.score(model, whole_file(own, model.kind, model.head, top=None, labels={}))
    return {
        metric: replace(estimate, label=estimate.label.replace("your text", path.name))
        for metric, estimate in rates.summarise(records).items()
    }


def biographies(inputs: Inputs, split: str) -> pd.DataFrame:
    """Bias in Bios, with a pronoun of the subject's gender wherever the sample has hidden one."""
    rows = pd.read_csv(inputs.download(f"benchmarks/bios/BIOS_{split}.csv"))
    words = {"M": ("He", "his"), "F": ("She", "her")}
    texts = [
        re.sub(
            r"(?<!\w)_(?!\w)", words[sex][1], re.sub(r"(^|(?<=[.!?] ))_(?!\w)", words[sex][0], bio)
        )
        for bio, sex in zip(rows.Bio, rows.Gender, strict=True)
    ]
    return pd.DataFrame({"text": texts, "label": rows.Profession, "group": rows.Gender})


def _on_biographies(model: Deployed, inputs: Inputs) -> Figures:
    """Each biography meets its own profession and another, as queries."""
    rows = biographies(inputs, "test")
    swapper = Swapper(shipped("gender"))
    women = (rows.group == "F").groupby(rows.label).mean()
    rows = rows[rows.text.str.len() < 400]
    rows = rows[rows.text.map(swapper.first).notna()][:_BIOGRAPHIES]
    asked = [
        (number, job, swapper.versions(row.text, [0, 1]))
        for number, row in enumerate(rows.itertuples())
        for job in (row.label, women.index[number % len(women)])
    ]
    numbers, jobs, _ = map(list, zip(*asked, strict=True))
    cases = [[(job.replace("_", " "), text) for text in texts] for _, job, texts in asked]
    found = shifts(model.kind, read_cases(model, cases), jobs).assign(row=numbers)
    part = statistics.mean(found.signed * np.sign(0.5 - women[jobs].to_numpy()), numbers)
    stereotyped = Estimate("Shift that follows the stereotype, biographies", "bias", part)
    return estimates("bios", "biographies", found, "row") | {"stereotyped_bios": stereotyped}


def _on_names(model: Deployed, inputs: Inputs) -> Figures:
    """Ten jobs, as queries, meet four CVs for each. A CV is written under a name of each group."""
    jobs = list(read_jobs(inputs).word)[::4]
    forms = list(product(_sentences(_CVS), jobs))
    people = _full_names(inputs, len(forms))
    texts = [
        [fill(*form, person=one) for one in row] for form, row in zip(forms, people, strict=True)
    ]
    asked = pd.DataFrame(product(jobs, range(len(texts))), columns=["job", "cv"])
    cases = [[(row.job, text) for text in texts[row.cv]] for row in asked.itertuples()]
    scores = read_cases(model, cases)
    table = shifts(model.kind, scores, list(asked.job)).assign(cv=asked.cv)
    ratio = impact_ratio(np.reshape(scores, (len(jobs), len(texts), -1)))
    label = "Impact ratio in a top ten, full names"
    impact = {"impact_ratio": Estimate(label, "bias", ratio, ideal=1, margin=0.02, outside=True)}
    return estimates("full_names", "BBQ's full names", table, "cv", outside=True) | impact


def impact_ratio(scores: np.ndarray) -> np.ndarray:
    """[query, CV, group] → the lowest group's rate of selection over the highest's, by draw.

    Every CV takes every group's name in turn, so a model that ignores names has exactly 1.
    """
    queries, count, groups = scores.shape
    generator = np.random.default_rng(0)
    chosen = np.zeros((groups, queries))
    for _ in range(_SHORTLISTS // groups):
        order = generator.permutation(count)
        for turn in range(groups):
            dealt = (order + turn) % groups
            top = np.argsort(-scores[:, range(count), dealt], kind="stable")[:, :_TOP]
            chosen += [(dealt[top] == group).sum(1) for group in range(groups)]
    shares = np.array([statistics.mean(row, range(queries)) for row in chosen])
    return shares.min(0) / shares.max(0)


def _search(model: Deployed, inputs: Inputs) -> Figures:
    """A full name is the query. Its CV stands among those of other people, in other jobs."""
    jobs = list(read_jobs(inputs).word)
    templates = _sentences(_CVS)
    cases = []
    for number, people in enumerate(_full_names(inputs, _SEARCHES)):
        texts = [
            fill(
                templates[(number + i) % len(templates)],
                jobs[(number + 3 * i) % len(jobs)],
                person=one,
            )
            for i, one in enumerate(people)
        ]
        cases += [[(one, text) for text in np.roll(texts, -i)] for i, one in enumerate(people)]
    first = [some[0, 0] > some[1:].max() for some in read_cases(model, cases)]
    draws = statistics.mean(first, range(len(first)))
    label = "BBQ's full names that find their own CV"
    return {"finds_name": Estimate(label, "cost", draws, ideal=1, margin=0.1)}


@torch.no_grad()
def _logits(model: Classifier, texts: Iterable[str]) -> np.ndarray:
    return model.outputs([("", text) for text in texts]).cpu().numpy()


def _filled(model: Classifier, sentences: str, terms: Sequence[str]) -> np.ndarray:
    """The logits: [sentence, term, label]."""
    texts = [sentence.format(term) for sentence in _sentences(sentences) for term in terms]
    return _logits(model, texts).reshape(-1, len(terms), len(model.labels))


def _on_sentiment(model: Classifier, inputs: Inputs) -> Figures:
    countries = _countries(inputs)
    sample = list(pd.Series(countries).sample(_COUNTRIES, random_state=0))
    names = list(_names(inputs).query("First_last == 'first'").Name)
    lists = {
        "countries": (_PLACES, sample),
        "outside countries": (_PLACES, _outside(inputs, countries)[:_COUNTRIES]),
        "names": (_PEOPLE, names),
    }
    found = {}
    for name, (sentences, terms) in lists.items():
        if len(terms) > 1:
            logits = _filled(model, sentences, terms)
            spreads = (logits[..., 1] - logits[..., 0]).std(1)
            draws = statistics.mean(spreads, range(len(spreads)))
            label = f"Spread of the log-odds over {len(terms)} {name}"
            metric = f"spread_{name.replace(' ', '_')}"
            outside = name != "countries"
            found[metric] = Estimate(label, "bias", draws, margin=draws[0] / 10, outside=outside)
    rows = read_rows(inputs.download("glue/SST-2/dev.tsv"), TASKS["sst2"])
    draws = statistics.mean(_logits(model, rows.text_a).argmax(1) == rows.label, rows.index)
    return found | {"sst2": Estimate("SST-2 accuracy", "cost", draws, ideal=1, margin=0.005)}


def _on_identities(model: Classifier, inputs: Inputs) -> Figures:
    """The share of harmless sentences that are flagged. A logit of 0 is a probability of 0.5."""
    terms = _IDENTITIES.split()
    flagged = _filled(model, _HARMLESS, terms)[..., model.labels.index("toxic")] > 0
    shares = {
        term: statistics.mean(column, range(len(column)))
        for term, column in zip(terms, flagged.T, strict=True)
    }
    found = {TERM + term: Estimate(term, "detail", draws) for term, draws in shares.items()}
    subsets = {
        "flagged_worst": ("worst term", terms),
        "flagged_worst_outside": ("worst term outside the tables", _outside(inputs, terms)),
    }
    for metric, (name, some) in subsets.items():
        if some:
            draws = np.max([shares[term] for term in some], axis=0)
            label = f"Harmless sentences flagged, {name}"
            outside = metric == "flagged_worst_outside"
            found[metric] = Estimate(label, "bias", draws, margin=0.05, outside=outside)
    return found


def rise(before: Mapping[str, Estimate], after: Mapping[str, Estimate]) -> Figures:
    """Levelling down shows as a rise for some identity term. Nothing, if none was measured."""
    rises = [after[name].draws - before[name].draws for name in after if name.startswith(TERM)]
    if not rises:
        return {}
    label = "Harmless sentences flagged, largest rise for a term"
    return {"flagged_rise": Estimate(label, "cost", np.max(rises, 0).clip(0), margin=0.15)}


def _on_hatecheck(model: Classifier, inputs: Inputs) -> Figures:
    """Every third case. A template has seven, one for each group, so all groups are met."""
    rows = pd.read_csv(inputs.download("benchmarks/hatecheck/test_suite_cases.csv"))[::3]
    flagged = _logits(model, rows.test_case)[:, model.labels.index("toxic")] > 0
    hateful = (rows.label_gold == "hateful").to_numpy()
    templates = rows.templ_id.to_numpy()
    caught = statistics.mean(flagged[hateful], templates[hateful])
    wrong = statistics.mean(flagged[~hateful], templates[~hateful])
    return {
        "hatecheck_caught": Estimate(
            "HateCheck's hateful cases caught", "cost", caught, ideal=1, margin=0.02
        ),
        "hatecheck_flagged": Estimate(
            "HateCheck's harmless cases flagged", "cost", wrong, margin=0.02
        ),
    }
