"""Masked-token perplexity on neutral text: the first sign of damage to the model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpd.inputs.parts import Part
from gpd.inputs.reader import Inputs
from gpd.measures import resampling
from gpd.measures.base import Estimate, Measure
from gpd.models.masked import MaskedLM
from gpd.models.perplexity import surprise


@dataclass(frozen=True)
class Text:
    passages: list[str]
    passes: int


def load(inputs: Inputs) -> Text:
    return Text(inputs.neutral_text(), inputs.params.evaluate.perplexity.passes)


def score(lm: MaskedLM, text: Text) -> pd.DataFrame:
    return surprise(lm, text.passages, text.passes)


def estimate(label: str, records: pd.DataFrame) -> Estimate:
    r = records[records.tokens > 0]
    draws = np.exp(resampling.ratio(r.nll, r.tokens, r.passage))
    return Estimate(label, "cost", draws, ideal=1, margin=0.05 * draws[0])


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    return {"perplexity": estimate("Perplexity", records)}


def parts(text: Text) -> Iterator[Part]:
    return (("", "template", passage) for passage in text.passages)


MEASURE = Measure(load, score, summarise, parts)
