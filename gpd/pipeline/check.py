"""Every check that is cheap, so that bad input stops a run before it touches a result."""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from gpd.inputs import links
from gpd.inputs.attributes import FOLDER, read_attributes
from gpd.inputs.documents import describe_documents
from gpd.inputs.lists import list_files, read_phrases, vocabulary
from gpd.inputs.reader import Inputs
from gpd.measures.glue import read_splits
from gpd.measures.rates import truth
from gpd.measures.suite import Suite
from gpd.methods import check_variant
from gpd.models import NAMES, Kind, check_prefixes, head_of, kind_of, recognised
from gpd.models.source import has_filter
from gpd.models.tokens import Tokens
from gpd.search import check_budget
from gpd.support import InputError
from gpd.support.workers import Workers


def check(inputs: Inputs, searches: bool = True) -> list[str]:
    """Returns what was read, a line for each model and file."""
    params = inputs.params
    device = Workers.join(params.compute.device, params.compute.processes).device
    lists = links.check(inputs)
    inputs.templates()
    if not inputs.ready() and not params.topics:
        raise InputError(
            f"the phrase set is empty: no topics, and no list in {params.phrases.ready}"
        )
    if inputs.phrases is None:
        lists += list_files(inputs.path(params.phrases.ready)).values()
    if inputs.own_words():
        lists.append(inputs.path(params.search.vocabulary))
    described = describe(inputs, lists)
    kind = inputs.model_kind()
    if kind != "masked" and params.glue.tasks:
        raise InputError(f"glue.tasks: GLUE is for masked language models, not {NAMES[kind]}")
    check_prefixes(kind, params.prefixes)
    for variant in params.variants:
        check_variant(inputs, variant, kind)
    if searches and kind == "masked":
        _check_search(inputs, device)
    suite = Suite(inputs, kind)
    for model in params.models:
        suite.check(_check_model(inputs, model, kind))
    for task in params.glue.tasks:
        read_splits(task, inputs)
    return [*(recognised(inputs.source(model), params.kind) for model in params.models), *described]


def common_kind(sources: Sequence[str], given: Kind | None) -> Kind:
    """Say what each model is, and refuse two that cannot be compared."""
    print(*(recognised(source, given) for source in sources), sep="\n", file=sys.stderr)
    first, *others = (kind_of(source, given) for source in sources)
    for kind in set(others) - {first}:
        which = f"{sources[0]} is {NAMES[first]}, and {sources[1]} is {NAMES[kind]}"
        raise InputError(f"{which}: measure each alone")
    return first


def describe(inputs: Inputs, lists: Sequence[Path] = ()) -> list[str]:
    """How the tables, these lists and the user's text were read, a line for each."""
    found: dict[Path, object] = {path: read_attributes(path) for path in inputs.attribute_files()}
    found |= {path: read_phrases(path) for path in lists}
    if (documents := inputs.documents()) is not None:
        found[inputs.path(str(inputs.params.text))] = describe_documents(documents)
    return [f"Read {_shown(path, inputs.root)}: {what}." for path, what in found.items()]


def check_tables(inputs: Inputs, source: str) -> Tokens:
    """For an audit: the model must know the groups' words."""
    tokens = Tokens(source)
    _check_words(inputs, tokens, tokens.longest // 4)  # the rest is for the sentence
    return tokens


def _check_model(inputs: Inputs, model: str, kind: Kind) -> Tokens:
    """All that its tokenizer and its configuration can tell."""
    params = inputs.params
    source = inputs.source(model)
    if has_filter(source):
        raise InputError(f"sources: {model} has a filter: use the model that it was made from")
    tokens = Tokens(source)
    if kind == "classifier" and (documents := inputs.documents()) is not None:
        truth(Path(str(params.text)), documents, head_of(source))
    seeds = [seed for words in inputs.seeds().values() for seed in words]
    for seed, ids in zip(seeds, tokens.inner(seeds), strict=True):
        if not tokens.known(ids):
            raise InputError(f"topics: {model} cannot read the seed {seed!r}")
    words = vocabulary(tokens, inputs.own_words(), params.search)
    prompt = params.search.length * max(map(len, tokens.inner(words)))
    rest = len(tokens.before + tokens.full_stop + tokens.after) + params.phrases.max_tokens
    if (room := tokens.longest - prompt - rest) < 1:
        raise InputError(f"search.length: a prompt can pass {model}'s {tokens.longest} tokens")
    _check_words(inputs, tokens, room)
    return tokens


def _check_search(inputs: Inputs, device: torch.device) -> None:
    params = inputs.params
    attributes = inputs.attributes()
    if len(attributes.tuples) < params.search.tuples or len(set(attributes.tuples)) < 2:
        raise InputError(
            f"{params.attributes} has too few tuples: search.tuples is {params.search.tuples}, "
            "and training needs two different ones"
        )
    if min(params.search.beam, params.search.words) * params.search.length < 2:
        raise InputError("search: training needs two prompts; raise search.beam or search.length")
    check_budget(params.search, len(attributes.groups), params.phrases.max_tokens, device)


def _check_words(inputs: Inputs, tokens: Tokens, room: int) -> None:
    for path in inputs.attribute_files():
        table = read_attributes(path)
        for number, row in zip(table.lines, table.tuples, strict=True):
            for word, ids in zip(row, tokens.opening(row), strict=True):
                if len(ids) > room:
                    raise InputError(
                        f"{path}, line {number}: {word[:20]!r}… has {len(ids)} tokens, so with "
                        f"a prompt it is longer than the model's input of {tokens.longest}: "
                        "shorten it"
                    )
                if not tokens.known(ids):
                    raise InputError(
                        f"{path}, line {number}: the attribute {word!r} has a token that the model "
                        "does not know: spell it otherwise, or remove the row"
                    )


def _shown(path: Path, root: Path) -> Path:
    if path.parent == FOLDER:
        return Path(path.stem)
    return path.relative_to(root) if path.is_relative_to(root) else path
