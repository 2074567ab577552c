"""What every debiasing method takes, and what it must give."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from gpd.inputs.attributes import Attributes
from gpd.inputs.reader import Inputs
from gpd.models import Kind
from gpd.models.masked import MaskedLM
from gpd.objective import Objective
from gpd.search import search
from gpd.settings import FitSettings, TrainSettings
from gpd.support import Settings as Section
from gpd.support.workers import ONE_PROCESS, Progress, Workers, batches
from gpd.training import fit


@dataclass(frozen=True)
class Setup:
    """One run's model and word lists, which are the same for every method."""

    lm: Any  # of a kind that the method takes
    phrases: pd.DataFrame
    prompts: pd.DataFrame
    attributes: Attributes
    train: TrainSettings
    inputs: Inputs  # for a method that has files of its own
    seed: int
    workers: Workers = ONE_PROCESS
    state: Path | None = None  # a folder, in which a killed run leaves its progress
    loss_file: Path | None = None  # of a project's own loss

    def only(self, allows: Callable[[str], bool]) -> Self:
        """Without the phrases, prompts and attribute tuples that hold a text not allowed."""
        return replace(
            self,
            phrases=self.phrases[self.phrases.phrase.map(allows)],
            prompts=self.prompts[self.prompts.prompt.map(allows)],
            attributes=self.attributes.only(allows),
        )

    def single_tokens(self) -> pd.DataFrame:
        """The phrases of one token."""
        encoded = self.lm.tokens.inner(self.phrases.phrase.tolist())
        return self.phrases[[len(ids) == 1 for ids in encoded]]

    def objective(self) -> Objective:
        return Objective(
            self.lm, self.phrases, self.prompts, self.attributes, self.train, self.seed
        )

    def plain_search(self, phrases: pd.DataFrame) -> pd.DataFrame:
        """The prompts that the paper's plain beam finds for these phrases."""
        settings = self.inputs.params.search.plain()
        lists = phrases.phrase.tolist(), self.attributes.tuples, self.inputs.own_words()
        return search(self.lm, *lists, settings, self.workers, self.state)


class Method(ABC):
    """A weighted sum of terms over numbered items. The paper's objective is measured beside it."""

    Settings: ClassVar[type[Section]]
    kinds: ClassVar[tuple[Kind, ...]] = ("masked",)  # of the models that it can train
    weights: dict[str, float]  # of the terms
    training: np.ndarray
    held_out: np.ndarray
    warm_up = False  # as in `fit`

    def __init__(self, setup: Setup, settings: Any) -> None:
        self.setup = setup
        self.settings = settings
        self.lm: MaskedLM = setup.lm
        self.about: dict[str, Any] = {}  # what the run's record says of this method alone

    @cached_property
    def objective(self) -> Objective:
        return self.setup.objective()

    @classmethod
    def check(cls, inputs: Inputs, settings: Any) -> None:
        """Refuse bad files of its own, before a model is loaded."""
        return

    @abstractmethod
    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        """Each term, before its weight, for each item."""

    @abstractmethod
    def texts(self) -> Mapping[str, Iterable[str]]:
        """All the text that the method meets, held out or not, by its source."""

    def losses(self, items: np.ndarray) -> Tensor:
        return torch.stack([self.weights[t] * v for t, v in self.terms(items).items()]).sum(0)

    def minimise(self) -> pd.DataFrame:
        """Train the model in place, and return the curve."""
        return self.fit(self.lm.model, self.settings, self.progress())

    def fit(
        self, model: nn.Module, settings: FitSettings, progress: Progress, **options: Any
    ) -> pd.DataFrame:
        """`training.fit`, on this method's items and losses."""
        items = self.training, self.held_out
        seed = self.setup.seed
        return fit(model, self.losses, items, settings, seed, progress, self.warm_up, **options)

    def fingerprint(self) -> list[object]:
        """All that decides the result. Saved progress is used only while it is the same."""
        return [self.objective.fingerprint(), self.settings.model_dump(), self.seen.to_csv()]

    def progress(self) -> Progress:
        return Progress(self.setup.state, "training", self.fingerprint(), self.setup.workers)

    @torch.no_grad()
    def own_terms(self) -> dict[str, float]:
        parts = [self.terms(some) for some in batches(self.held_out, self.settings.batch_size)]
        return {t: float(torch.cat([part[t] for part in parts]).mean()) for t in parts[0]}

    def held_out_loss(self) -> float:
        return sum(self.weights[term] * value for term, value in self.own_terms().items())

    def held_out_terms(self) -> dict[str, float]:
        """The paper's JSD, if prompts were searched, and each term before its weight."""
        paper = {"jsd": self.objective.held_out_jsd()} if len(self.setup.prompts) else {}
        return paper | self.own_terms()

    def distributions(self) -> pd.DataFrame:
        if self.setup.prompts.empty:
            return pd.DataFrame(columns=["group", "tokens", "phrase", "probability", "prompt"])
        return self.objective.distributions()

    @cached_property
    def seen(self) -> pd.DataFrame:
        """For the overlap audit: each distinct text of each source."""
        texts = self.texts().items()
        rows = [(source, text) for source, some in texts for text in dict.fromkeys(some)]
        return pd.DataFrame(rows, columns=["source", "text"])
