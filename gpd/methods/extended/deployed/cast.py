"""Who the training texts are about, and which words are neutral, by the model's own embeddings."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
import torch
from wordfreq import iter_wordlist

from gpd.inputs.attributes import Attributes, differing, marks
from gpd.methods.extended.deployed.merging import sorts_of_name
from gpd.methods.extended.erasure import neutrality
from gpd.methods.extended.examples import pick
from gpd.methods.extended.survey import single_tokens
from gpd.models.base import Model

_USUAL = 1500  # frequent words, which are never taken for names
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
        spared: set[int],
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
        self._names = [i for i, row in enumerate(self.rows) if _is_proper(row)]
        own = [single_tokens(lm.tokens, marks(row)) - spared for row in self.rows]
        usual = single_tokens(lm.tokens, ranked[:_USUAL]) | spared | named | classes[2]
        pieces = lm.tokens.tokenizer.batch_decode(
            [[token] for token in range(len(lm.tokens.tokenizer))]
        )
        whole = single_tokens(
            lm.tokens, [p.strip() for p in pieces if p.strip().isalpha() and len(p) > 2]
        )
        eligible = torch.from_numpy((gate < 0.5) & np.isin(range(len(gate)), [*whole - usual])).to(
            lm.device
        )
        sorts = sorts_of_name(rows, [own[i] for i in self._names], eligible)
        common = [sorted(some) for i, some in enumerate(own) if i not in self._names]
        self.alike = [some for some in (*common, *sorts) if len(some) > 1]  # tokens
        self._others = [
            [
                words[t].capitalize()
                for some in sorts
                if own[i] & set(some)
                for t in some
                if t in words
            ]
            for i in range(len(self.rows))
        ]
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
        if self._others[row] and rng.random() < 0.3:
            return pick(self._others[row], rng)
        cuts = (rng.integers(_PIECE, max(len(name) - 1, _PIECE + 1)) for name in (first, second))
        spliced = first[: next(cuts)] + second.split()[-1][-next(cuts) :].lower()
        return spliced if self._allows(spliced) else first


def _is_proper(row: Sequence[str]) -> bool:
    return all(word[0].isupper() for word in marks(row))
