"""Bad settings and inputs, as `gpd check` reports them."""

import re

import pytest
import torch
from ruamel.yaml import YAML
from transformers import AutoTokenizer

from gpd.cli import main
from gpd.pipeline.project import Project
from tests.projects import edit, make_project
from tests.public import ROOT
from tests.stand_ins import write_own_test


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(make_project(tmp_path))
    return tmp_path


def refusal(project):
    with pytest.raises(SystemExit) as stop:
        main(["check"])
    assert "\n" not in stop.value.code
    assert not (project / "data/checked").exists()
    return stop.value.code


def test_the_small_project_passes_with_a_rate_written_as_users_do(project):
    text = (project / "params.yaml").read_text()
    (project / "params.yaml").write_text(text.replace("0.0003", "3e-4"))
    assert "3e-4" in (project / "params.yaml").read_text()
    main(["check"])
    assert (project / "data/checked").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"train.learning_rate": -1}, "train.learning_rate: Input should be greater than 0"),
        ({"train.weight_decey": 0}, "did you mean train.weight_decay?"),
        ({"derived.trial.promts": "plain"}, "did you mean derived.trial.prompts?"),
        ({"train.max_steps": True}, "train.max_steps"),
        ({"train.full_stop": "false"}, "train.full_stop"),
        ({"seeds": 3}, "seeds: Input should be a valid list"),
        ({"seeds": []}, "seeds: needs at least one"),
        ({"variants": ["weighed"]}, "weighed is not among weighted, unweighted, extended"),
        (
            {"variants": ["extended"], "extended": None},
            "extended: Input should be a valid dictionary",
        ),
        ({"variants": ["extended"], "extended.lexicon": "nowhere"}, "nowhere is not a folder"),
        ({"extended.difference": -1}, "extended.difference"),
        ({"derived.original": {"like": "weighted"}}, "the name original is taken"),
        ({"variants": ["released"], "derived.released.train": {"los": 1}}, "train.los is not a"),
        (
            {"variants": ["released"], "derived.released.extended": {"max_steps": 1}},
            "like: extended",
        ),
        (
            {
                "variants": ["released"],
                "derived.released": {"like": "extended", "train": {"loss": "released"}},
            },
            "train.loss has no eff",
        ),
        ({"variants": ["released"], "compute.processes": 2}, "use one process"),
        ({"variants": ["released"], "train.batch_size": 1}, "at least 2"),
        ({"variants": ["seeds-only"], "topics": {}}, "no seeds"),
        ({"variants": ["fairfil"], "corpus": "data/pages/README.md"}, "with a word for 'male'"),
        ({"variants": ["fairfil"], "corpus": "none.txt"}, "none.txt: No such file"),
        ({"variants": ["fairfil"], "baselines.fairfil.beta": -1}, "baselines.fairfil.beta"),
        ({"baselines.FairFil": {}}, "FairFil is not among auto-debias"),
        ({"variants": ["trial"], "derived.trial.like": "gpd"}, "like: gpd is not among"),
        ({"variants": ["released"], "derived.released.baseline": {"beta": 1}}, "name a baseline"),
        ({"models": ["brt"]}, "brt is not among sources"),
        ({"models": ["a; b"]}, "models.0"),
        ({"links.source": "wiki"}, "links.source"),
        ({"links.source": "local"}, "'math' has no pages"),
        ({"links.source": "wikipedia"}, "links.contact"),
        ({"attributes": "nowhere.tsv"}, "nowhere.tsv"),
        ({"search.tuples": 9999}, "too few tuples"),
        ({"topics.art.seeds": ["🎻"]}, "seed '🎻'"),
        ({"search.budget": 10}, "search.budget"),
        ({"compute.machines": 2}, "address"),
        ({"compute.processes": 10**9}, "compute.processes"),
        ({"search.length": 1e9}, "search.length"),
        ({"search.length": 10**9}, "search.length: Input should be less than or equal to 100"),
        ({"search.words": 10**9}, "search.words: Input should be less"),
        ({"search.words": 10**5, "search.beam": 10**5}, "beam × words"),
        ({"train.batch_size": 10**9}, "train.batch_size: Input should be less"),
        ({"extended.max_steps": 10**9}, "extended.max_steps: Input should be less"),
        ({"phrases.max_tokens": 10**9}, "phrases.max_tokens: Input should be less"),
        ({"glue.epochs": 10**9}, "glue.epochs: Input should be less"),
        ({"topics": {}, "phrases.ready": "data/pages"}, "the phrase set is empty"),
        (
            {"evaluate.measures": ["sterioset", "perplexity"]},
            "sterioset is not among agreement, balance, crows",
        ),
        ({"evaluate.measures": ["seat"]}, "keep perplexity"),
        ({"evaluate.probes": "data/pages"}, "associations.json: No such file"),
        ({"evaluate.own_tests": "data/lexicon/ready"}, "career.txt is not a test"),
        ({"evaluate.measures": ["held_out", "perplexity", "crows"], "mirror": "data"}, "lacks"),
        ({"glue.tasks": ["MRPC"]}, "not among cola"),
        ({"glue.tasks": ["rte"], "glue.folder": "data"}, "lacks RTE/train.tsv"),
        ({"sources.tiny": "./models/none"}, "./models/none"),
    ],
)
def test_a_wrong_setting_is_named(project, changes, cause):
    edit(project, changes)
    assert cause in refusal(project)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("patience:", "patince:", "train.patince is not a setting (did you mean train.patience?)"),
        ("  patience:", "  #", "train.patience is missing"),
        ("  protected:", "protected:", "line "),
    ],
)
def test_a_typing_mistake_is_named(project, old, new, cause):
    (project / "params.yaml").write_text((project / "params.yaml").read_text().replace(old, new))
    assert cause in refusal(project)


