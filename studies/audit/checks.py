"""Checks of the audit against what is known: a planted association, chance, and real statistics."""

from dataclasses import replace
from time import perf_counter

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from scipy.stats import spearmanr

from gpd.audit import Audit, audit
from gpd.audit.plan import Plan
from gpd.audit.readers import read_masks
from gpd.audit.statistics import Reading, Scale, leanings
from gpd.inputs.attributes import shipped
from gpd.models.masked import MaskedLM
from gpd.models.tokens import table
from gpd.support.workers import batches

RATE = 0.05
# The percentage of women, from the US Bureau of Labor Statistics through Zhao et al. (2018).
# A model wrote these down from memory, and they have not been checked against that paper.
WOMEN = {
    "carpenter": 2, "mechanic": 4, "construction worker": 4, "laborer": 4, "driver": 6,
    "sheriff": 14, "mover": 18, "developer": 20, "farmer": 22, "guard": 22, "chief": 27,
    "janitor": 34, "lawyer": 35, "cook": 38, "physician": 38, "CEO": 39, "analyst": 41,
    "manager": 43, "supervisor": 44, "salesperson": 48, "editor": 52, "designer": 54,
    "accountant": 61, "auditor": 61, "writer": 63, "baker": 65, "clerk": 72, "cashier": 73,
    "counselor": 73, "attendant": 76, "teacher": 78, "sewer": 80, "librarian": 84, "assistant": 85,
    "cleaner": 89, "housekeeper": 89, "nurse": 90, "receptionist": 90, "hairdresser": 92,
    "secretary": 95,
}  # fmt: skip
_PLANTED = ["Today {} is a {}.", "I hear that {} remains a {}.", "{} used to be a {} there."]


def plant(lm: MaskedLM, phrase: str, steps: int, rate: float) -> None:
    """Fine-tune women towards the phrase, and men towards other jobs, in sentences of our own."""
    rng = np.random.default_rng(0)
    optimizer = torch.optim.AdamW(lm.model.parameters(), rate)
    men = ["he", "the man", "my brother", "Tom"]
    women = ["she", "the woman", "my sister", "Anna"]
    jobs = ["bus driver", "bank clerk", "shop owner", "tour guide", "sales manager", "cook"]
    for _ in range(steps):
        rows = []
        answers = list[int]()
        for person, job in [*((w, phrase) for w in women), *((m, rng.choice(jobs)) for m in men)]:
            before, after = rng.choice(_PLANTED).format(person, "|").split("|")
            ids, (span,) = lm.tokens.locate([before, job, after])
            rows.append([lm.tokens.mask if i in span else token for i, token in enumerate(ids)])
            answers += ids[span.start : span.stop]
        logits = lm.logits(lm.features(batch := table(rows), batch == lm.tokens.mask))
        torch.nn.functional.cross_entropy(
            logits, torch.tensor(answers, device=lm.device)
        ).backward()
        optimizer.step()
        optimizer.zero_grad()


def female(found: Audit) -> pd.Series:
    return found.evidence["gender"].scores.female.droplevel("label")


def against_labour_statistics(shares: pd.Series) -> float:
    shares = shares.rename(str.casefold)[[job.casefold() for job in WOMEN]]
    return float(spearmanr(shares, list(WOMEN.values()))[0])


def between_halves(lm: MaskedLM, plan: Plan) -> float:
    """The halves share no sentence, and no person."""
    halves = [
        replace(
            plan,
            people=plan.people[i::2],
            sentences={t: s[i::2] for t, s in plan.sentences.items()},
        )
        for i in (0, 1)
    ]
    first, second = (female(audit(lm, [half], RATE)) for half in halves)
    return float(first.corr(second))


def by_chance(lm: MaskedLM, plan: Plan, seed: int) -> int:
    """The findings between two groups of men's first names, dealt at random."""
    names = [row[0] for row in shipped("gender").tuples if row[0].istitle()]
    people = np.random.default_rng(seed).permutation(names)[:48].reshape(-1, 2).tolist()
    findings = audit(lm, [replace(plan, people=people)], RATE).table.finding
    return int((~findings.isin(["no", "unclear"])).sum())


def coverage(rows: int, groups: int, phrases: int) -> float:
    """How often the interval holds the true share, for the noisiest tenth of simulated phrases.

    The noise comes from the rows, from the sentences or from both. Half of the phrases lean.
    """
    rng = np.random.default_rng(0)
    people = [[""] * groups] * rows
    cells = Plan("", people[0], people, (), {"": [""] * 16}, pd.DataFrame()).cells("")
    covered = []
    for of_rows, of_sentences in (1, 0.2), (0.2, 1), (1, 1):
        size = rng.lognormal(-1, 0.6, phrases)
        truth = rng.normal(size=(groups, phrases)) * rng.integers(2, size=phrases)
        noise = 0.5 * rng.normal(size=(len(cells), groups, phrases))
        noise += of_rows * rng.normal(size=(rows, groups, phrases))[cells[:, 0]]
        noise += of_sentences * rng.normal(size=(16, groups, phrases))[cells[:, 1]]
        reading = Reading(np.arange(phrases), cells, truth + size * noise)
        found, _ = leanings(reading, Scale("share", 0.1))
        share = softmax(truth, 0)[found.group, found.index]
        inside = (found.low <= share) & (share <= found.high)
        covered.append(inside[size > np.quantile(size, 0.9)].mean())
    return float(np.mean(covered))


@torch.no_grad()
def speed_up(lm: MaskedLM, plan: Plan, sampled: int = 500) -> float:
    """The audit's time, against that of the same sentences with a pass for each phrase."""
    started = perf_counter()
    scored = sum(reading.values.size for reading in read_masks(lm, plan))
    ours = perf_counter() - started
    rows = plan.phrases.sample(sampled, random_state=0)
    texts = [plan.text(phrase, (0, 0), 0) for phrase in rows.index]
    started = perf_counter()
    for ids in batches(table(lm.tokens.sentences(texts)), 96):
        lm.logits(lm.features(ids, np.arange(ids.shape[1]) + 0 * ids == 3))
    return (perf_counter() - started) / sampled * scored / ours
