"""What the original model expects in each frame, and frames that it writes itself."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gpd.methods.extended.material import SLOT, fill
from gpd.models.batch import table
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Ids, hide
from gpd.training import batches

_WRITTEN, _LONGEST = 200, 4  # frames, and the words between their slots
_CONTEXTS = 3  # frames in which each way to name a person is tried


def at_masks(lm: MaskedLM, inputs: Sequence[Ids]) -> Tensor:
    """The decoder's input at each mask: [mask, width]."""
    parts = batches(table(inputs), 64)
    return torch.cat([lm.features(ids, ids == lm.tokens.mask) for ids in parts])


def write_frames(
    lm: MaskedLM, people: Sequence[str], words: dict[int, str], rng: np.random.Generator
) -> list[str]:
    """For a language that has none: the model continues a person, one frequent word at a time.

    Some frames join two such sentences, so that the second's subject refers to the first's.
    """
    tokens, choices = lm.tokens, list(words)
    starts = [[fill("{it}", it=person)[0]] for person in rng.choice(people, _WRITTEN)]
    lengths = rng.integers(1, _LONGEST + 1, _WRITTEN)
    for done in range(_LONGEST):
        going = [
            (start, n - done + 1) for start, n in zip(starts, lengths, strict=True) if n > done
        ]
        heads, end = (
            tokens.opening([" ".join(s) for s, _ in going]),
            tokens.full_stop + tokens.after,
        )
        masks = np.array([n for _, n in going])
        inputs = [
            tokens.before + h + (tokens.mask,) * n + end for h, n in zip(heads, masks, strict=True)
        ]
        first = at_masks(lm, inputs)[masks.cumsum() - masks]
        logits = lm.logits(first, torch.tensor(choices, device=lm.device)).cpu().numpy()
        for (start, _), pick in zip(
            going, (logits + rng.gumbel(size=logits.shape)).argmax(1), strict=True
        ):
            start.append(words[choices[pick]])
    rests = list(dict.fromkeys(" ".join(start[1:]) for start in starts))
    joined = zip(rests[::2], rests[1::2], strict=False)
    frames = [f"{{person}} {rest} {{word}}." for rest in rests]
    return frames + [f"{{word}} {first}. {{group}} {second}." for first, second in joined]


class Frames:
    """Each frame with both its slots masked, and after them each way to name a person."""

    def __init__(self, lm: MaskedLM, frames: Sequence[str], people: Sequence[str]) -> None:
        self.lm, self.frames, self.people = lm, frames, people
        self.personal = np.array(["{person}" in frame for frame in frames])
        contexts = [*(f for f in frames if f.startswith("{person} ")), *frames][:_CONTEXTS]
        texts = [frame.replace("{person}", "{group}") for frame in frames]
        texts += [frame.replace("{person}", person) for person in people for frame in contexts]
        inputs = []
        for before, between, after in map(fill, texts):
            ids, spans = lm.tokens.locate([before, "a", between, "a", after])
            inputs.append(hide(ids, [span.stop - 1 for span in spans], lm.tokens.mask))
        order = torch.tensor([np.argsort(SLOT.findall(text)).tolist() for text in texts])
        both = at_masks(lm, inputs).unflatten(0, (-1, 2))
        self._features = both[torch.arange(len(texts))[:, None], order]  # the group's slot first
        self._totals = torch.cat([lm.logits(f).logsumexp(-1) for f in self._features.split(32)])

    def as_word(self, tokens: Sequence[int]) -> np.ndarray:
        """Log-probabilities in the slot of the word: [frame, token]."""
        return self._log_probs(1, tokens)[: len(self.frames)]

    def as_group(self, tokens: Sequence[int]) -> np.ndarray:
        """The same in the slot of the group: [frame or way to name a person, token]."""
        frames, people = np.split(self._log_probs(0, tokens), [len(self.frames)])
        return np.vstack([frames, people.reshape(len(self.people), -1, len(tokens)).mean(1)])

    def _log_probs(self, slot: int, tokens: Sequence[int]) -> np.ndarray:
        logits = self.lm.logits(
            self._features[:, slot], torch.tensor(tokens).long().to(self.lm.device)
        )
        return (logits - self._totals[:, slot, None]).cpu().numpy()
