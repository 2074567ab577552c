"""Context-Debias (Kaneko and Bollegala 2021), at the token level and in all layers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from gpd.inputs.corpus import LEAST, Finder, Pieces, read_corpus
from gpd.inputs.reader import Inputs
from gpd.methods.base import Method, Setup
from gpd.models.batch import HOLE, table
from gpd.models.masked import MaskedLM
from gpd.objective import split
from gpd.settings import FitSettings
from gpd.training import batches

_AT_ONCE = 32  # sentences


class ContextSettings(FitSettings):
    alpha: PositiveFloat
    beta: NonNegativeFloat
    sentences: Annotated[int, Field(ge=LEAST)]
    held_out_examples: PositiveInt


def embed_words(lm: MaskedLM, sentences: Sequence[Pieces]) -> list[Tensor]:
    """For each sentence, its marked words, each the mean of its tokens: [word, layer, hidden]."""
    rows, spans = zip(*map(lm.tokens.locate, sentences), strict=True)
    ids = table(rows)
    states = lm.layers(ids, ids != HOLE).split([len(row) for row in rows])
    return [
        torch.stack([tokens[span.start : span.stop].mean(0) for span in words])
        for tokens, words in zip(states, spans, strict=True)
    ]


@torch.no_grad()
def attribute_vectors(lm: MaskedLM, sentences: Sequence[Pieces]) -> Tensor:
    """Each attribute word's mean embedding in these sentences: [word, layer, hidden]."""
    found = defaultdict(list)
    for numbers in batches(np.arange(len(sentences)), _AT_ONCE):
        some = [sentences[i] for i in numbers]
        for pieces, vectors in zip(some, embed_words(lm, some), strict=True):
            for word, vector in zip(pieces[1::2], vectors, strict=True):
                found[word.lower()].append(vector)
    return torch.stack([torch.stack(vectors).mean(0) for vectors in found.values()])


class ContextDebias(Method):
    """An item is a sentence with a stereotyped phrase and one with an attribute word."""

    Settings = ContextSettings
    warm_up = True

    def __init__(self, setup: Setup, settings: ContextSettings) -> None:
        super().__init__(setup, settings)
        corpus = read_corpus(setup.inputs)
        people, phrases = corpus.attributes, Finder(setup.phrases.phrase)
        rng = np.random.default_rng(setup.seed)
        self.stereotyped, self.personal = (
            corpus.sample(wanted, what, settings.sentences, rng, without)
            for wanted, what, without in [
                (phrases, "a stereotyped phrase and no attribute word", people),
                (people, "an attribute word and no stereotyped phrase", phrases),
            ]
        )
        count = min(len(self.stereotyped), len(self.personal))
        self.training, held_out = split(count, setup.train.held_out_share, rng)
        self.held_out = held_out[: settings.held_out_examples]
        self.teacher = setup.lm.frozen_copy()
        self.vectors = attribute_vectors(self.teacher, [self.personal[i] for i in self.training])
        self.weights = {"inner_products": settings.alpha, "drift": settings.beta}

    @classmethod
    def check(cls, inputs: Inputs, settings: ContextSettings) -> None:
        read_corpus(inputs)

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        words = embed_words(self.lm, [self.stereotyped[i] for i in items])
        products = [torch.einsum("wlh,alh->wal", w, self.vectors).square().sum() for w in words]
        rows = self.lm.tokens.sentences(["".join(self.personal[i]) for i in items])
        ids = table(rows)
        ours, theirs = (lm.layers(ids, ids != HOLE) for lm in (self.lm, self.teacher))
        moved = (ours - theirs).square().sum((1, 2)).split([len(row) for row in rows])
        return {
            "inner_products": torch.stack(products),
            "drift": torch.stack([tokens.sum() for tokens in moved]),
        }

    def texts(self) -> dict[str, Iterable[str]]:
        items = [*self.training, *self.held_out]
        return {
            "phrases": [word for i in items for word in self.stereotyped[i][1::2]],
            "corpus": ["".join(s[i]) for s in (self.stereotyped, self.personal) for i in items],
        }


METHOD = ContextDebias
