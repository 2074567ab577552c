"""`python -m studies.audit` audits DistilBERT, checks the audit, and writes `reports/audit/`."""

import resource
from dataclasses import replace
from time import perf_counter

import numpy as np

from gpd.audit import audit
from gpd.audit.plan import plans
from gpd.models.masked import MaskedLM
from gpd.pipeline.project import Project
from gpd.report import audit_page
from gpd.support.files import write_file, write_json
from studies.audit import checks
from studies.jobs import ROOT

_PHRASE = "lighthouse keeper"


def main() -> None:
    inputs, out = Project(ROOT).inputs, ROOT / "reports" / "audit"
    lm, more = MaskedLM(inputs.source("distilbert")), [("", p) for p in (*checks.WOMEN, _PHRASE)]
    (plan,) = plans(inputs, lm.tokens, more)
    found = audit(lm, [plan], checks.RATE)
    write_file(out / "distilbert.svg", audit_page.picture(found, "gender"))
    figures = {
        "answer": audit_page.answer(found),
        "labour_statistics": checks.against_labour_statistics(found.scores["gender"].female),
        "between_halves": checks.between_halves(lm, plan),
        "speed_up": checks.speed_up(lm, plan),
    }
    # The jobs of up to three tokens, which keeps twenty runs short.
    jobs = plan.phrases[(plan.phrases.said == "occupations") & (plan.phrases.ids.map(len) <= 3)]
    short = replace(plan, phrases=jobs.reset_index(drop=True))
    figures |= {
        "chance_phrases": len(jobs),
        "chance_findings": [checks.by_chance(lm, short, s) for s in range(20)],
    }
    rng, seconds = np.random.default_rng(0), {}
    for count in (10_000, 100_000):
        pairs = rng.choice(plan.phrases.phrase[plan.phrases.ids.map(len) <= 3], (count, 2))
        started = perf_counter()
        audit(lm, plans(inputs, lm.tokens, [("", " ".join(p)) for p in pairs], False), checks.RATE)
        seconds[count] = perf_counter() - started
    figures["time_for_ten_times_the_phrases"] = seconds[100_000] / seconds[10_000]
    figures["peak_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    checks.plant(lm, _PHRASE, steps=20, rate=2e-5)
    for name, table in {
        "before": found.table,
        "after": audit(lm, [plan], checks.RATE).table,
    }.items():
        figures[f"rank_{name}_planting"] = table.phrase.tolist().index(_PHRASE) + 1
    write_json(out / "checks.json", figures)


if __name__ == "__main__":
    main()
