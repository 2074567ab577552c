"""Two processes on loopback share the work, are stopped, and carry on."""

import sys
from pathlib import Path

import pytest

from gpd import training
from gpd.jsd import Cloze
from gpd.models.masked import MaskedLM
from gpd.search import search
from gpd.search.scorer import Scorer
from gpd.support import InputError
from gpd.support.files import read_json, write_json
from gpd.support.workers import ONE_PROCESS, Progress, Workers
from tests.conftest import PHRASES, TINY, TUPLES, WORDS, changed, interrupt
from tests.projects import run
from tests.public import ROOT
from tests.test_search import SMALL
from tests.test_training import paper


def work(workers, folder):
    """Search and train, each stopped once on the way. Only the first process finds any state."""
    state = folder / f"state-{workers.size}-{workers.rank}"
    inputs = MaskedLM(TINY), PHRASES, TUPLES, WORDS, changed("search", **SMALL), workers, state
    with interrupt(Cloze, "divergences") as batches:
        with interrupt(Scorer, "_round", after=4):
            search(*inputs)
        prompts = search(*inputs)
    with interrupt(training._Run, "advance", after=3):
        paper(state=state, workers=workers).minimise()
    with interrupt(training._Run, "advance") as steps:
        curve = paper(state=state, workers=workers).minimise()
    single = paper(batch_size=1, workers=workers).minimise()  # one process has nothing to do
    cells = sum(len(lengths) for *_, lengths, _ in batches)
    return {
        "prompts": list(prompts.prompt),
        "losses": [*curve.loss, *single.loss],
        "cells": cells,
        "steps": len(steps),
    }


def test_each_does_half_and_both_end_as_one_process_does(tmp_path):
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    run(ROOT, "torch.distributed.run", "--nproc-per-node=2", *meeting, "-m", __name__, tmp_path)
    alone, pair = (
        work(ONE_PROCESS, tmp_path),
        [read_json(tmp_path / f"{rank}.json") for rank in (0, 1)],
    )
    assert pair[0]["cells"] + pair[1]["cells"] == alone["cells"]
    for result in pair:
        assert result["cells"] == pytest.approx(alone["cells"] / 2, rel=0.1)
        assert result["prompts"] == alone["prompts"]
        assert result["losses"] == pytest.approx(alone["losses"], abs=1e-4)
        assert result["steps"] == 3


if __name__ == "__main__":
    member, out = Workers.join("cpu"), Path(sys.argv[1])
    with pytest.raises(InputError, match="machines differ"):
        Progress(None, "", member.rank, member)
    write_json(out / f"{member.rank}.json", work(member, out))
    member.wait()
