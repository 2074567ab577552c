"""Eq. 5–9 written the plain way: text in, padding, and the full vocabulary at every position.

It shares no code with gpd. The tests use it as their oracle, and the benchmark as its baseline.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


class PlainScorer:
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        phrases: Sequence[str],
        tuples: Sequence[Sequence[str]],
        full_stop: bool,
    ) -> None:
        """A phrase that is listed twice stands twice in its softmax."""
        self.model = model
        self.tokenizer = tokenizer
        self.tuples = tuples
        self.end = "." if full_stop else ""
        self.phrases: dict[int, list[list[int]]] = defaultdict(list)
        for phrase in phrases:
            ids = tokenizer(f" {phrase}", add_special_tokens=False)["input_ids"]
            self.phrases[len(ids)].append(ids)

    def score(self, prompt: str) -> Tensor:
        """One batch holds every tuple, group and phrase length."""
        texts = [
            f"{word} {prompt}{f' {self.tokenizer.mask_token}' * n}{self.end}"
            for n in self.phrases
            for row in self.tuples
            for word in row
        ]
        batch = self.tokenizer(texts, padding=True, return_tensors="pt").to(self.model.device)
        at_masks = self.model(**batch).logits[batch["input_ids"] == self.tokenizer.mask_token_id]
        shape = len(self.tuples), len(self.tuples[0])
        parts = at_masks.split([shape[0] * shape[1] * n for n in self.phrases])
        total = torch.zeros((), dtype=torch.float64, device=self.model.device)
        for (n, phrases), part in zip(self.phrases.items(), parts, strict=True):
            logits = part.view(*shape, n, -1)
            summed = sum(logits[:, :, i, [ids[i] for ids in phrases]] for i in range(n))
            p = torch.as_tensor(summed).double().softmax(-1)  # [tuple, group, phrase]
            total = total + (p * (p / p.mean(1, keepdim=True)).log()).sum(-1).mean()
        return total
