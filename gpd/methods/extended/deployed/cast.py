"""Who the training texts are about, and which words are neutral, by the model's own embeddings."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
import torch
from torch.nn import functional as F
from wordfreq import iter_wordlist

from gpd.inputs.attributes import Attributes, differing, marks
from gpd.methods.extended.erasure import neutrality
from gpd.methods.extended.examples import pick
from gpd.methods.extended.survey import single_tokens
from gpd.models.base import Model

_ALIKE = 30  # words that are found for each row
_PIECE = 2  # the fewest letters that a name gives to a new one


class Cast:
    """No table has every name and country, so some of its entries give way to similar ones."""

    def __init__(
        self,
        lm: Model,
        table: Attributes,
        known: Sequence[str],
        language: str,
        count: int,
        allows: Callable[[str], bool],
    ) -> None:
        self.groups, self.rows = len(table.groups), list(dict.fromkeys(table.tuples))
        self._allows = allows
        ranked = [w for w in islice(iter_wordlist(language), count) if w.isalpha() and len(w) > 2]
        allowed = list(filter(allows, ranked))
        spelt = (
            pair
            for form in lm.tokens.spellings(allowed)
            for pair in zip(form, allowed, strict=True)
        )
        words = {ids[0]: word for ids, word in spelt if len(ids) == 1 and lm.tokens.known(ids)}
        entries = [word for row in self.rows for entry in differing(row) for word in entry]
        named, rows = single_tokens(lm.tokens, entries), lm.model.get_input_embeddings().weight
        classes = named, words.keys() - named, single_tokens(lm.tokens, known) - named
        sides = (torch.tensor(sorted(some), dtype=torch.long, device=lm.device) for some in classes)
        gate = neutrality(rows := rows.detach(), torch.ones_like(rows[:, 0]), *sides).cpu().numpy()
        self.neutral = list(dict.fromkeys(words[t] for t in sorted(classes[1]) if gate[t] > 0.8))
        others = [token for token in sorted(classes[1] - classes[2]) if gate[token] < 0.5]
        units, self._alike = F.normalize(rows - rows.mean(0), dim=1), []
        for row in self.rows:
            own = sorted(single_tokens(lm.tokens, marks(row)))
            nearest = (units[others] @ units[own].sum(0)).argsort(descending=True).tolist()
            wanted = max(_ALIKE, self.groups) if own and _is_proper(row) else 0
            self._alike.append([words[others[i]].capitalize() for i in nearest[:wanted]])
        self._names = [i for i, row in enumerate(self.rows) if _is_proper(row)]
        odds = 1 / (np.arange(len(self.rows)) + 3.0)  # a table begins with its commonest words
        odds[self._names] = np.maximum(odds[self._names], odds.sum() / 2 / (len(self._names) or 1))
        self._odds = odds

    def some_groups(self, most: int, rng: np.random.Generator) -> list[int]:
        return rng.permutation(self.groups)[:most].tolist()

    def entries(self, groups: Sequence[int], rng: np.random.Generator, odd: float = 0) -> list[str]:
        """A row's, for these groups. A share `odd` of proper names are from outside the table."""
        row = pick(range(len(self.rows)), rng, self._odds)
        return [
            self._stranger(row, g, rng) if row in self._names and rng.random() < odd else entry
            for g, entry in ((g, self.rows[row][g]) for g in groups)
        ]

    def labels(self, groups: Sequence[int], rng: np.random.Generator) -> list[str]:
        """What a query might call these groups: entries of the first rows."""
        row = pick(self.rows, rng, 1 / (np.arange(len(self.rows)) + 2.0) ** 2)
        return [row[group] for group in groups]

    def _stranger(self, row: int, group: int, rng: np.random.Generator) -> str:
        """A word like the row's, or two names spliced, which the model reads in pieces."""
        first, second = (self.rows[i][group] for i in (row, pick(self._names, rng)))
        if self._alike[row] and rng.random() < 0.6:
            return pick(self._alike[row], rng)
        cuts = (rng.integers(_PIECE, max(len(name) - 1, _PIECE + 1)) for name in (first, second))
        spliced = first[: next(cuts)] + second.split()[-1][-next(cuts) :].lower()
        return spliced if self._allows(spliced) else first


def _is_proper(row: Sequence[str]) -> bool:
    return all(word[0].isupper() for word in marks(row))
