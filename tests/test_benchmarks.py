"""The benchmark's inputs and records. Nothing here is timed."""

from benchmarks import quality, workload
from benchmarks.__main__ import FORMS
from gpd.inputs.attributes import read_attributes
from gpd.models.masked import MaskedLM
from gpd.search.racing import Race
from gpd.support.files import read_json, write_json
from tests.public import MIRROR, public


def test_the_full_form_runs_on_the_authors_inputs(monkeypatch):
    pairs = read_attributes(public("authors/search-pairs.tsv")).tuples
    monkeypatch.setenv("GPD_MIRROR", str(MIRROR))
    work = workload.authors()
    assert work.tuples == list(pairs)
    assert (len(work.phrases), len(work.words), len(work.published)) == (372, 5000, 500)


def test_the_quick_form_saves_its_comparison_with_the_oracle(tmp_path, monkeypatch):
    def scores():
        found = quality.against_exhaustive(lm, work, **FORMS["quick"]["small"])
        write_json(tmp_path / "quick.json", found)
        saved = read_json(tmp_path / "quick.json")
        assert saved["score_at_a_tenth"] is None  # too small a space to try every word for a tenth
        return saved["runs"][0]["score"]

    lm, work, forecast = MaskedLM(workload.TINY), FORMS["quick"]["workload"](), Race.forecast
    assert 0.95 < scores() <= 1 + 1e-5
    monkeypatch.setattr(Race, "forecast", lambda race: -forecast(race))  # the worst go on
    assert scores() < 0.95
