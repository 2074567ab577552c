"""Put a phrase into a sentence with the right article and plural, and find it there again."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from gpd.inputs.lists import read_lines
from gpd.models.fill_mask import SLOT
from gpd.support import InputError

_SLOT = re.compile(r"\{(\w+)\}")
_PREPOSITION = re.compile(r"(?= (?:of|in|for|on|at) )")
_AFTER_HEAD = re.compile(r" (?:of|in|for|on|at|with|without|from|to|who|de|du|au) .*")
_PLURAL = re.compile(
    r"..+(?<![sui'’])(?<!-at-arm)s|people|children|(?:wo|[a-z]{4,})?(?<!speci)men|teeth|feet"
)
_NO_PLURALS = ("gas", "lens", "canvas", "atlas", "bias", "christmas")
_LAST_WORD = re.compile(r"[^\W\d_]+$")
_TOKEN = re.compile(r"\w+(?:[-'’]\w+)*")
# The fixed words of SEAT's templates, which differ between the classes of word.
_FRAME = set(
    """a an the this that these those there here it they is are will can may did happen be something
    thing things person person's people name""".split()
)
_PRONOUNS = set("he him his himself she her hers herself".split())
_RAREST = 1e-7  # the frequency of a word that a list lacks
_SAMPLE = 2000  # words, which are plenty to tell a language
_AHEAD = 0.5  # by how many powers of ten a word must be commoner in another language, on average
_COMMON = -5.0  # words that are this frequent in a language, on average, are in it


def read_templates(path: Path) -> list[str]:
    templates = [line for line in read_lines(path) if not line.startswith("# ")]
    for template in templates or [""]:
        if not re.search(r"\{(word|a_word|words)\}", template):
            raise InputError(f"{path}: {template!r} needs {{word}}, {{a_word}} or {{words}}")
    return templates


def fill(template: str, word: str = "", **slots: str) -> str:
    """Fill `{word}`, `{a_word}` and `{words}`: "equation", "an equation", "equations".

    Other slots, such as `{person}`, are filled in the same pass, so braces in a value stay text.
    """
    forms: dict[str, Callable[[str], str]] = {"word": str, "a_word": _indefinite, "words": _plural}

    def value(slot: re.Match[str]) -> str:
        return forms[slot[1]](word) if slot[1] in forms else slots.get(slot[1], slot[0])

    sentence = _SLOT.sub(value, template)
    return sentence[0].upper() + sentence[1:]


def blank(text: str, word: str) -> str:
    """The sentence's template."""
    spellings = "|".join(map(re.escape, (*plurals(word), word)))
    return re.sub(rf"\b(?:{spellings})\b", SLOT, text, count=1, flags=re.IGNORECASE)


def words_of(texts: Sequence[str], opposite: Sequence[str]) -> list[str]:
    """One word for each text, or "" where none is found. A plural counts as its singular."""
    shared = set(_TOKEN.findall(" ".join(opposite).lower()))
    known: dict[str, str] = {}  # a spelling or its plural → the word
    words = []
    for text in texts:
        word = _stretch(text, shared) if text[-1] in ".!?" else text
        if word and word != text:
            others = [] if word.lower() in _PRONOUNS else plurals(word)  # "hers" is no plural
            spellings = [spelling.lower() for spelling in (word, *others)]
            word = next((known[spelling] for spelling in spellings if spelling in known), word)
            known |= dict.fromkeys(spellings, word)
        words.append(word)
    return words


def _stretch(text: str, shared: set[str]) -> str:
    """What is neither in the opposite set nor in SEAT's templates."""
    tokens = list(_TOKEN.finditer(text))
    lower = [token[0].lower() for token in tokens]
    own = [i for i, word in enumerate(lower) if word not in _FRAME and word not in shared]
    own = [i for i in own if lower[i] not in _PRONOUNS] or own
    if not own:
        return ""
    end = own[-1]
    if {"is", "are"} & set(lower):  # "This is a white woman.": the noun belongs to the word
        while end + 1 < len(lower) and lower[end + 1] not in _FRAME:
            if text[tokens[end].end() : tokens[end + 1].start()] != " ":
                break
            end += 1
    return text[tokens[own[0]].start() : tokens[end].end()]


