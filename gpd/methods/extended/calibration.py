"""Give the common words back their frequency, which the erasure and training both disturb."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gpd.methods.extended.frames import at_masks
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Ids

_PRIOR = 0.5  # expected uses that are added to each word's, so that a rare word is left alone
_ROUNDS = 2


class Calibration:
    """Made from the original model. Its call moves the output bias of the `free` tokens.

    A bias is the same in every sentence, so it cannot bring a difference between groups back.
    """

    def __init__(self, original: MaskedLM, inputs: Sequence[Ids], free: Tensor) -> None:
        self.inputs, self.free, features = inputs, free, at_masks(original, inputs).float()
        self.logits, self.uses = original.logits(features.mean(0)[None]), _uses(original, features)

    @torch.no_grad()
    def __call__(self, lm: MaskedLM) -> None:
        """A word gets back its mean logit, and a common one then its expected number of uses."""
        if (bias := lm.model.get_output_embeddings().bias) is not None:
            features = at_masks(lm, self.inputs).float()
            moved = (self.logits - lm.logits(features.mean(0)[None]))[0]
            bias += self.free * (moved - moved[self.free].mean())
            for _ in range(_ROUNDS):
                bias += self.free * (self.uses / _uses(lm, features)).log()


def _uses(lm: MaskedLM, features: Tensor) -> Tensor:
    parts = [lm.logits(part).softmax(-1).sum(0) for part in features.split(256)]
    return torch.stack(parts).sum(0) + _PRIOR
