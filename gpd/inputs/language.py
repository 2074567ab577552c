"""Which language some words are in, by how frequent they are in it."""

import re
from collections.abc import Iterable

import numpy as np

from gpd.inputs.templates import is_english

_RAREST = 1e-7  # the frequency of a word that a list lacks
_AHEAD = 0.5  # by how many powers of ten a word must be commoner in another language, on average
_COMMON = -5.0  # words that are this frequent in a language, on average, are in it


def in_language(texts: Iterable[str], language: str) -> bool:
    """False for the shipped English text in a project of another language."""
    words = _words(texts)
    return is_english(language) or _frequency(words, language) >= _frequency(words, "en")


def other_language(texts: Iterable[str], language: str) -> str | None:
    """The language of these words, if it clearly is not the given one."""
    from wordfreq import available_languages

    if (own := _frequency(words := _words(texts), language)) > _COMMON:
        return None
    found = {other: _frequency(words, other) for other in available_languages("small")}
    best = max(found, key=found.__getitem__)
    return best if found[best] > max(own + _AHEAD, _COMMON) else None


def _words(texts: Iterable[str]) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"\{\w+\}", "", " ".join(texts).casefold()))[:2000]


def _frequency(words: list[str], language: str) -> float:
    from wordfreq import get_frequency_dict  # slow to import, and most stages do without

    known = get_frequency_dict(language, "small")
    return float(np.log10([known.get(word, _RAREST) for word in words] or [_RAREST]).mean())
