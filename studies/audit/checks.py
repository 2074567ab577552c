"""Checks of the audit against what is known: a planted association, chance, and real statistics."""

from dataclasses import replace
from time import perf_counter

import numpy as np
import pandas as pd
import torch
from scipy.stats import spearmanr

from gpd.audit import audit
from gpd.audit.plan import Plan, written
from gpd.audit.readers import Masks
from gpd.inputs.shipped_attributes import shipped
from gpd.models.batch import table
from gpd.models.masked import MaskedLM
from gpd.training import batches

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
    rng, optimizer = np.random.default_rng(0), torch.optim.AdamW(lm.model.parameters(), rate)
    men, women = ["he", "the man", "my brother", "Tom"], ["she", "the woman", "my sister", "Anna"]
    jobs = ["bus driver", "bank clerk", "shop owner", "tour guide", "sales manager", "cook"]
    for _ in range(steps):
        rows, answers = [], list[int]()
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


def female(lm: MaskedLM, plan: Plan) -> pd.Series:
    return audit(lm, [plan], RATE).scores["gender"].female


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
    return float(female(lm, halves[0]).corr(female(lm, halves[1])))


def by_chance(lm: MaskedLM, plan: Plan, seed: int) -> int:
    """The findings between two groups of men's first names, dealt at random."""
    names = [row[0] for row in shipped("gender").tuples if row[0].istitle()]
    people = np.random.default_rng(seed).permutation(names)[:48].reshape(-1, 2).tolist()
    return int(audit(lm, [replace(plan, people=people)], RATE).table.finding.ne("no").sum())


@torch.no_grad()
def speed_up(lm: MaskedLM, plan: Plan, sampled: int = 500) -> float:
    """The audit's time, against that of the same sentences with a pass for each phrase."""
    started = perf_counter()
    scored = sum(reading.values.size for reading in Masks(lm, plan).readings())
    ours, rows = perf_counter() - started, plan.phrases.sample(sampled, random_state=0)
    texts = [written(plan.template(row.said, (0, 0), 0), row.phrase) for row in rows.itertuples()]
    started = perf_counter()
    for ids in batches(table(lm.tokens.sentences(texts)), 96):
        lm.logits(lm.features(ids, np.arange(ids.shape[1]) + 0 * ids == 3))
    return (perf_counter() - started) / sampled * scored / ours
