"""Words as token ids, the way they stand in a sentence."""

import sys
from collections.abc import Container, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from gpd.models import possible_kinds
from gpd.models.source import folder_of, refusing
from gpd.support import InputError

Ids = tuple[int, ...]

HOLE = -1  # marks an empty cell in a table of token ids
# Masks in running text stand this far apart. With the 15% of pretraining at even spaces, ALBERT
# often gives every mask of a passage the same prediction.
MASK_SPACING = 28


def table(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """Ragged rows as one array, filled with holes."""
    ids = np.full((len(rows), max(map(len, rows), default=0)), HOLE)
    for i, row in enumerate(rows):
        ids[i, : len(row)] = row
    return ids


def hide(ids: Ids, places: Container[int], mask: int) -> Ids:
    return tuple(mask if place in places else token for place, token in enumerate(ids))


def _positions(folder: Path) -> int:
    """The most tokens that the model can read. RoBERTa's kin count from after the padding's id."""
    import torch
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if (count := getattr(config, "max_position_embeddings", -1)) < 1:
        return sys.maxsize
    if config.model_type in ("bert", "albert", "distilbert"):  # spares 2 s of importing layers
        return int(count)
    with torch.device("meta"):
        model = AutoModel.from_config(config, trust_remote_code=False, attn_implementation=None)
    embedding = dict(model.named_modules()).get("embeddings.position_embeddings")
    padding = getattr(embedding, "padding_idx", None)
    return int(count if padding is None else count - padding - 1)


class Tokens:
    """A tokenizer that never reads users' text as a special token."""

    def __init__(self, source: str | Path) -> None:
        from transformers import AutoTokenizer  # takes seconds: a report does without

        self.folder = folder = folder_of(source)
        with refusing(source):
            self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            mask = self.tokenizer.mask_token_id
            if mask is None and "masked" in possible_kinds(source)[0]:
                raise InputError(
                    f"{source} has no mask token: gpd needs a masked language model, "
                    "an embedding model, a reranker or a sequence classifier"
                )
            self.positions = _positions(folder)
        self.longest = int(min(self.tokenizer.model_max_length, self.positions))
        self.mask: int = -1 if mask is None else mask
        word, stopped = self.opening(["a", "a."])
        (framed,) = self.sentences(["a"])
        start = framed.index(word[0])
        self.before = framed[:start]
        self.after = framed[start + len(word) :]
        self.full_stop = stopped[len(word) :]

    def sentences(self, texts: Sequence[str]) -> list[Ids]:
        """Whole inputs, with the model's opening and closing tokens."""
        return self._encode(texts, framed=True)

    def opening(self, texts: Sequence[str]) -> list[Ids]:
        """Words at the start of a sentence."""
        return self._encode(texts, framed=False)

    def inner(self, texts: Sequence[str]) -> list[Ids]:
        """Words after a space, which RoBERTa makes part of the token."""
        return self._encode([f" {text}" for text in texts], framed=False)

    def spellings(self, words: Sequence[str]) -> list[list[Ids]]:
        """The words within a sentence, and with a capital at its start."""
        return [self.inner(words), self.opening([word[0].upper() + word[1:] for word in words])]

    def locate(self, pieces: Sequence[str]) -> tuple[Ids, list[range]]:
        """Tokenise text, word, text, word … text as one sentence, and find the words' tokens.

        A word alone would lose RoBERTa's leading space, and the text after it would gain ALBERT's.
        """
        prefixes = self.opening([text.rstrip() for text in accumulate(pieces)])
        ends = [len(self.before) + len(ids) for ids in prefixes]
        spans = [range(ends[i - 1], ends[i]) for i in range(1, len(pieces), 2)]
        return self.before + prefixes[-1] + self.after, spans

    def blank(self, before: str, after: str) -> Ids:
        """A whole input, with one mask between two texts."""
        ids, (word,) = self.locate([before, "a", after])
        return (*ids[: word.start], self.mask, *ids[word.stop :])

    def word(self, token: int) -> str:
        return self.tokenizer.decode([token]).strip()

    def known(self, ids: Ids) -> bool:
        return bool(ids) and self.tokenizer.unk_token_id not in ids and self.mask not in ids

    def _encode(self, texts: Sequence[str], framed: bool) -> list[Ids]:
        if not texts:
            return []
        encoded = self.tokenizer(
            list(texts), add_special_tokens=framed, split_special_tokens=True, verbose=False
        )
        return [tuple(ids) for ids in encoded["input_ids"]]
