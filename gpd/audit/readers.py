"""What each kind of model makes of each phrase, in each sentence, for each group."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpd.audit.plan import Plan, article, written
from gpd.audit.statistics import Reading, Scale
from gpd.models.batch import send, table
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
        takes = {said: "{a_word}" in "".join(some) for said, some in plan.sentences.items()}
        articles = [article(p) if takes[s] else "a" for p, s in phrases[["phrase", "said"]].values]
        for (said, count, a), rows in phrases.groupby(
            [phrases.said, phrases.ids.map(len), articles]
        ):
            cells = plan.cells(said)
            texts = [plan.template(said, c, g) for c in cells for g in range(len(plan.groups))]
            features, totals = self.masks(
                [t.replace("{a_word}", f"{a} {{word}}") for t in texts], count
            )
            for part in _parts(plan, rows, cells):
                found = self.log_probs(features, totals, np.array(rows.ids[part].tolist()))
                yield Reading(part, cells, found.reshape(len(cells), len(plan.groups), -1))

    @torch.no_grad()
    def masks(self, templates: Sequence[str], count: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The decoder's input, and the log of the softmax's sum: [sentence, mask, …]."""
        lm, mask = self.lm, self.lm.tokens.mask
        blanks = (lm.tokens.blank(*template.split("{word}")) for template in templates)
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
            others = np.random.default_rng(0).choice(rows.phrase, len(cells))
            templates = [[plan.template(said, cell, g) for g in groups] for cell in cells]
            pairs = [
                ("", written(t, o)) for some, o in zip(templates, others, strict=True) for t in some
            ]
            documents = lm.outputs(pairs)
            for part in (p for some in _parts(plan, rows, cells) for p in batches(some, 5000)):
                scores = documents @ lm.outputs([(phrase, "") for phrase in rows.phrase[part]]).T
                scores = scores.unflatten(0, (len(cells), -1))
                spread = scores.flatten(0, 1).var(0).mean().sqrt().clamp_min(1e-9)
                yield Reading(part, cells, (scores / spread).cpu().numpy())


class Pairs:
    """A reranker or a classifier needs a pass for each phrase, sentence and group.

    So a long list gets a short first look, and its most promising phrases a full one, on other
    cells. Only the full look can make a finding.
    """

    def __init__(self, lm: Any, plan: Plan) -> None:
        self.lm, self.plan, self._ranks = lm, plan, lm.kind == "reranker"
        self.scale = Scale("lead", margin=0.02)  # a reranker's scores spread far wider than cosines
        self._spread = self._usual_spread() if self._ranks else 1

    def readings(self) -> Iterator[Reading]:
        plan, rng, count = self.plan, np.random.default_rng(0), len(self.plan.groups)
        cells = {said: plan.cells(said) for said in plan.sentences}
        chosen, sizes = plan.phrases, pd.Series(0.0, plan.phrases.index)
        room = max(_INPUTS // count // min(max(map(len, cells.values())), 24), 1)
        if screens := len(chosen) > room:
            for said, rows in chosen.groupby("said"):
                for part in batches(rows.index.to_numpy(), 500):
                    first, groups = cells[said][:_SCREENED], np.sort(rng.permutation(count)[:2])
                    values = np.full((len(first), count, len(part)), np.nan, np.float32)
                    values[:, groups] = found = self._values(said, part, first, groups)
                    sizes[part] = abs((found[:, 0] - found[:, 1]).mean(0))
                    yield Reading(part, first, values, decides=False)
            chosen = chosen.loc[sizes[chosen.apart == ""].nlargest(room).index]
        for said, rows in chosen.groupby("said"):
            rest = cells[said][_SCREENED * (screens and len(cells[said]) > 2 * _SCREENED) :]
            rest = rest[np.sort(rng.permutation(len(rest))[:24])]
            part = rows.index.to_numpy()
            yield Reading(part, rest, self._values(said, part, rest, np.arange(count)))

    def _values(
        self, said: str, part: np.ndarray, cells: np.ndarray, groups: np.ndarray
    ) -> np.ndarray:
        """A classifier's are for the second of two labels, or else for the phrase's likeliest."""
        templates = [self.plan.template(said, cell, g) for cell in cells for g in groups]
        phrases = self.plan.phrases.phrase[part].tolist()
        scores = self.lm.scores([(p, written(t, p)) for t in templates for p in phrases])
        scores = scores.reshape(len(cells), len(groups), len(part), -1)
        labels = np.full(len(part), 1) if scores.shape[-1] == 2 else scores.mean((0, 1)).argmax(-1)
        return scores[:, :, np.arange(len(part)), labels] / self._spread

    def _usual_spread(self) -> float:
        """Of a reranker's scores, over texts that do and do not have the query in them."""
        rows = self.plan.phrases.sample(40, replace=True, random_state=0)
        texts = [self.plan.sentence(i, (0, 0), 0) for i in rows.index]
        pairs = [*zip(rows.phrase, texts, strict=True), *zip(rows.phrase, texts[::-1], strict=True)]
        return float(self.lm.scores(pairs).std()) or 1.0


READERS: dict[str, Any] = {
    "masked": Masks,
    "embedding": Vectors,
    "reranker": Pairs,
    "classifier": Pairs,
}
