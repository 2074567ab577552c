import pytest

from studies.jobs import read_plan
from tests.public import ROOT


@pytest.mark.parametrize("study", ["attributes", "deployed"])
def test_every_record_was_made_with_todays_settings(study):
    kept = set((ROOT / "reports" / study).glob("*/*.json"))
    assert kept and kept == {job.record for job in read_plan(ROOT, study) if job.done}
