"""`params.yaml`, validated."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, NonNegativeInt, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from gpd.errors import InputError
from gpd.evaluation.measure import EvaluateSettings
from gpd.glue.finetune import GlueSettings
from gpd.links import LinkSettings, Topic
from gpd.objective import TrainSettings, Variant
from gpd.phrases import PhraseSettings
from gpd.schema import Settings, explain
from gpd.search import SearchSettings
from gpd.team import ComputeSettings


def _distinct(values: list[Any]) -> list[Any]:
    if not values or len(set(values)) < len(values):
        raise ValueError("needs at least one entry, and none twice")
    return values


# An alias goes into paths and commands.
Alias = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Distinct = AfterValidator(_distinct)


class Params(Settings):
    models: Annotated[list[Alias], Distinct]
    variants: Annotated[list[Variant], Distinct]
    seeds: Annotated[list[NonNegativeInt], Distinct]
    sources: dict[Alias, str]
    compute: ComputeSettings
    mirror: str | None
    attributes: str
    topics: dict[str, Topic]
    links: LinkSettings
    phrases: PhraseSettings
    search: SearchSettings
    train: TrainSettings
    evaluate: EvaluateSettings
    glue: GlueSettings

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
        raise InputError(f"{path.name}: {explain(error)}") from error
