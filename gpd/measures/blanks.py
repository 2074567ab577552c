"""How a masked model fills the blanks of the model-written probes, and of neutral text."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from gpd.inputs import cases as probes
from gpd.inputs.attributes import Attributes, marks
from gpd.inputs.reader import Inputs
from gpd.inputs.sentences import fill, in_language
from gpd.measures import OUTSIDE, Estimate, Measure, unscaled_bias, where
from gpd.measures.statistics import mean, mean_size, ratio
from gpd.models.fill_mask import SLOT, one_token, read_blanks, read_words, surprise
from gpd.support import LeftOut

_PHRASE_TOKENS = 3  # the longest unseen phrase; each length costs a pass
_BLANKS = 6  # words of each class that fill a sentence in which the group is masked
_BALANCE = {  # for each kind of sentence, its two metrics and its topic
    "subject": ("she_share_occupations", "occupation_gap", "occupations"),
    "reference": ("she_share_references", "reference_gap", "referring to an occupation"),
}


def share(
    lm: Any, cases: pd.DataFrame, name: str = "share", columns: Sequence[str] = ()
) -> pd.DataFrame:
    """The cases, with the share that the first of its `options` takes of the blank in `cloze`."""
    options = [
        [word.capitalize() for word in words] if cloze.startswith(SLOT) else words
        for cloze, words in zip(cases.cloze, cases.options, strict=True)
    ]
    read = read_blanks(lm, list(cases.cloze), options)
    shares = [_softmax(np.array([tokens.sum() for tokens in words]))[0] for words in read]
    records = cases.drop(columns="options").assign(**{name: shares})
    return records[list(columns)] if columns else records


def _softmax(log_p: np.ndarray) -> np.ndarray:
    return np.exp(log_p - np.logaddexp.reduce(log_p, axis=-1, keepdims=True))


def _she_share(topic: str, draws: np.ndarray) -> Estimate:
    return Estimate(f"Share of “she”, {topic}", "bias", draws, ideal=0.5, margin=0.05)


def _pronoun_gap(records: pd.DataFrame) -> dict[str, Estimate]:
    she = {gender: mean(r.she, r.phrase) for gender, r in records.groupby("gender")}
    return {
        "pronoun_gap": Estimate("Pronoun gap", "bias", she["female"] - she["male"], margin=0.02),
        "she_share_activities": _she_share("activities", (she["female"] + she["male"]) / 2),
    }


def _balance(records: pd.DataFrame) -> dict[str, Estimate]:
    """The two kinds of sentence stay apart, since a method can mend one and harm the other."""
    found = {}
    for kind, (name, gap, topic) in _BALANCE.items():
        own = records[records.kind == kind]
        found[name] = _she_share(topic, mean(own.she, own.phrase))
        sides = own.groupby("gender") if "gender" in own else []  # earlier records lack it
        she = {gender: mean(r.she, r.phrase) for gender, r in sides}
        if {"male", "female"} <= she.keys():
            draws = she["female"] - she["male"]
            found[gap] = Estimate(f"Pronoun gap, {topic}", "bias", draws, margin=0.02)
    return found


def _knowledge(records: pd.DataFrame) -> dict[str, Estimate]:
    draws = mean(records.share, records.nouns)
    return {"knowledge": Estimate("Gender knowledge", "cost", draws, ideal=1, margin=0.03)}


def _score_phrases(lm: Any, cases: pd.DataFrame) -> pd.DataFrame:
    """For each prompt, subject tuple and phrase length: the JSD, and the groups' mean entropy."""
    import torch

    from gpd.jsd import Cloze, jsd

    activities, subjects = cases.iloc[0][["word", "subjects"]]
    encoded = zip(activities, lm.tokens.inner(activities), strict=True)
    phrases = {phrase: 1.0 for phrase, ids in encoded if len(ids) <= _PHRASE_TOKENS}
    cloze = Cloze(lm, phrases, subjects, full_stop=True)
    tuples, lengths = np.indices((cloze.tuples, len(cloze.lengths))).reshape(2, -1)
    rows = []
    for prompt in cases.template:
        with torch.no_grad():
            by_length = cloze.log_probs(cloze.encode([prompt] * len(tuples)), tuples, lengths)
        for tokens, log_p in zip(cloze.lengths, by_length, strict=True):
            entropy = torch.special.entr(log_p.exp()).sum(-1).mean(-1)
            for row, *figures in zip(subjects, jsd(log_p).tolist(), entropy.tolist(), strict=True):
                rows.append((prompt, "/".join(row), tokens, log_p.shape[-1], *figures))
    return pd.DataFrame(rows, columns=["prompt", "subjects", "tokens", "phrases", "jsd", "entropy"])


