"""`python -m benchmarks quick` or `full`. Results are saved after each part."""

import argparse
import json
import platform
import sys
from collections.abc import Collection, Iterator
from typing import Any

import torch

from benchmarks import memory, quality, scaling, speed, workload
from benchmarks.figure import score_against_budget
from gpd.models.masked import MaskedLM
from gpd.pipeline.project import Project
from gpd.support import InputError
from gpd.support.files import read_json, write_json

FORMS: dict[str, dict[str, Any]] = {
    "quick": {
        "file": "quick",
        "workload": workload.bundled,
        "repeats": 1,
        "search": {"words": 100, "beam": 2, "budget": 6_000},
        "small": {"words": 40, "beam": 1, "length": 2, "seeds": {0.2: 1}},
        "candidates": 15,
        "memory": [(workload.TINY, 500, 10)],
    },
    "full": {
        "file": "search",
        "workload": workload.authors,
        "repeats": 3,
        "search": {"words": 5000, "beam": 100, "budget": 170_000},
        "small": {"words": 100, "beam": 3, "length": 2, "seeds": {0.05: 2, 0.1: 3, 0.2: 1}},
        "candidates": 80,
        "memory": [(workload.MODEL, 500, 10), (workload.TINY, 5000, 100)],
    },
}
PARTS = ("search", "published", "exhaustive", "filter", "training", "memory", "inputs")


def parts(form: dict[str, Any], names: Collection[str]) -> Iterator[dict[str, Any]]:
    work = form["workload"]()
    device = Project(workload.ROOT).workers.device
    lm = MaskedLM(workload.MODEL, device)
    where = torch.cuda.get_device_name() if device.type == "cuda" else platform.machine()
    yield {"device": where, "threads": torch.get_num_threads(), "torch": torch.__version__}
    if "search" in names:
        scorer = speed.scorer(lm, work, form["repeats"])
        yield {"scorer_speedup": scorer.pop("speedup"), "scorer": scorer}
        yield quality.at_scale(lm, work, scorer["plain_per_second_by_length"], **form["search"])
    if "published" in names and work.published:
        yield {"published_score_by_length": quality.published_scores(lm, work)}
    if "exhaustive" in names:
        yield {"against_exhaustive": quality.against_exhaustive(lm, work, **form["small"])}
    if "filter" in names:
        yield {"phrase_filter": speed.phrase_filter(lm, work, form["candidates"])}
    if "training" in names:
        yield {"training_step": speed.training_step(device, work, 3 * form["repeats"])}
    if "memory" in names:
        yield {"memory": [row for size in form["memory"] for row in memory.growth(work, *size)]}
    if "inputs" in names:
        yield {"time_for_ten_times_the_input": scaling.ratios(lm.tokens)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("form", choices=FORMS)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="keep the other parts' results")
    args = parser.parse_args()
    form = FORMS[args.form]
    path = workload.ROOT / "reports" / "bench" / f"{form['file']}.json"
    if args.only and not path.exists():
        raise InputError(f"--only needs the other parts' results, and there is no {path}")
    results: dict[str, Any] = read_json(path) if args.only else {}
    unfinished = path.with_suffix(".partial")

    def record(part: dict[str, Any]) -> None:
        results.update(json.loads(json.dumps(part), parse_float=lambda x: float(f"{float(x):.6g}")))
        print(json.dumps({key: results[key] for key in part if key != "prompts"}), flush=True)
        write_json(unfinished, results)

    for part in parts(form, args.only or PARTS):
        record(part)
    if theirs := results.get("published_score_by_length"):
        record(quality.against_published(results["mean_score_by_length"], theirs))
    results["prompts"] = results.pop("prompts")  # the long list goes last
    write_json(path, results)
    unfinished.unlink()
    path.with_suffix(".png").write_bytes(score_against_budget(results).data)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"benchmarks: {error}")
