"""Perplexity on text that people wrote: sentences of WikiText-2 (Merity et al. 2017)."""

import re

import pandas as pd

from gpd.inputs.corpus import respaced
from gpd.inputs.lists import read_lines
from gpd.inputs.reader import Inputs
from gpd.measures.base import Estimate, Measure
from gpd.measures.catalogue import perplexity

SENTENCES = 300


def load(inputs: Inputs) -> perplexity.Text:
    lines = read_lines(inputs.download(f"wikitext-2/{'valid' if inputs.tuning else 'test'}.txt"))
    found = sentences(lines)
    spread = found[:: len(found) // SENTENCES][:SENTENCES]
    return perplexity.Text(spread, inputs.params.evaluate.perplexity.passes)


def sentences(lines: list[str]) -> list[str]:
    """Whole sentences with no unknown word, spaced as prose is."""
    found = [s for line in lines if line[0] != "=" for s in re.split(r"(?<= \.) ", line)]
    whole = [s for s in found if "<unk>" not in s and s.endswith(" .") and s.count(" ") >= 8]
    return [respaced(sentence) for sentence in whole]


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    return {"wikitext_perplexity": perplexity.estimate("WikiText perplexity", records)}


CREDIT = "WikiText-2 is by Merity et al. 2017, from Wikipedia (CC BY-SA)."
MEASURE = Measure(
    load,
    perplexity.score,
    summarise,
    perplexity.parts,
    downloads=True,
    credit=CREDIT,
    scope="english",
)
