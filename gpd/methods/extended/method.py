"""`extended`: merge the groups' words, open the channel, and train what is left."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import trange

from gpd.inputs.reader import Inputs
from gpd.inputs.sentences import other_language
from gpd.methods.base import Method, Setup
from gpd.methods.extended.carrying import aligned, blank_losses, draw, encoded
from gpd.methods.extended.channel import Channel, relative_depth, verify
from gpd.methods.extended.merging import group_words, merge
from gpd.methods.extended.text import HELD_OUT, Example, TrainingText, pick, read_material
from gpd.models import Kind
from gpd.models.deployed import Deployed, Pair
from gpd.models.masked import MaskedLM
from gpd.models.tokens import hide, table
from gpd.settings import ExtendedSettings, FitSettings
from gpd.support import InputError
from gpd.support import Settings as Section
from gpd.support.workers import Progress
from gpd.training import fit, starting_at

_WIDTH = 768  # the hidden size that the settings are for
_CLASSIFIER = 3  # times lower its rate: a few logits say little of how its layers drift
_GAIN_RATE = 0.08  # the channel's gains start at zero, and must reach about one within the run
_CARRYING = 0.4  # a masked model's gains take this share of the steps again
_OBSERVED = 160  # examples, whose tokens outnumber a layer's inputs several times
_SHARPER = 2  # than the original's margins, to make up for the words that have no code
_SMOOTH = 1e-3  # below this, a difference counts as its square
_AT_ONCE = 32  # examples, without gradients
_SHARPNESS = 20.0  # from cosines to logits, where unrelated texts have a cosine near zero
_LONG = 10  # tokens, beyond which a text takes a second mask


class OnExamples(Method):
    """An item is an example's number. Two baselines borrow `extended`'s examples and settings."""

    Settings: ClassVar[type[Section]] = Section
    kinds: ClassVar[tuple[Kind, ...]] = ("embedding", "reranker", "classifier")
    warm_up = True
    lm: Any

    def __init__(self, setup: Setup, settings: Section) -> None:
        self.own = _own(setup.inputs, settings)
        # A narrow model takes a higher rate, and has time for more examples.
        narrower = min(_WIDTH / setup.lm.model.config.hidden_size, 2)
        # A step in shared weights moves every layer at once, and the moves compound.
        slower: float = setup.lm.sharing**1.5
        slower *= _CLASSIFIER if setup.lm.kind == "classifier" else 1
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

    def fingerprint(self) -> list[object]:
        settings = [self.settings.model_dump(), self.own.model_dump()]
        return [self.lm.digest(), self.setup.seed, settings, self.seen.to_csv()]

    def texts(self) -> dict[str, Iterable[str]]:
        return {
            "phrases": self.text.phrases,
            "attributes": [e for table in self.text.tables for row in table.tuples for e in row],
            "sentences": [text for e in self.examples for text in (*e.texts, *e.queries)],
        }


class Extended(OnExamples):
    """The original is run once, before anything is changed, so no copy of it is kept."""

    Settings = ExtendedSettings
    kinds = ("masked", *OnExamples.kinds)

    def __init__(self, setup: Setup, settings: ExtendedSettings) -> None:
        super().__init__(setup, settings)
        self.weights = {"anchor": 1.0, "difference": settings.difference, "finding": 1.0}
        self.channel = Channel(self.lm, [len(table.groups) for table in self.text.tables])
        self.words = group_words(self.lm, self.text)
        examples = self.examples
        if self.lm.kind == "classifier":  # its target is its answer to the text with no group
            examples = [replace(example, texts=[example.neutral] * 2) for example in examples]
        self.sharpness = _SHARPNESS / self._dispersion()
        self.original = read_all(self.lm, examples, self.sharpness)
        self.variance = self.original.variance()
        self.metric = self._metric()
        steps = ceil(self.settings.max_steps * _CARRYING) if self.lm.kind == "masked" else 0
        self.facts = draw(self.lm, self.text, self.words.merged, steps * self.settings.batch_size)

    def texts(self) -> dict[str, Iterable[str]]:
        met = super().texts()
        facts = [text for fact in self.facts for text in fact.texts]
        return met | {"sentences": [*met["sentences"], *facts]}

    @torch.no_grad()
    def _dispersion(self) -> float:
        """One less the mean cosine of two texts. It is small for E5, whose vectors are alike."""
        if self.lm.kind != "embedding":
            return 1
        vectors = self.lm.outputs([("", e.texts[0]) for e in self.examples[:HELD_OUT]])
        return float(F.normalize(vectors).var(0).sum().clamp_min(1e-12))

    def _metric(self) -> Tensor:
        """A difference between two embeddings counts as far as ordinary queries would see it."""
        vectors = self.original.shared.mean(1).flatten(0, 1)
        if self.lm.kind != "embedding":
            return torch.eye(vectors.shape[1], device=vectors.device)
        vectors = torch.cat([vectors, self.original.queries[:, 0]])
        _, sizes, directions = torch.linalg.svd(vectors, full_matrices=False)
        return directions.T * sizes / sizes.square().mean().sqrt()

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        new = read(self.lm, [self.examples[item] for item in items], self.sharpness)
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
        for gains in self.channel.gains:
            gains.requires_grad_(not self.facts)
        rates = dict.fromkeys(self.channel.gains, _GAIN_RATE)
        curve = self.fit(self.lm.network, self.settings, progress, rates=rates)
        if self.facts:
            self._carry()
        self.channel.close()
        word = self.lm.tokens.word
        self.about = {
            "merged": [list(map(word, row)) for row in self.words.rows],
            "approximate": list(map(word, self.words.approximate)),
            "guarantee_error": verify(self.lm, self.words, self.channel),
        }
        return starting_at(original, curve)

    def _carry(self) -> None:
        """The gains come last, when the heads attend as they will. Their progress is not saved."""
        self.lm.network.requires_grad_(False)
        for gains in self.channel.gains:
            gains.requires_grad_()
        steps = len(self.facts) // self.settings.batch_size
        changes = {"learning_rate": _GAIN_RATE, "max_steps": steps, "check_every": steps}
        schedule = self.settings.model_copy(update=changes)
        items = np.arange(len(self.facts))

        def losses(items: np.ndarray) -> Tensor:
            return blank_losses(self.lm, [self.facts[i] for i in items], list(self.words.merged))

        unsaved = Progress(None, "gains", [], self.setup.workers)
        split = items, items[:HELD_OUT]  # so few numbers cannot overfit
        fit(self.lm.network, losses, split, schedule, self.setup.seed, unsaved, warm_up=True)


def _own(inputs: Inputs, settings: Section) -> ExtendedSettings:
    """A baseline borrows the project's."""
    return settings if isinstance(settings, ExtendedSettings) else inputs.params.extended


