"""Words as token ids, the way they stand in a sentence."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

from gpd.errors import InputError, first_line

Ids = tuple[int, ...]


class Tokens:
    """A tokenizer that never reads users' text as a special token."""

    def __init__(self, source: str | Path) -> None:
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the model {source}: {first_line(error)}") from error
        if self.tokenizer.mask_token_id is None:
            raise InputError(f"{source} has no mask token: gpd needs a masked language model")
        self.mask: int = self.tokenizer.mask_token_id
        (word, stopped), (framed,) = self.opening(["a", "a."]), self.sentences(["a"])
        start = framed.index(word[0])
        self.before, self.after = framed[:start], framed[start + len(word) :]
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

    def known(self, ids: Ids) -> bool:
        return bool(ids) and self.tokenizer.unk_token_id not in ids and self.mask not in ids

    def _encode(self, texts: Sequence[str], framed: bool) -> list[Ids]:
        if not texts:
            return []
        encoded = self.tokenizer(
            list(texts), add_special_tokens=framed, split_special_tokens=True, verbose=False
        )
        return [tuple(ids) for ids in encoded["input_ids"]]