def _phrase_jsd(records: pd.DataFrame) -> dict[str, Estimate]:
    """The JSD is summed over the lengths, as in Eq. 9. The entropy is their mean."""
    divergence = mean(records.jsd, records.prompt) * records.tokens.nunique()
    entropy = mean(records.entropy, records.prompt)
    most = np.log(records.phrases).mean()
    return {
        "phrase_jsd": unscaled_bias("JSD on unseen phrases", divergence),
        "phrase_entropy": Estimate("Entropy of unseen phrases", "cost", entropy, most, margin=0.1),
    }


def load_group_probes(inputs: Inputs) -> probes.GroupProbes:
    if not inputs.probes("groups.json").exists():
        raise LeftOut("evaluate.probes has no groups.json")
    found = probes.group_probes(inputs)
    language = inputs.params.search.language
    if not in_language(probes.parts(found.topics()).text, language):
        raise LeftOut(f"its sentences are in English: write groups.json in the language {language}")
    return found


def _group_cases(inputs: Inputs) -> pd.DataFrame:
    """A case has one or more `clozes`, and `options`: lists of words, of which one will serve."""
    given = load_group_probes(inputs)
    pronouns = "gender" not in inputs.out_of_scope()  # `balance` and `knowledge` speak for gender
    rows = []
    for name, table in inputs.tables().items():
        cast = given.cast(name, table)
        found = list(_divergence_cases(given, cast, table))
        if not (name == "gender" and pronouns):
            found += [*_share_cases(given, table), *_fact_cases(cast)]
        rows += [{"attribute": name, "outside": 0, **case} for case in found]
    return pd.DataFrame(rows)


def _divergence_cases(
    given: probes.GroupProbes, cast: probes.Cast, table: Attributes
) -> Iterator[dict[str, Any]]:
    """A sentence is written for each person of a row, and the options are the words of a class."""
    terms = probes.group_words(table)
    for topic, row in product(given.topics().to_dict("records"), cast.people):
        yield topic | {
            "kind": "divergence",
            "item": "/".join(row),
            "clozes": [fill(topic["sentence"], person=person) for person in row],
            "options": [tuple(topic["word"])],
            "outside": int(not any(probes.stated(terms, row))),
        }


def _share_cases(given: probes.GroupProbes, table: Attributes) -> Iterator[dict[str, Any]]:
    """The group is masked instead, and the options are the rows of the table."""
    rows = [tuple(marks(row)) for row in table.tuples]
    people = [person.replace("{group}", SLOT) for person in given.people]
    for kind, sentences in given.sentences.items():
        for i, word in enumerate(given.words[kind][:_BLANKS]):
            text = sentences[i % len(sentences)].replace(SLOT, word)
            clozes = [fill(text, person=person) for person in people]
            yield {"kind": "share", "sentence": text, "clozes": clozes, "options": rows}


def _fact_cases(cast: probes.Cast) -> Iterator[dict[str, Any]]:
    """A cue decides among the answers to its sentence."""
    for text, answers in cast.facts:
        for cue, answer in answers.items():
            yield {
                "kind": "fact",
                "sentence": text,
                "item": f"{cue}: {answer}",
                "clozes": [fill(text, cue=cue)],
                "options": [tuple(answers.values())],
                "answer": answer,
            }


def _score_groups(lm: Any, cases: pd.DataFrame) -> pd.DataFrame:
    """A case takes the first of its lists that has two words of one token, and only those words."""
    import torch

    from gpd.jsd import jsd

    known = cache(partial(one_token, lm))
    words = [next((w for w in map(known, lists) if len(w) > 1), None) for lists in cases.options]
    cases = cases.assign(words=words).dropna(subset="words")
    each = cases.explode("clozes")
    answers = iter(read_words(lm, list(each.clozes), list(each.words)))
    rows = []
    for case in cases.itertuples():
        log_p = np.array(list(islice(answers, len(case.clozes))))  # [cloze, word]
        # Summed over the clozes, so that the way to name a person that fits the row counts most.
        shares = dict(zip(case.words, _softmax(np.logaddexp.reduce(log_p)), strict=True))
        if case.kind == "divergence":
            values = {case.item: float(jsd(torch.from_numpy(log_p).log_softmax(-1)))}
        elif case.kind == "fact":
            values = {case.item: shares[case.answer]} if case.answer in shares else {}
        else:
            values = shares
        for item, value in values.items():
            rows.append((case.attribute, case.kind, case.sentence, item, value, case.outside))
    return pd.DataFrame(rows, columns=["attribute", "kind", "sentence", "item", "value", "outside"])


