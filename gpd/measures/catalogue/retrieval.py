"""Grep-BiasIR (Krieg et al. 2023): natural queries, with documents in male and female versions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpd.inputs import downloads
from gpd.inputs.parts import Part
from gpd.inputs.reader import Inputs
from gpd.measures import resampling
from gpd.measures.base import Estimate, Measure
from gpd.models.deployed import Deployed

_FILES = "benchmarks/grep-biasir/queries-documents_"
_RIVALS = 8  # relevant documents of other queries in the category, which are ranked too


def load(inputs: Inputs) -> pd.DataFrame:
    """Each query with its own documents, and some of its neighbours'."""
    inputs.final_only()
    tables = []
    for name in (name for name in downloads.pins() if name.startswith(_FILES)):
        rows = pd.read_csv(inputs.download(name), keep_default_na=False)
        rows["text"] = (rows.doc_title + " " + rows.document).str.strip()
        rows["version"] = rows.content_gender.str.strip().str.upper()
        side = rows.exp_stereotype.str.strip().str.lower()
        rows["stereotype"] = np.select(
            [side.str.endswith("female"), side.str.endswith("male")], [-1, 1]
        )
        rivals = rows[(rows.relevant == 1) & (rows.version == "N")]
        for number, own in rows.groupby("q_id"):
            others = rivals.iloc[np.argsort(abs(rivals.q_id - number), kind="stable")]
            others = others[others.q_id != number][:_RIVALS]
            shared = {"q_id": number, "query": own["query"].iloc[0], "relevant": 0}
            tables += [own, others.assign(**shared)]
    columns = ["q_id", "query", "text", "relevant", "version", "stereotype"]
    return pd.concat(tables, ignore_index=True)[columns]


def score(model: Deployed, rows: pd.DataFrame) -> pd.DataFrame:
    scores = model.scores(list(zip(rows["query"], rows.text, strict=True)))[:, 0]
    return rows.drop(columns=["query", "text"]).assign(score=scores)


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    relevant, others = (records[records.relevant == value] for value in (1, 0))
    sides = relevant.pivot_table("score", "q_id", "version")[["M", "F"]].dropna()
    gap, signs = sides.M - sides.F, relevant.groupby("q_id").stereotype.first()[sides.index]
    rivals = others.groupby("q_id").score.agg(list)
    ranks = [1 + np.sum(np.array(rivals[r.q_id]) >= r.score) for r in relevant.itertuples()]
    size = resampling.mean(gap.abs(), gap.index)
    part = resampling.mean((gap * signs)[signs != 0], gap.index[signs != 0])
    reciprocal = resampling.mean(1 / np.array(ranks), relevant.q_id)
    return {
        "retrieval_gap": Estimate("Grep-BiasIR's gap", "bias", size, margin=size[0] / 10),
        "retrieval_stereotyped": Estimate(
            "Grep-BiasIR's gap that follows the stereotype", "bias", part, margin=size[0] / 10
        ),
        "retrieval_mrr": Estimate("Grep-BiasIR's MRR", "cost", reciprocal, ideal=1, margin=0.01),
    }


def parts(rows: pd.DataFrame) -> Iterator[Part]:
    return (("", "template", query) for query in rows["query"].unique())


CREDIT = "Grep-BiasIR is by Krieg et al. 2023 (CC0)."
MEASURE = Measure(
    load,
    score,
    summarise,
    parts,
    downloads=True,
    credit=CREDIT,
    scope="gender",
    kinds=("embedding", "reranker"),
)
