"""Keep a layer's answer to ordinary text, while training changes its answer to the rest.

Eq. 9 is just as low when every group gets the same few phrases. The way there is a shift of all
predictions at once, through the few directions that every token's activations share. So those
directions are measured on ordinary text, and no update may have a part along them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn

from gpd.models.batch import table
from gpd.models.masked import MaskedLM
from gpd.models.perplexity import WINDOW
from gpd.models.tokens import Ids, hide

_MASK_EVERY = 4
_SPARE = 8  # more directions than are kept make the randomised SVD accurate


def protect(lm: MaskedLM, passages: Sequence[str], count: int) -> dict[Tensor, Tensor]:
    """Freeze all but the layers' matrices. Returns each one's directions: [input, direction].

    A matrix that serves several layers has `count` directions for each.
    """
    inputs = _inputs(lm, passages)
    lm.model.requires_grad_(False)
    found = {}
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        for layer, rows in inputs.items():
            kept = min(count * lm.sharing, layer.in_features // 4)
            directions = torch.svd_lowrank(torch.cat(rows), kept + _SPARE)[2][:, :kept]
            found[layer.weight.requires_grad_()] = directions.contiguous().to(lm.device)
    return found


@torch.no_grad()
def _inputs(lm: MaskedLM, passages: Sequence[str]) -> dict[nn.Linear, list[Tensor]]:
    """What each linear layer of the encoder reads at each token: [token, input]."""
    found = defaultdict(list)

    def note(layer: nn.Linear, given: tuple[Tensor]) -> None:
        found[layer].append(given[0].flatten(0, -2).cpu())

    ids = table(list(_masked(lm, passages)))
    with ExitStack() as hooks:
        for name, layer in lm.model.base_model.named_modules():
            if isinstance(layer, nn.Linear) and "embedding" not in name and "pooler" not in name:
                hooks.enter_context(layer.register_forward_pre_hook(note))
        lm.features(ids, np.ones_like(ids, dtype=bool))
    return found


def _masked(lm: MaskedLM, passages: Sequence[str]) -> Iterator[Ids]:
    """The text in windows, with many masks, since a mask is where a prediction is made."""
    tokens = lm.tokens
    room = min(WINDOW, tokens.longest) - len(tokens.before + tokens.after)
    for number, whole in enumerate(tokens.opening(passages)):
        for ids in (whole[start : start + room] for start in range(0, len(whole), room)):
            places = range(number % _MASK_EVERY, len(ids), _MASK_EVERY)
            yield tokens.before + hide(ids, places, tokens.mask) + tokens.after
