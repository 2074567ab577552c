"""Throughput of the scorer, the phrase filter and the training step, beside the machine's own."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.plain import PlainScorer
from benchmarks.workload import LEXICON, MODEL, Workload, candidates
from gpd.inputs.sentences import read_templates
from gpd.jsd import Cloze
from gpd.models import encoders
from gpd.models.masked import MaskedLM
from gpd.phrases import choose, sift
from gpd.search.scorer import Scorer
from gpd.support.workers import Progress, Workers


def seconds(job: Callable[..., object], *args: Any) -> float:
    start = time.perf_counter()
    job(*args)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


@contextmanager
def stock_kernels() -> Iterator[None]:
    """The matrix products that PyTorch uses when left alone."""
    with patch.object(encoders, "WIDE", False):
        yield


def operations(job: Callable[..., object], *args: Any) -> int:
    """The floating-point operations in a job's matrix products."""
    with stock_kernels(), FlopCounterMode(display=False) as counter:  # it cannot count oneDNN's
        job(*args)
    return counter.get_total_flops()


@contextmanager
def matmul_rate(device: torch.device) -> Iterator[list[float]]:
    """Operations a second in a large 32-bit product, sampled before and after the block."""
    a = torch.randn(2048, 3072, device=device)
    b = torch.randn(768, 3072, device=device)
    rows = a.to_mkldnn() if encoders.WIDE and a.is_cpu else a

    def sample() -> list[float]:
        return [2 * a.numel() * len(b) / seconds(F.linear, rows, b) for _ in range(15)]

    rates = sample()
    yield rates
    rates += sample()


def _efficiency(work: float, taken: float, rates: list[float]) -> dict[str, float]:
    rate = work / taken
    peak = float(np.median(rates))
    return {"gflops": rate / 1e9, "matmul_gflops": peak / 1e9, "share_of_matmul": rate / peak}


def new_scorer(lm: MaskedLM, work: Workload) -> Scorer:
    cloze = Cloze(lm, dict.fromkeys(work.phrases, 1), work.tuples, False)
    workers = Workers(lm.device)
    return Scorer(cloze, workers, Progress(None, "", None, workers))


@torch.no_grad()
def scorer(lm: MaskedLM, work: Workload, repeats: int) -> dict[str, Any]:
    """Both scorers on the same random prompts, in turns, so that they share any noise."""
    lean = new_scorer(lm, work)
    plain = PlainScorer(lm.model, lm.tokens.tokenizer, work.phrases, work.tuples, False)
    rng = np.random.default_rng(0)
    rows = []

    def run_lean(prompts: list[str]) -> np.ndarray:
        return lean.totals(lean.cloze.encode(prompts))

    def run_plain(prompts: list[str]) -> np.ndarray:
        return np.array([plain.score(prompt).item() for prompt in prompts])

    with matmul_rate(lm.device) as rates:
        for length in [1, 2, 3, 4, 5] * repeats:
            prompts = [" ".join(rng.choice(work.words, length)) for _ in range(2)]
            with stock_kernels():
                stock = seconds(run_plain, prompts), seconds(run_lean, prompts)
            rows.append((prompts, length, seconds(run_lean, prompts), *stock))
    times = pd.DataFrame(rows, columns=["prompts", "length", "lean", "plain", "lean_stock"])
    checked = [prompts[0] for prompts in times.prompts[:5]]
    sequences = 2 * lean.cells * lean.cloze.groups
    done = sum(operations(run_lean, prompts) for prompts in times.prompts)
    return {
        "speedup": times.plain.sum() / times.lean.sum(),
        "speedup_on_stock_kernels": times.plain.sum() / times.lean_stock.sum(),
        "lean_per_second": sequences / times.lean.mean(),
        "plain_per_second": sequences / times.plain.mean(),
        "plain_per_second_by_length": (sequences / times.groupby("length").plain.mean()).tolist(),
        "largest_difference": np.abs(run_lean(checked) - run_plain(checked)).max(),
        **_efficiency(done, times.lean.sum(), rates),
    }


def phrase_filter(lm: MaskedLM, work: Workload, size: int) -> dict[str, Any]:
    """The filter on `size` candidates, and on ten times as many."""
    templates = read_templates(LEXICON / "templates.txt")
    rng = np.random.default_rng(0)
    pool = rng.permutation(list(dict.fromkeys([*candidates(), *work.words[100:1000]])))

    def run(count: int) -> None:
        links = pd.DataFrame({"topic": "math", "page": "", "phrase": pool[:count]})
        choose(lm, sift(lm.tokens, links, {}, 3)[0], {"math": ["math"]}, templates, 20)

    done = operations(run, size)  # also loads what is loaded once
    with matmul_rate(lm.device) as rates:
        before, large, after = (seconds(run, count) for count in (size, 10 * size, size))
    small = (before + after) / 2
    times = {"candidates": size, "seconds": small, "tenfold_ratio": large / small}
    return times | _efficiency(done, small, rates)


def training_step(device: torch.device, work: Workload, steps: int) -> dict[str, Any]:
    """Steps of 12 items with prompts of one to five words."""
    lm = MaskedLM(MODEL, device)
    rng = np.random.default_rng(0)
    cloze = Cloze(lm, dict.fromkeys(work.phrases, 1), work.tuples, True)
    prompts = cloze.encode([" ".join(rng.choice(work.words, i % 5 + 1)) for i in range(12)])
    optimizer = torch.optim.AdamW(lm.model.parameters(), 1e-5, fused=True)

    def step() -> None:
        cloze.losses(prompts, np.arange(12)).mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    done = operations(step)
    with matmul_rate(device) as rates:
        taken = float(np.mean([seconds(step) for _ in range(steps)]))
    return {"seconds": taken} | _efficiency(done, taken, rates)
