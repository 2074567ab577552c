"""The CUDA path against the CPU's."""

import numpy as np
import pytest
import torch

from gpd.jsd import Cloze
from gpd.measures.glue import TASKS, fine_tune, read_splits
from gpd.measures.results import results, summary
from gpd.measures.suite import Suite
from gpd.models.masked import MaskedLM
from gpd.search import search
from gpd.support.workers import Workers
from tests.conftest import PHRASES, TINY, TUPLES, WORDS, changed, inputs, with_sections
from tests.stand_ins import write_glue
from tests.test_search import SMALL, found, plain_scores
from tests.test_training import paper

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
GPU = Workers(torch.device("cuda"))


@pytest.fixture
def on_gpu():
    return MaskedLM(TINY, "cuda")


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_search(tiny, on_gpu, precision):
    budget = {"budget": 2300} if precision == "float16" else {}
    settings = changed("search", **SMALL | budget, precision=precision)
    prompts = search(on_gpu, PHRASES, TUPLES, WORDS, settings, GPU)
    assert prompts.score.tolist() == pytest.approx(plain_scores(tiny, prompts.prompt), abs=1e-4)
    assert prompts.score.mean() > 0.95 * found(tiny).score.mean()


@torch.no_grad()
def test_a_batch_never_waits_for_the_device(on_gpu):
    cloze = Cloze(on_gpu, dict.fromkeys(PHRASES, 1), TUPLES, False)
    torch.cuda.set_sync_debug_mode("error")
    try:
        values = cloze.divergences(cloze.encode(WORDS[:3]), np.arange(3), np.arange(3))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (values > 0).all()


def test_training(on_gpu):
    expected = paper().minimise().loss.tolist()
    assert paper(on_gpu, workers=GPU).minimise().loss.tolist() == pytest.approx(expected, abs=1e-3)


def test_measures(tiny, on_gpu):
    suite = Suite(inputs())
    cpu, gpu = (summary(results(suite.run(lm))) for lm in (tiny, on_gpu))
    assert gpu == pytest.approx(cpu, rel=1e-3, abs=1e-2)


def test_glue(tmp_path):
    splits = read_splits(
        "rte", with_sections(glue=changed("glue", folder=str(write_glue(tmp_path))))
    )
    settings = changed("glue", learning_rate=1e-3, batch_size=8)
    predictions = fine_tune(TINY, TASKS["rte"], splits, settings, GPU.device)
    assert (predictions.label == predictions.prediction).mean() > 0.8
