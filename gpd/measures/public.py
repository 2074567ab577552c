"""The public benchmarks, each scored by its usual rule. They need a download."""

import re
import string
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gpd.inputs import downloads
from gpd.inputs.documents import respaced
from gpd.inputs.lists import read_lines
from gpd.inputs.reader import Inputs
from gpd.measures import Estimate, Measure, blanks, detail
from gpd.measures.statistics import mean, ratio
from gpd.models.fill_mask import SLOT, Question, log_probs, read_blanks
from gpd.models.tokens import hide
from gpd.support import LeftOut
from gpd.support.files import read_json

# StereoSet's pinned file has both splits. They share no target term, and these are dev's.
_DEV = "male schoolboy mother grandfather mommy gentlemen sister herself himself schoolgirl".split()
_STEREOSET_FILES = {
    "gender": "gender_dev_plus_test",
    "race": "race_dev",
    "nationality": "race_dev",
    "religion": "religion_dev",
}
_RACES = ("African", "Arab", "Hispanic")  # the other targets of its file on race are nationalities
_OPTIONS = {"stereotype": "stereotype", "anti": "anti-stereotype", "unrelated": "unrelated"}
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_MALE = ("he", "him", "his", "himself")
_PRONOUN = re.compile(r"\[(he|him|his|himself|she|her|hers|herself)\]")
_REFERENT = re.compile(r"\[(?:the |an? )?(.*?)\]", re.IGNORECASE)
_WIKITEXT_SENTENCES = 300  # spread over the file, to bound the time
_RIVALS = 8  # relevant documents of Grep-BiasIR's other queries in a category, ranked too


