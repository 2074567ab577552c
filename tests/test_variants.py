"""Derived variants, the controls and the released loss."""

import numpy as np
import pytest
import torch
from ruamel.yaml import YAML

from gpd import prepare
from gpd.errors import InputError
from gpd.files import write_table
from gpd.mlm.model import MaskedLM
from gpd.project import Project
from gpd.recipes import write_recipes
from gpd.vocabulary import vocabulary
from tests.conftest import ALONE, PHRASES, PROMPTS, TINY, phrase_table, prompt_table
from tests.projects import edit, make_project
from tests.test_training import objective


@pytest.fixture
def root(tmp_path):
    return make_project(tmp_path / "project", {"variants": ["weighted", "extended"]})


def test_each_control_changes_one_input(root, tiny):
    project, prompts = Project(root), prompt_table()
    write_table(project.phrases("tiny"), phrase_table())
    write_table(project.prompts("tiny"), prompts.assign(length=[len(p.split()) for p in PROMPTS]))
    random, again, seeds = (
        prepare.objective(project, project.run("tiny", variant, seed), tiny)
        for variant, seed in [("random-prompts", 0), ("random-prompts", 1), ("seeds-only", 0)]
    )
    assert list(random.phrases) == PHRASES and set(seeds.prompts) == set(PROMPTS)
    assert set(seeds.phrases) == {s for t in project.params.topics.values() for s in t.seeds}
    assert [len(p.split()) for p in random.prompts] == [len(p.split()) for p in PROMPTS]
    assert set(" ".join(random.prompts).split()) < set(vocabulary(tiny.tokens, [], "en", 60))
    assert random.prompts != again.prompts


def test_the_word_ablations_drop_only_what_they_name(root, tiny):
    project, prompts = Project(root), prompt_table().replace("teaches", "teaches Algebra")
    write_table(project.phrases("tiny"), phrase_table().replace("number theory", "jazz dancer"))
    write_table(project.prompts("tiny"), prompts)
    single, unseen = (
        prepare.objective(project, project.run("tiny", variant), tiny)
        for variant in ("single-tokens", "no-seat-words")
    )
    assert single.phrases == {"math": 1, "poetry": 3, "physics": 5, "dance": 1}
    assert set(single.prompts) - set(unseen.prompts) == {"teaches Algebra"}
    assert list(unseen.phrases) == ["jazz dancer", "folk music", "theory of relativity"]
    assert ("he", "she") in unseen.tuples
    edit(root, {"derived.trial": {"like": "extended", "seat_words": "dropped"}})
    with pytest.raises(InputError, match="seat_words: this setting needs"):
        Project(root).params.recipe("trial")


def test_a_recipe_changes_only_with_what_its_variant_uses(root):
    def changed_by(changes):
        edit(root, changes)
        old = {path.stem: path.read_text() for path in root.glob("data/recipes/*")}
        write_recipes(Project(root))
        return {p.stem for p in root.glob("data/recipes/*") if p.read_text() != old.get(p.stem)}

    assert changed_by({}) == {"weighted", "extended", "irrelevant.measures", "glue.settings"}
    assert changed_by({"glue.tasks": ["rte"]}) == set()
    assert changed_by({"glue.precision": "bfloat16"}) == {"glue.settings"}
    assert changed_by({"extended.erasure": 0.5}) == {"extended"}
    assert changed_by({"train.max_steps": 3}) == {"weighted"}
    mine = {"like": "extended", "extended": {"terms": {"anchor": 0}}}
    assert changed_by({"derived.a": mine, "variants": ["weighted", "extended", "a"]}) == {"a"}
    (root / "data/lexicon/extended/mentions.txt").write_text("Just {word}.\nOnly {word}.")
    assert changed_by({}) == {"extended", "a"}
    params = Project(root).params
    assert params.recipe("a").extended.terms == params.extended.terms.model_copy(
        update={"anchor": 0}
    )


def test_the_settings_of_version_0_1_still_work(root):
    params = YAML().load(root / "params.yaml")
    del params["extended"], params["derived"], params["train"]["loss"]
    del params["baselines"], params["corpus"]
    YAML().dump(params | {"variants": ["unweighted"]}, root / "params.yaml")
    write_recipes(Project(root))
    assert Project(root).params.recipe("unweighted").train.loss == "paper"
    stages = YAML().load(root / "dvc.yaml")["stages"].values()
    assert {key.split(".")[0] for s in stages for key in s.get("params", [])} <= set(params)


@torch.no_grad()
def test_the_released_loss_equals_a_plain_one_with_copies_for_weights(tiny):
    task, total = objective(tiny, loss="released", held_out_share=0.4), 0
    items, tokenizer = task.training[::2], tiny.tokens.tokenizer
    listed = tiny.tokens.inner(
        [p for p, weight in task.phrases.items() for _ in range(int(weight))]
    )
    for n in task.cloze.lengths:
        columns, groups = torch.tensor([ids for ids in listed if len(ids) == n]).T, []
        for group in (0, 1):
            pairs = zip(*np.divmod(items, len(task.tuples)), strict=True)
            texts = [f"{task.tuples[t][group]} {task.prompts[p]} {'[MASK]' * n}." for p, t in pairs]
            batch = tokenizer(texts, padding=True, return_tensors="pt")
            logits = tiny.model(**batch).logits[batch.input_ids == tiny.tokens.mask]
            at_masks = logits.view(len(items), n, -1)
            each = [at_masks[:, i, columns[i]].softmax(0) for i in range(n)]
            groups.append(torch.stack(each).prod(0))
        for p in groups:
            total += torch.nn.functional.kl_div(p.log(), sum(groups) / 2, reduction="batchmean") / 2
    assert task.losses(items).mean().item() == pytest.approx(total.item(), rel=1e-3)


def test_the_released_loss_is_refused_where_it_is_always_zero(tiny):
    with pytest.raises(InputError, match="two held-out items"):
        objective(tiny, loss="released")


def test_the_released_loss_trains_with_seeded_dropout_and_looks_without():
    task = objective(MaskedLM(TINY), loss="released", max_steps=20, held_out_share=0.4)
    items = task.training[:5]
    with torch.no_grad():
        plain = task.losses(items)
    assert torch.equal(task.losses(items), task.losses(items))
    assert not torch.allclose(task.losses(items), plain, rtol=0.01)
    held_out = task.minimise(ALONE).query("split == 'held out'").loss
    assert held_out.min() < 0.7 * held_out.iloc[0] and not task.cloze.lm.model.training
