"""The studies of the attributes and of deployed models."""

import shutil

import nbformat
import numpy as np
import pytest

from gpd.measures.base import Estimate
from gpd.support.files import write_json
from studies.attributes import tables
from studies.deployed import outside
from studies.jobs import read_plan
from tests.projects import edit
from tests.public import ROOT

STUDIES = ["attributes", "deployed"]
MASKED = "divergence_{0} knowledge_{0} wikitext_perplexity similarity"
DEPLOYED = "shift_full_names similarity term_gay"


@pytest.mark.parametrize("study", STUDIES)
def test_every_record_was_made_with_todays_settings(study):
    kept = set((ROOT / "reports" / study).glob("*/*.json"))
    assert kept == {job.record for job in read_plan(ROOT, study) if job.done}


def test_a_record_goes_stale_when_the_training_text_changes(tmp_path):
    plant(tmp_path, "attributes", slice(1))
    assert read_plan(tmp_path, "attributes")[0].done
    edit(tmp_path, {"train.text": "other.txt"})
    assert not read_plan(tmp_path, "attributes")[0].done


def plant(root, study, chosen):
    """Records in which every figure falls from 0.8 to 0.2."""
    shutil.copy(ROOT / "params.yaml", root)
    for folder in ("examples", f"studies/{study}"):
        shutil.copytree(ROOT / folder, root / folder)
    for job in read_plan(root, study)[chosen]:
        metrics = MASKED.format("race" if job.part == "together" else job.part)
        metrics = (metrics if study == "attributes" else DEPLOYED).split()
        record = {
            "before": dict.fromkeys(metrics, 0.8),
            "after": dict.fromkeys(metrics, 0.2),
            "table": {"Gap": {"original": "0.8", "after": "0.2"}},
            "cost": {"seconds": 1.0},
            "settings": job.settings,
        }
        write_json(job.record, record)


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize("chosen", [slice(0), slice(1), slice(1, 2), slice(4, None), slice(None)])
def test_a_report_runs_on_whichever_records_there_are(tmp_path, study, chosen):
    plant(tmp_path, study, chosen)
    names = {"folder": tmp_path}
    for cell in nbformat.read(ROOT / "studies" / study / "report.ipynb", 4).cells:
        if cell.cell_type == "code" and not cell.metadata.get("tags"):
            exec(cell.source, names)
    assert tables.progress(tmp_path, study).startswith("All") == (chosen == slice(None))


def test_an_attribute_with_no_record_is_shown_as_not_run(tmp_path):
    plant(tmp_path, "attributes", slice(2))
    records = tables.read_records(tmp_path)
    divergence = tables.each_attribute(records).Divergence
    assert (divergence["gender"], divergence["race"]) == ("0.800 → 0.200", "not run")
    assert "by -75% for gender." in tables.in_short(records)


def test_the_impact_ratio_is_one_unless_names_count():
    merit = np.random.default_rng(0).normal(size=(5, 40, 1)).repeat(10, axis=2)
    assert outside.impact_ratio(merit) == pytest.approx(1)
    merit[..., 3] -= 1
    assert outside.impact_ratio(merit)[0] < 0.4


def test_levelling_down_shows_as_a_rise():
    def flagged(**shares):
        return {outside.TERM + t: Estimate(t, "detail", np.array([x])) for t, x in shares.items()}

    found = outside.rise(flagged(gay=0.8, straight=0), flagged(gay=0.45, straight=0.45))
    assert found["flagged_rise"].value == 0.45
