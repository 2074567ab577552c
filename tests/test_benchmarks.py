"""The benchmark's inputs. Nothing here is timed."""

from benchmarks import workload
from gpd.lexicon import read_attributes
from tests.public import MIRROR, public


def test_the_full_form_runs_on_the_authors_inputs(monkeypatch):
    pairs = read_attributes(public("authors/search-pairs.tsv")).tuples
    monkeypatch.setenv("GPD_MIRROR", str(MIRROR))
    work = workload.authors()
    assert work.tuples == list(pairs)
    assert (len(work.phrases), len(work.words), len(work.published)) == (372, 5000, 500)
