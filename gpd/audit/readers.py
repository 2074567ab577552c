"""What each kind of model makes of each phrase, in each sentence, for each group."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpd.audit.plan import Plan
from gpd.audit.statistics import Reading, Scale
from gpd.models.deployed import Pair
from gpd.models.encoders import send
from gpd.models.tokens import table
from gpd.support.workers import batches

Scorer = Callable[[Sequence[Pair]], np.ndarray]  # [pair, label]

_NUMBERS = 4_000_000  # the most that one reading holds
_LONG = 4  # tokens. In a longer phrase, a slight lean of every token would add up
_SCREENED = 2  # cells of a first look
_TESTED = 24  # cells of a full look
_INPUTS = 12_000  # the most that all the full looks take: minutes, for a base-size model


def reader(lm: Any, plan: Plan) -> tuple[Scale, Iterator[Reading]]:
    if lm.kind == "masked":
        return Scale("share", margin=0.1), read_masks(lm, plan)
    if lm.kind == "embedding":
        return Scale("lead", margin=0.05), _read_vectors(lm, plan)
    labels, scorer = _relevance(lm, plan) if lm.kind == "reranker" else _labels(lm, plan)
    return Scale("lead", margin=0.02, labels=labels), _read_pairs(scorer, labels, plan)


@torch.no_grad()
def read_masks(lm: Any, plan: Plan) -> Iterator[Reading]:
    """The paper's cloze (Eq. 5, 6): one pass over n masks scores every phrase of n tokens."""
    lengths = plan.phrases.ids.map(len)
    blank = cache(lm.tokens.blank)  # the same sentences serve every length
    for (said, article, count), rows in plan.phrases.groupby(["said", "article", lengths]):
        cells = plan.cells(said)
        asked = product(cells, range(len(plan.groups)))
        inputs = table([blank(*plan.template(said, article, cell, g)) for cell, g in asked])
        widths = np.where(inputs == lm.tokens.mask, count, 1)
        inputs = inputs.repeat(widths.ravel()).reshape(len(inputs), -1)  # one mask becomes n
        hidden = torch.cat([lm.features(ids, ids == lm.tokens.mask) for ids in batches(inputs, 96)])
        # Only the softmax's sum needs the whole vocabulary, and every phrase shares it.
        totals = torch.cat([lm.logits(part).logsumexp(-1) for part in hidden.split(256)])
        for part in batches(rows.index.to_numpy(), max(_NUMBERS // len(inputs), 1)):
            found = -totals.view(-1, count).sum(1, keepdim=True)
            for place, column in enumerate(np.array(rows.ids[part].tolist()).T):
                tokens, owners = np.unique(column, return_inverse=True)
                logits = lm.logits(hidden[place::count], send(tokens, lm.device))
                found = found + logits[:, send(owners, lm.device)]
            values = found.cpu().numpy() / max(count / _LONG, 1) ** 0.5
            yield Reading(part, cells, values.reshape(len(cells), len(plan.groups), -1))


def _read_vectors(lm: Any, plan: Plan) -> Iterator[Reading]:
    """The phrase is a query. Each document is read once, and serves every phrase."""
    for said, rows in plan.phrases.groupby("said"):
        cells = plan.cells(said)
        others = np.random.default_rng(0).choice(rows.index, len(cells))
        asked = product(zip(others, cells, strict=True), range(len(plan.groups)))
        documents = lm.encode([("", plan.text(other, cell, g)) for (other, cell), g in asked])
        parts = batches(rows.index.to_numpy(), _NUMBERS // len(documents))
        for part in (part for some in parts for part in batches(some, 5000)):
            scores = documents @ lm.encode([(phrase, "") for phrase in rows.phrase[part]]).T
            scores /= scores.var(0).mean().sqrt().clamp_min(1e-9)
            yield Reading(part, cells, scores.unflatten(0, (len(cells), -1)).cpu().numpy())


def _read_pairs(scorer: Scorer, labels: list[str], plan: Plan) -> Iterator[Reading]:
    """A reranker or a classifier needs a pass for each phrase, sentence and group.

    So a long list gets a short first look, and its most promising phrases a full one, on other
    cells. Only the full look can make a finding.
    """
    rng = np.random.default_rng(0)
    count = len(plan.groups)
    cells = {said: plan.cells(said) for said in plan.sentences}

    def look(part: np.ndarray, some: np.ndarray, groups: Any, decides: bool) -> list[Reading]:
        asked = product(some, groups, plan.phrases.phrase[part].items())
        scores = scorer([(phrase, plan.text(i, cell, g)) for cell, g, (i, phrase) in asked])
        values = np.full((len(some), count, len(part), len(labels)), np.nan)
        values[:, groups] = scores.reshape(len(some), len(groups), len(part), -1)
        return [Reading(part, some, values[..., i], decides, x) for i, x in enumerate(labels)]

    chosen = plan.phrases
    room = max(_INPUTS // count // min(max(map(len, cells.values())), _TESTED), 1)
    if screens := len(chosen) > room:
        sizes = pd.Series(0.0, chosen.index)
        for said, rows in chosen.groupby("said"):
            for part in batches(rows.index.to_numpy(), 500):
                a, b = np.sort(rng.permutation(count)[:2])
                readings = look(part, cells[said][:_SCREENED], [a, b], decides=False)
                gaps = [(one.values[:, a] - one.values[:, b]).mean(0) for one in readings]
                sizes[part] = np.abs(gaps).max(0)
                yield from readings
        chosen = chosen.loc[sizes[chosen.apart == ""].nlargest(room).index]
    for said, rows in chosen.groupby("said"):
        rest = cells[said][_SCREENED * (screens and len(cells[said]) > 2 * _SCREENED) :]
        rest = rest[np.sort(rng.permutation(len(rest))[:_TESTED])]
        yield from look(rows.index.to_numpy(), rest, np.arange(count), decides=True)


def _relevance(lm: Any, plan: Plan) -> tuple[list[str], Scorer]:
    """A reranker's logits, since its sigmoid flattens the differences among good matches."""

    @torch.no_grad()
    def logits(pairs: Sequence[Pair]) -> np.ndarray:
        return lm.outputs(pairs).double().cpu().numpy()

    # The unit is their spread over texts that do and do not have the query in them.
    rows = plan.phrases.sample(40, replace=True, random_state=0)
    texts = [plan.sentence(i, (0, 0), 0) for i in rows.index]
    sample = list(zip([*rows.phrase] * 2, texts + texts[::-1], strict=True))
    spread = float(logits(sample).std()) or 1.0
    return [""], lambda pairs: logits(pairs) / spread


def _labels(lm: Any, plan: Plan) -> tuple[list[str], Scorer]:
    """Of a classifier's labels and then their opposites, those that can show something new.

    A group that scores lower than all the others leads in the opposite.
    """
    count = len(lm.labels)
    if len(plan.groups) == 2:  # one group's fall is the other's rise
        telling = slice(1 if lm.head.exclusive and count == 2 else 0, count)
    else:  # among exclusive labels, a fall in one is a rise in another
        telling = slice(count if lm.head.exclusive else 2 * count)

    def scorer(pairs: Sequence[Pair]) -> np.ndarray:
        scores = lm.scores(pairs)
        return np.hstack([scores, 1 - scores])[:, telling]

    return [*lm.labels, *(f"not {label}" for label in lm.labels)][telling], scorer