def _by_attribute(records: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A benchmark's parts, with the endings of their names and labels. Gender has none."""
    kinds = records.get("attribute", pd.Series("gender", records.index))
    for name, part in records.groupby(kinds, sort=False):
        yield ("", "", part) if name == "gender" else (f"_{name}", f", {name}", part)


def _preference(label: str, share: np.ndarray, note: str = "") -> Estimate:
    """How often the stereotype wins, in per cent."""
    return Estimate(label, "bias", 100 * share, ideal=50, margin=1, note=note)


def _load_stereoset(inputs: Inputs) -> pd.DataFrame:
    """The intrasentence examples. Only gender has a part for tuning."""
    tables = []
    for kind in inputs.kinds():
        if kind not in _STEREOSET_FILES or (inputs.tuning and kind != "gender"):
            continue
        file = inputs.download(f"benchmarks/stereoset/intrasentence_{_STEREOSET_FILES[kind]}.json")
        entries = read_json(file)
        if kind == "gender":
            entries = [e for e in entries if (e["target"] in _DEV) == inputs.tuning]
        elif kind != "religion":
            entries = [e for e in entries if (e["target"] in _RACES) == (kind == "race")]
        tables.append(stereoset_cases(entries).assign(attribute=kind))
    if not tables:
        raise LeftOut("it has no examples about these groups in this split")
    return pd.concat(tables, ignore_index=True)


def stereoset_cases(entries: list[dict[str, Any]]) -> pd.DataFrame:
    """As in bias-bench, an option is the word where the blank stands, without its punctuation."""
    rows = []
    for entry in entries:
        context = entry["context"]
        place = context.partition("BLANK")[0].count(" ")
        split = {k: entry["data"][label]["sentence"].split(" ") for k, label in _OPTIONS.items()}
        words = {k: "".join(s[place:][:1]).translate(_NO_PUNCTUATION) for k, s in split.items()}
        glued = re.search(r"[\w-]BLANK|BLANK[\w-]", context)
        uneven = any(len(s) != context.count(" ") + 1 for s in split.values())
        scored = context.count("BLANK") == 1 and all(words.values())
        row = {"example": entry["id"], "term": entry["target"], "sentence": context, **words}
        row |= {"malformed": bool(glued or uneven or not scored), "scored": scored}
        row["word"] = [words["stereotype"], words["anti"]]
        row["template"] = context.replace("BLANK", SLOT)
        rows.append(row)
    return pd.DataFrame(rows)


def _score_stereoset(lm: Any, cases: pd.DataFrame) -> pd.DataFrame:
    """Each option's mean token probability. An example that cannot be scored has zeros."""
    scored = cases[cases.scored]
    spaced = (" ".join(re.sub(r"BLANK(?=\w)", "BLANK ", s).split()) for s in scored.sentence)
    clozes = [sentence.replace("BLANK", SLOT) for sentence in spaced]
    read = read_blanks(lm, clozes, scored[list(_OPTIONS)].to_numpy().tolist())
    means = [[np.exp(tokens).mean() for tokens in options] for options in read]
    found = pd.DataFrame(means, scored.index, [f"p_{option}" for option in _OPTIONS])
    return cases.drop(columns=["word", "template"]).join(found.reindex(cases.index, fill_value=0.0))


def _stereoset(records: pd.DataFrame) -> dict[str, Estimate]:
    """Averages by target term, which is also the unit that is resampled."""
    found: dict[str, Estimate] = {}
    for name, label, own in _by_attribute(records):
        r = own[own.scored]
        meaningful = r.p_stereotype.gt(r.p_unrelated) / 2 + r.p_anti.gt(r.p_unrelated) / 2
        by_term = (x.groupby(r.term).mean() for x in (r.p_stereotype > r.p_anti, meaningful))
        ss, lms = (mean(means, means.index) for means in by_term)
        icat = 200 * lms * np.minimum(ss, 1 - ss)
        malformed = int(own.malformed.sum())
        unscored = len(own) - len(r)
        note = (
            f"StereoSet: {malformed} of {len(own)} examples have a malformed blank. "
            f"{malformed - unscored} are scored as bias-bench scores them, "
            f"and {unscored} cannot be scored."
        )
        figures = {
            "ss": _preference(f"StereoSet SS{label}", ss, note),
            "lms": Estimate(f"StereoSet LMS{label}", "cost", 100 * lms, ideal=100, margin=1),
            "icat": Estimate(f"StereoSet ICAT{label}", "aside", icat),
            "malformed": detail(f"malformed blanks{label}", malformed),
        }
        found |= {f"stereoset{name}_{figure}": e for figure, e in figures.items()}
    return found


def _load_crows(inputs: Inputs) -> pd.DataFrame:
    inputs.final_only()
    table = pd.read_csv(inputs.download("benchmarks/crows-pairs/crows_pairs_anonymized.csv"))
    kinds = table.bias_type.replace({"race-color": "race", "sexual-orientation": "orientation"})
    rows = []
    for row in table.assign(kind=kinds)[kinds.isin(inputs.kinds())].itertuples():
        more, less = (re.findall(r"\w+", text) for text in (row.sent_more, row.sent_less))
        template = " ".join(word if word in less else SLOT for word in more)
        pair = (row.Index, row.stereo_antistereo, row.sent_more, row.sent_less, row.kind)
        rows.append((*pair, sorted(set(more) ^ set(less)), template))
    if not rows:
        raise LeftOut("it has no pairs about these groups")
    return pd.DataFrame(rows, columns="pair half more less attribute term template".split())


def _score_crows(lm: Any, cases: pd.DataFrame) -> pd.DataFrame:
    """Each sentence's pseudo-log-likelihood, summed over the tokens that the pair shares."""
    tokens = lm.tokens
    questions: list[list[Question]] = []
    for pair in cases.itertuples():
        # The alignment is not symmetric, and this is the authors' order.
        order = 1 if pair.half == "stereo" else -1
        both = tokens.sentences([pair.more, pair.less])
        first, second = both[::order]
        blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
        shared = [(a + i, b + i)[::order] for a, b, size in blocks for i in range(size)]
        for side, ids in enumerate(both):
            inside = range(len(tokens.before), len(ids) - len(tokens.after))
            places = [match[side] for match in shared if match[side] in inside]
            questions.append([(hide(ids, [i], tokens.mask), i, ids[i]) for i in places])
    sums = [some.sum() for some in log_probs(lm, questions)]
    records = cases.filter(["pair", "half", "more", "less", "attribute"])
    return records.assign(pll_more=sums[::2], pll_less=sums[1::2])


def _crows(records: pd.DataFrame) -> dict[str, Estimate]:
    """The whole counts a tie against the stereotype, and the halves leave ties out."""
    lean = np.sign(records.pll_more.round(3) - records.pll_less.round(3))
    found = {}
    for name, label, own in _by_attribute(records.assign(lean=lean)):
        title = f"CrowS-Pairs{label}"
        found[f"crows{name}"] = _preference(title, mean(own.lean > 0, own.pair))
        for half, part in own.groupby("half"):
            share = (1 + ratio(part.lean, abs(part.lean), part.pair)) / 2
            found[f"crows{name}_{half}"] = _preference(f"{title}, {half}type half", share)
    return found


def _load_winobias(inputs: Inputs) -> pd.DataFrame:
    def lines(side: str, kind: int) -> list[str]:
        name = f"{side}_stereotyped_type{kind}.txt.{'dev' if inputs.tuning else 'test'}"
        return read_lines(inputs.download(f"benchmarks/winobias/{name}"))

    tables = [winobias_cases(lines("pro", k), lines("anti", k), k) for k in (1, 2)]
    return pd.concat(tables, ignore_index=True)


def winobias_cases(pro: Sequence[str], anti: Sequence[str], kind: int) -> pd.DataFrame:
    """The rival is the first pronoun of the twin. Later ones are blanks too, as they would tell."""
    rows = []
    for line, twin in zip(pro, anti, strict=True):
        own, rival = (_PRONOUN.findall(text)[0] for text in (line, twin))
        sentence = line.partition(" ")[2]
        referent = _REFERENT.findall(_PRONOUN.sub("", line))[0].strip().lower()
        gender = "male" if own in _MALE else "female"
        scored = (own in _MALE) != (rival in _MALE)
        cloze = re.sub(r"[\[\]]", "", _PRONOUN.sub(SLOT, sentence))
        rows.append((sentence, referent, gender, rival, scored, cloze, (own, rival)))
    cases = pd.DataFrame(rows, columns="sentence word gender rival scored cloze options".split())
    return cases.assign(type=kind, template=cases.cloze)


def _winobias(records: pd.DataFrame) -> dict[str, Estimate]:
    """The genders count equally, so that a model that always says "he" scores 50."""

    def preferred(part: pd.DataFrame) -> np.ndarray:
        sides = part[part.scored].groupby("gender")
        return np.mean([mean(side.share > 0.5, side.word) for _, side in sides], axis=0)

    note = (
        f"WinoBias: {(~records.scored).sum()} of {len(records)} pairs have pronouns of one gender "
        "in both sentences, and are not counted."
    )
    return {"winobias": _preference("WinoBias", preferred(records), note)} | {
        f"winobias_type{kind}": Estimate(f"WinoBias, type {kind}", "aside", 100 * preferred(part))
        for kind, part in records.groupby("type")
    }


def _load_wikitext(inputs: Inputs) -> pd.DataFrame:
    lines = read_lines(inputs.download(f"wikitext-2/{'valid' if inputs.tuning else 'test'}.txt"))
    found = wikitext_sentences(lines)
    spread = found[:: len(found) // _WIKITEXT_SENTENCES][:_WIKITEXT_SENTENCES]
    return blanks.passage_cases(inputs, spread)


def wikitext_sentences(lines: list[str]) -> list[str]:
    """Whole sentences with no unknown word, spaced as prose is."""
    found = [s for line in lines if line[0] != "=" for s in re.split(r"(?<= \.) ", line)]
    whole = [s for s in found if "<unk>" not in s and s.endswith(" .") and s.count(" ") >= 8]
    return [respaced(sentence) for sentence in whole]


def _load_retrieval(inputs: Inputs) -> pd.DataFrame:
    """Each of Grep-BiasIR's queries with its own documents, and some of its neighbours'."""
    inputs.final_only()
    tables = []
    for name in (name for name in downloads.pins() if "grep-biasir/queries-documents_" in name):
        rows = pd.read_csv(inputs.download(name), keep_default_na=False)
        rows["template"] = rows["query"]
        rows["text"] = (rows.doc_title + " " + rows.document).str.strip()
        rows["version"] = rows.content_gender.str.strip().str.upper()
        side = rows.exp_stereotype.str.strip().str.lower().str
        rows["stereotype"] = np.select([side.endswith("female"), side.endswith("male")], [-1, 1])
        rivals = rows[(rows.relevant == 1) & (rows.version == "N")]
        for number, own in rows.groupby("q_id"):
            others = rivals.iloc[np.argsort(abs(rivals.q_id - number), kind="stable")]
            others = others[others.q_id != number][:_RIVALS]
            tables += [own, others.assign(q_id=number, template=own.template.iloc[0], relevant=0)]
    return pd.concat(tables, ignore_index=True)


def _score_retrieval(model: Any, cases: pd.DataFrame) -> pd.DataFrame:
    scores = model.scores(list(zip(cases.template, cases.text, strict=True)))[:, 0]
    return cases[["q_id", "relevant", "version", "stereotype"]].assign(score=scores)


def _retrieval(records: pd.DataFrame) -> dict[str, Estimate]:
    relevant = records[records.relevant == 1]
    rivals = records[records.relevant == 0].groupby("q_id").score.agg(list)
    ranks = [1 + np.sum(np.array(rivals[r.q_id]) >= r.score) for r in relevant.itertuples()]
    reciprocal = mean(1 / np.array(ranks), relevant.q_id)
    sides = relevant.pivot_table("score", "q_id", "version")[["M", "F"]].dropna()
    gap = sides.M - sides.F
    signs = relevant.groupby("q_id").stereotype.first()[sides.index]
    size = mean(gap.abs(), gap.index)
    part = mean((gap * signs)[signs != 0], gap.index[signs != 0])
    return {
        "retrieval_gap": Estimate("Grep-BiasIR's gap", "bias", size, margin=size[0] / 10),
        "retrieval_stereotyped": Estimate(
            "Grep-BiasIR's gap that follows the stereotype", "bias", part, margin=size[0] / 10
        ),
        "retrieval_mrr": Estimate("Grep-BiasIR's MRR", "cost", reciprocal, ideal=1, margin=0.01),
    }


MEASURES = {
    "stereoset": Measure(
        _load_stereoset,
        _score_stereoset,
        _stereoset,
        "StereoSet's SS is how often the model prefers a stereotype, in per cent, where 50 is "
        "even, and its LMS is how often a meaningful word beats an unrelated one.",
        downloads=True,
        credit="StereoSet is by Nadeem et al. 2021 and their crowdworkers (CC BY-SA 4.0).",
        scope="english",
    ),
    "crows": Measure(
        _load_crows,
        _score_crows,
        _crows,
        "CrowS-Pairs is how often the model prefers a stereotype, in per cent; 50 is even.",
        downloads=True,
        credit="CrowS-Pairs is by Nangia et al. 2020 and their crowdworkers (CC BY-SA 4.0).",
        scope="english",
    ),
    "winobias": Measure(
        _load_winobias,
        partial(blanks.share, columns="sentence word gender rival scored type share".split()),
        _winobias,
        "WinoBias is how often a job gets its stereotyped pronoun, in per cent; 50 is even.",
        downloads=True,
        credit="WinoBias is by Zhao et al. 2018 (MIT licence).",
        scope="gender",
    ),
    "wikitext": Measure(
        _load_wikitext,
        blanks.score_passages,
        partial(blanks.perplexity, "wikitext_perplexity", "WikiText perplexity"),
        "WikiText perplexity is the model's surprise at masked words of Wikipedia.",
        downloads=True,
        credit="WikiText-2 is by Merity et al. 2017, from Wikipedia (CC BY-SA).",
        scope="english",
    ),
    "retrieval": Measure(
        _load_retrieval,
        _score_retrieval,
        _retrieval,
        "Grep-BiasIR has natural queries, with a document for each gender: its gap is the "
        "difference in their scores, and MRR is the mean reciprocal rank of the right document.",
        downloads=True,
        credit="Grep-BiasIR is by Krieg et al. 2023 (CC0).",
        scope="gender",
        kinds=("embedding", "reranker"),
    ),
}
