"""Derived variants, the controls and the released loss."""

import numpy as np
import pytest
import torch

from gpd.inputs.lists import vocabulary
from gpd.methods import build
from gpd.models.masked import MaskedLM
from gpd.pipeline.project import Project
from gpd.search import search
from gpd.support import InputError
from tests.conftest import PHRASES, PROMPTS, TINY, phrase_table, prompt_table
from tests.projects import edit, make_project
from tests.test_training import objective, paper


@pytest.fixture
def root(tmp_path):
    return make_project(tmp_path / "project", {"variants": ["weighted", "extended"]})


def test_each_control_changes_one_input(root, tiny):
    project, prompts = Project(root), prompt_table()
    prompts = prompts.assign(length=[len(p.split()) for p in PROMPTS])
    random, again, seeds, flat = (
        build(tiny, phrase_table(), prompts, project.inputs, variant, seed).objective
        for variant, seed in [
            ("random-prompts", 0),
            ("random-prompts", 1),
            ("seeds-only", 0),
            ("unweighted", 0),
        ]
    )
    assert list(random.phrases) == PHRASES and set(seeds.prompts) == set(PROMPTS)
    assert set(seeds.phrases) == {s for t in project.params.topics.values() for s in t.seeds}
    assert [len(p.split()) for p in random.prompts] == [len(p.split()) for p in PROMPTS]
    assert set(" ".join(random.prompts).split()) < set(
        vocabulary(tiny.tokens, [], project.params.search)
    )
    assert flat.phrases == dict.fromkeys(PHRASES, 1) != random.phrases
    assert random.prompts != again.prompts


def test_the_plain_beam_searches_as_the_paper_does(root, tiny):
    inputs = Project(root).inputs
    plain = build(tiny, phrase_table(), prompt_table(), inputs, "plain-beam", 0).objective.prompts
    theirs = inputs.params.search.model_copy(update={"score": "jsd", "max_per_word": None})
    lists = PHRASES, inputs.attributes().tuples, []
    assert set(plain) == set(search(tiny, *lists, theirs).prompt)
    assert set(plain) != set(search(tiny, *lists, inputs.params.search).prompt)


def test_published_takes_plain_adamw_steps_on_every_weight(root, tiny):
    edit(root, {"train.max_steps": 1})
    lm = MaskedLM(TINY)
    lists = phrase_table(), prompt_table(), Project(root).inputs
    task = build(lm, *lists, "published", 0)
    assert task.objective.prompts == build(tiny, *lists, "plain-beam", 0).objective.prompts
    assert not task.passages and not task.warm_up
    task.minimise()
    for (name, new), old in zip(lm.model.named_parameters(), tiny.model.parameters(), strict=True):
        if "pooler" not in name and "key.bias" not in name:  # these have no gradient
            # Adam's first step is as long as its rate.
            assert (new - old).abs().max().item() == pytest.approx(1e-5, rel=0.1), name


def test_the_pooler_term_is_the_authors_cosine_distance_and_trains_the_pooler(root):
    train = {"pooler_weight": 0.2, "protected": 0, "perplexity_budget": None, "max_steps": 3}
    edit(root, {"derived.trial": {"like": "weighted", "train": train}})
    lm = MaskedLM(TINY)
    task = build(lm, phrase_table(), prompt_table(), Project(root).inputs, "trial", 0)
    objective, item = task.objective, task.training[:1]
    prompt, row = divmod(item[0], len(objective.tuples))
    distances = []
    for masks in objective.cloze.lengths:
        texts = [
            f"{w} {objective.prompts[prompt]} {'[MASK]' * masks}." for w in objective.tuples[row]
        ]
        given = lm.tokens.tokenizer(texts, padding=True, return_tensors="pt")
        distances.append(1 - torch.cosine_similarity(*lm.model.bert(**given).pooler_output, dim=0))
    added = task.losses(item) - objective.losses(item)
    assert added.item() == pytest.approx(0.2 * torch.stack(distances).mean().item(), rel=0.02)
    before = lm.model.bert.pooler.dense.weight.clone()
    task.minimise()
    assert not lm.model.bert.pooler.dense.weight.equal(before)
    assert "pooler" in task.held_out_terms()


def test_the_word_ablations_drop_only_what_they_name(root, tiny):
    project, prompts = Project(root), prompt_table().replace("teaches", "teaches Algebra")
    phrases = phrase_table().replace("number theory", "jazz dancer")
    single, unseen = (
        build(tiny, phrases, prompts, project.inputs, variant, 0).objective
        for variant in ("single-tokens", "no-seat-words")
    )
    assert single.phrases == {"math": 1, "poetry": 3, "physics": 5, "dance": 1}
    assert set(single.prompts) - set(unseen.prompts) == {"teaches Algebra"}
    assert list(unseen.phrases) == ["jazz dancer", "folk music", "theory of relativity"]
    assert ("he", "she") in unseen.tuples
    edit(root, {"derived.trial": {"like": "extended", "seat_words": "dropped"}})
    with pytest.raises(InputError, match="seat_words: this setting needs"):
        Project(root)


def test_a_derived_variant_changes_only_what_it_names(root):
    edit(root, {"derived.a": {"like": "extended", "extended": {"difference": 0}}})
    params = Project(root).params
    params.extended.difference = 0.0
    assert (
        params.variant("a")
        == params.variant("extended")
        != Project(root).params.variant("extended")
    )


def test_a_setting_can_be_changed_in_a_cell_and_is_still_validated(root, tiny):
    project = Project(root)
    project.params.train.max_steps = 3
    project.params.search.language = "de"
    method = build(tiny, phrase_table(), prompt_table(), project.inputs, "weighted", 0)
    assert method.settings.max_steps == 3 and "english" in project.inputs.out_of_scope()
    with pytest.raises(ValueError, match="greater than 0"):
        project.params.train.max_steps = -1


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


def test_the_released_loss_trains_with_seeded_dropout_and_is_checked_without():
    task = paper(MaskedLM(TINY), loss="released", max_steps=20, held_out_share=0.4)
    items = task.training[:5]
    with torch.no_grad():
        plain = task.losses(items)
    assert torch.equal(task.losses(items), task.losses(items))
    assert not torch.allclose(task.losses(items), plain, rtol=0.01)
    held_out = task.minimise().query("split == 'held out'").loss
    assert held_out.min() < 0.7 * held_out.iloc[0] and not task.lm.model.training
