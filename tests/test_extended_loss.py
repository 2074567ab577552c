import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gpd.jsd import jsd, kl
from gpd.methods.extended.loss import disagreement, drift, forgetting, unevenness
from gpd.models.batch import HOLE
from tests.test_erasure import normal


@given(st.integers(2, 4), st.integers(0, 999))
def test_collapse_fools_the_papers_loss_but_not_the_disagreement(groups, seed):
    logits = normal(seed, 5, groups, 9)
    teacher, collapsed = logits.log_softmax(-1), (logits + 40 * torch.arange(9)).log_softmax(-1)
    assert jsd(collapsed).max() < 1e-6 < disagreement(teacher, teacher).min()
    torch.testing.assert_close(disagreement(teacher, collapsed), disagreement(teacher, teacher))
    assert disagreement(teacher, teacher[:, [0] * groups]).abs().max() < 1e-9


@given(st.floats(1, 3), st.integers(0, 999))
def test_forgetting_is_nil_at_the_stretched_teacher_and_not_at_the_groups_mean(sharpen, seed):
    teacher = normal(seed, 5, 3, 9).log_softmax(-1)
    mean = teacher.mean(1, keepdim=True).expand_as(teacher)
    assert forgetting(teacher, mean.lerp(teacher, sharpen), sharpen).abs().max() < 1e-9
    lost = forgetting(teacher, mean, sharpen)
    assert lost.min() > 0
    torch.testing.assert_close(forgetting(teacher - 4, mean, sharpen), lost / torch.e**2)


def test_her_is_evened_with_the_word_that_fits_the_sentence():
    his, him, her, other = range(4)
    rows = torch.tensor([[his, her, HOLE], [him, her, HOLE]])
    teacher = torch.tensor([[0.6, 1e-9, 0.2, 0.2]]).log()
    even = teacher.index_fill(1, torch.tensor([his, her]), -1)
    assert unevenness(teacher, even, rows) < 1e-3
    assert unevenness(teacher, teacher, rows) == pytest.approx(0.1438, abs=1e-3)  # KL(½, ½ ‖ ¾, ¼)
    moved = even.index_fill(1, torch.tensor([other]), -9)
    assert unevenness(teacher, moved, rows) == unevenness(teacher, even, rows)


@given(st.integers(0, 999))
def test_drift_ignores_only_what_moves_among_the_free_tokens(seed):
    teacher, free = normal(seed, 5, 6).log_softmax(-1), torch.tensor([0, 1])
    inside, outside = teacher[:, [1, 0, 2, 3, 4, 5]], teacher[:, [0, 1, 3, 2, 4, 5]]
    assert drift(teacher, inside, free).abs().max() < 1e-9
    torch.testing.assert_close(drift(teacher, outside, free), kl(teacher.exp(), outside))
