"""A project's own loss, in methods/<name>.py."""

import re

import pytest
import torch

from gpd.methods import build, check_variant, train
from gpd.models.masked import MaskedLM
from gpd.pipeline.project import Project
from gpd.support import InputError
from gpd.support.files import write_file
from gpd.variants import reads
from tests.conftest import TINY, phrase_table, prompt_table
from tests.projects import edit, make_project
from tests.public import ROOT

START = "from gpd.jsd import jsd\ndef loss(log_p, weights):\n    "


def write_the_manuals_files(root):
    manual = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    for path, code in re.findall(r"```python\n# (\S+)\n(.*?)```", manual, re.DOTALL):
        write_file(root / path, code)


@pytest.fixture
def root(tmp_path):
    write_the_manuals_files(make_project(tmp_path, {"train.max_steps": 4, "train.check_every": 4}))
    write_file(tmp_path / "methods/mine.py", START + "return jsd(log_p)")
    return tmp_path


def method(root, lm, name):
    return build(lm, phrase_table(), prompt_table(), Project(root).inputs, name, 0)


def test_the_jsd_alone_trains_as_weighted_does(root):
    models = {name: MaskedLM(TINY) for name in ("mine", "weighted")}
    mine, _ = (
        train(lm, phrase_table(), prompt_table(), Project(root).inputs, name, 0)
        for name, lm in models.items()
    )
    for ours, theirs in zip(*(lm.model.parameters() for lm in models.values()), strict=True):
        assert torch.allclose(ours, theirs, atol=1e-5)
    terms = mine.terms.set_index("term")
    assert terms.after["loss"] == pytest.approx(terms.after["jsd"], rel=1e-4)
    assert terms.after["loss"] < terms.before["loss"]


@torch.no_grad()
def test_the_manuals_loss_adds_its_term_to_each_item(root, tiny):
    check_variant(Project(root).inputs, "spread-out", "masked")
    task = method(root, tiny, "spread-out")
    items = task.training[:3]
    weights = phrase_table().set_index("phrase").weight
    cloze = task.objective.cloze
    added = torch.zeros(len(items))
    for i, choices in enumerate(cloze.choices):
        log_p = cloze.log_probs(*task.objective.inputs(items), items * 0 + i)[i]
        prior = torch.distributions.Categorical(torch.tensor(weights[choices.phrases].tolist()))
        added += torch.distributions.kl_divergence(prior, type(prior)(logits=log_p)).mean(1)
    assert torch.allclose(task.losses(items), task.objective.losses(items) + 0.01 * added)


def test_it_inherits_train_and_can_be_derived_from(root, tiny):
    edit(root, {"derived.longer": {"like": "mine", "train": {"max_steps": 9}}})
    settings = method(root, tiny, "longer").settings
    assert settings == Project(root).params.train.model_copy(update={"max_steps": 9})
    edit(root, {"derived.longer.train.loss": "released"})
    with pytest.raises(InputError, match=r"train\.loss has no effect on mine"):
        Project(root)


def test_an_edit_reaches_its_own_variant_and_its_saved_progress(root, tiny):
    inputs = Project(root).inputs
    file = root / "methods/mine.py"
    for name in ("mine", "spread-out", "weighted"):
        assert (file in reads(inputs, name).files) == (name == "mine")
    before = method(root, tiny, "mine").progress().key
    write_file(file, START + "return 2 * jsd(log_p)")
    assert method(root, tiny, "mine").progress().key != before


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def loss(:", r"SyntaxError.*line 1"),
        ("import nothing_such", "line 1: ModuleNotFoundError"),
        ("def los(log_p, weights): ...", r"must define a function `loss\(log_p, weights\)`"),
        ("def loss(log_p): ...", "takes 1 positional argument"),
        (START + "return jds(log_p)", "line 3: NameError"),
        (START + "jsd(log_p)", "one value for each item.*returned NoneType"),
        (START + "return jsd(log_p).mean()", r"one value for each item.*returned \[\]"),
        (START + "return log_p.mean((0, 2))", r"shape \[3, 2, 4\] it returned \[2\]"),
        (START + "return jsd(log_p).detach()", "no gradient"),
        (START + "return jsd(log_p.log())", "not finite"),
    ],
)
def test_a_mistake_is_named_before_training(root, code, cause):
    write_file(root / "methods/mine.py", code)
    with pytest.raises(InputError, match=rf"methods.mine\.py.*{cause}"):
        check_variant(Project(root).inputs, "mine", "masked")


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("mien", "masked", r"mien is not among .*mine.*no methods/mien\.py"),
        ("mine", "embedding", "mine cannot train an embedding model"),
        ("fairfil", "masked", "the name fairfil is taken"),
        ("released", "masked", "the name released is taken"),
    ],
)
def test_a_wrong_name_or_kind_is_refused(root, name, kind, cause):
    for taken in ("fairfil", "released"):
        write_file(root / f"methods/{taken}.py", START + "return jsd(log_p)")
    with pytest.raises(InputError, match=cause):
        check_variant(Project(root).inputs, name, kind)
