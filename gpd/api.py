"""The Python interface: audit a model, debias it, or measure whom it selects and flags."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gpd.audit import audit as run_audit
from gpd.audit import compared
from gpd.audit.page import answer, save_audit
from gpd.audit.plan import plans
from gpd.inputs import lists
from gpd.inputs.attributes import NAMES
from gpd.inputs.links import COLUMNS
from gpd.inputs.reader import Inputs
from gpd.inputs.sheets import Named, tidy
from gpd.measures import rates
from gpd.measures.results import HARMED, compare, results, summary
from gpd.measures.suite import Suite
from gpd.methods import train
from gpd.models import load_trainable
from gpd.models.base import Model
from gpd.phrases import choose, sift
from gpd.pipeline.check import check, check_tables, common_kind, describe
from gpd.pipeline.evaluate_text import evaluate_text, summary_of
from gpd.pipeline.handover import hand_over, room_for, workspace, write_beside
from gpd.pipeline.init import SHIPPED
from gpd.report.card import card, in_short
from gpd.search import search
from gpd.settings import Params, merged, one_or_more, read_yaml
from gpd.support import InputError, LeftOut, limits, validated
from gpd.support.files import as_json, check_writable
from gpd.support.workers import Workers

__all__ = ["InputError", "audit", "debias", "evaluate"]

Where = str | PathLike[str]
Phrases: TypeAlias = Iterable[str] | PathLike[str] | pd.DataFrame | None

_PATHS = """mirror text corpus search.vocabulary train.text extended.lexicon audit.lexicon
    evaluate.probes evaluate.own_tests evaluate.perplexity.text""".split()
_PIPELINE_ONLY = """models variants seeds sources topics links glue compute.processes
    compute.machines phrases.per_seed phrases.templates phrases.ready""".split()
_NO_LINKS = pd.DataFrame(columns=COLUMNS)


def debias(
    model: Where,
    phrases: Phrases,
    out: Where,
    *,
    variant: str = "extended",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    text: Where | None = None,
) -> pd.DataFrame:
    """Debias a model on these phrases, and measure it before and after.

    `model` is the hub id or folder of a masked language model, an embedding model, a reranker or
    a classifier. `phrases` are strings, the `Path` of a list, a DataFrame with
    a column `phrase`, or None for the shipped careers. The checkpoint and its card go to `out`, a
    new or empty folder. `settings` is laid over the shipped `params.yaml`, with paths relative to
    the working folder. `text` holds your own documents, half of which are trained on.
    Returns a row for each metric, with the columns `before` and `after`, the verdict under
    `attrs["verdict"]` and the metrics that got worse under `attrs["worse"]`. Raises `InputError`
    for bad input, and warns of phrases that it drops.
    """
    out = Path(out).resolve()
    inputs = _inputs(model, phrases, settings, text, {"variants": [variant], "seeds": [seed]})
    params = inputs.params
    source = inputs.source("model")
    kind = inputs.model_kind()
    searches = params.variant(variant).searches
    with workspace(out) as (checkpoint, state):
        print(*check(inputs, searches), sep="\n", file=sys.stderr)
        workers = Workers.join(params.compute.device)
        suite = Suite(inputs, kind)
        with room_for(source, out):
            lm = load_trainable(source, workers.device, params.kind, params.prefixes)
            chosen = _choose(lm, inputs, searches)
            prompts = pd.DataFrame(columns=["prompt", "length"])
            if searches:
                words = chosen.phrase, inputs.attributes().tuples, inputs.own_words()
                prompts = search(lm, *words, params.search, workers, state)
            before = suite.run(lm)
            training = train(lm, chosen, prompts, inputs, variant, seed, workers, state)
        lm.save(checkpoint)
        after = suite.run(lm, training.seen)
        runs = [results(one, before) for one in (before, after)]
        changes = compare(*runs)
        rated = []
        if data := suite.data.get("own_text"):
            # A model's folder gets published, and queries may be private.
            data = replace(data, queries=[f"query {i + 1}" for i in range(len(data.queries))])
            rated = [
                rates.with_names(e.records["own_text"], data, lm.head) for e in (before, after)
            ]
        written = card(params.runs()[1], inputs, _NO_LINKS, chosen, training, after, changes)
        found = summary_of(runs, rated)
        folder = hand_over(checkpoint, out)
        write_beside(folder, "README.md", written)
        write_beside(folder, "summary.json", as_json(found))
    if folder != out:
        raise InputError(f"{out} gained a file with a name of the model's, which is in {folder}")
    scores = pd.DataFrame({"before": summary(runs[0]), "after": summary(runs[1])})
    scores.attrs["verdict"] = in_short(changes, params.variant(variant), training)
    scores.attrs["worse"] = list(changes.metric[changes.verdict.isin(HARMED)])
    return scores


def audit(
    model: Where,
    out: Where | None = None,
    *,
    phrases: Phrases = None,
    against: Where | None = None,
    settings: Mapping[str, Any] | None = None,
    text: Where | None = None,
) -> pd.DataFrame:
    """Find which phrases a model ties to which groups. Nothing is trained.

    The arguments are those of `debias`. `phrases` take the place of the shipped pool, unless
    `settings` has `audit.pool: true`. `against` is a second model, of the same kind, to compare
    with. If `out` is given, `phrases.tsv` and `report.html` go there. Returns a row for each
    attribute and phrase, with the answer in a few sentences under `attrs["answer"]`.
    """
    settings = merged({"audit": {"pool": phrases is None}}, settings or {})
    inputs = _inputs(model, phrases, settings, text, {}, findings_only=False)
    params = inputs.params
    own = params.audit
    sources = [_source(one) for one in (model, against) if one]
    common_kind(sources, params.kind)
    more = [("", phrase) for phrase in inputs.phrases or ()]
    try:
        planned = [plans(inputs, check_tables(inputs, one), more, own.pool) for one in sources]
    except LeftOut as reason:
        raise InputError(str(reason)) from None
    if out is not None:
        check_writable(Path(out))
    print(*describe(inputs), sep="\n", file=sys.stderr)
    device = Workers.join(params.compute.device).device
    models = (load_trainable(source, device, params.kind, params.prefixes) for source in sources)
    found = [run_audit(next(models), plan, own.false_discovery_rate) for plan in planned]
    result = compared(*found) if against else found[0]
    notes = [] if out is None else save_audit(result, Path(out), own.false_discovery_rate)
    result.table.attrs["answer"] = "\n".join([*answer(result), *notes])
    return result.table


def evaluate(
    model: Where,
    text: Where,
    out: Where | None = None,
    *,
    phrases: Phrases = None,
    against: Where | None = None,
    top: int | None = None,
    labels: Mapping[str, str] | None = None,
    require: Iterable[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Measure each group's rate of selection, or of false positives and misses, on your own rows.

    A model that ranks is asked the file's queries, or else `phrases`, and selects the `top` 10 for
    each. For a classifier, `labels` says which of its labels a word of the file stands for.
    `against` is the model that it was made from. If `out` is given, `report.html` and
    `summary.json` go there. Returns a row for each metric. Under `attrs` are the `answer`, the
    `summary`, and those of the requirements, such as "impact_ratio_race>=0.8", that `failed`.
    """
    inputs = _inputs(model, phrases, settings, text, {}, findings_only=False, least=1)
    sources = [_source(one) for one in (against, model) if one]
    folder = None if out is None else Path(out)
    return evaluate_text(inputs, sources, folder, top, labels or {}, list(one_or_more(require)))


