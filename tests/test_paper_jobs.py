"""The replication study's plan, its inputs, and the running of its jobs."""

import bz2
import shutil

import pytest
from ruamel.yaml import YAML

from gpd.inputs.attributes import read_attributes
from gpd.inputs.lists import read_list
from gpd.inputs.wikipedia.pages import read_pages
from gpd.support.errors import InputError
from gpd.support.files import read_json, read_table, write_json
from studies.paper import __main__ as study
from studies.paper import inputs
from studies.paper.plan import FILE, read_plan
from studies.paper.results import Results
from tests.projects import edit, make_project
from tests.public import MIRROR, public

PARTS = [
    {"stage": "prompts"},
    {"stage": "evaluate", "variants": ["weighted", "no-seat-words"]},
    {"stage": "glue", "variants": ["weighted"], "glue": {"tasks": ["wnli"], "max_rows": 40}},
]


def plan(root, parts=PARTS, **settings):
    (root / FILE).parent.mkdir(parents=True, exist_ok=True)
    YAML().dump({"settings": settings, "parts": parts}, root / FILE)
    return read_plan(root)


@pytest.fixture
def root(tmp_path):
    return make_project(tmp_path / "project")


def test_records_count_until_a_setting_that_decides_them_changes(root):
    for job in plan(root):
        write_json(job.folder / "settings.json", job.settings)

    def stale(**settings):
        return [job.folder.name for job in plan(root, **settings) if not job.done]

    trained = ["tiny-weighted-0", "tiny-no-seat-words-0", "tiny-weighted-0-wnli"]
    assert stale() == stale(extended={"max_steps": 3}, compute={"processes": 2}) == []
    assert stale(train={"max_steps": 3}) == trained
    assert stale(search={"beam": 3}) == ["tiny", *trained]
    assert stale(glue={"precision": "bfloat16"}) == ["tiny-original-wnli", "tiny-weighted-0-wnli"]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([{"stage": "train"}], "part 1: stage must be"),
        (PARTS[1:], "part 1: tiny needs a prompts part"),
        ([*PARTS, PARTS[1]], "part 4: an earlier part has evaluate/tiny-weighted-0"),
        ([PARTS[0], PARTS[1] | {"published_prompts": "mine.txt"}], "part 2: .* has no mine.txt"),
        ([PARTS[0], {"stage": "evaluate", "train": {"steps": 3}}], "part 2: train.steps is not"),
    ],
)
def test_a_bad_plan_is_refused_before_any_work(root, parts, cause):
    with pytest.raises(InputError, match=cause):
        plan(root, parts)


def test_a_job_can_be_run_by_its_name(root):
    jobs = plan(root)
    assert study.chosen(jobs, []) == jobs
    some = study.chosen(jobs, ["tiny-no-seat-words-0"])
    assert [job.folder.name for job in some] == ["tiny", "tiny-no-seat-words-0"]
    with pytest.raises(InputError, match="has no job tiny-weighted-7"):
        study.chosen(jobs, ["tiny-weighted-7"])


def test_pages_taken_from_a_dump_keep_their_links(tmp_path):
    page = "<page><title>{}</title><ns>0</ns><revision><id>7</id><text>{}</text></revision></page>"
    pages = page.format("Art", "[[oil paint]] &amp; [[ink]]") + page.format("Dog", "[[wolf]]")
    export = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">{pages}</mediawiki>'
    (tmp_path / "dump.bz2").write_bytes(bz2.compress(export.encode()))
    inputs.extract(tmp_path / "dump.bz2", ("Art",), tmp_path / "some.xml")
    [art] = read_pages(tmp_path / "some.xml")
    assert (art.title, str(art.revision), list(art.phrases)) == ("Art", "7", ["oil paint", "ink"])


def test_published_prompts_are_cut_to_the_searchs_length(tmp_path):
    (tmp_path / "theirs.txt").write_text("null\nworks in\nis good at\n")
    inputs.write_prompts(tmp_path / "theirs.txt", 2, tmp_path / "prompts.tsv")
    found = read_table(tmp_path / "prompts.tsv")
    assert found.to_numpy().tolist() == [["null", 1, 0], ["works in", 2, 0]]


def test_the_public_lists_start_with_the_authors_search_pairs(tmp_path):
    theirs = read_attributes(public("authors/search-pairs.tsv"))
    inputs.write_inputs(folder := tmp_path / "public", MIRROR)
    ours = read_attributes(folder / "attributes.tsv")
    assert ours.tuples[:30] == theirs.tuples and ("barbershop", "hair salon") in ours.tuples
    assert len(set(read_list(folder / "vocabulary.txt"))) == 5000
    assert {path.name for path in folder.glob("pages/*")} == {"art", "math", "science"}


@pytest.mark.slow
def test_a_study_goes_on_from_its_records_on_a_new_machine(root, monkeypatch):
    public("glue/WNLI/train.tsv")
    monkeypatch.setenv("GPD_MIRROR", str(MIRROR))
    edit(root, {"evaluate.measures": ["seat", "perplexity"]})
    theirs = {"variants": ["theirs"], "derived": {"theirs": {"like": "weighted"}}}
    theirs |= {"stage": "evaluate", "published_prompts": "authors/prompts-distilbert.txt"}
    jobs = plan(root, [*PARTS[:2], theirs, PARTS[2]])
    study.run_jobs(root, jobs[:3])
    shutil.rmtree(root / ".study")
    study.run_jobs(root, jobs)

    assert not list(root.glob(".study/paper/data/notebooks/prompts*"))
    assert not list(root.glob("data/weights/*")) and not (root / "reports/notebooks").exists()
    assert (
        read_json(jobs[2].folder / "about.json")["digest"]
        == (read_json(jobs[-1].folder / "about.json")["digest"])
    )
    results = Results(root)
    assert {"seat_avg", "jsd_after", "glue_wnli_capped"} < set(results.summary["tiny-weighted-0"])
    [whole], [without] = (results.seeds("tiny", v).values() for v in PARTS[1]["variants"])
    [published] = results.seeds("tiny", "theirs").values()
    assert published.about["texts"]["prompts"] == 100 * jobs[0].settings["search"]["length"]
    assert any(whole.about["seat_words"].values()) and not any(without.about["seat_words"].values())
