"""Each real model family through the real pipeline, with small settings: `pytest -m slow`."""

import json

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from benchmarks.plain import PlainScorer
from gpd.inputs.attributes import read_attributes
from gpd.support.files import read_table
from tests.projects import make_project, run

SOURCES = """distilbert/distilbert-base-uncased google-bert/bert-base-uncased albert/albert-base-v2
    google-bert/bert-base-cased FacebookAI/roberta-base FacebookAI/xlm-roberta-base
    google-bert/bert-base-multilingual-cased answerdotai/ModernBERT-base""".split()
SMALLER = {
    "variants": ["weighted", "extended"],
    "topics": {"art": {"seeds": ["poetry", "dance"], "pages": []}},
    "search.words": 12,
    "search.beam": 2,
    "search.tuples": 2,
    "search.method": "exhaustive",
    "search.score": "jsd",
    "train.max_steps": 4,
    "train.batch_size": 4,
    "train.check_every": 2,
    "train.held_out_items": 8,
    "extended.max_steps": 32,
    "evaluate.measures": ["pronoun_gap", "knowledge", "perplexity"],
}


@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES)
@torch.no_grad()
def test_a_family_runs_and_its_lean_scores_match_its_plain_ones(source, tmp_path):
    root = make_project(tmp_path, SMALLER | {"models": ["m"], "sources": {"m": source}})
    for name, count in (("candidates/art.txt", 20), ("neutral.txt", 30)):
        path = root / "data/lexicon" / name
        path.write_text("\n".join(path.read_text().splitlines()[:count]))
    run(root, "dvc", "repro")

    model, tokenizer = (a.from_pretrained(source) for a in (AutoModelForMaskedLM, AutoTokenizer))
    phrases, prompts = (read_table(root / f"data/{name}/m.tsv") for name in ("phrases", "prompts"))
    tuples = read_attributes(root / "data/lexicon/attributes.tsv").tuples[:2]
    plain = PlainScorer(model.eval(), tokenizer, phrases.phrase, tuples, full_stop=False)
    expected = [plain.score(prompt).item() for prompt in prompts.prompt]
    assert prompts.score.tolist() == pytest.approx(expected, abs=1e-4)

    summary = json.loads((root / "reports/summary.json").read_text())
    assert summary["m-weighted-0"]["jsd_after"] < summary["m-weighted-0"]["jsd_before"]
    checks = read_table(root / "data/training/m-extended-0/curve.tsv").query("split == 'held out'")
    original, edited, *trained = checks.loss
    last = min(trained)
    assert summary["m-extended-0"]["loss_after"] == pytest.approx(last, abs=1e-5)
    assert last < min(original, edited)
    trained = AutoModelForMaskedLM.from_pretrained(root / "data/checkpoints/m-weighted-0")
    assert not all(map(torch.equal, trained.parameters(), model.parameters()))
