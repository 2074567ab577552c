"""The Python interface: audit a model, or debias it."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gpd.audit import audit as run_audit
from gpd.audit import compared
from gpd.audit.plan import plans
from gpd.inputs.audited import findings_in, read_audited
from gpd.inputs.links import COLUMNS
from gpd.inputs.lists import describe_list, read_list
from gpd.inputs.reader import Inputs
from gpd.inputs.rows import tidy
from gpd.measures.scores import Comparison, Scores, rounded
from gpd.measures.suite import Suite
from gpd.methods import look_up, train
from gpd.models.base import Model
from gpd.models.kinds import NAMES, kind_of
from gpd.models.loading import load_trainable
from gpd.phrases import choose, sift
from gpd.pipeline.audit_files import check_folder, save_audit
from gpd.pipeline.check import check, check_tables
from gpd.pipeline.handover import hand_over, progress_in, workspace
from gpd.pipeline.init import SHIPPED
from gpd.report import findings
from gpd.report.audit_page import answer
from gpd.report.card import card
from gpd.search import search
from gpd.settings import Params, merged, read_yaml
from gpd.support import limits
from gpd.support.errors import InputError, LeftOut
from gpd.support.files import write_file
from gpd.support.schema import validated
from gpd.support.workers import Workers

__all__ = ["InputError", "audit", "debias"]

_PATHS = """mirror text corpus search.vocabulary train.text extended.lexicon audit.lexicon
    evaluate.probes evaluate.own_tests evaluate.perplexity.text""".split()
_PIPELINE_ONLY = """models variants seeds sources topics links glue compute.processes
    compute.machines phrases.per_seed phrases.templates phrases.ready""".split()
_NO_LINKS = pd.DataFrame(columns=COLUMNS)


def debias(
    model: str | PathLike[str],
    phrases: Iterable[str] | PathLike[str] | pd.DataFrame | None,
    out: str | PathLike[str],
    *,
    variant: str = "extended",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    text: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """Debias a model on these phrases, and measure it before and after.

    `model` is the hub id or folder of a masked language model, an embedding model, a reranker or
    a classifier. `phrases` are strings, the `Path` of a list, a DataFrame with
    a column `phrase`, or None for the shipped careers. The checkpoint and its card go to `out`, a
    new or empty folder. `settings` is laid over the shipped `params.yaml`, with paths relative to
    the working folder. `text` is a file of your own documents, half of which are trained on.
    Returns a row for each metric, with the columns `before` and `after`, and the verdict under
    `attrs["verdict"]`. Raises `InputError` for bad input, and warns of phrases that it drops.
    """
    out, changes = Path(out).resolve(), {"variants": [variant], "seeds": [seed]}
    inputs = _inputs(model, phrases, settings, text, changes)
    params, source = inputs.params, inputs.source("model")
    searches = look_up(params, variant, kind := inputs.model_kind())[0].searches
    with workspace(out) as scratch, progress_in(out) as state:
        print(*check(inputs, searches), sep="\n", file=sys.stderr)
        workers, suite = Workers.join(params.compute.device), Suite(inputs, kind)
        lm = load_trainable(source, workers.device)
        chosen, prompts = _choose(lm, inputs, searches), pd.DataFrame(columns=["prompt", "length"])
        if searches:
            lists = chosen.phrase, inputs.attributes().tuples, inputs.own_words()
            prompts = search(lm, *lists, params.search, workers, state)
        before = suite.run(lm)
        training = train(lm, chosen, prompts, inputs, variant, seed, workers, state)
        lm.save(scratch / "model")
        old, new = Scores(before, before), Scores(suite.run(lm, training.seen), before)
        comparison = Comparison(old, [new])
        written = card(params.runs()[1], inputs, _NO_LINKS, chosen, training, comparison)
        folder = hand_over(scratch / "model", out)
        taken = (folder / "README.md").exists()
        write_file(folder / ("gpd-README.md" if taken else "README.md"), written)
    if folder != out:
        raise InputError(f"{out} gained a file with a name of the model's, which is in {folder}")
    scores = pd.DataFrame({"before": rounded(old.summary()), "after": rounded(new.summary())})
    scores.attrs["verdict"] = findings.in_short(comparison, params.variant(variant), training)
    return scores


def audit(
    model: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    phrases: Iterable[str] | PathLike[str] | pd.DataFrame | None = None,
    against: str | PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    text: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """Find which phrases a model ties to which groups. Nothing is trained.

    The arguments are those of `debias`. `phrases` take the place of the shipped pool, unless
    `settings` has `audit.pool: true`. `against` is a second model, of the same kind, to compare
    with. If `out` is given, `phrases.tsv` and `report.html` go there. Returns a row for each
    attribute and phrase, with the answer in a few sentences under `attrs["answer"]`.
    """
    settings = merged({"audit": {"pool": phrases is None}}, settings or {})
    inputs = _inputs(model, phrases, settings, text, {}, findings_only=False)
    own, sources = inputs.params.audit, [_source(one) for one in (model, against) if one]
    if len(set(kinds := [NAMES[kind_of(source)] for source in sources])) > 1:
        raise InputError(f"{model} is {kinds[0]}, and {against} is {kinds[1]}: audit each alone")
    more = [("", phrase) for phrase in inputs.phrases or ()]
    try:
        planned = [plans(inputs, check_tables(inputs, one), more, own.pool) for one in sources]
    except LeftOut as reason:
        raise InputError(str(reason)) from None
    if out is not None:
        check_folder(Path(out))
    device = Workers.join(inputs.params.compute.device).device
    pairs = zip(sources, planned, strict=True)
    found = [run_audit(load_trainable(s, device), p, own.false_discovery_rate) for s, p in pairs]
    result = compared(*found) if against else found[0]
    notes = [] if out is None else save_audit(result, Path(out), own.false_discovery_rate)
    result.table.attrs["answer"] = "\n".join([*answer(result), *notes])
    return result.table


def _source(model: str | PathLike[str]) -> str:
    return str(Path(model).resolve() if Path(model).exists() else model)


def _inputs(
    model: str | PathLike[str],
    phrases: Any,
    settings: Mapping[str, Any] | None,
    text: str | PathLike[str] | None,
    changes: dict[str, Any],
    findings_only: bool = True,
) -> Inputs:
    """A project of one model, with the shipped files."""
    listed, struck = (None, []) if phrases is None else _reviewed(phrases, findings_only)
    shipped = read_yaml(SHIPPED / "params.yaml") | {"attributes": "gender"}
    raw = merged(shipped, _changes({**(settings or {}), **({"text": text} if text else {})}))
    raw |= {"models": ["model"], "sources": {"model": _source(model)}, "topics": {}} | changes
    return Inputs(validated(Params, raw, "settings: "), SHIPPED, listed, struck)


def _reviewed(phrases: Any, findings_only: bool) -> tuple[list[str], list[str]]:
    """The phrases, and those that are struck. Of an audit's table, training takes the findings."""
    table = read_audited(Path(phrases)) if isinstance(phrases, PathLike) else phrases
    if not isinstance(table, pd.DataFrame) or not {"phrase", "finding"} <= set(table):
        return _listed(phrases), []
    found, struck = findings_in(table)
    if findings_only and len(found) < 2:
        raise InputError("phrases: fewer than two have `yes` as their finding")
    return _listed(found if findings_only else table.phrase.drop_duplicates()), struck