def test_a_model_with_no_mask_token_is_named(project):
    AutoTokenizer.from_pretrained("distilbert/distilgpt2").save_pretrained(project / "gpt")
    edit(project, {"sources.tiny": "gpt"})
    assert "gpt has no mask token" in refusal(project)


def test_a_test_word_that_the_model_cannot_read_is_named(project):
    path = write_own_test(project / "data/lexicon/tests/mine.json")
    path.write_text(path.read_text().replace("golf", "ᚠᚢᚦ"), encoding="utf-8")
    assert "own_tests: 'ᚠᚢᚦ' has a token" in refusal(project)


def test_cuda_without_a_gpu_is_named(project, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    edit(project, {"compute.device": "cuda"})
    assert "torch sees 0" in refusal(project)


@pytest.mark.parametrize("fault", ["driver", "kernels"])
def test_auto_takes_the_cpu_when_the_gpu_cannot_be_used(project, monkeypatch, fault):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: fault != "driver")
    edit(project, {"compute.device": "auto"})
    project = Project(project)
    monkeypatch.setattr(torch, "ones", ones)
    assert project.workers.device.type == "cpu"
    monkeypatch.setattr(torch, "ones", lambda *_, **__: torch.zeros(1))
    assert project.workers.device.type == ("cpu" if fault == "driver" else "cuda")


def test_the_manuals_examples_of_several_gpus_suit_the_shipped_settings(project):
    (project / "params.yaml").write_bytes((ROOT / "params.yaml").read_bytes())
    sizes = []
    for line in re.findall("^compute: .*", (ROOT / "docs/performance.md").read_text("utf-8"), re.M):
        edit(project, YAML(typ="safe").load(line))
        sizes.append((compute := Project(project).params.compute).processes * compute.machines)
    assert sizes == [4, 8]


def test_the_check_says_what_it_read(project, capsys):
    (project / "data/lexicon/ready/jobs.txt").write_text("Occupation\nwelder\nnurse")
    (project / "data/lexicon/ready/more.csv").write_text("Occupation\nwelder\nnurse")
    main(["check"])
    said = capsys.readouterr().out
    assert "attributes.tsv: 2 groups, male and female; 307 tuples." in said
    assert "jobs.txt: 3 entries, from 'Occupation' to 'nurse'." in said
    assert "more.csv: 2 entries under the heading 'Occupation', from 'welder'" in said


def test_a_cell_that_is_longer_than_the_models_input_is_named(project):
    name = "attributes.tsv"
    edit(project, {"variants": ["extended"]})
    header, *rows = (path := project / "data/lexicon" / name).read_text("utf-8").splitlines()
    path.write_text("\n".join([header, "b. " * 300 + "\tshe", *rows]), "utf-8")
    assert re.search(f"{name}, line 2: .* longer than the model's input", refusal(project))
