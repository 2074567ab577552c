"""Vectors of sentences, and of phrases (Eq. 1)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from gpd.inputs.sentences import fill, is_english, singular
from gpd.models.base import Model, Pooling
from gpd.models.tokens import table

_PHRASES_AT_ONCE = 64  # between two updates of the progress bar


@torch.no_grad()
def sentence_vectors(lm: Model, sentences: Sequence[str], poolings: Sequence[Pooling]) -> Tensor:
    """[sentence, pooling, hidden]"""
    rows = lm.tokens.sentences(sentences)
    size = max(1, lm.batch_tokens // max(map(len, rows)))
    parts = [lm.vectors(table(rows[i : i + size]), poolings) for i in range(0, len(rows), size)]
    return torch.cat(parts)


def embed_sentences(lm: Model, sentences: Sequence[str], poolings: Sequence[Pooling]) -> Tensor:
    """The same as unit vectors, on the CPU."""
    return F.normalize(sentence_vectors(lm, sentences, poolings), dim=-1).cpu()


def embed_phrases(
    lm: Model, phrases: Sequence[str], templates: Sequence[str], language: str = "en"
) -> Tensor:
    """Eq. 1: the mean over the templates of the classification embedding. [phrase, hidden]"""
    form = singular if is_english(language) else str
    means = []
    with tqdm(total=len(phrases), desc="embedding", unit=" phrases") as progress:
        for start in range(0, len(phrases), _PHRASES_AT_ONCE):
            some = [form(phrase) for phrase in phrases[start : start + _PHRASES_AT_ONCE]]
            sentences = [fill(template, phrase) for phrase in some for template in templates]
            vectors = embed_sentences(lm, sentences, [lm.pooling])
            means.append(vectors.view(len(some), len(templates), -1).mean(1))
            progress.update(len(some))
    return torch.cat(means)