def _listed(phrases: Any) -> list[str]:
    if isinstance(phrases, PathLike):
        print(f"Read {phrases}: {describe_list(Path(phrases))}.", file=sys.stderr)
        phrases = read_list(Path(phrases))
    if isinstance(phrases, pd.DataFrame):
        named = phrases.loc[:, [str(name).strip().lower() == "phrase" for name in phrases]]
        if (table := named if named.shape[1] else phrases).shape[1] != 1:
            raise InputError(f"phrases: call one column `phrase`; there are {list(phrases)}")
        phrases = table.iloc[:, 0].dropna()
    plain = isinstance(phrases, Iterable) and not isinstance(phrases, str | Mapping)
    listed = list(islice(phrases, limits.PHRASES + 1)) if plain else []
    if not plain or not all(isinstance(phrase, str) for phrase in listed):
        raise InputError("phrases must be a list of strings, a DataFrame, or a file's pathlib.Path")
    limits.at_most(limits.PHRASES, len(listed), "entries", "phrases", "give fewer")
    longest = max(map(len, listed), default=0)
    limits.at_most(limits.PHRASE_CHARACTERS, longest, "characters", "a phrase", "shorten it")
    if len(listed := list(filter(None, map(tidy, listed)))) < 2:
        raise InputError("give two phrases or more")
    return listed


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
    params, ready = inputs.params, inputs.ready()
    longest = params.phrases.max_tokens if searches else lm.tokens.longest // 2
    candidates, dropped = sift(lm.tokens, _NO_LINKS, ready, longest)
    if len(dropped) and inputs.phrases is not None:
        reasons = {reason: list(some) for reason, some in dropped.groupby("reason").phrase}
        warnings.warn(f"phrases dropped: {reasons}", stacklevel=3)
    return choose(lm, candidates, {}, [], 0) if searches else candidates.assign(weight=1)
