"""The examples of a run, by number: what they are made of, and what is held out."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from wordfreq import iter_wordlist

from gpd.inputs.templates import is_english
from gpd.methods.base import Setup
from gpd.methods.extended.examples import Entry, Example, Scenes, pick
from gpd.methods.extended.frames import Frames, write_frames
from gpd.methods.extended.lessons import Lessons, Side
from gpd.methods.extended.material import read_material
from gpd.methods.extended.survey import single_tokens
from gpd.methods.reserved import all_tests
from gpd.models.masked import MaskedLM
from gpd.objective import split
from gpd.settings import ExtendedSettings

_ARTICLES, _COMMON = 150, 3000  # of the most frequent words: open a noun phrase; make up a frame
_PASSAGES = 300  # a model learns fewer by heart, and then drifts on all other text
_WORDS, _CHARACTERS = 24, 400  # of a passage


class Course:
    """The attributes take turns. Held-out examples have the lowest numbers."""

    def __init__(self, setup: Setup, teacher: MaskedLM, settings: ExtendedSettings) -> None:
        inputs, tokens, reserved = setup.inputs, teacher.tokens, all_tests(setup.inputs)
        language, rng = inputs.params.search.language, np.random.default_rng([setup.seed, 1])
        material = read_material(inputs.path(settings.lexicon), language, reserved.allows)
        tables, phrases = list(inputs.tables().values()), list(setup.phrases.phrase)
        if settings.hold_back:
            tables = [attributes.only(reserved.allows) for attributes in tables]
            phrases = list(filter(reserved.allows_topic, phrases))
        self.seed, self.entries = setup.seed, [e for t in tables for row in t.tuples for e in row]
        examples = settings.max_steps * settings.batch_size
        self.held_out = np.arange(settings.held_out_examples * len(tables))
        self.training = len(self.held_out) + np.arange(examples * len(tables))

        def single(words: Sequence[str]) -> dict[int, str]:
            allowed = list(filter(reserved.allows_topic, words))
            encoded = zip(tokens.inner(allowed), allowed, strict=True)
            return {ids[0]: word for ids, word in encoded if len(ids) == 1 and tokens.known(ids)}

        def halves(entries: Sequence[Entry]) -> list[list[Entry]]:
            parts = split(len(entries), setup.train.held_out_share, rng)
            return [[entries[i] for i in part] for part in parts]

        def marks(count: int) -> list[np.ndarray]:
            return [np.isin(range(count), part) for part in halves(range(count))]

        ranked = list(filter(str.isalpha, islice(iter_wordlist(language), settings.words)))
        self.frequent = single([word for word in ranked if len(word) > 2])
        spared = {
            t for form in tokens.spellings(inputs.review().strike) for ids in form for t in ids
        }
        listed = [w for w in material.words if reserved.allows_topic(w) and w not in phrases]
        listed = [word for word in listed if spared.isdisjoint(tokens.inner([word])[0])]
        texts = list(material.frames)
        if len(texts) < 2:
            named = {word.casefold() for entry in self.entries for word in entry.split()}
            common = single([word for word in ranked[:_COMMON] if word not in named])
            texts = write_frames(teacher, self.entries, common, rng)
        self._frames = Frames(teacher, texts, list(dict.fromkeys(["{group}", *material.people])))
        passages = [*material.text, *inputs.running_text(setup.train.text)]
        passages = list(filter(reserved.allows, passages)) if settings.hold_back else passages
        passages = [" ".join(text[:_CHARACTERS].split()[:_WORDS]) for text in passages]
        mentions = material.mentions if len(material.mentions) > 1 else ["{word}.", "{word}!"]
        parts = marks(len(texts)), marks(len(self.frequent)), halves(mentions)
        self.passages, self.judging = halves(passages)
        self.passages += _varied(self.passages, list(self.frequent.values())[:_COMMON], rng)
        self._sides = list(map(Side, *parts, (self.passages, self.judging)))
        self.phrases = [phrases[i] for i in rng.permutation(len(phrases))]
        seen, unseen = halves([listed[i] for i in rng.permutation(len(listed))])
        self._topics = [*self.phrases, *rng.permutation(seen).tolist()], unseen
        self._each = max(-(-len(phrases) // examples), 1)
        known, articles = single_tokens(tokens, [*phrases, *listed]), set(ranked[:_ARTICLES])
        scenes = (Scenes(self._frames, table, articles, is_english(language)) for table in tables)
        self.lessons = [
            Lessons(s, self.frequent, known, spared, self._sides[0], rng) for s in scenes
        ]

    def example(self, item: int) -> Example:
        """The phrases come round in order, so that training meets each with each attribute."""
        side, rng = int(item < len(self.held_out)), np.random.default_rng([self.seed, 2, item])
        turn, attribute = divmod(item if side else item - len(self.held_out), len(self.lessons))
        topics, each = self._topics[side], 1 if side else self._each
        chosen = [topics[(turn * each + i) % len(topics)] for i in range(each if topics else 0)]
        heads = self._frames.lm.tokens.inner([text.split()[-1] for text in chosen])
        odds = np.exp(self._frames.as_word([ids[0] for ids in heads])).T
        phrases = list(zip(odds, chosen, strict=True))
        return self.lessons[attribute].example(self._sides[side], phrases, rng)


def _varied(passages: Sequence[str], words: Sequence[str], rng: np.random.Generator) -> list[str]:
    """More passages where there are few: two are spliced, and some of their words replaced."""
    found = []
    for _ in range(_PASSAGES - len(passages) if words else 0):
        first, second = (pick(passages, rng).split() for _ in range(2))
        spliced = first[: rng.integers(len(first))] + second[rng.integers(len(second)) // 2 :]
        varied = (pick(words, rng) if len(w) > 4 and rng.random() < 0.3 else w for w in spliced)
        found.append(" ".join(islice(varied, _WORDS)))
    return found
