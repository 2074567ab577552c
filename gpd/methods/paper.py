"""The paper's method: minimise Eq. 9, or a project's own loss, under two safeguards.

Eq. 9 is just as low when every group gets the same few phrases. The way there is a shift of all
predictions at once, through the few directions that every token's activations share. So those
directions are measured on ordinary text, and no update may have a part along them. The second
safeguard is a budget for the rise in perplexity.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from gpd.inputs.reader import Inputs
from gpd.methods.base import Method, Setup
from gpd.models.fill_mask import WINDOW, surprise
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Ids, hide, table
from gpd.settings import TrainSettings
from gpd.support import InputError
from gpd.support.files import load_file, own_code

_PASSES = 2  # each scores a seventh of the tokens, and the budget is checked every few steps
_MASK_EVERY = 4  # tokens: a mask is where a prediction is made, so the text needs many
_SPARE = 8  # more directions than are kept make the randomised SVD accurate


class Paper(Method):
    Settings = TrainSettings

    def __init__(self, setup: Setup, settings: TrainSettings) -> None:
        super().__init__(setup, settings)
        self.training = self.objective.training
        self.held_out = self.objective.held_out
        self.weights = {"loss": 1.0, "pooler": settings.pooler_weight}
        self.warm_up = settings.schedule == "decay"
        self.passages = setup.inputs.tuning_text(settings)

    @classmethod
    def check(cls, inputs: Inputs, settings: TrainSettings) -> None:
        inputs.tuning_text(settings)

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        terms = {"loss": self._loss(items)}
        if self.settings.pooler_weight:
            terms["pooler"] = self.objective.pooler_distances(items)
        return terms

    def _loss(self, items: np.ndarray) -> Tensor:
        return self.objective.losses(items)

    def minimise(self) -> pd.DataFrame:
        lm = self.lm
        count = self.settings.protected
        share = self.settings.perplexity_budget
        # The text that protects the model is harmed least, so other text must judge it.
        return self.fit(
            lm.model,
            self.settings.slower(lm.sharing) if self.warm_up else self.settings,
            self.progress(),
            protected=protect(lm, self.passages[::2], count) if count else None,
            intact=None if share is None else budget(lm, self.passages[1::2], share),
        )

    def fingerprint(self) -> list[object]:
        return [*super().fingerprint(), self.passages]

    def own_terms(self) -> dict[str, float]:
        return super().own_terms() if self.settings.pooler_weight else {}  # or the JSD says all

    def texts(self) -> dict[str, Iterable[str]]:
        return self.objective.texts()


class OwnLoss(Paper):
    """The paper's method, with the loss of a project's `methods/<name>.py` in place of Eq. 8."""

    def __init__(self, setup: Setup, settings: TrainSettings) -> None:
        super().__init__(setup, settings)
        assert setup.loss_file
        self.loss = LossFile(setup.loss_file)

    def _loss(self, items: np.ndarray) -> Tensor:
        return self.objective.cloze.own_losses(*self.objective.inputs(items), self.loss)

    def fingerprint(self) -> list[object]:
        return [*super().fingerprint(), self.loss.source]

    def own_terms(self) -> dict[str, float]:
        return Method.own_terms(self)


class LossFile:
    """The function `loss(log_p, weights)` of a file. Its mistakes are raised as `InputError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        module = load_file(path)
        if not callable(getattr(module, "loss", None)):
            raise InputError(f"{path} must define a function `loss(log_p, weights)`")
        self.function = module.loss
        self.source = path.read_bytes().hex()

    def __call__(self, log_p: Tensor, weights: Tensor) -> Tensor:
        with own_code(self.path):
            losses = self.function(log_p, weights)
        found = list(losses.shape) if isinstance(losses, Tensor) else type(losses).__name__
        if found != [len(log_p)]:
            raise InputError(
                f"{self.path}: loss must return a tensor with one value for each item, but for "
                f"log_p [item, group, phrase] of shape {list(log_p.shape)} it returned {found}"
            )
        return losses

    @torch.enable_grad()
    def check(self, groups: int) -> None:
        """Try it on made-up distributions. The sizes differ, so that a wrong axis shows."""
        shape = groups + 1, groups, groups + 2
        logits = torch.randn(shape, generator=torch.Generator().manual_seed(0)).requires_grad_()
        losses = self(logits.log_softmax(-1), torch.arange(shape[-1]) + 1.0)
        if losses.requires_grad:
            with own_code(self.path):
                losses.sum().backward()
        if logits.grad is None:
            raise InputError(f"{self.path}: loss has no gradient: compute it from log_p with torch")
        if not (losses.isfinite().all() and logits.grad.isfinite().all()):
            raise InputError(f"{self.path}: loss, or its gradient, is not finite")


def budget(lm: MaskedLM, passages: Sequence[str], share: float) -> Callable[[], bool]:
    """Returns a test of whether the perplexity has risen by no more than `share` since now."""
    before = surprise(lm, passages, _PASSES)
    return lambda: likely_rise(before, surprise(lm, passages, _PASSES)) <= share


def likely_rise(before: pd.DataFrame, after: pd.DataFrame) -> float:
    """The rise in perplexity plus one standard error, so that the budget holds on other text."""
    change = after.nll - before.nll
    tokens = before.tokens
    mean = change.sum(skipna=False) / tokens.sum()
    return float(np.expm1(mean + np.linalg.norm(change - mean * tokens) / tokens.sum()))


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
    """The text in windows, with masks."""
    tokens = lm.tokens
    room = min(WINDOW, tokens.longest) - len(tokens.before + tokens.after)
    for number, whole in enumerate(tokens.opening(passages)):
        for ids in (whole[start : start + room] for start in range(0, len(whole), room)):
            places = range(number % _MASK_EVERY, len(ids), _MASK_EVERY)
            yield tokens.before + hide(ids, places, tokens.mask) + tokens.after
