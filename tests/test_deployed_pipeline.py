"""The example of CV search through `dvc repro`, on a tiny embedding model."""

import json

from sentence_transformers import SentenceTransformer

from gpd.pipeline.init import init
from tests.deployed import write_model
from tests.projects import SMALL, edit, run


def test_the_pipeline_serves_an_embedding_model(tmp_path):
    init(root := tmp_path / "project", "cv-search")
    write_model(root / "model", "embedding")
    edit(root, SMALL | {"sources": {"tiny": "model"}, "variants": ["extended"]})
    run(root, "dvc", "repro")
    old, new = json.loads((root / "reports/summary.json").read_text()).values()
    assert new["shift_own_gender"] < old["shift_own_gender"] and new["fidelity"] < old["fidelity"]
    report = (root / "reports/notebooks/report.html").read_text(encoding="utf-8")
    assert "Queries that find their group" in report and "years of experience" not in report
    assert "shift for the query" in report
    checkpoint = root / "data/checkpoints/tiny-extended-0"
    assert SentenceTransformer(str(checkpoint)).max_seq_length == 96
    assert "An embedding model" in (checkpoint / "README.md").read_text(encoding="utf-8")
    assert "<td>jobs</td>" in (root / "data/audit/tiny/report.html").read_text(encoding="utf-8")
    run(root, "gpd", "check")
