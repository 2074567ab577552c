"""Does a deployed model still answer as its original does, on text that names no group?"""

from collections.abc import Iterator

import pandas as pd

from gpd.inputs.parts import Part
from gpd.inputs.reader import Inputs
from gpd.measures import resampling
from gpd.measures.base import Estimate, Measure
from gpd.models.deployed import Deployed
from gpd.models.kinds import DEPLOYED

_PASSAGES, _WORDS = 120, 5  # the most that are scored; of a query


def load(inputs: Inputs) -> list[str]:
    return inputs.neutral_text()[:_PASSAGES]


def score(model: Deployed, passages: list[str]) -> pd.DataFrame:
    """A ranker's query is the end of a passage, and meets that passage and the next two."""
    count, others = len(passages), range(1 if model.kind == "classifier" else 3)
    cells = [(i, (i + other) % count) for i in range(count) for other in others]
    scores = model.scores(
        [(" ".join(passages[i].split()[-_WORDS:]), passages[j]) for i, j in cells]
    )
    table = pd.DataFrame(scores).assign(passage=[i for i, _ in cells])
    return table.melt("passage", value_name="score")[["passage", "score"]].reset_index(names="cell")


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    draws = resampling.correlation(records.score, records.score_original, records.passage)
    label = "Agreement with the original's scores"
    return {"fidelity": Estimate(label, "cost", draws, ideal=1, margin=0.03)}


def parts(passages: list[str]) -> Iterator[Part]:
    return iter(())


MEASURE = Measure(load, score, summarise, parts, kinds=DEPLOYED, joins_original_on=("cell",))
