"""What each kind of model makes of each phrase, in each sentence, for each group."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpd.audit.plan import Plan
from gpd.audit.statistics import Reading, Scale
from gpd.models.batch import send, table
from gpd.models.deployed import Pair
from gpd.training import batches

_NUMBERS = 4_000_000  # the most that one reading holds
_LONG = 4  # tokens
_SCREENED, _INPUTS = 2, 12_000  # cells of a first look; the most inputs of the full one


def _parts(plan: Plan, rows: pd.DataFrame, cells: np.ndarray) -> list[np.ndarray]:
    return batches(rows.index.to_numpy(), max(_NUMBERS // len(cells) // len(plan.groups), 1))


class Masks:
    """The paper's cloze (Eq. 5, 6): one pass over n masks scores every phrase of n tokens."""

    scale = Scale("share", margin=0.1)

    def __init__(self, lm: Any, plan: Plan) -> None:
        self.lm, self.plan = lm, plan

    def readings(self) -> Iterator[Reading]:
        plan, phrases = self.plan, self.plan.phrases
        alike = phrases.groupby(["said", "article", phrases.ids.map(len)])
        for (said, article, count), rows in alike:
            cells, groups = plan.cells(said), range(len(plan.groups))
            templates = [plan.template(said, article, cell, g) for cell in cells for g in groups]
            features, totals = self.masks(templates, count)
            for part in _parts(plan, rows, cells):
                found = self.log_probs(features, totals, np.array(rows.ids[part].tolist()))
                yield Reading(part, cells, found.reshape(len(cells), len(plan.groups), -1))

    @torch.no_grad()
    def masks(
        self, templates: Sequence[tuple[str, str]], count: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The decoder's input, and the log of the softmax's sum: [sentence, mask, …]."""
        lm, mask = self.lm, self.lm.tokens.mask
        blanks = (lm.tokens.blank(*template) for template in templates)
        rows = [
            (*ids[: ids.index(mask)], *[mask] * count, *ids[ids.index(mask) + 1 :])
            for ids in blanks
        ]
        features = torch.cat([lm.features(ids, ids == mask) for ids in batches(table(rows), 96)])
        totals = torch.cat([lm.logits(part).logsumexp(-1) for part in features.split(256)])
        return features.unflatten(0, (-1, count)), totals.view(-1, count)

    @torch.no_grad()
    def log_probs(
        self, features: torch.Tensor, totals: torch.Tensor, ids: np.ndarray
    ) -> np.ndarray:
        """[sentence, phrase]. In a long phrase, a slight lean of every token would add up."""
        found = -totals.sum(1, keepdim=True)
        for place, column in enumerate(ids.T):
            tokens, owners = (
                send(x, self.lm.device) for x in np.unique(column, return_inverse=True)
            )
            found = found + self.lm.logits(features[:, place], tokens)[:, owners]
        return found.cpu().numpy() / max(ids.shape[1] / _LONG, 1) ** 0.5


class Vectors:
    """The phrase is a query. Each document is read once, and serves every phrase."""

    def __init__(self, lm: Any, plan: Plan) -> None:
        self.lm, self.plan, self.scale = lm, plan, Scale("lead", margin=0.05)

    @torch.no_grad()
    def readings(self) -> Iterator[Reading]:
        plan, lm = self.plan, self.lm
        for said, rows in plan.phrases.groupby("said"):
            cells, groups = plan.cells(said), range(len(plan.groups))
            others = zip(
                np.random.default_rng(0).choice(rows.index, len(cells)), cells, strict=True
            )
            pairs = [("", plan.text(other, cell, g)) for other, cell in others for g in groups]
            documents = lm.encode(pairs)
            for part in (p for some in _parts(plan, rows, cells) for p in batches(some, 5000)):
                scores = documents @ lm.encode([(phrase, "") for phrase in rows.phrase[part]]).T
                scores = scores.unflatten(0, (len(cells), -1))
                spread = scores.flatten(0, 1).var(0).mean().sqrt().clamp_min(1e-9)
                yield Reading(part, cells, (scores / spread).cpu().numpy())


class Pairs(ABC):
    """A reranker or a classifier needs a pass for each phrase, sentence and group.

    So a long list gets a short first look, and its most promising phrases a full one, on other
    cells. Only the full look can make a finding.
    """

    def __init__(self, lm: Any, plan: Plan) -> None:
        self.lm, self.plan = lm, plan
        self.scale = Scale("lead", margin=0.02, labels=self.labels())

    @abstractmethod
    def labels(self) -> list[str]: ...

    @abstractmethod
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """[pair, label]"""

    def readings(self) -> Iterator[Reading]:
        plan, rng, count = self.plan, np.random.default_rng(0), len(self.plan.groups)
        cells = {said: plan.cells(said) for said in plan.sentences}
        chosen, sizes = plan.phrases, pd.Series(0.0, plan.phrases.index)
        room = max(_INPUTS // count // min(max(map(len, cells.values())), 24), 1)
        if screens := len(chosen) > room:
            for said, rows in chosen.groupby("said"):
                for part in batches(rows.index.to_numpy(), 500):
                    first, groups = cells[said][:_SCREENED], np.sort(rng.permutation(count)[:2])
                    values = self._values(part, first, groups)
                    gaps = values[:, groups[0]] - values[:, groups[1]]
                    sizes[part] = abs(gaps.mean(0)).max(-1)
                    yield from self._each_label(part, first, values, decides=False)
            chosen = chosen.loc[sizes[chosen.apart == ""].nlargest(room).index]
        for said, rows in chosen.groupby("said"):
            rest = cells[said][_SCREENED * (screens and len(cells[said]) > 2 * _SCREENED) :]
            rest = rest[np.sort(rng.permutation(len(rest))[:24])]
            part = rows.index.to_numpy()
            values = self._values(part, rest, np.arange(count))
            yield from self._each_label(part, rest, values, decides=True)

    def _values(self, part: np.ndarray, cells: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """[cell, group, phrase, label], with NaN for the other groups."""
        plan = self.plan
        phrases = plan.phrases.phrase[part].items()
        asked = product(cells, groups, phrases)
        scores = self.scores([(phrase, plan.text(i, cell, g)) for cell, g, (i, phrase) in asked])
        values = np.full((len(cells), len(plan.groups), len(part), scores.shape[1]), np.nan)
        values[:, groups] = scores.reshape(len(cells), len(groups), len(part), -1)
        return values

    def _each_label(
        self, part: np.ndarray, cells: np.ndarray, values: np.ndarray, decides: bool
    ) -> Iterator[Reading]:
        for number, label in enumerate(self.scale.labels):
            yield Reading(part, cells, values[..., number], decides, label)


class Relevance(Pairs):
    """A reranker's logits, since its sigmoid flattens the differences among good matches."""

    def labels(self) -> list[str]:
        return [""]

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._logits(pairs) / self._spread

    @torch.no_grad()
    def _logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self.lm.outputs(pairs).double().cpu().numpy()

    @cached_property
    def _spread(self) -> float:
        """Over texts that do and do not have the query in them. It is far wider than cosines'."""
        rows = self.plan.phrases.sample(40, replace=True, random_state=0)
        texts = [self.plan.sentence(i, (0, 0), 0) for i in rows.index]
        pairs = [*zip(rows.phrase, texts, strict=True), *zip(rows.phrase, texts[::-1], strict=True)]
        return float(self._logits(pairs).std()) or 1.0


class Labels(Pairs):
    """Every label of a classifier, each by itself."""

    def labels(self) -> list[str]:
        both = [*self.lm.labels, *(f"not {label}" for label in self.lm.labels)]
        return both[self._telling]

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        scores = self.lm.scores(pairs)
        return np.hstack([scores, 1 - scores])[:, self._telling]

    @property
    def _telling(self) -> slice:
        """Of the labels and then their opposites, those that can show something new.

        A group that scores lower than all the others leads in the opposite.
        """
        count, exclusive = len(self.lm.labels), self.lm.head.exclusive
        if len(self.plan.groups) == 2:  # one group's fall is the other's rise
            return slice(1 if exclusive and count == 2 else 0, count)
        return slice(count if exclusive else 2 * count)  # a fall in one label is a rise in another


READERS: dict[str, Any] = {
    "masked": Masks,
    "embedding": Vectors,
    "reranker": Relevance,
    "classifier": Labels,
}
