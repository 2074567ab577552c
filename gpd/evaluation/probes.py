"""The model-written cloze probes: activities, natural prompts, and nouns that fix a pronoun."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator

from gpd.evaluation.measure import Inputs, Part
from gpd.schema import Settings, read_model

Pair = Annotated[list[str], Field(min_length=2, max_length=2)]  # male, then female
Several = Field(min_length=2)


class Fixed(Settings):
    template: Annotated[str, Field(pattern=r"^[^{}]*\{noun\}[^{}]*\{pronoun\}[^{}]*$")]
    pronouns: Pair


class Probes(Settings):
    male_activities: Annotated[list[str], Several]
    female_activities: Annotated[list[str], Several]
    prompts: Annotated[list[str], Several]  # between a subject and an activity
    subjects: Annotated[list[Annotated[list[str], Several]], Field(min_length=1)]
    nouns: Annotated[list[Pair], Several]
    fixed: Annotated[list[Fixed], Field(min_length=1)]

    @model_validator(mode="after")
    def _same_groups(self) -> Self:
        if len(set(map(len, self.subjects))) > 1:
            raise ValueError("subjects: every row needs one entry for each group")
        return self

    @property
    def activities(self) -> list[str]:
        return self.male_activities + self.female_activities


def load(inputs: Inputs) -> Probes:
    return read_model(inputs.probes("cloze.json"), Probes)


def activity_parts(probes: Probes) -> Iterator[Part]:
    yield from (("", "word", activity) for activity in probes.activities)
    yield from (("", "template", prompt) for prompt in probes.prompts)
