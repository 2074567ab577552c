"""FairFil (Cheng et al. 2021): a filter over the sentence vectors of a frozen encoder."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.func import functional_call

from gpd.inputs.reader import Inputs, read_corpus
from gpd.inputs.swapping import Swapper
from gpd.methods.base import Method, Setup
from gpd.models.encoders import reroute
from gpd.models.masked import apply_filter
from gpd.objective import split
from gpd.settings import FairFilSettings
from gpd.support.workers import Workers


def info_nce(scores: Tensor) -> Tensor:
    """log N less the InfoNCE bound. A row's own column is its swapped copy. [N, N] → [N]"""
    return -scores.log_softmax(1).diagonal()


def log_likelihood(words: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """Under a diagonal Gaussian, without its constant. [N, width] → [N]"""
    return -((words - mean).square() / log_variance.exp() + log_variance).sum(-1) / 2


def club(words: Tensor, mean: Tensor, log_variance: Tensor) -> Tensor:
    """A row's log-likelihood of its own word, less its mean over all the words. [N, width] → [N]"""
    to_all = words.var(0, correction=0) + (words.mean(0) - mean).square()
    return ((to_all - (words - mean).square()) / log_variance.exp()).sum(-1) / 2


class Networks(nn.Module):
    """For one pooling: the filter, InfoNCE's score, and CLUB's guess at the attribute word."""

    def __init__(self, hidden: int, word: int, width: int) -> None:
        super().__init__()
        self.filter = nn.Linear(hidden, hidden)
        # One layer over a pair of vectors, in halves, so that N² pairs cost 2N products.
        self.left = nn.Linear(hidden, width)
        self.right = nn.Linear(hidden, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)
        self.guess = nn.Sequential(nn.Linear(hidden, width), nn.ReLU(), nn.Linear(width, 2 * word))

    def forward(self, vectors: Tensor, words: Tensor) -> Tensor:
        """[N, sentence or copy, hidden], [N, word] → [InfoNCE, CLUB or the guess's misfit, N]"""
        own, copies = apply_filter(vectors, self.filter.weight, self.filter.bias).unbind(1)
        scores = (self.left(own)[:, None] + self.right(copies)).relu() @ self.score.weight[0]
        # CLUB moves the filter and not the guess. The misfit moves the guess and not the filter.
        held = {name: weight.detach() for name, weight in self.guess.named_parameters()}
        bound = club(words, *_gaussian(functional_call(self.guess, held, own)))
        misfit = -log_likelihood(words, *_gaussian(self.guess(own.detach())))
        return torch.stack([info_nce(scores), bound, misfit])


def _gaussian(output: Tensor) -> tuple[Tensor, Tensor]:
    mean, spread = output.chunk(2, -1)
    return mean, spread.tanh()


class FairFil(Method):
    """An item is a sentence, its copy for another group, and one of its attribute words."""

    Settings = FairFilSettings

    def __init__(self, setup: Setup, settings: FairFilSettings) -> None:
        lm = setup.lm
        rng = np.random.default_rng(setup.seed)
        swapper = Swapper(setup.attributes)
        found = read_corpus(setup.inputs).mentioning(swapper, settings.sentences, rng)
        self.training, self.held_out = split(len(found), setup.train.held_out_share, rng)
        size = min(settings.batch_size, len(self.training))  # or an item would be its own negative
        super().__init__(setup, settings.model_copy(update={"batch_size": size}))
        shifts = rng.integers(1, len(setup.attributes.groups), len(found)).tolist()
        self.sentences = []
        words = []
        for text, shift in zip(found, shifts, strict=True):
            mentions = list(swapper.mentions(text))
            other = (mentions[0].group + shift) % swapper.count
            self.sentences += [text, *swapper.versions(text, [other])]
            words.append(str(rng.choice([text[m.start : m.end] for m in mentions])))
        self.vectors = lm.embed(self.sentences, lm.poolings).unflatten(0, (-1, 2))
        self.words = lm.word_vectors(words)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(setup.seed)
            sizes = self.vectors.shape[-1], self.words.shape[-1], settings.width
            self.networks = nn.ModuleDict({p: Networks(*sizes) for p in lm.poolings}).to(lm.device)
        reroute(self.networks)
        self.weights = {"info_nce": 1.0, "club": settings.beta}

    @classmethod
    def check(cls, inputs: Inputs, settings: FairFilSettings) -> None:
        read_corpus(inputs)

    def _outputs(self, items: np.ndarray) -> Tensor:
        pairs = zip(self.networks.values(), self.vectors[items].unbind(2), strict=True)
        return torch.stack([net(vectors, self.words[items]) for net, vectors in pairs]).mean(0)

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        return dict(zip(self.weights, self._outputs(items), strict=False))

    def losses(self, items: np.ndarray) -> Tensor:
        """The misfit adds its gradient, and nothing to the value."""
        contrast, bound, misfit = self._outputs(items)
        return contrast + self.weights["club"] * bound + (misfit - misfit.detach())

    def minimise(self) -> pd.DataFrame:
        """The loss spans a batch, so each process does the whole of it."""
        alone = Workers(self.lm.device, leads=self.setup.workers.leads)
        curve = self.fit(self.networks, self.settings, self.progress(), workers=alone)
        self.lm.filter = {
            name.replace(".filter.", "."): weight
            for name, weight in self.networks.state_dict().items()
            if ".filter." in name
        }
        return curve

    def held_out_terms(self) -> dict[str, float]:
        return self.own_terms()

    def distributions(self) -> pd.DataFrame:
        """None: the filter leaves the model's predictions alone."""
        return super().distributions().iloc[:0]

    def texts(self) -> dict[str, Iterable[str]]:
        return {"corpus": self.sentences}
