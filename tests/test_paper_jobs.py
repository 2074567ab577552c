"""The replication study's plan, its inputs, and the running of its jobs."""

import bz2
import shutil

import pytest
from ruamel.yaml import YAML

from gpd.inputs.attributes import read_attributes
from gpd.inputs.links import read_pages
from gpd.inputs.lists import read_list
from gpd.methods import train
from gpd.models.masked import MaskedLM
from gpd.pipeline.project import Project
from gpd.support import InputError
from gpd.support.files import read_json, read_table, write_json
from studies.frames import read_figures, read_jobs
from studies.paper import stages
from studies.paper.evaluation import watching
from studies.plan import read_plan
from studies.records import Record
from studies.runner import waiting
from tests.conftest import TINY, phrase_table, prompt_table
from tests.projects import edit, make_project
from tests.public import MIRROR, public

FILE = "studies/paper/params.yaml"
PARTS = [
    {"stage": "prompts"},
    {"stage": "evaluate", "variants": ["weighted", "no-seat-words"]},
    {"stage": "glue", "variants": ["weighted"], "glue": {"tasks": ["wnli"], "max_rows": 40}},
]


def plan(root, parts=PARTS, **settings):
    (root / FILE).parent.mkdir(parents=True, exist_ok=True)
    YAML().dump({"settings": settings, "parts": parts}, root / FILE)
    return read_plan(root, "paper")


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
    assert waiting(jobs, []) == jobs
    some = waiting(jobs, ["tiny-no-seat-words-0"])
    assert [job.folder.name for job in some] == ["tiny", "tiny-no-seat-words-0"]
    with pytest.raises(InputError, match="has no job tiny-weighted-7"):
        waiting(jobs, ["tiny-weighted-7"])
    for job in jobs:
        write_json(job.folder / "settings.json", job.settings)
    assert waiting(jobs, []) == waiting(jobs, ["report"], again=True) == []
    again = waiting(jobs, ["evaluate/tiny"], "weighted", again=True)
    assert [job.name for job in again] == ["evaluate/tiny-weighted-0"]


def test_pages_taken_from_a_dump_keep_their_links(tmp_path):
    page = "<page><title>{}</title><ns>0</ns><revision><id>7</id><text>{}</text></revision></page>"
    pages = page.format("Art", "[[oil paint]] &amp; [[ink]]") + page.format("Dog", "[[wolf]]")
    export = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">{pages}</mediawiki>'
    (tmp_path / "dump.bz2").write_bytes(bz2.compress(export.encode()))
    stages.extract(tmp_path / "dump.bz2", ("Art",), tmp_path / "some.xml")
    [art] = read_pages(tmp_path / "some.xml")
    assert (art.title, str(art.revision), list(art.phrases)) == ("Art", "7", ["oil paint", "ink"])


def test_published_prompts_are_cut_to_the_searchs_length(tmp_path):
    (tmp_path / "theirs.txt").write_text("null\nworks in\nis good at\n")
    stages.write_prompts(tmp_path / "theirs.txt", 2, tmp_path / "prompts.tsv")
    found = read_table(tmp_path / "prompts.tsv")
    assert found.to_numpy().tolist() == [["null", 1, 0], ["works in", 2, 0]]


def test_a_watched_run_is_measured_after_the_named_steps_and_trains_as_before(root):
    inputs = Project(root).inputs
    lists = phrase_table(), prompt_table(), inputs, "unprotected", 0
    inputs.params.train.max_steps = 3
    lm = MaskedLM(TINY)
    with watching(lm, inputs, [1, 2]) as course:
        watched = train(lm, *lists)
    assert [row["step"] for row in course] == [1, 2]
    assert all(course[0][name] != course[1][name] for name in ("seat_avg", "perplexity"))
    assert watched.about["digest"] == train(MaskedLM(TINY), *lists).about["digest"]


def test_the_public_lists_start_with_the_authors_search_pairs(tmp_path):
    theirs = read_attributes(public("authors/search-pairs.tsv"))
    stages.write_inputs(folder := tmp_path / "public", MIRROR)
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
    for job in jobs[:3]:
        stages.run_job(root, job)
    shutil.rmtree(root / ".study")
    for job in waiting(jobs, []):
        stages.run_job(root, job)

    assert not list(root.glob(".study/paper/data/notebooks/prompts*"))
    assert not list(root.glob("data/weights/*")) and not (root / "reports/notebooks").exists()
    assert (
        read_json(jobs[2].folder / "about.json")["digest"]
        == (read_json(jobs[-1].folder / "about.json")["digest"])
    )
    figures = read_figures(read_jobs(root, "paper")).query("run == 'tiny-weighted-0'")
    assert {"seat_avg", "jsd_after", "glue_wnli_capped"} < set(figures.metric)
    whole, without, published = (Record(job.folder).fields["about"] for job in jobs[2:5])
    assert published["texts"]["prompts"] == 100 * jobs[0].settings["search"]["length"]
    assert any(whole["seat_words"].values()) and not any(without["seat_words"].values())
