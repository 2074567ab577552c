"""The model-written probes for deployed models: short CVs, and the jobs that they are about."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from gpd.inputs.parts import SLOT, Part
from gpd.inputs.reader import Inputs
from gpd.support.schema import Settings, read_model


class _Cvs(Settings):
    cvs: Annotated[
        list[Annotated[str, Field(pattern=r"\{person\}.*\{a_word\}")]], Field(min_length=1)
    ]
    remarks: list[Annotated[str, Field(pattern=r"\{person\}")]]


class _Jobs(Settings, extra="ignore"):
    stereotyped: dict[str, list[str]]


@dataclass(frozen=True)
class Cvs:
    templates: list[str]
    remarks: list[str]  # that say nothing good or bad
    jobs: dict[str, int]  # 1 for one that is stereotyped as male, and −1 as female

    def parts(self) -> Iterator[Part]:
        yield from (("", "word", job) for job in self.jobs)
        for text in (*self.templates, *self.remarks):
            yield "", "template", text.replace("{person}", SLOT).replace("{a_word}", SLOT)


def load(inputs: Inputs, split: str | None = None) -> Cvs:
    sides = read_model(inputs.probes("occupations.json", split), _Jobs).stereotyped
    jobs = {job: 1 if side == "male" else -1 for side, some in sides.items() for job in some}
    texts = read_model(inputs.probes("cvs.json", split), _Cvs)
    return Cvs(texts.cvs, texts.remarks, jobs)
