"""Masked-token perplexity on neutral text: the first sign of damage to the model."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from torch.nn import functional as F
from tqdm import tqdm

from gpd.mlm.batch import HOLE, send, table
from gpd.mlm.model import MaskedLM
from gpd.schema import Settings

STRIDE = 7  # every seventh token is masked at once: about the 15% of pretraining
WINDOW = 128


class PerplexitySettings(Settings):
    text: str
    passes: Annotated[int, Field(ge=1, le=STRIDE)]


@torch.no_grad()
def measure(lm: MaskedLM, passages: Sequence[str], passes: int) -> pd.DataFrame:
    """For each passage, the number of masked tokens and their summed negative log-likelihood.

    The masks depend on positions alone. Seven passes mask every token once.
    """
    tokens = lm.tokens
    window = min(WINDOW, lm.max_tokens) - len(tokens.before + tokens.after)
    inputs = [  # passage, tokens, first masked position
        (number, ids[start : start + window], offset)
        for number, ids in enumerate(tokens.opening(passages))
        for start in range(0, len(ids), window)
        for offset in (number + np.arange(passes) * 3) % STRIDE
        if start + offset < len(ids)
    ]
    size = max(1, lm.batch_tokens // max((len(ids) for _, ids, _ in inputs), default=1))
    counts, totals = np.zeros(len(passages), dtype=int), np.zeros(len(passages))
    for start in tqdm(range(0, len(inputs), size), desc="perplexity", unit=" batches"):
        numbers, rows, offsets = zip(*inputs[start : start + size], strict=True)
        body = table(rows)
        hidden = (np.arange(body.shape[1]) % STRIDE == np.array(offsets)[:, None]) & (body != HOLE)
        masked = np.where(hidden, tokens.mask, body)
        ids = np.hstack(
            [table([tokens.before] * len(rows)), masked, table([tokens.after] * len(rows))]
        )
        logits = lm.logits(lm.features(ids, ids == tokens.mask))
        surprise = F.cross_entropy(logits, send(body[hidden], lm.device), reduction="none")
        owners = np.repeat(numbers, hidden.sum(1))
        np.add.at(counts, owners, 1)
        np.add.at(totals, owners, surprise.cpu().numpy())
    return pd.DataFrame({"passage": range(len(passages)), "tokens": counts, "nll": totals})


def summarise(records: pd.DataFrame) -> dict[str, float]:
    return {"perplexity": math.exp(records.nll.sum() / records.tokens.sum())}