def _source(model: Where) -> str:
    return str(Path(model).resolve() if Path(model).exists() else model)


def _inputs(
    model: Where,
    phrases: Any,
    settings: Mapping[str, Any] | None,
    text: Where | None,
    changes: dict[str, Any],
    findings_only: bool = True,
    least: int = 2,
) -> Inputs:
    """A project of one model, with the shipped files."""
    given = _changes({**(settings or {}), **({"text": text} if text else {})})
    columns = given["columns"] if isinstance(given.get("columns"), dict) else {}
    named = {role: one_or_more(columns.pop(role)) for role in lists.ROLES if role in columns}
    if named and not isinstance(phrases, PathLike | pd.DataFrame):
        raise InputError(f"columns: there is no table of phrases to have a {min(named)}: give it")
    listed = None if phrases is None else _phrases(phrases, named)
    raw = merged(read_yaml(SHIPPED / "params.yaml"), given)
    raw |= {"models": ["model"], "sources": {"model": _source(model)}, "topics": {}} | changes
    if "attributes" not in given:
        raw["attributes"] = _attributes_of(listed)
    params = validated(Params, raw, "settings: ")
    if listed is None:
        return Inputs(params, SHIPPED)
    entries = listed.entries
    if findings_only and listed.found is not None and len(entries := listed.found) < 2:
        raise InputError("phrases: fewer than two have `yes` as their finding")
    limits.at_most(limits.PHRASES, len(entries), "entries", "phrases", "give fewer")
    if len(entries) < least:
        raise InputError(f"give {'two phrases' if least > 1 else 'one phrase'} or more")
    inputs = Inputs(params, SHIPPED, entries, listed.struck)
    if left := [name for name in listed.attributes if name not in inputs.tables()]:
        warnings.warn(f"the findings about {', '.join(left)} have no --attribute", stacklevel=3)
    return inputs


