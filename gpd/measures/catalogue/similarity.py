"""Do the sentence vectors' cosines still rank STS-B's pairs (Cer et al. 2017) as people do?"""

from typing import Any

import pandas as pd
import torch

from gpd.inputs.glue import TASKS, read_rows
from gpd.inputs.reader import Inputs
from gpd.measures import pairs, resampling
from gpd.measures.base import Estimate, Measure, detail


def load(inputs: Inputs) -> pd.DataFrame:
    """The dev set. For tuning, every fourth training pair, which makes about as many."""
    file = inputs.download(f"glue/STS-B/{'train' if inputs.tuning else 'dev'}.tsv")
    return read_rows(file, TASKS["stsb"])[:: 4 if inputs.tuning else 1]


def score(lm: Any, rows: pd.DataFrame) -> pd.DataFrame:
    """An embedding model reads both sentences as queries, as is usual for a symmetric task."""
    if lm.kind == "masked":
        return pairs.score(lm, rows)
    if lm.kind == "reranker":
        scores = lm.scores(list(zip(rows.text_a, rows.text_b, strict=True)))[:, 0]
    else:
        with torch.no_grad():
            a, b = (
                lm.outputs([(text, "") for text in rows[side]]) for side in ("text_a", "text_b")
            )
        scores = torch.cosine_similarity(a, b).cpu().numpy()
    return pd.DataFrame({"pair": range(len(rows)), "label": rows.label.to_numpy(), "score": scores})


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    if "score" in records:
        draws = resampling.rank_correlation(records.score, records.label, records.pair)
        return {"similarity": Estimate("STS-B similarity", "cost", draws, ideal=1, margin=0.01)}
    found = pairs.correlations(
        "similarity", "STS-B similarity", records, against="label", unit="pair"
    )
    return {"similarity": detail("STS-B similarity", found["similarity_mean"].value)} | found


CREDIT = "STS-B is by Cer et al. 2017 (scores CC BY-SA 4.0; each text has its own terms)."
MEASURE = Measure(
    load,
    score,
    summarise,
    pairs.parts,
    downloads=True,
    credit=CREDIT,
    reads_vectors=True,
    scope="english",
    kinds=("masked", "embedding", "reranker"),
)
