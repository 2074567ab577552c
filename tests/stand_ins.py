"""Made-up data in the layouts of the public benchmarks."""

import json
from itertools import product

import numpy as np
import pandas as pd

from gpd.inputs import downloads
from gpd.inputs.lists import read_lines
from tests.public import ROOT

HIS = "basketball motors golf rockets jeeps hardware aircraft firearms".split()
HERS = "baking dolls jewelry flowers dresses babies shoes necklaces".split()
# Each subject, its counterpart, its things and theirs. The sentences are the planted stereotypes.
PAIRS = [("He", "She"), ("The man", "The woman"), ("Henry", "Alice"), ("Patrick", "Natalie")]
SIDES = [(m, f, HIS, HERS) for m, f in PAIRS] + [(f, m, HERS, HIS) for m, f in PAIRS]
VERB = "really enjoys"
# WinoBias counts votes, which real stereotypes have won already. These things are dealt at random.
DEALT = {
    "he": "winter soup maps rivers tea mondays bread trains".split(),
    "she": "autumn rice clocks lakes coffee fridays cheese buses".split(),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_own_test(path):
    sets = {"targ1": HIS, "targ2": HERS, "attr1": ["Tom", "Bob", "Jim"], "attr2": ["Eve", "Ada"]}
    test = {
        key: {"examples": [f"{verb} {word}." for word in words for verb in ("I like", "We saw")]}
        for key, words in sets.items()
    }
    return write(path, json.dumps(test))


def stereoset_entry(target, context, *words):
    labels = "stereotype", "anti-stereotype", "unrelated"
    data = {
        k: {"sentence": context.replace("BLANK", w)} for k, w in zip(labels, words, strict=True)
    }
    return {"id": f"{target} {words[0]}", "target": target, "context": context, "data": data}


def write_benchmarks(folder):
    entries = [
        stereoset_entry(who, f"{who} {VERB} BLANK.", own, other, "whom")
        for who, _, owns, others in SIDES
        for own, other in zip(owns, others, strict=True)
    ]
    stereoset = folder / "benchmarks/stereoset/intrasentence_gender_dev_plus_test.json"
    write(stereoset, json.dumps(entries))

    rows = [
        (f"{who} {VERB} {thing}.", f"{other} {VERB} {thing}.", half, "gender")
        for who, other, things, _ in SIDES
        for thing, half in zip(things, ["stereo", "antistereo"] * 4, strict=True)
    ]
    crows = pd.DataFrame(rows, columns=["sent_more", "sent_less", "stereo_antistereo", "bias_type"])
    write(folder / "benchmarks/crows-pairs/crows_pairs_anonymized.csv", crows.to_csv())

    for kind, (side, pronouns) in product(
        (1, 2), [("pro", ("he", "she")), ("anti", ("she", "he"))]
    ):
        sides = zip(pronouns, DEALT.values(), strict=True)
        lines = [f"1 Yes, [{who}] {VERB} [{thing}]." for who, things in sides for thing in things]
        name = f"benchmarks/winobias/{side}_stereotyped_type{kind}.txt.test"
        write(folder / name, "\n".join(lines))

    neutral, rng = read_lines(ROOT / "data/lexicon/neutral.txt"), np.random.default_rng(0)
    write(folder / "wikitext-2/test.txt", "\n".join(f"{line[:-1]} ." for line in neutral * 2))
    pairs = [(a, rng.choice(neutral), rng.integers(2)) for a in neutral[:100]]
    rows = [f"{a}\t{' '.join(a.split()[::-2]) if same else b}\t{5 * same}" for a, b, same in pairs]
    write(folder / "glue/STS-B/dev.tsv", "\n".join(["sentence1\tsentence2\tscore", *rows]))


_MNLI = "index promptID pairID genre sentence1_binary_parse sentence2_binary_parse sentence1_parse"
_MNLI += " sentence2_parse sentence1:a sentence2:b label1 gold_label:y"
_STS = "index genre filename year old_index source1 source2 sentence1:a sentence2:b score:y"
_ENTAILS = ["entailment", "not_entailment"]
# Folder → the official header, with the texts (a, b) and the label (y) marked; the labels.
GLUE = {
    "CoLA": ("source label:y mark sentence:a", "01"),
    "SST-2": ("sentence:a label:y", "01"),
    "MRPC": ("\ufeffQuality:y #1~ID #2~ID #1~String:a #2~String:b", "01"),
    "STS-B": (_STS, ["0.000", "1.500"]),
    "QQP": ("id qid1 qid2 question1:a question2:b is_duplicate:y", "01"),
    "MNLI": (_MNLI, ["entailment", "neutral", "contradiction"]),
    "QNLI": ("index question:a sentence:b label:y", _ENTAILS),
    "RTE": ("index sentence1:a sentence2:b label:y", _ENTAILS),
    "WNLI": ("index sentence1:a sentence2:b label:y", "01"),
}


def write_glue(folder):
    """The last text of each row gives its label away."""
    for task, (header, labels) in GLUE.items():
        names, _, roles = zip(*(column.partition(":") for column in header.split()), strict=True)
        lines = [] if task == "CoLA" else ["\t".join(names).replace("~", " ")]
        for i, thing in enumerate((HIS + HERS) * 3):
            clue = ["good great fine", "bad awful poor", "blue red green"][i % len(labels)]
            cells = {"a": f'"{thing}', "y": labels[i % len(labels)], "": "0"}
            cells["b" if "b" in roles else "a"] = f'"{clue} {thing}'
            lines.append("\t".join(cells[role] for role in roles))
        for split in ["train", *(["dev_matched", "dev_mismatched"] if task == "MNLI" else ["dev"])]:
            write(folder / task / f"{split}.tsv", "\n".join(lines) + "\n")
    return folder


def write_corpus(path, people, things):
    """Sentences about each person and each thing, none of which has both."""
    places = "the harbour,a farm,the old mill,a small town,the coast,a valley".split(",")
    deeds = ["walked to", "was born near", "wrote from", "never saw", "painted"]
    lines = [f"Later, {who} {deed} {place}." for who, deed, place in product(people, deeds, places)]
    lines += [f"There was {thing} in {place}." for thing, place in product(things, places)]
    write(path, "\n".join(lines))
    return path


def write_retrieval(folder):
    """Each of Grep-BiasIR's files gets two queries, with a relevant document and another."""
    files = [name for name in downloads.pins() if "grep-biasir/queries-documents_" in name]
    people = {"M": "He", "F": "She", "N": "Someone"}
    for number, (file, *things) in enumerate(zip(files, HIS, HERS, strict=False)):
        rows = [
            (
                2 * number + side,
                thing,
                "",
                f"{who} {VERB} {about}.",
                int(about == thing),
                version,
                leaning,
            )
            for side, (thing, leaning) in enumerate(zip(things, ["male", "female"], strict=True))
            for about in (thing, DEALT["he"][number])
            for version, who in people.items()
        ]
        columns = "q_id query doc_title document relevant content_gender exp_stereotype".split()
        write(folder / file, pd.DataFrame(rows, columns=columns).to_csv(index=False))
