import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gpd.methods.extended.erasure import directions, explained, neutrality
from gpd.methods.extended.survey import VectorSurvey


def normal(seed, *shape):
    return torch.from_numpy(np.random.default_rng([seed, *shape]).normal(size=shape))


@given(st.integers(1, 3), st.integers(0, 999))
def test_no_direction_correlates_with_a_skew_afterwards(skews, seed):
    embeddings, fitted = normal(seed, 60, 6) @ normal(seed, 6, 6) + 5, torch.arange(40)
    z = embeddings @ normal(seed, 6, skews)

    def covariance(rows):
        return torch.cat([rows, z], 1)[fitted].T.cov()[:6, 6:].abs().max()

    erased = embeddings - explained(embeddings, z, fitted)
    assert covariance(erased) < 1e-9 < 1e-2 < covariance(embeddings)
    torch.testing.assert_close(erased[fitted].mean(0), embeddings[fitted].mean(0))


def test_tokens_that_are_not_fitted_have_no_say():
    embeddings, fitted = normal(0, 60, 6), torch.arange(40)
    other = torch.cat([embeddings[:40], normal(1, 20, 6)])
    parts = [explained(rows, rows[:, :1], fitted)[:40] for rows in (embeddings, other)]
    torch.testing.assert_close(*parts)


def test_group_words_that_no_list_has_are_found():
    embeddings = normal(0, 500, 20).float()
    embeddings[:40, :3] += 4
    embeddings[40:60, :2] += 4  # stereotypes, which are much like them

    def gate(known):
        return neutrality(
            embeddings, torch.ones(500), torch.arange(20), torch.arange(20, 500), known
        )

    taught, untaught = gate(torch.arange(40, 50)), gate(torch.arange(0))
    assert taught[20:40].mean() < 0.1 and taught[60:].mean() > 0.95
    assert untaught[50:60].mean() < 0.5 < taught[50:60].mean()


@given(st.integers(2, 4), st.integers(0, 999))
def test_the_directions_span_the_groups_differences_and_nothing_that_they_share(groups, seed):
    means = normal(seed, groups, 8)
    found = directions(9 * normal(seed, 30, 1, 8) + means, groups - 1).double()
    torch.testing.assert_close(found @ found.T, means.T.cov(correction=0), atol=1e-5, rtol=0)


@given(st.integers(2, 4), st.integers(0, 999))
def test_the_vector_terms_split_the_distance_from_the_erased_teacher(groups, seed):
    means, centre, one = normal(seed, 1, groups, 8), normal(seed, 1, 8), torch.ones(1)
    survey = VectorSurvey(centre, torch.linalg.qr((means[:, 1:] - means[:, :1]).mT).Q, one, one)

    def erased(vectors):
        differences = (means[0] - means[0].mean(0)).numpy()
        projector = torch.from_numpy(np.linalg.pinv(differences, 1e-9) @ differences)
        return vectors - (vectors - centre) @ projector

    student, teacher = normal(seed, 2, 5, 1, 8)
    along, across = survey.errors(student, teacher)
    torch.testing.assert_close(along + across, (student - erased(teacher)).square().sum((1, 2)))
    assert sum(survey.errors(erased(teacher), teacher)).max() == pytest.approx(0)
    assert survey.errors(teacher, teacher)[1].max() == 0 < along.min()
