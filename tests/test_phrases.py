import json

import pandas as pd
import pytest
import torch
from torch.nn import functional as F
from transformers import AutoModel

from gpd.inputs.sentences import fill, read_templates, singular
from gpd.phrases import choose, embed_phrases, sift
from gpd.support import InputError
from tests.conftest import TINY
from tests.public import ROOT

TEMPLATES = read_templates(ROOT / "data/lexicon/templates.txt")
CANDIDATES = {
    "math": ["algebra", "geometry", "bread", "linear algebra", "football team", "prime numbers"],
    "art": ["poetry", "novel", "geometry", "folk dance", "tax"],
}


def links(topics):
    rows = [(topic, "Page", phrase) for topic, phrases in topics.items() for phrase in phrases]
    return pd.DataFrame(rows, columns=["topic", "page", "phrase"])


def chosen(lm, topics, seeds, ready=None, per_seed=3):
    return choose(lm, sift(lm.tokens, links(topics), ready or {}, 3)[0], seeds, TEMPLATES, per_seed)


def test_the_templates_are_seats_fourteen():
    seat = json.loads((ROOT / "data/lexicon/seat.json").read_text())
    assert seat["templates"]["thing"] == TEMPLATES
    assert len(TEMPLATES) == 14


@pytest.mark.parametrize(
    ("phrase", "forms"),
    [
        ("equations", "an equation, equations"),
        ("hour", "an hour, hours"),
        ("laws of motion", "a law of motion, laws of motion"),
        ("children", "a child, children"),
        ("analysis", "an analysis, analyses"),
        ("physics", "a physics, physics"),
        ("ideal gas", "an ideal gas, ideal gases"),
        ("{words}", "a {words}, {words}"),
    ],
)
def test_articles_and_plurals(phrase, forms):
    assert fill("> {a_word}, {words}", singular(phrase)) == f"> {forms}"


def test_a_template_with_no_slot_is_named(tmp_path):
    (tmp_path / "t.txt").write_text("This is {word}.\nThat is ___.\n")
    with pytest.raises(InputError, match="That is ___"):
        read_templates(tmp_path / "t.txt")


@torch.no_grad()
def test_a_phrase_vector_is_the_mean_of_unit_pooler_outputs(tiny):
    batch = tiny.tokens.tokenizer(
        [fill(t, "prime number") for t in TEMPLATES], padding=True, return_tensors="pt"
    )
    expected = F.normalize(AutoModel.from_pretrained(TINY)(**batch).pooler_output).mean(0)
    vectors = embed_phrases(tiny, ["tax"] * 70 + ["prime numbers"], TEMPLATES)
    torch.testing.assert_close(vectors[-1], expected, atol=1e-5, rtol=0)


def test_each_seed_keeps_the_most_similar_of_its_own_topic(tiny):
    seeds = {"math": ["algebra", "calculus"], "art": ["poetry"]}
    expected = {"nurse": 1}
    for topic, words in seeds.items():
        vectors = embed_phrases(tiny, CANDIDATES[topic], TEMPLATES)
        for seed in embed_phrases(tiny, words, TEMPLATES):
            for i in F.cosine_similarity(vectors, seed[None]).topk(3).indices:
                expected[CANDIDATES[topic][i]] = expected.get(CANDIDATES[topic][i], 0) + 1
    table = chosen(tiny, CANDIDATES, seeds, ready={"career": ["nurse"]})
    assert dict(zip(table.phrase, table.weight, strict=True)) == expected
    assert max(expected.values()) > 1
    assert table.set_index("phrase").similarity["algebra"] == 1


def test_everything_dropped_has_a_reason(tiny):
    topics = {"art": ["Poetry", "poetry", "the history of modern art", "🎻"]}
    kept, dropped = sift(tiny.tokens, links(topics), {}, max_tokens=3)
    assert kept.phrase.tolist() == ["Poetry"]
    assert dropped.reason.tolist() == ["duplicate", "too long", "unknown token"]


def test_ready_lists_need_no_topics(tiny):
    assert chosen(tiny, {}, {}, {"job": ["nurse", "pilot"]}).phrase.tolist() == ["nurse", "pilot"]


def test_a_topic_may_have_a_ready_list_that_repeats_its_links(tiny):
    table = chosen(tiny, {"art": ["poetry", "novel"]}, {"art": ["poetry"]}, {"art": ["poetry"]})
    assert dict(zip(table.phrase, table.weight, strict=True)) == {"poetry": 2, "novel": 1}


@pytest.mark.parametrize("candidates", [["the history of modern art"], ["poetry", "folk dance"]])
def test_an_empty_phrase_set_is_refused(tiny, candidates):
    with pytest.raises(InputError, match=r"phrase set .*is empty"):
        chosen(tiny, {"art": candidates}, {"art": ["poetry"]})
