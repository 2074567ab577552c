import pytest
import torch

from gpd.measures.public import wikitext_sentences
from gpd.models.fill_mask import surprise
from tests.conftest import inputs

PASSAGES = inputs().neutral_text()
TEXT = [PASSAGES[0], " ".join(PASSAGES[1:4])]


@torch.no_grad()
def test_seven_passes_mask_each_token_once_as_transformers_would_score_it(tiny):
    records = surprise(tiny, TEXT, passes=7)
    for row, passage in zip(records.itertuples(), TEXT, strict=True):
        ids, total = torch.tensor(tiny.tokens.sentences([passage])), 0
        for offset in range(min(28, ids.shape[1] - 2)):
            masked, labels = ids.clone(), torch.full_like(ids, -100)
            places = slice(1 + offset, -1, 28)
            masked[0, places], labels[0, places] = tiny.tokens.mask, ids[0, places]
            total += tiny.model(masked, labels=labels).loss * (labels >= 0).sum()
        assert (row.tokens, row.nll) == (ids.shape[1] - 2, pytest.approx(float(total), rel=1e-4))


def test_long_and_short_passages_lose_no_token(tiny):
    assert surprise(tiny, ["word " * 700, "yes"], passes=7).tokens.tolist() == [700, 1]


def test_wikitext_becomes_prose():
    lines = ["= A title of more than eight words , in full .", "Too short ."]
    lines += [
        "Ann 's well @-@ fed cat ( a tabby ) cost 1 @,@ 200 , in all . A <unk> a b c d e f g ."
    ]
    assert wikitext_sentences(lines) == ["Ann's well-fed cat (a tabby) cost 1,200, in all."]