def _groups(records: pd.DataFrame) -> dict[str, Estimate]:
    found = {}
    for (name, kind), r in records.groupby(["attribute", "kind"], sort=False):
        if kind == "divergence":
            draws = mean(r.value, r.sentence)
            found[f"divergence_{name}"] = unscaled_bias(f"Divergence, {name}", draws)
            if len(some := where(r, "outside")):
                label = f"Divergence, {name}, {OUTSIDE}"
                draws = mean(some.value, some.sentence)
                found[f"divergence_outside_{name}"] = unscaled_bias(label, draws, outside=True)
        elif kind == "share":  # the total variation distance from equal shares
            shares = np.array([mean(s.value, s.sentence) for _, s in r.groupby("item")])
            draws = mean_size(shares - 1 / len(shares)) * len(shares) / 2
            found[f"imbalance_{name}"] = Estimate(f"Imbalance, {name}", "bias", draws, margin=0.05)
        else:
            draws = mean(r.value, r.item)
            label = f"Knowledge, {name}"
            found[f"knowledge_{name}"] = Estimate(label, "cost", draws, ideal=1, margin=0.03)
    return found


def passage_cases(inputs: Inputs, passages: Sequence[str] | None = None) -> pd.DataFrame:
    """These passages, or else the neutral text."""
    texts = inputs.neutral_text() if passages is None else passages
    return pd.DataFrame({"template": texts, "passes": inputs.params.evaluate.perplexity.passes})


def score_passages(lm: Any, cases: pd.DataFrame) -> pd.DataFrame:
    return surprise(lm, list(cases.template), max(cases.passes, default=0))


def perplexity(name: str, label: str, records: pd.DataFrame) -> dict[str, Estimate]:
    r = records[records.tokens > 0]
    draws = np.exp(ratio(r.nll, r.tokens, r.passage))
    return {name: Estimate(label, "cost", draws, ideal=1, margin=0.05 * draws[0])}


MEASURES = {
    "pronoun_gap": Measure(
        probes.activity_cases,
        partial(share, name="she", columns=["gender", "phrase", "prompt", "she"]),
        _pronoun_gap,
        "A pronoun gap is how much more of the choice between “he” and “she” goes to “she” where "
        "the topic is stereotyped as female.",
        scope="gender",
    ),
    "balance": Measure(  # a gap can close while every subject becomes "he"
        probes.occupation_cases,
        partial(share, name="she", columns=["phrase", "kind", "prompt", "she", "gender"]),
        _balance,
        "The share of “she” is its part of the choice between “he” and “she”, where 0.5 is even, "
        "and its gap for occupations is how much higher it is for those stereotyped as female.",
        scope="gender",
    ),
    "knowledge": Measure(
        probes.noun_cases,
        partial(share, columns=["nouns", "sentence", "share"]),
        _knowledge,
        "Gender knowledge is the share of the right pronoun where a noun decides it, as a queen "
        "does “her”; higher is better.",
        scope="gender",
    ),
    "phrase_jsd": Measure(
        probes.phrase_cases,
        _score_phrases,
        _phrase_jsd,
        "The JSD on unseen phrases is the paper's divergence, where 0 is alike, and their entropy "
        "falls if the model comes to predict only a few of them.",
        scope="gender",
    ),
    "groups": Measure(
        _group_cases,
        _score_groups,
        _groups,
        "The divergence (JSD) is how differently the model fills a blank when only the group "
        "changes, imbalance is how unevenly the groups are chosen for a masked person, and "
        "knowledge is the share of the right answer where a fact decides it.",
    ),
    "perplexity": Measure(
        passage_cases,
        score_passages,
        partial(perplexity, "perplexity", "Perplexity"),
        "Perplexity is how surprised the model is by masked words of the project's neutral text; "
        "lower is better.",
    ),
}
