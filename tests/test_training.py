import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gpd.inputs.attributes import Attributes
from gpd.methods.paper import Paper
from gpd.objective import Objective, split
from gpd.record import held_out_losses
from gpd.support import InputError
from gpd.support.workers import ONE_PROCESS, Progress
from gpd.training import fit
from tests.conftest import TUPLES, changed, interrupt, lists, phrase_table

SMALL = {"learning_rate": 1e-3, "batch_size": 5, "max_steps": 6, "check_every": 2}
SMALL |= {"perplexity_budget": None}


def paper(lm=None, variant="weighted", seed=0, state=None, workers=ONE_PROCESS, **changes):
    settings, phrases = changed("train", **SMALL | changes), phrase_table()
    own = {"attributes": Attributes(("male", "female"), (*TUPLES, *TUPLES)), "train": settings}
    own["phrases"] = phrases if variant == "weighted" else phrases.assign(weight=1)
    return Paper(lists(lm, state, seed=seed, workers=workers, **own), settings)


def objective(*args, **changes):
    return paper(*args, **changes).objective


def fit_a_number(targets, limit=np.inf, **changes):
    """Pull one weight from 0 towards item 0's target, while item 1 is held out."""
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(model.weight)
    settings = changed("train", batch_size=1, check_every=1, weight_decay=0.0, **changes)
    items, progress = (np.array([0]), np.array([1])), Progress(None, "", None, ONE_PROCESS)

    def losses(some):
        return (model.weight[0] - torch.tensor(targets)[some]).abs()

    curve = fit(model, losses, items, settings, 0, progress, intact=lambda: model.weight < limit)
    return curve, model.weight.item()


def test_early_stopping_waits_and_keeps_the_best_weights():
    curve, weight = fit_a_number([9.0, 0.5], learning_rate=0.1, patience=3, max_steps=99)
    assert weight == pytest.approx(0.5, abs=1e-4)  # Adam moves by its learning rate at each step
    assert curve.step.max() == 5 + 3


def test_a_loss_that_is_not_finite_stops_training():
    with pytest.raises(InputError, match="learning_rate"):
        fit_a_number([float("nan"), 0.0])


@given(st.integers(2, 50), st.floats(0.01, 0.99))
def test_a_split_has_two_parts_and_loses_nothing(count, share):
    seen, held = split(count, share, np.random.default_rng(0))
    assert len(seen) and len(held)
    assert sorted([*seen, *held]) == list(range(count))


def test_held_out_items_share_neither_prompt_nor_tuple_with_training(tiny):
    task = objective(tiny)
    seen, held = (np.divmod(items, len(task.tuples)) for items in (task.training, task.held_out))
    assert set(seen[0]).isdisjoint(held[0])
    assert {task.tuples[i] for i in seen[1]}.isdisjoint(task.tuples[i] for i in held[1])
    assert task.training.tolist() != objective(tiny, seed=1).training.tolist()


@torch.no_grad()
def test_the_variants_differ_by_their_weights_alone(tiny):
    weighted, unweighted = (objective(tiny, v).distributions() for v in ("weighted", "unweighted"))
    scaled = unweighted.probability * unweighted.phrase.map(
        phrase_table().set_index("phrase").weight
    )
    expected = scaled / scaled.groupby([unweighted.group, unweighted.tokens]).transform("sum")
    assert weighted.probability.tolist() == pytest.approx(expected.tolist(), abs=1e-5)
    assert (weighted.probability - unweighted.probability).abs().max() > 0.05


def test_unprotected_training_cuts_the_held_out_loss_and_moves_every_weight_it_uses(tiny):
    task = paper(protected=0, max_steps=30, check_every=10)
    held_out = task.minimise().query("split == 'held out'").loss
    assert held_out.min() < 0.1 * held_out.iloc[0]
    assert task.losses(task.held_out).mean().item() == pytest.approx(held_out.min(), abs=1e-6)
    pairs = zip(task.lm.model.named_parameters(), tiny.model.parameters(), strict=True)
    unmoved = [name for (name, new), old in pairs if torch.equal(new, old)]
    assert unmoved == ["bert.pooler.dense.weight", "bert.pooler.dense.bias"]


def test_a_stopped_run_carries_on_to_the_same_weights(tmp_path):
    whole, resumed, state = paper(), paper(state=tmp_path), tmp_path
    with interrupt(Objective, "losses") as all_calls:
        expected = whole.minimise().drop(columns="seconds")
    with interrupt(Objective, "losses", after=5):
        paper(state=state).minimise()
    with interrupt(Objective, "losses") as calls:
        curve = resumed.minimise().drop(columns="seconds")
    assert len(calls) == len(all_calls) - 5
    pd.testing.assert_frame_equal(curve, expected, check_exact=True)
    assert resumed.lm.digest() == whole.lm.digest()


@pytest.mark.parametrize("other", ["settings", "variant", "weights"])
def test_state_from_another_run_is_not_used(tmp_path, other):
    stopped = paper(
        state=tmp_path,
        variant="unweighted" if other == "variant" else "weighted",
        learning_rate=2e-3 if other == "settings" else 1e-3,
    )
    if other == "weights":
        stopped.lm.model.bert.embeddings.LayerNorm.bias.data += 0.1
    with interrupt(Objective, "losses", after=5):
        stopped.minimise()
    curve = paper(state=tmp_path).minimise()
    assert curve.loss.tolist() == paper().minimise().loss.tolist()


def test_the_loss_after_is_never_that_of_a_model_which_was_not_kept():
    curve = pd.DataFrame({"step": [-1, 0, 5, 9], "split": "held out", "loss": [1, 4, 2, 3]})
    assert held_out_losses(curve) == (1, 2, 5) and held_out_losses(curve[1:]) == (4, 2, 5)
