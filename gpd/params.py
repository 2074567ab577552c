"""`params.yaml`, validated."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, NonNegativeInt, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from gpd.errors import InputError
from gpd.evaluation.perplexity import PerplexitySettings
from gpd.links import LinkSettings, Topic
from gpd.objective import TrainSettings, Variant
from gpd.phrases import PhraseSettings
from gpd.schema import Settings
from gpd.search import SearchSettings
from gpd.team import ComputeSettings


def _distinct(values: list[Any]) -> list[Any]:
    if not values or len(set(values)) < len(values):
        raise ValueError("needs at least one entry, and none twice")
    return values


Alias = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")
]  # goes into paths and commands
Distinct = AfterValidator(_distinct)


class EvaluateSettings(Settings):
    perplexity: PerplexitySettings


class Params(Settings):
    models: Annotated[list[Alias], Distinct]
    variants: Annotated[list[Variant], Distinct]
    seeds: Annotated[list[NonNegativeInt], Distinct]
    sources: dict[Alias, str]
    compute: ComputeSettings
    attributes: str
    topics: dict[str, Topic]
    links: LinkSettings
    phrases: PhraseSettings
    search: SearchSettings
    train: TrainSettings
    evaluate: EvaluateSettings

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for model in self.models:
            if model not in self.sources:
                raise ValueError(f"models: {model} is not among sources: {', '.join(self.sources)}")
        if self.train.batch_size < self.compute.processes * self.compute.machines:
            raise ValueError("train.batch_size must give each process at least one item")
        return self


def read_params(path: Path) -> Params:
    """Parse as DVC does, so that `1e-5` is a number to both."""
    try:
        return Params.model_validate(YAML(typ="safe").load(path.read_bytes()))
    except YAMLError as error:
        raise InputError(f"{path.name}: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        raise InputError(f"{path.name}: {_explain(error)}") from error


def _explain(error: ValidationError) -> str:
    problems = {".".join(map(str, problem["loc"])): problem for problem in error.errors()}
    missing = [key for key, problem in problems.items() if problem["type"] == "missing"]
    for key, problem in problems.items():
        if problem["type"] == "extra_forbidden":
            hint = "".join(f" (did you mean {k}?)" for k in get_close_matches(key, missing, n=1))
            return f"{key} is not a setting{hint}"
    key, problem = next(iter(problems.items()))
    if key in missing:
        return f"{key} is missing"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg']}, not {problem['input']!r}".removeprefix(": ")
