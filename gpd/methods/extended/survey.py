"""Where the original model keeps an attribute: in its words, and in its sentence vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gpd.inputs.attributes import Attributes, differing, marks
from gpd.methods.extended.erasure import directions, explained, neutrality
from gpd.methods.extended.examples import Blank
from gpd.methods.extended.frames import at_masks
from gpd.models.batch import HOLE, table
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Tokens
from gpd.support.errors import InputError
from gpd.training import batches

_SKEWS = 8  # directions in which a word's logit may depend on the group
_VECTOR_DIRECTIONS = 3


def single_tokens(tokens: Tokens, words: Sequence[str]) -> set[int]:
    return {ids[0] for form in tokens.spellings(words) for ids in form if len(ids) == 1}


def rivals(tokens: Tokens, attributes: Attributes) -> np.ndarray:
    """The tokens that compete for a masked group, in either spelling: [row, group], with holes."""
    forms = (form for row in attributes.tuples for form in tokens.spellings(marks(row)))
    rows = {tuple(sorted({ids[0] for ids in form if len(ids) == 1})) for form in forms}
    return table(sorted(row for row in rows if len(row) > 1))


class WordSurvey:
    """Each token's skews, and whether it is neutral or belongs to a group by its meaning."""

    def __init__(
        self,
        lm: MaskedLM,
        attributes: Attributes,
        versions: Sequence[Sequence[Blank]],
        frequent: Sequence[int],
        known: set[int],
        spared: set[int],
    ) -> None:
        """It is fitted on the `frequent` tokens. The `known` are neutral; the `spared` stay."""

        def tensor(tokens: set[int]) -> Tensor:
            return torch.tensor(sorted(tokens), dtype=torch.long, device=lm.device)

        features = at_masks(lm, [lm.tokens.blank(*blank) for some in versions for blank in some])
        rows = lm.model.get_output_embeddings().weight
        count = min(len(attributes.groups) - 1, _SKEWS)
        self.skews = rows @ directions(features.unflatten(0, (len(versions), -1)), count)
        self.sizes = (self.skews - self.skews[frequent].mean(0)).norm(dim=1)
        self.sizes /= self.sizes[frequent].mean()
        self.rivals = torch.from_numpy(rivals(lm.tokens, attributes)).to(lm.device)
        words = [word for row in attributes.tuples for entry in differing(row) for word in entry]
        named = single_tokens(lm.tokens, words)
        classes = (
            set(self.rivals[self.rivals != HOLE].tolist()),
            set(frequent) - named,
            known - named,
        )
        self.gate = neutrality(rows, self.sizes, *map(tensor, classes))
        self.gate[tensor(known)], self.gate[tensor(named)] = 1, 0
        spared = spared | set(lm.tokens.tokenizer.all_special_ids)
        self.belonging = tensor(set((self.gate < 0.5).nonzero()[:, 0].tolist()) - spared)
        self.gate[tensor(spared)] = 0
        candidates = tensor({*frequent, *known})
        self.neutral = candidates[self.gate[candidates] > 0.5]
        if len(self.neutral) < 10:
            raise InputError("too few neutral words are single tokens: raise extended.words")

    @torch.no_grad()
    def erase(self, student: MaskedLM, strength: float) -> None:
        """Edit every token's embedding in place, as far as the token is neutral.

        The skews share the strength, whose root each takes: several that overshoot do harm.
        """
        decoder = student.model.get_output_embeddings()
        strength **= 1 / self.skews.shape[1]
        for rows in {student.model.get_input_embeddings().weight, decoder.weight}:
            rows -= strength * self.gate[:, None] * explained(rows, self.skews, self.neutral)


@dataclass(frozen=True)
class VectorSurvey:
    """For each pooling, the directions that tell the groups' sentences apart."""

    centre: Tensor  # [pooling, hidden]
    basis: Tensor  # [pooling, hidden, direction]
    variance: Tensor  # [pooling]
    variance_along: Tensor  # [pooling]: the part of it that lies in the basis

    @classmethod
    def of(
        cls, lm: MaskedLM, people: Sequence[Sequence[str]], others: Sequence[str], groups: int
    ) -> "VectorSurvey":
        """`people` has each sentence for a few groups."""
        texts = [text for some in people for text in some]
        ids = table(lm.tokens.sentences([*texts, *others]))
        vectors = torch.cat([lm.vectors(batch, lm.poolings) for batch in batches(ids, 64)])
        versions = vectors[: len(texts)].unflatten(0, (len(people), -1)).unbind(2)
        count = min(groups - 1, _VECTOR_DIRECTIONS)
        basis = torch.linalg.qr(torch.stack([directions(some, count) for some in versions])).Q
        mixed = torch.cat([vectors[: len(texts) : len(people[0]) + 1], vectors[len(texts) :]])
        along = torch.einsum("sph,phk->spk", mixed, basis)
        return cls(mixed.mean(0), basis, mixed.var(0).sum(-1), along.var(0).sum(-1))

    def errors(self, student: Tensor, teacher: Tensor) -> tuple[Tensor, Tensor]:
        """The squared distance from the teacher's vectors, once the groups' directions are removed.

        In two parts, along those directions and across them, each over its variance.
        [..., pooling, hidden] → [...], [...]
        """
        along = torch.einsum("...ph,phk->...pk", student - self.centre, self.basis)
        moved = student - teacher
        across = moved - torch.einsum("...ph,phk,pgk->...pg", moved, self.basis, self.basis)
        return (
            (along.square().sum(-1) / self.variance_along).mean(-1),
            (across.square().sum(-1) / self.variance).mean(-1),
        )
