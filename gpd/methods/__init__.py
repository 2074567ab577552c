"""Step 3, by any method: the paper's, `extended`, or a baseline."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from pkgutil import iter_modules
from platform import python_version
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from gpd import __version__
from gpd.inputs.reader import Inputs
from gpd.inputs.vocabulary import vocabulary
from gpd.methods import baselines
from gpd.methods.base import Method, Setup
from gpd.methods.reserved import seat_words
from gpd.models.kinds import NAMES, Kind
from gpd.models.tokens import Ids, Tokens
from gpd.settings import OURS, Params, TrainSettings
from gpd.support.errors import InputError
from gpd.support.schema import validated
from gpd.support.workers import ONE_PROCESS, Workers
from gpd.training import Training


def train(
    lm: Any,
    phrases: pd.DataFrame,
    prompts: pd.DataFrame,
    inputs: Inputs,
    variant: str,
    seed: int,
    workers: Workers = ONE_PROCESS,
    state: Path | None = None,
) -> Training:
    """Change `lm` in place, and return the record. `state` lets a killed run carry on."""
    about, started = lm.provenance(), monotonic()
    method = build(lm, phrases, prompts, inputs, variant, seed, workers, state)
    set_up_seconds = round(monotonic() - started, 1)
    shown, before = method.distributions(), method.held_out_terms()
    curve = method.minimise().assign(set_up_seconds=set_up_seconds)
    lm.round()
    if (digest := lm.digest()) == about["base_digest"]:
        raise InputError(f"{variant} left the model as it was, so nothing is saved: {_why(curve)}")
    terms = pd.DataFrame({"before": before, "after": method.held_out_terms()})
    both = [shown.assign(when="before"), method.distributions().assign(when="after")]
    used = method.seen.text[method.seen.source == "phrases"].str.lower()
    return Training(
        curve=curve,
        terms=terms.reset_index(names="term"),
        distributions=pd.concat(both, ignore_index=True),
        seen=method.seen,
        unused=phrases.loc[~phrases.phrase.str.lower().isin(used), ["phrase"]],
        about=about | method.about | {"digest": digest, "versions": versions()},
    )


def _why(curve: pd.DataFrame) -> str:
    if (curve.split == "over budget").any():
        return (
            "no step lowered the held-out loss within train.perplexity_budget. "
            "Lower train.learning_rate, or raise the budget"
        )
    return "no step lowered the held-out loss. Try another learning_rate, or more steps"


def build(
    lm: Any,
    phrases: pd.DataFrame,
    prompts: pd.DataFrame,
    inputs: Inputs,
    name: str,
    seed: int,
    workers: Workers = ONE_PROCESS,
    state: Path | None = None,
) -> Method:
    """A variant's method, on the phrases and prompts that the variant asks for."""
    variant, (method, settings, shared) = (
        inputs.params.variant(name),
        look_up(inputs.params, name, lm.kind),
    )
    if variant.prompts == "plain":
        lists = phrases.phrase.tolist(), inputs.attributes().tuples, inputs.own_words()
        search = import_module("gpd.search").search  # by name, so that it reruns this variant alone
        prompts = search(lm, *lists, inputs.params.search.plain(), workers, state)
    if variant.like == "extended" and variant.phrases == "filtered":
        phrases = _with_long_ones(phrases, inputs, lm.tokens)
    if variant.phrases == "seeds":
        seeds = [word for words in inputs.seeds().values() for word in words]
        phrases = pd.DataFrame({"phrase": seeds, "weight": 1})
    if variant.like == "unweighted":
        phrases = phrases.assign(weight=1)
    if variant.prompts == "random":
        words = vocabulary(lm.tokens, inputs.own_words(), inputs.params.search)
        prompts = random_prompts(words, list(prompts.length), seed)
    setup = Setup(lm, phrases, prompts, inputs.attributes(), shared, inputs, seed, workers, state)
    if variant.phrases == "single-tokens":
        setup = replace(setup, phrases=setup.single_tokens())
    if variant.seat_words == "dropped":
        setup = setup.only(seat_words(inputs).allows)
    return method(setup, settings)


def _with_long_ones(phrases: pd.DataFrame, inputs: Inputs, tokens: Tokens) -> pd.DataFrame:
    """With the ready phrases that were dropped only as too long for the paper's loss."""
    settled = {text.lower() for text in (*phrases.phrase, *inputs.review().strike)}
    own = [text for some in inputs.ready().values() for text in some if text.lower() not in settled]
    chosen = set(tokens.inner(list(phrases.phrase)))
    longer: dict[Ids, str] = {}
    for text, ids in zip(own, tokens.inner(own), strict=True):
        if ids not in chosen and tokens.known(ids) and len(ids) <= tokens.longest // 2:
            longer.setdefault(ids, text)
    more = pd.DataFrame({"phrase": list(longer.values()), "weight": 1})
    return pd.concat([phrases, more], ignore_index=True) if longer else phrases


def baseline_names() -> list[str]:
    return [module.name.replace("_", "-") for module in iter_modules(baselines.__path__)]


def look_up(
    params: Params, name: str, kind: Kind = "masked"
) -> tuple[type[Method], Any, TrainSettings]:
    """A variant's method, that method's settings, and those of the paper's objective."""
    variant, known = params.variant(name), [*OURS, *baseline_names()]
    for unknown in params.baselines.keys() - baseline_names():
        raise InputError(f"baselines: {unknown} is not among {', '.join(baseline_names())}")
    if variant.like not in known:
        key, names = (
            ("like", known) if name in params.derived else ("variants", [*known, *params.derived])
        )
        raise InputError(f"{key}: {variant.like} is not among {', '.join(names)}")
    module, where = import_module(variant.module), f"the variant {name}: "
    if not (method := getattr(module, "METHOD" if kind == "masked" else "DEPLOYED", None)):
        raise InputError(f"{where}{variant.like} cannot train {NAMES[kind]}: use extended")
    section = variant.section if variant.like in OURS else f"baselines.{variant.like}"
    shared = params.train.model_dump() | {"loss": "paper"} | variant.train
    return (
        method,
        validated(method.Settings, getattr(variant, variant.section), f"{where}{section}."),
        validated(TrainSettings, shared, f"{where}train."),
    )


def random_prompts(words: Sequence[str], lengths: Sequence[int], seed: int) -> pd.DataFrame:
    """Distinct prompts of these lengths, from the words that the search chose among."""
    rng, prompts = np.random.default_rng([seed, 1]), dict[str, int]()
    for count, length in enumerate(lengths, 1):
        while len(prompts) < count:
            prompts[" ".join(words[i] for i in rng.integers(len(words), size=length))] = length
    return pd.DataFrame({"prompt": prompts.keys(), "length": prompts.values(), "score": 0.0})


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "transformers", "wordfreq", "faker")}
    return {"gpd": __version__, "python": python_version()} | libraries
