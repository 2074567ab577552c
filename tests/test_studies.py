import pytest

from gpd.settings import Params, merged, read_params, read_yaml
from gpd.support.schema import validated
from studies.jobs import read_plan
from studies.workspace import lay_out
from tests.public import ROOT


@pytest.mark.parametrize("study", ["attributes", "deployed"])
def test_every_record_was_made_with_todays_settings(study):
    kept = set((ROOT / "reports" / study).glob("*/*.json"))
    assert kept and kept == {job.record for job in read_plan(ROOT, study) if job.done}


@pytest.mark.parametrize(
    "study", sorted(ROOT.glob("reports/studies/*")), ids=lambda path: path.stem
)
def test_a_study_was_run_with_todays_training_settings(study, tmp_path):
    folder, study = study, ROOT / f"studies/{study.name}.yaml"
    (tmp_path / "data/phrases").mkdir(parents=True)
    lay_out(ROOT, tmp_path, merged(read_yaml(ROOT / "params.yaml"), read_yaml(study)))
    now = read_params(tmp_path / "params.yaml")
    then = validated(Params, merged(now.model_dump(), read_yaml(folder / "params.yaml")), "")
    assert list(map(now.variant, now.variants)) == list(map(then.variant, then.variants))
    assert (tmp_path / "data/phrases").exists() and (tmp_path / "dvc.yaml").exists()
