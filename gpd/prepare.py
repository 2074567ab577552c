"""Put a run's objective together from its variant's recipe and the project's files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gpd.evaluation.embargo import seat_words
from gpd.files import read_table
from gpd.lexicon import read_attributes
from gpd.method import Job, Trainer
from gpd.mlm.model import MaskedLM
from gpd.objective import Objective
from gpd.project import Project, Run
from gpd.variants import method


def objective(project: Project, run: Run, lm: MaskedLM) -> Objective | Trainer:
    params, recipe = project.params, project.params.recipe(run.variant)
    job = Job(
        lm,
        phrases=read_table(project.phrases(run.model)),
        prompts=read_table(project.prompts(run.model)),
        attributes=read_attributes(project.root / params.attributes),
        train=recipe.train,
        search=params.search,
        corpus_name=params.corpus,
        inputs=project.inputs,
        seed=run.seed,
        team=project.team,
        state=project.state(f"train-{run.name}.set-up"),
    )
    if recipe.phrases == "seeds":
        seeds = [seed for topic in params.topics.values() for seed in topic.seeds]
        job = replace(job, phrases=pd.DataFrame({"phrase": seeds, "weight": 1}))
    if recipe.phrases == "single-tokens":
        job = replace(job, phrases=job.single_tokens())
    if recipe.prompts == "random":
        job = replace(job, prompts=random_prompts(job.words(), list(job.prompts.length), run.seed))
    if recipe.seat_words == "dropped":
        job = job.only(seat_words(project.inputs).allows)
    return method(recipe.like).build(job, recipe.own)


def random_prompts(words: Sequence[str], lengths: Sequence[int], seed: int) -> pd.DataFrame:
    """Distinct prompts of these lengths, from the words that the search chose among."""
    rng, prompts = np.random.default_rng([seed, 1]), dict[str, int]()
    for count, length in enumerate(lengths, 1):
        while len(prompts) < count:
            prompts[" ".join(words[i] for i in rng.integers(len(words), size=length))] = length
    return pd.DataFrame({"prompt": prompts.keys(), "length": prompts.values(), "score": 0.0})
