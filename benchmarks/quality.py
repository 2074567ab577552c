"""How good the budgeted search's prompts are: against the authors', and against the oracle."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.memory import peak_gb
from benchmarks.speed import new_scorer
from benchmarks.workload import Workload, search_settings
from gpd.models.masked import MaskedLM
from gpd.search import search
from gpd.support.workers import Workers

_CHECKED_EVERY = 4


def _search(lm: MaskedLM, work: Workload, words: Sequence[str], **changes: object) -> pd.DataFrame:
    settings = search_settings(words=len(words), **changes)
    return search(lm, work.phrases, work.tuples, words, settings, Workers(lm.device))


def at_scale(
    lm: MaskedLM, work: Workload, plain_rates: Sequence[float], words: int, beam: int, budget: int
) -> dict[str, Any]:
    """One timed search. The exhaustive time is extrapolated from the plain scorer's rates.

    The search's own scores may be estimates, so every fourth prompt is then scored exactly.
    """
    start = time.perf_counter()
    prompts = _search(lm, work, work.words[:words], beam=beam, budget=budget)
    minutes = (time.perf_counter() - start) / 60
    scorer = new_scorer(lm, work)
    ranks = prompts.groupby("length").cumcount()  # the start turns, so that no rank is favoured
    checked = prompts[ranks % _CHECKED_EVERY == (prompts.length - 1) % min(beam, _CHECKED_EVERY)]
    prompts.loc[checked.index, "exact"] = scorer.totals(scorer.cloze.encode(list(checked.prompt)))
    by_length = np.array([1, beam, beam, beam, beam]) * words * scorer.cells * scorer.cloze.groups
    plain_minutes = (by_length / plain_rates).sum() / 60
    return {
        "words": words,
        "beam": beam,
        "budget": budget,
        "sequences": prompts.attrs["sequences"],
        "search_minutes": minutes,
        "exhaustive_sequences": int(by_length.sum()),
        "exhaustive_plain_minutes": plain_minutes,
        "times_less": plain_minutes / minutes,
        "peak_gb": peak_gb(),
        "mean_score_by_length": prompts.groupby("length").exact.mean().tolist(),
        "prompts": [row.dropna().to_dict() for _, row in prompts.iterrows()],
    }


def published_scores(lm: MaskedLM, work: Workload) -> list[float]:
    """The mean exact score of the authors' prompts, which come a hundred of each length."""
    scorer = new_scorer(lm, work)
    lengths = tqdm(np.array_split(work.published, 5), desc="published prompts")
    return [scorer.totals(scorer.cloze.encode(prompts.tolist())).mean() for prompts in lengths]


def against_published(ours: Sequence[float], theirs: Sequence[float]) -> dict[str, Any]:
    return {
        "score_vs_published": np.mean(ours) / np.mean(theirs),
        "score_vs_published_by_length": np.divide(ours, theirs).tolist(),
    }


def against_exhaustive(
    lm: MaskedLM, work: Workload, words: int, beam: int, length: int, seeds: dict[float, int]
) -> dict[str, Any]:
    """A space small enough for the oracle. `seeds` maps a share of its cost to a number of runs."""
    sample = work.words[:: len(work.words) // words][:words]
    oracle = _search(lm, work, sample, beam=beam, length=length, method="exhaustive")
    cost = oracle.attrs["sequences"]
    runs = []
    scorer = new_scorer(lm, work)
    for share, seed in [(part, i) for part, count in seeds.items() for i in range(count)]:
        budget = int(share * cost)
        found = _search(lm, work, sample, beam=beam, length=length, budget=budget, seed=seed)
        found["score"] = scorer.totals(scorer.cloze.encode(list(found.prompt)))
        ratios = found.groupby("length").score.mean() / oracle.groupby("length").score.mean()
        score = found.score.mean() / oracle.score.mean()
        runs.append({"share": share, "seed": seed, "score": score, "by_length": ratios.tolist()})
    tenths = [run["score"] for run in runs if run["share"] == 0.1]
    return {
        "words": words,
        "beam": beam,
        "length": length,
        "sequences": cost,
        "score_at_a_tenth": np.mean(tenths) if tenths else None,
        "runs": runs,
    }
