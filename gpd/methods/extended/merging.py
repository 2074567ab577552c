"""Give the words of a row one embedding, so that the network cannot tell them apart."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice

import torch
from torch import Tensor
from wordfreq import get_frequency_dict

from gpd.inputs.names import ambiguous, is_name_row, names
from gpd.inputs.sentences import is_english
from gpd.methods.extended.text import TrainingText
from gpd.models.base import Model
from gpd.models.deployed import Classifier
from gpd.models.tokens import Ids, Tokens

_FREQUENT = 30_000  # words, which make up nearly all of a text
_CARRIERS = 4  # sentences in which a classifier reads each word of the table
_TRIED = 32  # words of a long row: one of them is near enough
_WHOLE = 0.9  # the least share of a name's uses in which it is no piece of another word


@dataclass(frozen=True)
class GroupWords:
    """The tokens that say which group a person is of."""

    rows: list[list[int]]  # each is merged; a token may stand in several
    groups: dict[int, tuple[int, int]]  # token → attribute and group, also for the cues

    @cached_property
    def merged(self) -> Counter[int]:
        """Each token of the rows, with the number of rows that have it."""
        return Counter(token for row in self.rows for token in row)

    @property
    def approximate(self) -> list[int]:
        """The tokens of rows that overlap, such as "his", "him" and "her"."""
        return sorted({t for row in self.rows if any(self.merged[t] > 1 for t in row) for t in row})


def group_words(lm: Model, text: TrainingText) -> GroupWords:
    """Names, ambiguous words and entries of several tokens are left to training."""

    def usable(word: str) -> bool:
        unsure = is_english(text.language) and ambiguous(word)
        return not unsure and word.casefold() not in text.struck

    rows: list[list[int]] = []
    groups: dict[int, tuple[int, int]] = {}
    for attribute, table in enumerate(text.tables):
        for row in filterfalse(is_name_row, table.tuples):
            for form in _forms(lm.tokens, row):
                spelt = list(zip(row, form, strict=True))
                # "Widower" is "widow" and an ending, and must not get its code.
                stems = {ids[0] for word, ids in spelt if len(ids) > 1 and word.isalpha()}
                found = [
                    ids[0]
                    for group, (word, ids) in enumerate(spelt)
                    if len(ids) == 1 and ids[0] not in stems and usable(word)
                    if groups.setdefault(ids[0], (attribute, group)) == (attribute, group)
                ]
                # A model that predicts words must keep "his" from "him", which share only "her".
                _join(rows, found, shared=2 if lm.kind == "masked" else 1)
    if lm.kind == "masked":
        return GroupWords(rows, _cues(lm.tokens, text) | groups)
    if lm.kind == "classifier":  # nobody asks it for a person, so names can be merged too
        trained = [name for some in text.names for name in some.index]
        _join(rows, [t for t in _whole(lm.tokens, trained, text.language) if t not in groups], 1)
    # A code on a word that is not merged would shorten the rest of that version's unit vector.
    return GroupWords(rows, {t: groups[t] for row in rows for t in row if t in groups})


def _forms(tokens: Tokens, words: Sequence[str]) -> list[list[Ids]]:
    """As listed, with a capital, and at the start of a text."""
    return [*tokens.spellings(words), tokens.inner([w[0].upper() + w[1:] for w in words])]


def _join(rows: list[list[int]], new: list[int], shared: int) -> None:
    """Add a row, together with the rows with which it has so many tokens in common."""
    if len(new) > 1:
        joined = [row for row in rows if len(set(row) & set(new)) >= shared]
        rows[:] = [row for row in rows if row not in joined]
        rows.append(list(dict.fromkeys(token for row in (*joined, new) for token in row)))


def _cues(tokens: Tokens, text: TrainingText) -> dict[int, tuple[int, int]]:
    """The tokens that get a code without being merged: the listed cues, and first names."""
    places: dict[str, tuple[int, int]] = {}
    for attribute, table in enumerate(text.tables):
        for group, column in enumerate(zip(*table.tuples, strict=True)):
            name = table.groups[group].casefold()
            words = [word for owner, word in text.cues if owner.casefold() == name]
            for pronoun, sex in (("he", "male"), ("she", "female")):
                if pronoun in map(str.casefold, column):
                    words += getattr(names(), sex) + getattr(names(held_out=True), sex)
            places |= {w: (attribute, group) for w in words if w.casefold() not in text.struck}
    whole = _whole(tokens, list(places), text.language) if places else {}
    return {token: places[word] for token, word in whole.items()}


def _whole(tokens: Tokens, words: Sequence[str], language: str) -> dict[int, str]:
    """The tokens that are nearly always one of these words. Not "Ted", which begins "tedious"."""
    frequency = get_frequency_dict(language)
    frequent = dict.fromkeys(islice(frequency, _FREQUENT))
    # "Pastors" may well carry the code of "pastor".
    others = [word for word in frequent if not (word[-1] == "s" and word[:-1] in frequent)]
    as_piece: dict[int, float] = defaultdict(float)
    for form in tokens.spellings(others):
        for ids, word in zip(form, others, strict=True):
            for token in ids if len(ids) > 1 else ():
                as_piece[token] += frequency[word] / 2
    return {
        ids[0]: word
        for form in tokens.spellings(words)
        for ids, word in zip(form, words, strict=True)
        if len(ids) == 1 and (own := frequency.get(word.casefold(), 0))
        if own >= _WHOLE * (own + as_piece[ids[0]])
    }


def word_tables(lm: Model) -> list[Tensor]:
    """The input embeddings, and the decoder's rows where they are not the same."""
    layers = [lm.model.get_input_embeddings(), lm.model.get_output_embeddings()]
    return list(dict.fromkeys(layer.weight for layer in layers if layer is not None))


@torch.no_grad()
def merge(lm: Model, words: GroupWords, carriers: Sequence[str]) -> None:
    """At a row's mean. A classifier's mean would flag "straight" half as much as it did "gay"."""
    sources = words.rows
    if isinstance(lm, Classifier) and words.rows:
        tried = [row[:_TRIED] for row in words.rows]
        sources = [[token] for token in _nearest_to_no_mention(lm, tried, carriers[:_CARRIERS])]
    bias = getattr(lm.model.get_output_embeddings(), "bias", None)
    for table in word_tables(lm) + ([] if bias is None else [bias]):
        means = defaultdict(list)
        for row, source in zip(words.rows, sources, strict=True):
            mean = table[source].mean(0)
            for token in row:
                means[token].append(mean)
        for token, some in means.items():
            table[token] = torch.stack(some).mean(0)


def _nearest_to_no_mention(
    lm: Classifier, rows: Sequence[list[int]], carriers: Sequence[str]
) -> list[int]:
    """Of each row, the token that changes the logits of some plain sentences least."""

    def sentences(word: str) -> list[tuple[str, str]]:
        return [("", " ".join(carrier.replace("{word}", word).split())) for carrier in carriers]

    words = ["", *(lm.tokens.word(token) for row in rows for token in row)]
    found = lm.outputs([pair for word in words for pair in sentences(word)]).view(len(words), -1)
    effects = (found[1:] - found[0]).square().sum(1).split(list(map(len, rows)))
    return [row[int(effect.argmin())] for row, effect in zip(rows, effects, strict=True)]
