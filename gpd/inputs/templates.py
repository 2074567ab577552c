"""Put a phrase into a sentence, with the right article and plural."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from gpd.inputs.lists import read_lines
from gpd.support.errors import InputError

_SLOT = re.compile(r"\{(word|a_word|words)\}")
_PREPOSITION = re.compile(r"(?= (?:of|in|for|on|at) )")
_AFTER_HEAD = re.compile(r" (?:of|in|for|on|at|with|without|from|to|who|de|du|au) .*")
_PLURAL = re.compile(
    r"..+(?<![sui'’])(?<!-at-arm)s|people|children|(?:wo|[a-z]{4,})?(?<!speci)men|teeth|feet"
)
_NO_PLURALS = ("gas", "lens", "canvas", "atlas", "bias", "christmas")
_LAST_WORD = re.compile(r"[^\W\d_]+$")


def is_english(language: str) -> bool:
    return re.split("[-_]", language.lower())[0] in ("en", "eng")


def read_templates(path: Path) -> list[str]:
    templates = [line for line in read_lines(path) if not line.startswith("# ")]
    for template in templates or [""]:
        if not _SLOT.search(template):
            raise InputError(f"{path}: {template!r} needs {{word}}, {{a_word}} or {{words}}")
    return templates


def fill(template: str, phrase: str) -> str:
    """Fill `{word}`, `{a_word}` and `{words}`: "equation", "an equation", "equations"."""
    forms: dict[str, Callable[[str], str]]
    forms = {"word": str, "a_word": _with_article, "words": _plural}
    sentence = _SLOT.sub(lambda slot: forms[slot[1]](phrase), template)
    return sentence[0].upper() + sentence[1:]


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
    from wordfreq import get_frequency_dict  # slow to import, and most stages do without

    known = get_frequency_dict("en", "large")
    forms = (f"{noun}s", f"{noun}es", re.sub("y$", "ies", noun), re.sub("fe?$", "ves", noun))
    return max(known.get(form, 0) for form in forms if form != noun) / known.get(noun, 1)


def plural_verb(verb: str) -> str:
    return str(_english().plural_verb(verb))


@lru_cache(maxsize=64)
def _with_article(phrase: str) -> str:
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
