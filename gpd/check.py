"""Every check that is cheap, so that bad input stops a run before it touches a result."""

from gpd import links
from gpd.cloze import attribute_ids
from gpd.errors import InputError
from gpd.lexicon import read_attributes, read_list
from gpd.mlm import vector_filter
from gpd.mlm.tokens import Tokens
from gpd.project import Project
from gpd.search import check_budget
from gpd.templates import read_templates
from gpd.vocabulary import vocabulary


def check(project: Project) -> None:
    params, root = project.params, project.root
    device = project.team.device
    links.check(params.links, params.topics, root)
    read_templates(root / params.phrases.templates)
    if not project.ready() and not params.topics:
        raise InputError(
            f"the phrase set is empty: no topics, and no list in {params.phrases.ready}"
        )
    attributes = read_attributes(root / params.attributes)
    needed = max(params.search.tuples, 2)
    if len(attributes.tuples) < needed or len(set(attributes.tuples)) < 2:
        raise InputError(
            f"{params.attributes} has too few tuples: search.tuples is {params.search.tuples}, "
            "and training needs two different ones"
        )
    if min(params.search.beam, params.search.words) * params.search.length < 2:
        raise InputError("search: training needs two prompts; raise search.beam or search.length")
    check_budget(params.search, len(attributes.groups), params.phrases.max_tokens, device)
    own_words = read_list(root / params.search.vocabulary, may_be_empty=True)
    seeds = [seed for topic in params.topics.values() for seed in topic.seeds]
    suite = project.suite()
    for model in params.models:
        if vector_filter.present(project.source(model)):
            raise InputError(f"sources: {model} has a filter: use the model that it was made from")
        tokens = Tokens(project.source(model))
        for seed, ids in zip(seeds, tokens.inner(seeds), strict=True):
            if not tokens.known(ids):
                raise InputError(f"topics: {model} cannot read the seed {seed!r}")
        attribute_ids(tokens, attributes.tuples)
        suite.check(tokens)
        vocabulary(tokens, own_words, params.search.language, params.search.words)
    for task in params.glue.tasks:
        project.glue_splits(task)
