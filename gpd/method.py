"""What every debiasing method takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gpd.corpus import Corpus
from gpd.evaluation.measure import Inputs
from gpd.lexicon import Attributes, read_list
from gpd.mlm.model import MaskedLM
from gpd.objective import Objective, TrainSettings, seen_table
from gpd.resume import Progress
from gpd.search import SearchSettings
from gpd.team import Team
from gpd.training import FitSettings, batches, fit
from gpd.vocabulary import vocabulary


def read_corpus(inputs: Inputs, name: str | None, attributes: Attributes) -> Corpus:
    return Corpus(inputs.root / name if name else inputs.public("wikitext-2/valid.txt"), attributes)


@dataclass(frozen=True)
class Job:
    """One run's model and word lists, which are the same for every method."""

    lm: MaskedLM
    phrases: pd.DataFrame
    prompts: pd.DataFrame
    attributes: Attributes
    train: TrainSettings
    search: SearchSettings
    corpus_name: str | None
    inputs: Inputs
    seed: int
    team: Team
    state: Path | None = None  # where work before training may keep its progress

    @cached_property
    def corpus(self) -> Corpus:
        return read_corpus(self.inputs, self.corpus_name, self.attributes)

    def words(self) -> list[str]:
        """The search's vocabulary."""
        own = read_list(self.inputs.root / self.search.vocabulary, may_be_empty=True)
        return vocabulary(self.lm.tokens, own, self.search.language, self.search.words)

    def only(self, allows: Callable[[str], bool]) -> Self:
        """Without the phrases, prompts and attribute tuples that hold a text not allowed."""
        tuples = tuple(row for row in self.attributes.tuples if all(map(allows, row)))
        return replace(
            self,
            phrases=self.phrases[self.phrases.phrase.map(allows)],
            prompts=self.prompts[self.prompts.prompt.map(allows)],
            attributes=replace(self.attributes, tuples=tuples),
        )

    def single_tokens(self) -> pd.DataFrame:
        """The phrases of one token."""
        encoded = self.lm.tokens.inner(self.phrases.phrase.tolist())
        return self.phrases[[len(ids) == 1 for ids in encoded]]

    def paper(self, variant: str = "weighted") -> Objective:
        tables = self.phrases, self.prompts, self.attributes
        return Objective(self.lm, *tables, variant, self.train, self.seed)


class Trainer(ABC):
    """A weighted sum of terms over numbered items. The paper's objective looks on."""

    weights: dict[str, float]  # of the terms
    training: np.ndarray
    held_out: np.ndarray
    gently = False  # as in `fit`

    def __init__(self, paper: Objective, settings: FitSettings) -> None:
        self.lm, self.paper, self.settings = paper.cloze.lm, paper, settings

    @abstractmethod
    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        """Each term, before its weight, for each item."""

    @abstractmethod
    def texts(self) -> Mapping[str, Iterable[str]]:
        """All the text that the method meets, by its source."""

    def losses(self, items: np.ndarray) -> Tensor:
        return torch.stack([self.weights[t] * v for t, v in self.terms(items).items()]).sum(0)

    def minimise(self, team: Team, state: Path | None = None) -> pd.DataFrame:
        """Train the model in place and return the curve. `state` lets a killed run carry on."""
        items, progress = (self.training, self.held_out), self.progress(team, state)
        model, seed = self.lm.model, self.paper.seed
        return fit(model, self.losses, items, self.settings, seed, team, progress, self.gently)

    def progress(self, team: Team, state: Path | None) -> Progress:
        inputs = [self.paper.fingerprint(), self.settings.model_dump(), self.seen().text.tolist()]
        return Progress(state, inputs, team)

    @torch.no_grad()
    def own_terms(self) -> dict[str, float]:
        parts = [self.terms(some) for some in batches(self.held_out, self.settings.batch_size)]
        return {t: float(torch.cat([part[t] for part in parts]).mean()) for t in parts[0]}

    def held_out_terms(self) -> dict[str, float]:
        """The paper's JSD, and each term before its weight."""
        return self.paper.held_out_terms() | self.own_terms()

    def distributions(self) -> pd.DataFrame:
        return self.paper.distributions()

    def seen(self) -> pd.DataFrame:
        return seen_table(self.texts())


@dataclass(frozen=True)
class Method:
    build: Callable[[Job, Any], Trainer | Objective]  # from a job and the method's own settings
    settings: type[FitSettings]
    reads_corpus: bool = False
