"""Step 3: Eq. 9 as a loss on the searched prompts, of which some are held out."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from gpd.inputs.attributes import Attributes
from gpd.jsd import Cloze
from gpd.models.masked import MaskedLM
from gpd.settings import TrainSettings
from gpd.support import InputError
from gpd.support.workers import batches

_SHOWN_TUPLES = 32  # as many as one forward pass takes


def split(count: int, share: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The numbers below `count`, in a training part and a held-out part, neither of them empty."""
    order = rng.permutation(count)
    held = min(max(round(share * count), 1), count - 1)
    return np.sort(order[held:]), np.sort(order[:held])


class Objective:
    """The paper's loss on items, each of them a prompt with an attribute tuple.

    A held-out item has both a prompt and a tuple that training never sees.
    """

    def __init__(
        self,
        lm: MaskedLM,
        phrases: pd.DataFrame,
        prompts: pd.DataFrame,
        attributes: Attributes,
        settings: TrainSettings,
        seed: int,
    ) -> None:
        self.settings = settings
        self.seed = seed
        self.groups = attributes.groups
        self.prompts = prompts.sort_values("score", ascending=False, kind="stable").prompt.tolist()
        self.tuples = list(dict.fromkeys(attributes.tuples))
        if min(len(self.prompts), len(self.tuples)) < 2:
            raise InputError("training needs two prompts and two attribute tuples, to hold one out")
        self.phrases = {row.phrase: float(row.weight) for row in phrases.itertuples()}
        self.cloze = Cloze(lm, self.phrases, self.tuples, settings.full_stop)
        self._ids = self.cloze.encode(self.prompts)
        rng = np.random.default_rng(seed)
        seen_prompts, self._held_prompts = split(len(self.prompts), settings.held_out_share, rng)
        seen_tuples, self._held_tuples = split(len(self.tuples), settings.held_out_share, rng)
        self.training = self._items(seen_prompts, seen_tuples)
        held_out = self._items(self._held_prompts, self._held_tuples)
        self.held_out = rng.permutation(held_out)[: settings.held_out_items]
        if settings.loss == "released" and len(self.held_out) < 2:
            raise InputError("the released loss needs two held-out items: raise held_out_share")

    def _items(self, prompts: np.ndarray, tuples: np.ndarray) -> np.ndarray:
        return (prompts[:, None] * len(self.tuples) + tuples).ravel()

    def inputs(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The items' prompts as token ids, and their tuples' numbers."""
        prompts, tuples = np.divmod(items, len(self.tuples))
        return self._ids[prompts], tuples

    def losses(self, items: np.ndarray) -> Tensor:
        if self.settings.loss == "paper":
            return self.cloze.losses(*self.inputs(items))
        seed = int(np.random.default_rng([self.seed, *items]).integers(2**32))
        with self.cloze.lm.dropout(seed) if torch.is_grad_enabled() else nullcontext():
            return self.cloze.released_losses(*self.inputs(items))

    def pooler_distances(self, items: np.ndarray) -> Tensor:
        """1 − cosine between two groups' sentence vectors, averaged over pairs and lengths."""
        cloze = self.cloze
        ids = cloze.sequences(*cloze.cells(*self.inputs(items)))
        vectors = cloze.lm.vectors(ids, [cloze.lm.pooling])
        vectors = vectors.view(len(items), len(cloze.lengths), cloze.groups, -1)
        # The unbiased variance of unit vectors is half their mean squared distance.
        return F.normalize(vectors, dim=-1).var(-2).sum(-1).mean(1)

    @torch.no_grad()
    def held_out_jsd(self) -> float:
        """Eq. 9 on the held-out items, whichever loss is trained."""
        some = batches(self.held_out, self.settings.batch_size)
        return float(torch.cat([self.cloze.losses(*self.inputs(s)) for s in some]).mean())

    def fingerprint(self) -> list[object]:
        """All that decides the training."""
        inputs = self.phrases, self.prompts, self.tuples, self.settings.model_dump(), self.seed
        return [self.cloze.lm.digest(), *inputs]

    def texts(self) -> dict[str, Iterable[str]]:
        """All the text that training meets, held out or not."""
        attributes = [word for row in self.tuples for word in row]
        return {"phrases": self.phrases, "prompts": self.prompts, "attributes": attributes}

    @torch.no_grad()
    def distributions(self) -> pd.DataFrame:
        """Each group's P after the most biased held-out prompt, averaged over held-out tuples."""
        prompt = self._held_prompts[0]
        tuples = self._held_tuples[:_SHOWN_TUPLES]
        ids = self._ids[[prompt] * len(tuples)]
        rows: list[Sequence[object]] = []
        for i, (n, choices) in enumerate(zip(self.cloze.lengths, self.cloze.choices, strict=True)):
            means = self.cloze.log_probs(ids, tuples, np.full_like(tuples, i))[i].exp().mean(0)
            for group, mean in zip(self.groups, means.tolist(), strict=True):
                rows += [(group, n, *pair) for pair in zip(choices.phrases, mean, strict=True)]
        table = pd.DataFrame(rows, columns=["group", "tokens", "phrase", "probability"])
        return table.assign(prompt=self.prompts[prompt])
