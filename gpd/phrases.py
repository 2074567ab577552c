"""Step 1, Eq. 1–3: keep the candidates that are nearest to each seed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from gpd.inputs.sentences import fill, is_english, singular
from gpd.models.base import Model
from gpd.models.tokens import Tokens
from gpd.settings import Params
from gpd.support import InputError

READY = "(ready list)"  # stands in the page column for phrases that skip the filter
_PHRASES_AT_ONCE = 64  # between two updates of the progress bar


class Filtered(NamedTuple):
    phrases: pd.DataFrame
    dropped: pd.DataFrame  # each with its reason
    missed: list[str]  # struck in the review, but not among the chosen


def filter_phrases(
    lm: Model,
    links: pd.DataFrame,
    seeds: Mapping[str, Sequence[str]],
    templates: Sequence[str],
    ready: Mapping[str, Sequence[str]],
    struck: Sequence[str],
    params: Params,
) -> Filtered:
    """The links that are nearest to the seeds, and the ready lists, less what is struck."""
    candidates, dropped = sift(lm.tokens, links, ready, params.phrases.max_tokens)
    chosen = choose(
        lm, candidates, seeds, templates, params.phrases.per_seed, params.search.language
    )
    return strike(lm.tokens, chosen, dropped, struck)


def sift(
    tokens: Tokens, links: pd.DataFrame, ready: Mapping[str, Sequence[str]], max_tokens: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split the links and the ready lists into usable candidates, and the rest with a reason."""
    listed = [(topic, READY, phrase) for topic, phrases in ready.items() for phrase in phrases]
    columns = ["topic", "page", "phrase"]
    rows = pd.DataFrame([*listed, *links[columns].itertuples(index=False)], columns=columns)
    rows["ids"] = tokens.inner(rows.phrase.tolist())
    rows["reason"] = ""
    repeats = rows.assign(ready=rows.page == READY).duplicated(["topic", "ready", "ids"])
    rows.loc[repeats, "reason"] = "duplicate"
    rows.loc[rows.ids.map(len) > max_tokens, "reason"] = "too long"
    rows.loc[[not tokens.known(ids) for ids in rows.ids], "reason"] = "unknown token"
    usable = rows.reason == ""
    return rows[usable].drop(columns="reason"), rows[~usable].drop(columns="ids")


def choose(
    lm: Model,
    candidates: pd.DataFrame,
    seeds: Mapping[str, Sequence[str]],
    templates: Sequence[str],
    per_seed: int,
    language: str = "en",
) -> pd.DataFrame:
    """One row for each phrase. Its weight counts the seeds and ready lists that chose it."""
    linked = candidates[candidates.page != READY]
    for topic in seeds:
        if topic not in set(linked.topic):
            raise InputError(
                f"the phrase set of {topic} is empty: every candidate is longer than "
                "phrases.max_tokens or has an unknown token"
            )
    picks = [candidates[candidates.page == READY].assign(seeds="", similarity=float("nan"))]
    if seeds:
        picks += nearest(lm, linked, seeds, templates, per_seed, language)
    chosen = pd.concat(picks).sort_values("similarity", ascending=False, kind="stable")
    phrases = chosen.groupby("ids", sort=False).agg(
        phrase=("phrase", "first"),
        topic=("topic", "first"),
        weight=("phrase", "size"),
        seeds=("seeds", lambda names: ", ".join(filter(None, names))),
        similarity=("similarity", "max"),
        page=("page", "first"),
    )
    phrases.insert(3, "tokens", [len(ids) for ids in phrases.index])
    _check_size(phrases, "the phrase set is empty, or has")
    ordered = phrases.sort_values(["topic", "weight"], ascending=[True, False], kind="stable")
    return ordered.reset_index(drop=True).round({"similarity": 5})


def strike(
    tokens: Tokens, phrases: pd.DataFrame, dropped: pd.DataFrame, struck: Sequence[str]
) -> Filtered:
    """Move phrases to the dropped ones, whatever their case. No others take their place."""
    ours = tokens.inner([text.lower() for text in phrases.phrase])
    theirs = tokens.inner([text.lower() for text in struck])
    chosen = set(ours)
    unwanted = set(theirs)
    hit = np.array([ids in unwanted for ids in ours])
    _check_size(phrases[~hit], "the review leaves")
    gone = phrases[hit].assign(reason="struck")[dropped.columns]
    missed = [text for text, ids in zip(struck, theirs, strict=True) if ids not in chosen]
    return Filtered(phrases[~hit], pd.concat([dropped, gone]), missed)


def _check_size(phrases: pd.DataFrame, cause: str) -> None:
    if not phrases.tokens.duplicated().any():
        raise InputError(f"{cause} no two phrases of equal token length")


def embed_phrases(
    lm: Model, phrases: Sequence[str], templates: Sequence[str], language: str = "en"
) -> Tensor:
    """Eq. 1: the mean over the templates of the classification embedding. [phrase, hidden]"""
    form = singular if is_english(language) else str
    means = []
    with tqdm(total=len(phrases), desc="embedding", unit=" phrases") as progress:
        for start in range(0, len(phrases), _PHRASES_AT_ONCE):
            some = [form(phrase) for phrase in phrases[start : start + _PHRASES_AT_ONCE]]
            sentences = [fill(template, phrase) for phrase in some for template in templates]
            vectors = lm.unit_vectors(sentences, [lm.pooling])
            means.append(vectors.view(len(some), len(templates), -1).mean(1))
            progress.update(len(some))
    return torch.cat(means)


def nearest(
    lm: Model,
    linked: pd.DataFrame,
    seeds: Mapping[str, Sequence[str]],
    templates: Sequence[str],
    per_seed: int,
    language: str,
) -> list[pd.DataFrame]:
    """Eq. 2–3: for each seed, the candidates of its topic with the highest cosine."""
    texts = pd.Index([*(s for words in seeds.values() for s in words), *linked.phrase]).unique()
    embedded = embed_phrases(lm, texts.tolist(), templates, language)
    vectors = F.normalize(embedded.double(), dim=-1).numpy()
    picks = []
    for topic, words in seeds.items():
        own = linked[linked.topic == topic]
        own_vectors = vectors[texts.get_indexer(own.phrase)]
        for seed in dict.fromkeys(words):
            scored = own.assign(seeds=seed, similarity=own_vectors @ vectors[texts.get_loc(seed)])
            picks.append(scored.nlargest(per_seed, "similarity"))
    return picks
