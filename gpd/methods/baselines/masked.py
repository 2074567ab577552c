"""Two baselines that fine-tune a masked language model: Auto-Debias and Context-Debias."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gpd.inputs.documents import Finder, Pieces
from gpd.inputs.reader import Inputs, read_corpus
from gpd.jsd import jsd
from gpd.methods.base import Method, Setup
from gpd.models.masked import MaskedLM
from gpd.models.tokens import HOLE, table
from gpd.objective import split
from gpd.settings import AutoDebiasSettings, ContextDebiasSettings
from gpd.support import InputError
from gpd.support.workers import batches

_AT_ONCE = 32  # sentences, whose states in every layer are held in memory


class AutoDebias(Method):
    """Guo, Yang and Abbasi 2022: search with one mask, then align whole vocabularies.

    Items are prompts with attribute tuples, split as for the paper's method.
    """

    Settings = AutoDebiasSettings

    def __init__(self, setup: Setup, settings: AutoDebiasSettings) -> None:
        super().__init__(setup, settings)
        words = setup.single_tokens()
        if len(words) < 2:
            raise InputError("auto-debias needs two phrases that are single tokens")
        prompts = setup.plain_search(words)
        self.own = replace(setup, phrases=words.assign(weight=1), prompts=prompts).objective()
        self.training = self.own.training
        self.held_out = self.own.held_out
        self.weights = {"vocabulary_jsd": 1.0}

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        features = self.own.cloze.features(*self.own.inputs(items), np.zeros_like(items))
        log_p = self.lm.logits(features).log_softmax(-1).unflatten(0, (len(items), -1))
        return {"vocabulary_jsd": jsd(log_p)}

    def texts(self) -> dict[str, Iterable[str]]:
        return self.own.texts()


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
    """Kaneko and Bollegala 2021, at the token level and in all layers.

    An item is a sentence with a stereotyped phrase and one with an attribute word.
    """

    Settings = ContextDebiasSettings
    warm_up = True

    def __init__(self, setup: Setup, settings: ContextDebiasSettings) -> None:
        super().__init__(setup, settings)
        corpus = read_corpus(setup.inputs)
        people = corpus.attributes
        phrases = Finder(setup.phrases.phrase)
        rng = np.random.default_rng(setup.seed)
        what = "a stereotyped phrase and no attribute word"
        self.stereotyped = corpus.sample(phrases, what, settings.sentences, rng, people)
        what = "an attribute word and no stereotyped phrase"
        self.personal = corpus.sample(people, what, settings.sentences, rng, phrases)
        count = min(len(self.stereotyped), len(self.personal))
        self.training, held_out = split(count, setup.train.held_out_share, rng)
        self.held_out = held_out[: settings.held_out_examples]
        self.teacher = setup.lm.frozen_copy()
        self.vectors = attribute_vectors(self.teacher, [self.personal[i] for i in self.training])
        self.weights = {"inner_products": settings.alpha, "drift": settings.beta}

    @classmethod
    def check(cls, inputs: Inputs, settings: ContextDebiasSettings) -> None:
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
