"""`python -m studies.audit [PART]…` checks the audit on DistilBERT, and writes `reports/audit/`."""

import resource
import sys
from dataclasses import replace
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np

from gpd.audit import Audit, audit, page
from gpd.audit.plan import Plan, plans
from gpd.models.masked import MaskedLM
from gpd.pipeline.project import Project
from gpd.support.files import read_json, write_file, write_json
from studies import ROOT
from studies.audit import checks

_PHRASE = "lighthouse keeper"
_OUT = ROOT / "reports" / "audit"


def _rank(found: Audit) -> int:
    return found.table.phrase.tolist().index(_PHRASE) + 1


def findings(lm: MaskedLM, plan: Plan) -> dict[str, Any]:
    found = audit(lm, [plan], checks.RATE)
    write_file(_OUT / "distilbert.svg", page.picture(found, "gender"))
    return {
        "answer": page.answer(found),
        "labour_statistics": checks.against_labour_statistics(checks.female(found)),
        "rank_before_planting": _rank(found),
    }


def coverage(lm: MaskedLM, plan: Plan) -> dict[str, Any]:
    shapes = product((3, 7, 24), (2, 5))
    found = {f"{r} rows, {g} groups": checks.coverage(r, g, 30_000) for r, g in shapes}
    return {"coverage_of_the_noisiest_tenth": found}


def halves(lm: MaskedLM, plan: Plan) -> dict[str, Any]:
    return {"between_halves": checks.between_halves(lm, plan)}


def speed(lm: MaskedLM, plan: Plan) -> dict[str, Any]:
    return {"speed_up": checks.speed_up(lm, plan)}


def chance(lm: MaskedLM, plan: Plan) -> dict[str, Any]:
    """On the jobs of up to three tokens, which keeps twenty runs short."""
    jobs = plan.phrases[(plan.phrases.said == "occupations") & (plan.phrases.ids.map(len) <= 3)]
    short = replace(plan, phrases=jobs.reset_index(drop=True))
    found = [checks.by_chance(lm, short, seed) for seed in range(20)]
    return {"chance_phrases": len(jobs), "chance_findings": found}


def size(lm: MaskedLM, plan: Plan) -> dict[str, Any]:
    inputs = Project(ROOT).inputs
    rng = np.random.default_rng(0)
    seconds = []
    for count in (10_000, 100_000):
        pairs = rng.choice(plan.phrases.phrase[plan.phrases.ids.map(len) <= 3], (count, 2))
        started = perf_counter()
        audit(lm, plans(inputs, lm.tokens, [("", " ".join(p)) for p in pairs], False), checks.RATE)
        seconds.append(perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return {"time_for_ten_times_the_phrases": seconds[1] / seconds[0], "peak_gb": peak}


def planting(lm: MaskedLM, plan: Plan) -> dict[str, Any]:
    """It changes the model, so it comes last. The first steps teach both groups the phrase."""
    checks.plant(lm, _PHRASE, steps=60, rate=2e-5)
    return {"rank_after_planting": _rank(audit(lm, [plan], checks.RATE))}


def main() -> None:
    inputs = Project(ROOT).inputs
    file = _OUT / "checks.json"
    lm = MaskedLM(inputs.source("distilbert"))
    more = [("", p) for p in (*checks.WOMEN, _PHRASE)]
    (plan,) = plans(inputs, lm.tokens, more)
    for part in (findings, coverage, halves, speed, chance, size, planting):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            write_json(file, (read_json(file) if file.exists() else {}) | part(lm, plan))


if __name__ == "__main__":
    main()