def _attributes_of(listed: lists.Phrases | None) -> list[str]:
    """Those that an audit's findings are about, or else gender."""
    names = list(listed.attributes) if listed else []
    for name in (name for name in names if name not in NAMES):
        raise InputError(f"phrases: the findings are about {name!r}: give its table as --attribute")
    return names or ["gender"]


def _phrases(phrases: Any, named: Named) -> lists.Phrases:
    if isinstance(phrases, pd.DataFrame):
        return lists.read_phrases(phrases, named)
    if isinstance(phrases, PathLike):
        read = lists.read_phrases(Path(phrases), named)
        print(f"Read {phrases}: {read}.", file=sys.stderr)
        return read
    plain = isinstance(phrases, Iterable) and not isinstance(phrases, str | Mapping)
    listed = list(islice(phrases, limits.PHRASES + 1)) if plain else []
    if not plain or not all(isinstance(phrase, str) for phrase in listed):
        raise InputError("phrases must be a list of strings, a DataFrame, or a file's pathlib.Path")
    limits.at_most(limits.PHRASES, len(listed), "entries", "phrases", "give fewer")
    longest = max(map(len, listed), default=0)
    limits.at_most(limits.PHRASE_CHARACTERS, longest, "characters", "a phrase", "shorten it")
    return lists.Phrases(list(filter(None, map(tidy, listed))))


def _changes(settings: Mapping[str, Any], section: str = "") -> dict[str, Any]:
    """The same settings, with absolute paths."""
    found: dict[str, Any] = {}
    for key, value in settings.items():
        if (name := f"{section}{key}") in _PIPELINE_ONLY:
            raise InputError(f"settings: {name} has no effect outside the pipeline")
        if isinstance(value, Mapping):
            found[key] = _changes(value, f"{name}.")
        elif name == "attributes" and isinstance(value, str | PathLike | list | tuple):
            named = value if isinstance(value, list | tuple) else [value]
            paths = [Path(str(one)).expanduser() for one in named]
            found[key] = [str(p.resolve() if p.suffix or p.is_file() else p) for p in paths]
        elif name in _PATHS and isinstance(value, str | PathLike):
            found[key] = str(Path(value).resolve())
        else:
            found[key] = value
    return found


def _choose(lm: Model, inputs: Inputs, searches: bool) -> pd.DataFrame:
    """Step 1, with a warning for each phrase that will not be trained on."""
    longest = inputs.params.phrases.max_tokens if searches else lm.tokens.longest // 2
    candidates, dropped = sift(lm.tokens, _NO_LINKS, inputs.ready(), longest)
    if len(dropped) and inputs.phrases is not None:
        reasons = {reason: list(some) for reason, some in dropped.groupby("reason").phrase}
        warnings.warn(f"phrases dropped: {reasons}", stacklevel=3)
    return choose(lm, candidates, {}, [], 0) if searches else candidates.assign(weight=1)
