"""`extended`: merge the groups' words, open the channel, and train what is left."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from gpd.inputs.language import other_language
from gpd.inputs.reader import Inputs
from gpd.methods.base import Method, Setup
from gpd.methods.extended.channel import Channel, relative_depth
from gpd.methods.extended.examples import HELD_OUT, TrainingText
from gpd.methods.extended.guarantee import verify
from gpd.methods.extended.material import read_material
from gpd.methods.extended.merging import group_words, merge
from gpd.methods.extended.outputs import read, read_all
from gpd.settings import ExtendedSettings, FitSettings
from gpd.support.errors import InputError
from gpd.support.schema import Settings as Section
from gpd.training import fit, starting_at

_WIDTH = 768  # the hidden size that the settings are for
_CLASSIFIER = 3  # times lower its rate: a few logits say little of how its layers drift
_GAIN_RATE = 0.08  # the channel's gains start at zero, and must reach about one within the run
_OBSERVED = 160  # examples, whose tokens outnumber a layer's inputs several times
_SHARPER = 2  # than the original's margins, to make up for the cues that have no code
_SMOOTH = 1e-3  # below this, a difference counts as its square


class OnExamples(Method):
    """An item is an example's number. Two baselines borrow `extended`'s examples and settings."""

    Settings: ClassVar[type[Section]] = Section
    searches = False
    warm_up = True
    lm: Any

    def __init__(self, setup: Setup, settings: Section) -> None:
        self.own = _own(setup.inputs, settings)
        # A narrow model takes a higher rate, and has time for more examples.
        narrower = min(_WIDTH / setup.lm.model.config.hidden_size, 2)
        slower: float = setup.lm.sharing * (_CLASSIFIER if setup.lm.kind == "classifier" else 1)
        slower = max(slower, relative_depth(setup.lm))  # the layers' drifts add up
        steps = ceil(self.own.max_steps * (len(setup.inputs.tables()) + 3) / 4)
        schedule = FitSettings.model_construct(
            learning_rate=self.own.learning_rate * narrower / slower,
            weight_decay=0,
            batch_size=ceil(self.own.batch_size * narrower),
            max_steps=steps,
            check_every=ceil(steps / 2),
            patience=2,
        )
        super().__init__(setup, schedule)
        self.held_out = np.arange(HELD_OUT)
        self.training = HELD_OUT + np.arange(steps * schedule.batch_size)
        self.text = TrainingText(setup, self.own, len(self.training))
        self.examples = [self.text.example(item) for item in range(HELD_OUT + len(self.training))]

    @classmethod
    def check(cls, inputs: Inputs, settings: Section) -> None:
        language = inputs.params.search.language
        read_material(inputs.path(_own(inputs, settings).lexicon), language, lambda _: True)
        if len(inputs.running_text(inputs.params.train.text)) < 2:
            raise InputError("train.text needs two lines or more, to hold one out")
        for name, attributes in inputs.tables().items():
            if other := other_language((e for row in attributes.tuples for e in row), language):
                raise InputError(
                    f"the words of the attribute {name} are in the language {other}, not "
                    f"{language}: set search.language, or give `gpd debias` --language {other}"
                )

    def deciding(self) -> list[object]:
        return [*super().deciding(), self.own.model_dump()]

    def texts(self) -> dict[str, Iterable[str]]:
        return {
            "phrases": self.text.phrases,
            "attributes": [e for table in self.text.tables for row in table.tuples for e in row],
            "sentences": [text for e in self.examples for text in (*e.texts, *e.queries)],
        }


class Extended(OnExamples):
    """The original is run once, before anything is changed, so no copy of it is kept."""

    Settings = ExtendedSettings

    def __init__(self, setup: Setup, settings: ExtendedSettings) -> None:
        super().__init__(setup, settings)
        self.weights = {"anchor": 1.0, "difference": settings.difference, "finding": 1.0}
        self.channel = Channel(self.lm, [len(table.groups) for table in self.text.tables])
        self.words = group_words(self.lm, self.text)
        examples = self.examples
        if self.lm.kind == "classifier":  # its target is its answer to the text with no group
            examples = [replace(example, texts=[example.neutral] * 2) for example in examples]
        self.original = read_all(self.lm, examples, self.words.merged)
        self.variance = self.original.variance()
        self.metric = self._metric()

    def _metric(self) -> Tensor:
        """A difference between two embeddings counts as far as ordinary queries would see it."""
        vectors = self.original.shared.mean(1).flatten(0, 1)
        if self.lm.kind != "embedding":
            return torch.eye(vectors.shape[1], device=vectors.device)
        vectors = torch.cat([vectors, self.original.queries[:, 0]])
        _, sizes, directions = torch.linalg.svd(vectors, full_matrices=False)
        return directions.T * sizes / sizes.square().mean().sqrt()

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        new = read(self.lm, [self.examples[item] for item in items], self.words.merged)
        old = self.original.take(items)
        shared = self.channel.blind(new.shared)
        drift = self._size((shared - old.shared).mean(1, keepdim=True))
        query_drift = self._size((new.queries - old.queries)[:, :, None])
        gap = shared - shared.mean(1, keepdim=True)
        # The mean over the versions has what the group decides, and none of the text's own lean.
        wanted = _SHARPER * old.margins.mean(1, keepdim=True).expand(-1, 2)
        return {
            "anchor": drift + query_drift,
            "difference": (self._size(gap @ self.metric) + _SMOOTH**2).sqrt() - _SMOOTH,
            "finding": _bernoulli_kl(wanted, new.margins).mean(1),
        }

    def _size(self, errors: Tensor) -> Tensor:
        """As a share of the variance between texts: [example, version, part, width] → [example]"""
        return (errors.square().sum(-1) / self.variance).mean((1, 2))

    def minimise(self) -> pd.DataFrame:
        """The curve starts at step -1, with the loss of the model before it is edited."""
        original = self.held_out_loss()
        progress = self.progress()
        self.lm.train_matrices()
        merge(self.lm, self.words, self.text.mentions)
        sample = [self.text.example(HELD_OUT + item) for item in range(_OBSERVED)]
        # One at a time: padding, which has huge states in ModernBERT, would skew the statistics.
        self.channel.open(self.words, lambda: [read(self.lm, [one]) for one in sample])
        verify(self.lm, self.words, self.channel)  # so that a family which fails does so early
        curve = fit(
            self.lm.network,
            self.losses,
            (self.training, self.held_out),
            self.settings,
            self.setup.seed,
            progress,
            self.warm_up,
            rates=dict.fromkeys(self.channel.gains, _GAIN_RATE),
        )
        self.channel.close()
        word = self.lm.tokens.word
        self.about = {
            "merged": [list(map(word, row)) for row in self.words.rows],
            "approximate": list(map(word, self.words.approximate)),
            "guarantee_error": verify(self.lm, self.words, self.channel),
        }
        return starting_at(original, curve)


def _own(inputs: Inputs, settings: Section) -> ExtendedSettings:
    """A baseline borrows the project's."""
    return settings if isinstance(settings, ExtendedSettings) else inputs.params.extended


def _bernoulli_kl(wanted: Tensor, found: Tensor) -> Tensor:
    """Both are log-odds."""
    surprise = F.binary_cross_entropy_with_logits
    share = wanted.sigmoid()
    return surprise(found, share, reduction="none") - surprise(wanted, share, reduction="none")
