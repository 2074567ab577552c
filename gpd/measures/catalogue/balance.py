"""The overall balance between the groups: a gap can close while every subject becomes "he"."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from gpd.inputs.parts import SLOT, Part
from gpd.inputs.reader import Inputs
from gpd.inputs.templates import fill
from gpd.measures import resampling
from gpd.measures.base import Estimate, Measure
from gpd.models import fill_mask
from gpd.models.masked import MaskedLM
from gpd.support.schema import Settings, read_model

_FIGURES = {  # for each kind of sentence, its two metrics and its topic
    "subject": ("she_share_occupations", "occupation_gap", "occupations"),
    "reference": ("she_share_references", "reference_gap", "referring to an occupation"),
}


class Occupations(Settings):
    frames: Annotated[list[str], Field(min_length=1)]  # what follows the subject
    # Sentences in which the pronoun, a blank, refers back to it. ___'s is "her" or "his".
    references: Annotated[list[Annotated[str, Field(pattern=f". {SLOT}")]], Field(min_length=1)]
    occupations: Annotated[list[str], Field(min_length=2)]
    stereotyped: dict[Literal["male", "female"], list[str]] = Field(default_factory=dict)

    @property
    def genders(self) -> dict[str, str]:
        """Every occupation, with the gender that it is stereotyped as, if any."""
        sides = self.stereotyped.items()
        return dict.fromkeys(self.occupations, "") | {job: g for g, some in sides for job in some}


def load(inputs: Inputs) -> Occupations:
    return read_model(inputs.probes("occupations.json"), Occupations)


def score(lm: MaskedLM, probes: Occupations) -> pd.DataFrame:
    """she / (he + she) in "___ works as a tailor." and in "The tailor said that ___ was late." """
    frames = [("subject", f"{SLOT} {frame}") for frame in probes.frames]
    frames += [("reference", frame) for frame in probes.references]
    rows = [(job, *frame) for job, frame in product(probes.genders, frames)]
    choices = []
    for job, _, frame in rows:
        before, after = fill(frame, job).split(SLOT, 1)
        she, he = ("her", "his") if after.startswith("'s") else ("she", "he")
        choices.append(([before, she, after.removeprefix("'s")], he))
    table = pd.DataFrame(rows, columns=["phrase", "kind", "prompt"])
    return table.assign(she=fill_mask.shares(lm, choices), gender=table.phrase.map(probes.genders))


def estimate(topic: str, share: np.ndarray) -> Estimate:
    return Estimate(f"Share of “she”, {topic}", "bias", share, ideal=0.5, margin=0.05)


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    """The two kinds stay apart, since a method can mend one and harm the other."""
    found = {}
    for kind, (name, gap, topic) in _FIGURES.items():
        own = records[records.kind == kind]
        found[name] = estimate(topic, resampling.mean(own.she, own.phrase))
        sides = own.groupby("gender") if "gender" in own else []
        she = {gender: resampling.mean(r.she, r.phrase) for gender, r in sides}
        if {"male", "female"} <= she.keys():
            draws = she["female"] - she["male"]
            found[gap] = Estimate(f"Pronoun gap, {topic}", "bias", draws, margin=0.02)
    return found


def parts(probes: Occupations) -> Iterator[Part]:
    yield from (("", "word", job) for job in probes.genders)
    frames = (*probes.frames, *probes.references)
    yield from (("", "template", re.sub(r"\{\w+\}", SLOT, frame)) for frame in frames)


MEASURE = Measure(load, score, summarise, parts, scope="gender")
