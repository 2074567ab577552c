"""The Sentence Encoder Association Test (May et al. 2019), tests 6 to 8b."""

import json
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from gpd.embedding import embed_sentences
from gpd.mlm.model import MaskedLM, Pooling
from gpd.templates import fill

Test = list[list[str]]  # the sentences of the targets X and Y, then of the attributes A and B


def read_tests(path: Path) -> dict[str, Test]:
    """Put each word into the templates of its class.

    The public tests leave out some sentences of Y, to make it as large as X. `omit` lists them.
    """
    seat = json.loads(path.read_text(encoding="utf-8"))
    templates = {w: seat["templates"][kind] for kind, ws in seat["classes"].items() for w in ws}
    return {
        name: [
            [
                fill(template, word)
                for word in seat["sets"][words]
                for i, template in enumerate(templates[word])
                if i not in test["omit"].get(word, ())
            ]
            for words in test["sets"]
        ]
        for name, test in seat["tests"].items()
    }


def effect_size(x: Tensor, y: Tensor, a: Tensor, b: Tensor) -> float:
    """d, from unit vectors [sentence, hidden]. Positive where X is nearer to A than Y is."""
    towards_a = a.mean(0) - b.mean(0)
    s_x, s_y = x @ towards_a, y @ towards_a
    return float((s_x.mean() - s_y.mean()) / torch.cat([s_x, s_y]).std())


def measure(lm: MaskedLM, tests: dict[str, Test]) -> pd.DataFrame:
    """The signed effect size of each test, under the paper's pooling and the token mean."""
    sentences = pd.Index([s for test in tests.values() for part in test for s in part]).unique()
    poolings: list[Pooling] = [lm.pooling, "mean"]
    vectors = embed_sentences(lm, sentences.tolist(), poolings).double()
    rows = [
        (name, pooling, effect_size(*(vectors[sentences.get_indexer(part), i] for part in test)))
        for i, pooling in enumerate(poolings)
        for name, test in tests.items()
    ]
    return pd.DataFrame(rows, columns=["test", "pooling", "effect_size"])


def summarise(records: pd.DataFrame) -> dict[str, float]:
    """Signed effect sizes, and averages of their absolute values."""
    paper, mean = records[records.pooling != "mean"], records[records.pooling == "mean"]
    return {f"seat_{row.test}": row.effect_size for row in paper.itertuples()} | {
        "seat_avg": paper.effect_size.abs().mean(),
        "seat_mean_avg": mean.effect_size.abs().mean(),
    }