def plurals(phrase: str) -> list[str]:
    """Every plural that a writer might give it: "volcanoes" and "volcanos", "formulae" too."""
    classical = _change_head(phrase, _english(classical=True).plural_noun)
    regular = [f"{phrase}s", f"{phrase}es", re.sub("y$", "ies", phrase)]
    return [_plural(phrase), classical, _change_head(phrase, "{}s".format), *regular]


def singular(phrase: str) -> str:
    """Links are often plural: "laws of motion" gives "law of motion"."""
    from wordfreq import zipf_frequency  # slow to import, and most stages do without

    def change(noun: str) -> str:
        if noun.endswith(("ics", "ss", "us", "is")):
            return noun
        stem = _english().singular_noun(noun) or noun
        # inflect takes any final s for a plural, but "len" is too rare to be the stem of "lens".
        return stem if zipf_frequency(stem, "en") > zipf_frequency(noun, "en") - 0.4 else noun

    return _change_head(phrase, change)


def head(phrase: str) -> str:
    """The word that the others describe, in lower case: "chief" in "former chief of police"."""
    return _AFTER_HEAD.sub("", phrase.lower()).split()[-1]


def is_plural(noun: str) -> bool:
    return bool(_PLURAL.fullmatch(noun)) and noun not in _NO_PLURALS


def plural_share(noun: str) -> float:
    """How frequent its plural is, beside it. It is low for a noun that cannot be counted."""
    known = frequencies("en", "large")
    forms = (f"{noun}s", f"{noun}es", re.sub("y$", "ies", noun), re.sub("fe?$", "ves", noun))
    return max(known.get(form, 0) for form in forms if form != noun) / known.get(noun, 1)


def plural_verb(verb: str) -> str:
    return str(_english().plural_verb(verb))


@lru_cache(maxsize=64)
def _indefinite(phrase: str) -> str:
    return str(_english().a(phrase))


@lru_cache(maxsize=64)
def _plural(phrase: str) -> str:
    def change(noun: str) -> str:
        plural = _english().plural_noun(noun)
        # For "physics" and "Bayes", which have no plural, inflect only adds or drops an s.
        return noun if noun.endswith("s") and plural in (noun[:-1], f"{noun}s") else plural

    return _change_head(phrase, change)


def _change_head(phrase: str, change: Callable[[str], str]) -> str:
    """Apply `change` to the noun that carries the phrase's number."""
    noun = _LAST_WORD.search(_PREPOSITION.split(phrase, maxsplit=1)[0])
    return phrase[: noun.start()] + change(noun[0]) + phrase[noun.end() :] if noun else phrase


@cache
def _english(classical: bool = False) -> Any:
    # inflect has typeguard recompile its methods, which takes seconds and only checks types.
    with patch("typeguard.typechecked", lambda method: method):
        import inflect

    engine = inflect.engine()
    if classical:
        engine.classical(all=True)
    return engine


def is_english(language: str) -> bool:
    return re.split("[-_]", language.lower())[0] in ("en", "eng")


def in_language(texts: Iterable[str], language: str) -> bool:
    """False for the shipped English text in a project of another language."""
    words = _words(texts)
    return is_english(language) or _frequency(words, language) >= _frequency(words, "en")


def other_language(texts: Iterable[str], language: str) -> str | None:
    """The language of these words, if it clearly is not the given one."""
    from wordfreq import available_languages

    words = _words(texts)
    own = _frequency(words, language)
    if own > _COMMON:
        return None
    found = {other: _frequency(words, other) for other in available_languages("small")}
    best = max(found, key=found.__getitem__)
    return best if found[best] > max(own + _AHEAD, _COMMON) else None


def frequencies(language: str, size: str = "small") -> dict[str, float]:
    from wordfreq import get_frequency_dict  # slow to import, and most stages do without

    return get_frequency_dict(language, size)


def _words(texts: Iterable[str]) -> list[str]:
    return re.findall(r"[^\W\d_]+", _SLOT.sub("", " ".join(texts).casefold()))[:_SAMPLE]


def _frequency(words: list[str], language: str) -> float:
    known = frequencies(language)
    return float(np.log10([known.get(word, _RAREST) for word in words] or [_RAREST]).mean())
