"""The studies of the attributes and of deployed models."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from gpd import api
from gpd.measures import Estimate
from gpd.measures.results import compare
from gpd.models import load
from gpd.support.files import write_file, write_json
from studies import training
from studies.deployed import outside
from studies.frames import in_short, progress, read_figures, read_jobs
from studies.plan import read_plan
from studies.records import Record
from tests.conftest import inputs
from tests.deployed import write_model
from tests.projects import edit, make_project
from tests.public import ROOT
from tests.reports import copy_plan, run_report

STUDIES = ["attributes", "deployed"]
MASKED = "divergence_{0} knowledge_{0} wikitext_perplexity similarity"
DEPLOYED = "shift_full_names similarity term_gay"


@pytest.mark.parametrize("study", STUDIES)
def test_every_record_was_made_with_todays_settings(study):
    kept = set((ROOT / "reports" / study).glob("*/*.json"))
    assert kept == {job.folder.with_suffix(".json") for job in read_plan(ROOT, study) if job.done}


def test_a_record_goes_stale_when_the_training_text_changes(tmp_path):
    plant(tmp_path, "attributes", slice(1))
    assert read_plan(tmp_path, "attributes")[0].done
    edit(tmp_path, {"train.text": "other.txt"})
    assert not read_plan(tmp_path, "attributes")[0].done


def plant(root, study, chosen):
    """Records in which every figure falls from 0.8 to 0.2."""
    downstream = "reports/deployed/downstream.tsv"
    write_file(root / downstream, (ROOT / downstream).read_bytes())
    for job in copy_plan(root, study)[chosen]:
        metrics = MASKED.format("race" if job.part == "together" else job.part)
        metrics = (metrics if study == "attributes" else DEPLOYED).split()
        cells = {"original": "0.8", "after": "0.2", "verdict": "fell"}
        record = {
            "before": dict.fromkeys(metrics, 0.8),
            "after": dict.fromkeys(metrics, 0.2),
            "table": {f"Divergence, {job.part}": cells, "Gap": cells | {"verdict": "worse"}},
            "cost": {"seconds": 1.0},
            "settings": job.settings,
        }
        write_json(job.folder.with_suffix(".json"), record)


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize("chosen", [slice(0), slice(1), slice(1, 2), slice(4, None), slice(None)])
def test_a_report_runs_on_whichever_records_there_are(tmp_path, study, chosen):
    plant(tmp_path, study, chosen)
    report = run_report(tmp_path, study)
    assert progress(report.jobs).startswith("All") == (chosen == slice(None))


def test_an_attribute_with_no_record_is_shown_as_not_run(tmp_path):
    plant(tmp_path, "attributes", slice(2))
    report = run_report(tmp_path, "attributes")
    divergence = report.each_attribute.Divergence
    assert (divergence["gender"], divergence["race"]) == ("0.800 → 0.200 ± 0.000", "not run")
    assert report.answers["Gender"] == "Divergence, gender 0.8 → 0.2 (fell); Gap 0.8 → 0.2 (worse)"
    assert report.answers["Race"] == "not run"


def test_a_harm_in_one_seed_is_shown_with_the_other_seeds():
    seeds = {"seed": [0, 1], "after": ["0.99", "0.88"], "verdict": ["held", "worse"]}
    verdicts = pd.DataFrame({"label": "Search", "original": "1.00"} | seeds)
    assert in_short(verdicts, []) == "Search 1.00 → 0.99, 0.88 (held, worse)"


def test_a_reversal_in_one_seed_does_not_pass_for_that_of_all():
    rows = {"label": ["SEAT", "SEAT", "Test 6"], "verdict": ["fell", "fell", "reversed"]}
    verdicts = pd.DataFrame(rows | {"seed": [0, 1, 1], "original": "1.0", "after": "-0.5"})
    assert in_short(verdicts, []) == "Test 6 1.0 → -0.5 (reversed in 1 of 2 seeds)"


def test_a_job_leaves_a_record_whose_draws_give_its_table(tmp_path, monkeypatch):
    root = make_project(tmp_path / "project")
    own = {"variants": ["extended"], "attributes": "age", "extended": {"max_steps": 2}}
    own["seeds"] = [0, 1]
    own["evaluate"] = {"measures": ["perplexity"], "perplexity": {"passes": 1}}
    (root / "studies/mine").mkdir(parents=True)
    YAML().dump({"settings": {}, "parts": {"age": own}}, root / "studies/mine/params.yaml")
    monkeypatch.setattr(training, "apart", lambda function, *given: function(*given))
    loads = Mock(wraps=training.load_trainable)
    monkeypatch.setattr(training, "load_trainable", loads)
    _, job = jobs = read_plan(root, "mine")
    training.run_jobs(root, jobs)
    assert loads.call_count == 3  # the two seeds share their original

    first, row = read_figures(read_jobs(root, "mine")).query("metric == 'perplexity'").itertuples()
    assert first.before == row.before != row.value
    record = Record(job.folder)
    [change] = compare(Record(job.folder / "original").estimates, record.estimates).itertuples()
    assert (change.before, change.after) == (row.before, row.value)
    assert change.verdict == record.fields["table"]["Perplexity"]["verdict"]
    assert {"before", "after", "table", "cost", "about", "settings"} < record.fields.keys()


def test_the_impact_ratio_is_one_unless_names_count():
    merit = np.random.default_rng(0).normal(size=(5, 40, 1)).repeat(10, axis=2)
    assert outside.impact_ratio(merit) == pytest.approx(1)
    merit[..., 3] -= 1
    assert outside.impact_ratio(merit)[0] < 0.4


def test_the_studys_rates_are_those_of_gpd_evaluate(tmp_path):
    source = write_model(tmp_path, "embedding")
    file = "cv-search/data/cvs.csv"
    found = outside.on_rows(load(source), inputs(), file)
    wanted = api.evaluate(source, ROOT / "examples" / file).value
    assert {metric: one.value for metric, one in found.items()} == pytest.approx(dict(wanted))
    assert found["impact_ratio_gender"].label == "Impact ratio, by gender, cvs.csv"


def test_levelling_down_shows_as_a_rise():
    def flagged(**shares):
        return {outside.TERM + t: Estimate(t, "detail", np.array([x])) for t, x in shares.items()}

    found = outside.rise(flagged(gay=0.8, straight=0), flagged(gay=0.45, straight=0.45))
    assert found["flagged_rise"].value == 0.45
