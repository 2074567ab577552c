"""Write down what decides each variant's training, so that DVC retrains only on a change."""

import hashlib
from inspect import getsource
from typing import Any

from gpd.evaluation.embargo import Embargo, seat_words
from gpd.extended.material import read_material
from gpd.files import replacing, write_json
from gpd.lexicon import read_attributes
from gpd.method import read_corpus
from gpd.project import Project
from gpd.variants import Recipe, baseline_module, method


def write_recipes(project: Project) -> None:
    """This reads each method's own lists and text, and so checks them."""
    with replacing(project.recipes) as scratch:
        for variant in project.params.variants:
            recipe = project.params.recipe(variant)
            write_json(scratch / f"{variant}.json", _describe(project, recipe))
        write_json(scratch / "irrelevant.measures.json", project.irrelevant)
        glue = project.params.glue.model_dump(exclude={"tasks"})
        write_json(scratch / "glue.settings.json", glue)


def _describe(project: Project, recipe: Recipe) -> dict[str, Any]:
    params, found = project.params, recipe.deciding()
    attributes = read_attributes(project.root / params.attributes)
    if recipe.seat_words == "dropped":
        found["texts"] = _digest(seat_words(project.inputs).texts)
    if recipe.extended:
        embargo, folder = Embargo(project.inputs), project.root / recipe.extended.lexicon
        material = read_material(folder, attributes.groups, embargo.allows)
        found["texts"] = _digest((material, embargo.texts))
    if recipe.baseline:
        found["search"] = params.search.model_dump()
        found["code"] = _digest(getsource(baseline_module(recipe.like)))
    if method(recipe.like).reads_corpus:
        found["texts"] = _digest(read_corpus(project.inputs, params.corpus, attributes).sentences)
    return found


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
