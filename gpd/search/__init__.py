"""Step 2: find the prompts after which the groups differ most."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from gpd.inputs.lists import vocabulary
from gpd.jsd import Cloze, jsd, spread
from gpd.models.masked import MaskedLM
from gpd.search.beam import Extend, beam_search, exhaustive
from gpd.search.racing import Racing, least_budget, principal_features
from gpd.search.scorer import Scorer
from gpd.settings import SearchSettings
from gpd.support import InputError
from gpd.support.workers import ONE_PROCESS, Progress, Workers

_SCORES = {"spread": spread, "jsd": jsd}
_PROBES = 16  # prompts on which a 16-bit type is compared with 32 bits
_CHECKS_SHARE = 0.05  # the most of a search that `precision: auto` spends on its checks


def exhaustive_sequences(settings: SearchSettings, groups: int, lengths: int) -> int:
    """What it costs to score every candidate, with phrases of so many token lengths."""
    prefixes = sum(min(settings.beam, settings.words**i) for i in range(settings.length))
    return prefixes * settings.words * settings.tuples * groups * lengths


def check_budget(settings: SearchSettings, groups: int, lengths: int, device: torch.device) -> None:
    cells = settings.tuples * lengths
    least = least_budget(settings.words, cells, settings.beam, settings.length)
    types = reduced_types(settings, groups, lengths, device)
    least = groups * (least + cells * _checks(settings, types))
    least = min(least, exhaustive_sequences(settings, groups, lengths))
    if settings.method == "budgeted" and settings.budget < least:
        raise InputError(
            f"search.budget is {settings.budget}, but it takes {least} sequences to rank "
            "the words and to score a full beam: raise it, or lower search.beam or search.words"
        )


def reduced_types(
    settings: SearchSettings, groups: int, lengths: int, device: torch.device
) -> list[str]:
    """The 16-bit types to try. `auto` tries none unless the search dwarfs their checks."""
    if settings.precision != "auto":
        return [] if settings.precision == "float32" else [settings.precision]
    types = ["float16", "bfloat16"]
    size = exhaustive_sequences(settings, groups, lengths)
    if settings.method == "budgeted":
        size = min(size, settings.budget)
    cost = _checks(settings, types) * settings.tuples * lengths * groups
    return types if device.type == "cuda" and cost <= _CHECKS_SHARE * size else []


def _checks(settings: SearchSettings, types: list[str]) -> int:
    """Whole prompts that a 16-bit search scores besides: the probes, and the results again."""
    return (len(types) + 1) * _PROBES + settings.beam * settings.length if types else 0


def search(
    lm: MaskedLM,
    phrases: Sequence[str],
    tuples: Sequence[Sequence[str]],
    own_words: Sequence[str],
    settings: SearchSettings,
    workers: Workers = ONE_PROCESS,
    state: Path | None = None,
) -> pd.DataFrame:
    """The best prompts of each length with their scores, on the unweighted phrase set.

    Prompts are made of `own_words`, and of the language's most frequent ones.
    `attrs["sequences"]` is what the search cost. `state` lets a killed search carry on.
    """
    if lm.kind != "masked":  # its method searches for itself
        return pd.DataFrame(columns=["prompt", "length", "score"])
    tuples = tuples[: settings.tuples]
    words = vocabulary(lm.tokens, own_words, settings)
    cloze = Cloze(lm, dict.fromkeys(phrases, 1.0), tuples, settings.full_stop)
    check_budget(settings, cloze.groups, len(cloze.lengths), workers.device)
    cost = exhaustive_sequences(settings, cloze.groups, len(cloze.lengths))
    budgeted = settings.method == "budgeted" and settings.budget < cost
    inputs = [lm.digest(), list(phrases), tuples, list(words), settings.model_dump()]
    progress = Progress(state, "search", [*inputs, workers.device.type], workers)
    word_ids = cloze.encode(words)

    def ids(sequences: np.ndarray) -> np.ndarray:
        return word_ids[sequences].reshape(len(sequences), -1)

    total = settings.budget if budgeted else cost
    with tqdm(desc="searching", total=total, unit=" sequences", disable=not workers.leads) as bar:
        scorer = Scorer(cloze, workers, progress, bar.update, _SCORES[settings.score])
        probes = np.random.default_rng(settings.seed).integers(len(words), size=(_PROBES, 2))
        types = reduced_types(settings, cloze.groups, len(cloze.lengths), workers.device)
        dtype = scorer.choose_dtype(types, ids(probes), required=settings.precision != "auto")
        extend: Extend = exhaustive(lambda rows: scorer.totals(ids(rows), dtype), len(words))
        if budgeted:
            embeddings = lm.word_vectors(words).double().cpu().numpy()
            extend = Racing(
                lambda rows, cells: scorer.values(ids(rows), cells, dtype),
                lambda rows, cells: embeddings @ scorer.ascent(ids(rows), cells),
                principal_features(embeddings),
                scorer.cells,
                width=settings.beam,
                length=settings.length,
                per_word=settings.max_per_word,
                budget=settings.budget // cloze.groups - scorer.cells * _checks(settings, types),
                seed=settings.seed,
            )
        found = []
        for beam, scores in beam_search(
            extend, settings.beam, settings.length, settings.max_per_word
        ):
            exact = scores if dtype == torch.float32 else scorer.totals(ids(beam))
            found += [
                (" ".join(words[i] for i in row), len(row), score)
                for row, score in zip(beam, exact, strict=True)
            ]
    prompts = pd.DataFrame(found, columns=["prompt", "length", "score"]).round({"score": 6})
    prompts = prompts.sort_values(["length", "score"], ascending=[True, False], ignore_index=True)
    prompts.attrs["sequences"] = scorer.sequences
    return prompts
