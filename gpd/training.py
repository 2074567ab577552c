"""Step 3: AdamW with early stopping, for any loss over numbered items."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import count, islice

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from gpd.settings import FitSettings
from gpd.support import InputError
from gpd.support.workers import Progress, Workers, batches

Losses = Callable[[np.ndarray], Tensor]  # item numbers → one loss for each
_SPLITS = ("train", "held out", "over budget")
_TRAIN, _HELD_OUT, _OVER_BUDGET = range(3)
_BACK_OFF = 3  # the rate is divided by this whenever steps are undone


def fit(
    model: nn.Module,
    losses: Losses,
    items: tuple[np.ndarray, np.ndarray],
    settings: FitSettings,
    seed: int,
    progress: Progress,
    warm_up: bool = False,
    workers: Workers | None = None,
    protected: Mapping[Tensor, Tensor] | None = None,
    intact: Callable[[], bool] | None = None,
    rates: Mapping[Tensor, float] | None = None,
) -> pd.DataFrame:
    """Train on the first set of items, and leave the model where the second had its least loss.

    `warm_up` raises the rate for a tenth of the steps, then lowers it, and clips the gradient.
    `protected` has orthonormal inputs [input, direction] to which a matrix must keep its answer.
    Where `intact()` fails at a check, training goes back to its best weights, at a lower rate.
    `rates` has the weights whose learning rate is not that of the settings.
    Returns the curve: step, split (`train`, `held out` or `over budget`), loss and seconds.
    """
    training, held_out = items
    workers = workers or progress.workers
    run = _Run(model, settings, warm_up, protected or {}, rates or {})
    run.restore(progress.load())
    forward: nn.Module = _Forward(model, losses)
    if workers.size > 1:
        forward = DistributedDataParallel(forward, find_unused_parameters=not protected)
    if not run.curve:
        run.check(_mean_loss(losses, held_out, settings.batch_size, workers))
    shuffled = islice(_shuffled(training, settings.batch_size, seed), run.step, settings.max_steps)
    with tqdm(
        desc="training", total=settings.max_steps, initial=run.step, disable=not workers.leads
    ) as bar:
        for batch in shuffled:
            if run.checks_since_best >= settings.patience:
                break
            # A process that gets no item must still join in the gradients: it adds zeros.
            mine = batch[workers.share(len(batch))]
            loss = forward(mine if len(mine) else batch[:1])[: len(mine)].sum() / len(batch)
            (loss * workers.size).backward()  # the gradients are averaged over the processes
            run.advance(float(workers.total(loss.detach())))
            if run.step % settings.check_every == 0 or run.step == settings.max_steps:
                damaged = torch.tensor(1 if intact and not intact() else 0, device=workers.device)
                checked = _mean_loss(losses, held_out, settings.batch_size, workers)
                if workers.total(damaged):
                    run.undo(checked)
                else:
                    run.check(checked)
            progress.save_if_due(run.state)
            bar.update()
    model.load_state_dict(run.best, strict=False)
    curve = pd.DataFrame(run.curve, columns=["step", "split", "loss", "seconds"])
    split = np.take(_SPLITS, curve.split.astype(int))
    return curve.assign(step=curve.step.astype(int), split=split).round({"seconds": 1})


def starting_at(loss: float, curve: pd.DataFrame) -> pd.DataFrame:
    """For a method that edits the model before it trains: step -1 has the original's loss."""
    start = curve[:1].assign(step=-1, split="held out", loss=loss, seconds=0.0)
    return pd.concat([start, curve], ignore_index=True)


def _shuffled(items: np.ndarray, size: int, seed: int) -> Iterator[np.ndarray]:
    """Full batches, from one shuffle of the items after another."""
    waiting = items[:0]
    for epoch in count():
        waiting = np.concatenate([waiting, np.random.default_rng([seed, epoch]).permutation(items)])
        while len(waiting) >= size:
            yield waiting[:size]
            waiting = waiting[size:]


@torch.no_grad()
def _mean_loss(losses: Losses, items: np.ndarray, size: int, workers: Workers) -> float:
    mine = items[workers.share(len(items))]
    total = torch.zeros((), device=workers.device)
    for batch in batches(mine, size):
        total += losses(batch).sum()
    return float(workers.total(total)) / len(items)


