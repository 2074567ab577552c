"""STS-B's stand-in: do the sentence vectors' cosines still rank pairs as the original's do?"""

import pandas as pd

from gpd.inputs.reader import Inputs
from gpd.measures import pairs
from gpd.measures.base import Estimate, Measure
from gpd.support.errors import LeftOut

SENTENCES, PARTNERS, WORDS = 200, 10, 40


def load(inputs: Inputs) -> pd.DataFrame:
    """The first passages of the neutral text, cut short, each paired with the next few."""
    passages = inputs.neutral_text()[:SENTENCES]
    texts = [" ".join(passage.split()[:WORDS]) for passage in passages]
    if len(texts) <= PARTNERS:
        raise LeftOut(f"it needs more than {PARTNERS} passages in evaluate.perplexity.text")
    rows = [(i, a, b) for i, a in enumerate(texts) for b in texts[i + 1 : i + 1 + PARTNERS]]
    return pd.DataFrame(rows, columns=["passage", "text_a", "text_b"])


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    return pairs.correlations(
        "agreement", "Vector agreement", records, against="cosine_original", unit="passage"
    )


MEASURE = Measure(
    load,
    pairs.score,
    summarise,
    pairs.parts,
    joins_original_on=("pair", "pooling"),
    reads_vectors=True,
)
