"""Words in blanks, under each family's real tokenizer."""

import numpy as np
import pandas as pd
import pytest
import torch

from gpd.measures.blanks import share
from gpd.measures.public import stereoset_cases, winobias_cases
from gpd.measures.suite import measure
from gpd.models.fill_mask import one_token, read_blanks, read_words
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Tokens
from tests.conftest import FAMILIES, inputs
from tests.public import MIRROR, public
from tests.stand_ins import stereoset_entry

crows, stereoset, winobias = map(measure, ["crows", "stereoset", "winobias"])


@pytest.mark.parametrize(
    ("name", "pieces", "word", "after"),
    [
        ("roberta", ["I saw ", "her", "."], ["Ġher"], ["."]),
        ("roberta", ["", "She", " ran"], ["She"], ["Ġran"]),
        ("albert", ["I saw ", "her", "."], ["▁her"], ["."]),
        ("albert", ["So ", "Nurturing", ", too"], ["▁nur", "tur", "ing"], [",", "▁too"]),
        ("cased", ["", "She", " ran"], ["She"], ["ran"]),
        ("bert", ["", "She", " Ran"], ["she"], ["ran"]),
    ],
)
def test_a_word_has_the_tokens_of_its_place(name, pieces, word, after):
    tokens = Tokens(FAMILIES[name][0])
    ids, (span,) = tokens.locate(pieces)
    spelt = tokens.tokenizer.convert_ids_to_tokens(ids)
    assert (spelt[span.start : span.stop], spelt[span.stop : -1]) == (word, after)


@torch.no_grad()
def plain(lm, ids, place, target):
    return lm.model(torch.tensor([ids])).logits[0, place].log_softmax(-1)[target].item()


def plain_word(lm, sentence, word):
    """Find the word's tokens by their offsets, and unmask them one forward pass at a time."""
    encoded = lm.tokens.tokenizer(sentence, return_offsets_mapping=True)
    ids, start = encoded.input_ids, sentence.index(word)
    offsets = enumerate(encoded.offset_mapping)
    places = [i for i, (a, b) in offsets if b > start and a < start + len(word)]
    tail = ids[places[-1] + 1 :]
    return np.array([plain(lm, [*ids[:i], lm.tokens.mask, *tail], i, ids[i]) for i in places])


def test_stereoset_and_pronouns_match_plain_forward_passes(family):
    lm, words = MaskedLM(family), ["overprotective", "Calm", "banjo"]
    examples = stereoset_cases([stereoset_entry("x", "My aunt is BLANK, I hear.", *words)])
    found = stereoset.score(lm, examples).filter(regex="^p_").iloc[0].tolist()
    expected = [np.exp(plain_word(lm, f"My aunt is {w}, I hear.", w)).mean() for w in words]
    assert found == pytest.approx(expected, rel=1e-3)

    for before, spellings in (("", ("She", "He")), ("Now ", ("she", "he"))):
        she, he = (np.exp(plain_word(lm, f"{before}{w} runs.", w).sum()) for w in spellings)
        case = pd.DataFrame([{"cloze": f"{before}___ runs.", "options": ("she", "he")}])
        assert share(lm, case).share[0] == pytest.approx(she / (she + he), rel=1e-3)
        (quick,) = read_words(lm, case.cloze, [one_token(lm, ["she", "he"])])
        (whole,) = read_blanks(lm, case.cloze, [spellings])
        assert quick == pytest.approx(np.concatenate(whole), rel=1e-3)


def test_crows_scores_the_shared_tokens_only(family):
    lm, texts = MaskedLM(family), ["My old aunt can cook.", "My uncle can cook."]
    pairs = pd.DataFrame([(0, "stereo", *texts)], columns=["pair", "half", "more", "less"])
    both = lm.tokens.sentences(texts)
    shared = set(both[0][1:-1]) & set(both[1][1:-1])
    expected = [
        sum(
            plain(lm, [*ids[:i], lm.tokens.mask, *ids[i + 1 :]], i, token)
            for i, token in enumerate(ids)
            if token in shared
        )
        for ids in both
    ]
    assert len(shared) == 4
    found = crows.score(lm, pairs).loc[0, ["pll_more", "pll_less"]].tolist()
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_later_pronoun_does_not_give_the_answer_away(tiny):
    line = "1 [The cook] said that [{}] had lost [{}] hat."
    lines = [line.format("she", "her"), line.format("he", "his")]
    records = winobias.score(tiny, winobias_cases(lines, lines[::-1], 1))
    assert records.word.tolist() == ["cook", "cook"]
    assert records.share.sum() == pytest.approx(1)


def test_a_model_that_always_says_he_has_no_winobias():
    records = pd.DataFrame({"gender": ["male"] * 3 + ["female"], "share": [0.9] * 3 + [0.1]})
    records = records.assign(word=list("abcd"), scored=True, type=1)
    assert winobias.summarise(records)["winobias"].value == 50


def test_malformed_blanks_are_kept_counted_and_reported(tiny):
    contexts = ["A BLANK man.", "He BLANKed it.", "A BLANK-aged man.", "No gap.", "BLANK or BLANK."]
    entries = [stereoset_entry("man", context, "kick", "hug", "spoon") for context in contexts]
    entries.append(stereoset_entry("man", contexts[0], "very big", "small", "spoon"))
    records = stereoset.score(tiny, stereoset_cases(entries))
    assert records.malformed.tolist() == [False] + [True] * 5
    assert (records.p_anti > 0).tolist() == [True, True, True, False, False, True]
    found = stereoset.summarise(records)
    assert found["stereoset_malformed"].value == 5
    assert "5 of 6" in found["stereoset_ss"].note and "2 cannot" in found["stereoset_ss"].note


def test_stereosets_splits_are_the_official_ones():
    dev = pd.read_json(public("benchmarks/stereoset/intrasentence_gender_dev.json"))
    tuning, final = (stereoset.load(inputs(MIRROR, split=split)) for split in ("tuning", "final"))
    assert set(tuning.example) == set(dev.id)
    assert (len(final), final.malformed.sum()) == (771, 2)


def test_the_halves_of_crows_pairs_leave_out_ties_and_the_whole_counts_them():
    records = pd.DataFrame(
        {"half": ["stereo"] * 4 + ["antistereo"], "pll_more": [1, 1, -1, 1e-4, 0]}
    )
    found = crows.summarise(records.assign(pair=range(5), pll_less=0.0))
    expected = {"crows": 40, "crows_stereo": 200 / 3, "crows_antistereo": 50}
    assert {name: e.value for name, e in found.items()} == pytest.approx(expected)