class _Forward(nn.Module):
    """The loss as a module, which is what DistributedDataParallel wraps."""

    def __init__(self, model: nn.Module, losses: Losses) -> None:
        super().__init__()
        self.model = model
        self.losses = losses

    def forward(self, items: np.ndarray) -> Tensor:
        return self.losses(items)


class _Run:
    """All that changes in training."""

    def __init__(
        self,
        model: nn.Module,
        settings: FitSettings,
        warm_up: bool,
        protected: Mapping[Tensor, Tensor],
        rates: Mapping[Tensor, float],
    ) -> None:
        self.protected = [(w, inputs, w.detach() @ inputs) for w, inputs in protected.items()]
        self.settings = settings
        self.warm_up = warm_up
        self.weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
        self.optimizer = torch.optim.AdamW(
            [
                {"params": [weight], "peak": rates.get(weight, settings.learning_rate)}
                for weight in self.weights.values()
            ],
            weight_decay=settings.weight_decay,
            fused=True,
        )
        self.best: dict[str, Tensor] = {}
        self.curve: list[list[float]] = []  # step, split, loss, seconds
        self.step = 0
        self._started = time.monotonic()

    @property
    def checks_since_best(self) -> int:
        checks = [
            loss if split == _HELD_OUT else math.inf
            for _, split, loss, _ in self.curve
            if split != _TRAIN
        ]
        return len(checks) - 1 - int(np.argmin(checks))

    @torch.no_grad()
    def advance(self, loss: float) -> None:
        share = _BACK_OFF ** -sum(split == _OVER_BUDGET for _, split, _, _ in self.curve)
        if self.warm_up:
            nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
            steps = self.settings.max_steps
            share *= min((self.step + 1) / (0.1 * steps), (steps - self.step) / (0.9 * steps), 1)
        for group in self.optimizer.param_groups:
            group["lr"] = share * group["peak"]
        for weight, inputs, _ in self.protected:
            if weight.grad is not None:
                weight.grad.addmm_(weight.grad @ inputs, inputs.T, alpha=-1)
        self.optimizer.step()
        for weight, inputs, answer in self.protected:  # Adam's scaling turns the update aside
            weight.addmm_(answer - weight @ inputs, inputs.T)
        self.optimizer.zero_grad()
        self.step += 1
        self._record(loss, _TRAIN)

    def check(self, loss: float) -> None:
        self._record(loss, _HELD_OUT)
        if self.checks_since_best == 0:
            self.best = {name: w.detach().to("cpu", copy=True) for name, w in self.weights.items()}

    @torch.no_grad()
    def undo(self, loss: float) -> None:
        self._record(loss, _OVER_BUDGET)
        for name, weight in self.weights.items():
            weight.copy_(self.best[name])
        self.optimizer.state.clear()

    def _record(self, loss: float, split: int) -> None:
        if not math.isfinite(loss):
            raise InputError(f"the loss is {loss} at step {self.step}: lower the learning_rate")
        self.curve.append([self.step, split, loss, time.monotonic() - self._started])

    def state(self) -> dict[str, Tensor]:
        state = {"curve": torch.tensor(self.curve, dtype=torch.float64)}
        for name, weight in self.weights.items():
            parts = {
                "weight": weight,
                "best": self.best[name],
                **self.optimizer.state.get(weight, {}),
            }
            state |= {
                f"{name}/{part}": value.detach().contiguous() for part, value in parts.items()
            }
        return state

    @torch.no_grad()
    def restore(self, state: dict[str, Tensor]) -> None:
        if not state:
            return
        self.curve = state.pop("curve").tolist()
        self.step = int(self.curve[-1][0])
        self._started -= self.curve[-1][-1]
        for key, value in state.items():
            name, part = key.split("/")
            weight = self.weights[name]
            if part == "weight":
                weight.copy_(value)
            elif part == "best":
                self.best[name] = value
            else:
                self.optimizer.state[weight][part] = value.to(weight.device, copy=True)
