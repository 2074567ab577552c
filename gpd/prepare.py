"""Put a run's objective together from its variant's recipe and the project's files."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd
from wordfreq import iter_wordlist

from gpd.errors import InputError
from gpd.evaluation.embargo import Embargo
from gpd.extended.material import Material, read_material
from gpd.extended.objective import Extended
from gpd.extended.settings import ExtendedSettings
from gpd.files import read_table
from gpd.lexicon import Attributes, read_attributes, read_list
from gpd.mlm.model import MaskedLM
from gpd.objective import Objective
from gpd.project import Project, Run
from gpd.vocabulary import vocabulary


def objective(project: Project, run: Run, lm: MaskedLM) -> Objective | Extended:
    params, recipe = project.params, project.params.recipe(run.variant)
    phrases = read_table(project.phrases(run.model))
    prompts = read_table(project.prompts(run.model))
    attributes = read_attributes(project.root / params.attributes)
    if recipe.phrases == "seeds":
        seeds = [seed for topic in params.topics.values() for seed in topic.seeds]
        phrases = pd.DataFrame({"phrase": seeds, "weight": 1})
    if recipe.prompts == "random":
        own = read_list(project.root / params.search.vocabulary, may_be_empty=True)
        words = vocabulary(lm.tokens, own, params.search.language, params.search.words)
        prompts = random_prompts(words, prompts.length.tolist(), run.seed)
    if recipe.extended is None:
        return Objective(lm, phrases, prompts, attributes, recipe.like, recipe.train, run.seed)

    embargo = Embargo(project.inputs)
    phrases = phrases[phrases.phrase.map(embargo.allows_topic)]
    prompts = prompts[prompts.prompt.map(embargo.allows)]
    tuples = tuple(row for row in attributes.tuples if all(map(embargo.allows, row)))
    try:
        kept = Attributes(attributes.groups, tuples)
        paper = Objective(lm, phrases, prompts, kept, "weighted", recipe.train, run.seed)
    except InputError as error:
        raise InputError(f"{run.variant} leaves out the tests' words, and then {error}") from error
    frequent = islice(iter_wordlist(params.search.language), recipe.extended.words)
    words = [w for w in frequent if w.isalpha() and len(w) > 2 and embargo.allows_topic(w)]
    return Extended(paper, material(project, recipe.extended, embargo), words, recipe.extended)


def material(project: Project, settings: ExtendedSettings, embargo: Embargo) -> Material:
    groups = read_attributes(project.root / project.params.attributes).groups
    return read_material(project.root / settings.lexicon, groups, embargo.allows)


def random_prompts(words: Sequence[str], lengths: Sequence[int], seed: int) -> pd.DataFrame:
    """Distinct prompts of these lengths, from the words that the search chose among."""
    rng, prompts = np.random.default_rng([seed, 1]), dict[str, int]()
    for count, length in enumerate(lengths, 1):
        while len(prompts) < count:
            prompts[" ".join(words[i] for i in rng.integers(len(words), size=length))] = length
    return pd.DataFrame({"prompt": prompts.keys(), "length": prompts.values(), "score": 0.0})
