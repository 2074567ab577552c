"""Step 3, by any method: the paper's, a project's own loss, `extended`, or a baseline."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from platform import python_version
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from gpd import __version__
from gpd.inputs.cases import seat_words
from gpd.inputs.lists import vocabulary
from gpd.inputs.reader import Inputs
from gpd.methods.base import Method, Setup
from gpd.methods.paper import LossFile
from gpd.models import NAMES, Kind
from gpd.models.tokens import Ids, Tokens
from gpd.record import Training
from gpd.settings import Params, TrainSettings
from gpd.support import InputError, validated
from gpd.support.workers import ONE_PROCESS, Workers
from gpd.variants import class_of, known_variant, loss_file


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
    about = lm.provenance()
    started = monotonic()
    method = build(lm, phrases, prompts, inputs, variant, seed, workers, state)
    set_up_seconds = round(monotonic() - started, 1)
    shown = method.distributions()
    before = method.held_out_terms()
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
    variant = known_variant(inputs, name)
    method, settings, shared = look_up(inputs.params, name, lm.kind)
    setup = Setup(lm, phrases, prompts, inputs.attributes(), shared, inputs, seed, workers, state)
    if variant.prompts == "plain":
        prompts = setup.plain_search(phrases)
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
    setup = replace(setup, phrases=phrases, prompts=prompts)
    if variant.own:
        setup = replace(setup, loss_file=loss_file(inputs, variant.like))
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


def check_variant(inputs: Inputs, name: str, kind: Kind) -> None:
    """Refuse its bad name, settings or files, before a model is loaded."""
    variant = known_variant(inputs, name)
    method, settings, _ = look_up(inputs.params, name, kind)
    method.check(inputs, settings)
    if variant.own:
        LossFile(loss_file(inputs, variant.like)).check(len(inputs.attributes().groups))


def look_up(
    params: Params, name: str, kind: Kind = "masked"
) -> tuple[type[Method], Any, TrainSettings]:
    """A variant's method, that method's settings, and those of the paper's objective."""
    variant = params.variant(name)
    method = resolve_name(class_of(variant))  # only now, as some need libraries of their own
    where = f"the variant {name}: "
    if kind not in method.kinds:
        raise InputError(f"{where}{variant.like} cannot train {NAMES[kind]}: use extended")
    section = f"baselines.{variant.like}" if variant.section == "baseline" else variant.section
    settings = validated(method.Settings, getattr(variant, variant.section), f"{where}{section}.")
    shared = params.train.model_dump() | {"loss": "paper"} | variant.train
    return method, settings, validated(TrainSettings, shared, f"{where}train.")


def random_prompts(words: Sequence[str], lengths: Sequence[int], seed: int) -> pd.DataFrame:
    """Distinct prompts of these lengths, from the words that the search chose among."""
    rng = np.random.default_rng([seed, 1])
    prompts: dict[str, int] = {}
    for count, length in enumerate(lengths, 1):
        while len(prompts) < count:
            prompts[" ".join(words[i] for i in rng.integers(len(words), size=length))] = length
    return pd.DataFrame({"prompt": prompts.keys(), "length": prompts.values(), "score": 0.0})


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "transformers", "wordfreq", "faker")}
    return {"gpd": __version__, "python": python_version()} | libraries