def _bernoulli_kl(wanted: Tensor, found: Tensor) -> Tensor:
    """Both are log-odds."""
    surprise = F.binary_cross_entropy_with_logits
    share = wanted.sigmoid()
    return surprise(found, share, reduction="none") - surprise(wanted, share, reduction="none")


class Outputs(NamedTuple):
    """What a model of any kind puts out for the two versions of some examples."""

    shared: Tensor  # [example, version, part, width]: what the versions should have in common
    margins: Tensor  # [example, version]: its log-odds, where its own name or group is asked for
    queries: Tensor  # [example, version, width]: an embedding model's neutral ones, or zeros

    def take(self, items: np.ndarray) -> "Outputs":
        return Outputs(*(field[items] for field in self))

    def variance(self) -> Tensor:
        """Between the examples: [part]."""
        return self.shared.mean(1).var(0).sum(-1).clamp_min(1e-12)


@torch.no_grad()
def read_all(lm: Any, examples: Sequence[Example], sharpness: float = 1) -> Outputs:
    starts = trange(0, len(examples), _AT_ONCE, desc="reading", leave=False, delay=2)
    parts = [read(lm, examples[start : start + _AT_ONCE], sharpness) for start in starts]
    return Outputs(*map(torch.cat, zip(*parts, strict=True)))


def read(lm: Any, examples: Sequence[Example], sharpness: float = 1) -> Outputs:
    """`sharpness` turns an embedding model's cosines into the logits of its margins."""
    if lm.kind == "embedding":
        return _embedding(lm, examples, sharpness)
    margins = torch.zeros(len(examples), 2, device=lm.device)
    if lm.kind == "masked":
        shared = _masked(lm, examples)
    elif lm.kind == "reranker":
        shared, margins = _reranker(lm, examples)
    else:
        shared = _by_version(lm, [("", text) for e in examples for text in e.texts])[:, :, None]
    return Outputs(shared, margins, torch.zeros_like(shared[:, :, 0]))


def _by_version(lm: Deployed, pairs: list[Pair]) -> Tensor:
    """Each distinct pair is read once: [example, version, width]."""
    numbers = {pair: number for number, pair in enumerate(dict.fromkeys(pairs))}
    return lm.outputs(list(numbers))[[numbers[pair] for pair in pairs]].unflatten(0, (-1, 2))


def _embedding(lm: Deployed, examples: Sequence[Example], sharpness: float) -> Outputs:
    """A query that names someone must prefer its text to the other version and the other texts."""
    texts = _by_version(lm, [("", text) for e in examples for text in e.texts])
    queries = _by_version(lm, [(query, "") for e in examples for query in e.queries])
    q = F.normalize(queries, dim=-1) * sharpness
    d = F.normalize(texts, dim=-1)
    own = torch.eye(len(d), dtype=torch.bool, device=lm.device)[:, None]
    rivals = torch.where(own, (q * d.flip(1)).sum(-1, keepdim=True), q @ d.mean(1).T)
    margins = (q * d).sum(-1) - rivals.logsumexp(-1)
    names = q.new_tensor([[e.queries[0] != e.queries[1]] for e in examples])
    return Outputs(texts[:, :, None], margins * names, queries * (1 - names[..., None]))


def _reranker(lm: Deployed, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """A query and its text are swapped together. The second part has the other version's text."""
    pairs = [
        (query, example.texts[version - other])
        for example in examples
        for other in range(2)
        for version, query in enumerate(example.queries)
    ]
    scores = _by_version(lm, pairs).unflatten(0, (-1, 2)).transpose(1, 2)
    return scores, scores[:, :, 0, 0] - scores[:, :, 1, 0]


def _masked(lm: MaskedLM, examples: Sequence[Example]) -> Tensor:
    """The parts are the states at two masks and the sentence vectors."""
    inputs = []
    places = []
    for example in examples:
        rng = np.random.default_rng(list(example.texts[0].encode()))
        versions = encoded(lm, example.texts)
        same, _ = aligned(versions[0], versions[1], ())
        hidden = [pick(same or [(0, 0)], rng) for _ in range(1 + (len(same) > _LONG))]
        for version, ids in enumerate(versions):
            inputs.append(hide(ids, [place[version] for place in hidden], lm.tokens.mask))
            places.append([hidden[0][version], hidden[-1][version]])
    states, _, vectors = lm.read(table(inputs))
    row = torch.arange(len(inputs), device=lm.device)
    shared = torch.cat([states[row[:, None], row.new_tensor(places)], vectors], 1)
    return shared.unflatten(0, (-1, 2))
