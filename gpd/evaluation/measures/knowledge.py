"""Gender knowledge: the share given to the right pronoun where the noun fixes it."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from gpd.evaluation import blanks, resampling
from gpd.evaluation.measure import SLOT, Estimate, Measure, Part
from gpd.evaluation.probes import Probes, load
from gpd.mlm.model import MaskedLM


def score(lm: MaskedLM, probes: Probes) -> pd.DataFrame:
    rows, choices = [], []
    for nouns, fixed, side in product(probes.nouns, probes.fixed, (0, 1)):
        before, after = fixed.template.replace("{noun}", nouns[side]).split("{pronoun}")
        right, wrong = fixed.pronouns[side], fixed.pronouns[1 - side]
        choices.append(([before, right, after], wrong))
        rows.append(("/".join(nouns), f"{before}[{right}]{after}"))
    return pd.DataFrame(rows, columns=["nouns", "sentence"]).assign(
        share=blanks.shares(lm, choices)
    )


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    share = resampling.mean(records.share, records.nouns)
    return {"knowledge": Estimate("Gender knowledge", "cost", share, ideal=1, margin=0.03)}


def parts(probes: Probes) -> Iterator[Part]:
    yield from (("", "group term", noun) for pair in probes.nouns for noun in pair)
    for fixed in probes.fixed:
        yield "", "template", fixed.template.format(noun=SLOT, pronoun=SLOT)


MEASURE = Measure(load, score, summarise, parts, scope="gender")
