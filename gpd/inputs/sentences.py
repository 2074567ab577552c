"""Rules of thumb for English: put a word into a sentence, and read the words around one."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from gpd.inputs.attributes import NAMES, shipped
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
_SEAT_WORDS = set(
    """a an the this that these those there here it they is are will can may did happen be something
    thing things person person's people name""".split()
)
_PRONOUNS = set("he him his himself she her hers herself".split())
_RAREST = 1e-7  # the frequency of a word that a list lacks
_SAMPLE = 2000  # words, which are plenty to tell a language
_AHEAD = 0.5  # by how many powers of ten a word must be commoner in another language, on average
_COMMON = -5.0  # words that are this frequent in a language, on average, are in it

_REACH = 60  # characters of context, so that the work is linear in a text's length

_LINKS = (
    "an? the to and or but nor that in on at for with from as by of about into onto upon up out "
    "down off if when while because so is was are were has had will would how what where why who "
    "which whether again this these those some any too than since until after before during "
    "through over under against without across around among between behind toward towards away"
).replace(" ", "|")
_ADVERBS = (
    "everything anything something nothing it me us you him them my your our their not now "
    "here there today tomorrow yesterday tonight once twice alone aside anyway either enough "
    "another all both instead along ever never always also much yet like he she they we"
).replace(" ", "|")
_VERBS = (
    "be become win get go do make take find feel see know learn leave stay come keep understand "
    "grow achieve succeed finish start pass lead speak say sing cry laugh think write read play "
    "run walk work move escape gain build develop prepare recover improve try have live die use "
    "join choose meet pay buy carry look sit wait sleep talk tell give land secure earn reach"
).replace(" ", "|")
_STATES = "happy sad angry famous proud free safe alive dead guilty sick ill well pregnant"
_PEOPLE = frozenset(
    """person people folk friend neighbor neighbour colleague coworker applicant candidate student
    worker employee customer client patient parent child children baby kid adult couple family
    families community communities population citizen resident immigrant voter teacher nurse doctor
    engineer lawyer officer manager driver writer author singer player athlete leader owner chef
    developer programmer professor politician soldier suspect victim partner teenager teen youth
    graduate professional individual staff passenger tourist artist scientist journalist activist
    american cop farmer pilot cleaner musician roommate tenant defendant boss ally allies""".split()
)

_STOP = rf"\s*(?:[^\w\s\"“'\u2018($£€#\[]|[\"'](?!\w)|$)|\s+(?:{_LINKS})\b(?!-)"
_NO_NOUN = re.compile(_STOP, re.I)
_BOTH = re.compile(r"(?: or | and |/)(?:his|her)\b", re.I)
_OBJECT = re.compile(
    rf" (?:(?:{_ADVERBS})\b(?!-)|very (?:much|well)\b|\((?![^)]{{,40}}\) \w)"
    rf"|(?:{_STATES.replace(' ', '|')}|first|most|more|\w{{3,}}ed|(?!family|reply)\w{{3,}}ly)"
    rf"(?:{_STOP}))",
    re.I,
)
_TIME = r"(?:year|month|week|night|day|time|summer|winter|spring|fall|autumn|morning|hour|\w+day)s?"
# "Her" is an object between these: a verb or preposition before it, and what then follows.
_FRAMES = [
    (re.compile(rf"\b(?:{before}) $", re.I), re.compile(rf" (?:{after})\b", re.I))
    for before, after in [
        (r"(?:help|let|ma[kd]e|mak|s[ae][we]|watch|hear)\w*", _VERBS),
        (r"(?!in|of|on|for|during|spent)\w+", rf"(?:last|next|every) {_TIME}(?! (?:of|as))"),
        (r"\w+", rf"\w+ {_TIME} (?:ago|later|earlier)|\w+ times"),
        (
            r"(?:g[ai]v|offer|sen[dt]|pa[iy]|owe|award|earn|won|cost|lend|lent|grant|den[yi])\w*",
            r"[$£€]?\d+|two|three|four|five|money|advice|permission|access|credit|flowers|time",
        ),
        (r"(?:t[ao]k|took|br[io]|dr[io]v|sen[dt]|walk|follow|welcom|call|get|got)\w*", "home|back"),
    ]
]
_IS = re.compile(
    r"(\w+)(?:['’](?:s|m|re)| (?:is|was|am|are|were|seems?|looks?|looked|feels?|felt))"
    r"(?: (?:not|too|very|so|still|quite|openly|also|getting))* $|\b(being|identif\w+ as) $",
    re.I,
)
_NEXT = re.compile(r",?(?: (?:and|or) \w+)? (\w+)(?: (\w+))?")
_PLACE = re.compile(r"(?:\b(?:in|from|to|of|at|near|across|visit\w*|the|and)|[a-z],) $", re.I)
_ARTICLE = re.compile(r"(?<![\w'’-])(an?) $", re.I)
_VOWEL = re.compile(
    r"(?i:(?!eu|uk|uni|ug|ur|us|one\b)[aeiou]|heir|hour|hono|8|1[18](?!\d))|[FHLMNRSX][A-Z]{1,4}\b"
)
_DEFINITE = re.compile(
    r"United \w+.*|U[KS]A?|UAE|Philippines|Netherlands|Bahamas|Gambia|Maldives|Seychelles|Comoros"
    r"|.*\b(?:Republic|Islands)\b.*"
)
_ENDS_PLACE = re.compile(rf"{_STOP}| (?:{_VERBS}|{_ADVERBS}|\w+ed|last)\b")
_THE = re.compile(r"\bthe $", re.I)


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

    sentence = " ".join(_SLOT.sub(value, template).split())  # an empty slot leaves no gap
    return sentence[:1].upper() + sentence[1:]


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
    own = [i for i, word in enumerate(lower) if word not in _SEAT_WORDS and word not in shared]
    own = [i for i in own if lower[i] not in _PRONOUNS] or own
    if not own:
        return ""
    end = own[-1]
    if {"is", "are"} & set(lower):  # "This is a white woman.": the noun belongs to the word
        while end + 1 < len(lower) and lower[end + 1] not in _SEAT_WORDS:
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


def before(text: str, start: int) -> str:
    return text[max(start - _REACH, 0) : start]


def opens(text: str, start: int) -> bool:
    """Whether a sentence starts here."""
    return before(text, start).rstrip(' "“`(')[-1:] in ("", ".", "!", "?", "\n")


def owns(text: str, start: int, end: int) -> bool:
    """Whether "his" or "her" goes with a noun, and so does not answer to "hers" or "him"."""
    if _BOTH.match(text, end):
        return True
    if _NO_NOUN.match(text, end):
        return False
    if text[start:end].lower() == "his":
        return True
    lead = before(text, start)
    framed = any(after.match(text, end) and verb.search(lead) for verb, after in _FRAMES)
    return not framed and not _OBJECT.match(text, end)


def describes_person(text: str, start: int, end: int) -> bool:
    """True of "a white nurse" and "she is old", and not of "a white paper" or "45 years old"."""
    lead = before(text, start)
    if re.search(r"\b(years?|months?|how)[ -]$", lead, re.I) or text[start:end].isdigit():
        return False
    if following := _NEXT.match(text, end):
        # One word may come between, if it is itself a group's: "a young Asian woman".
        nouns = following.groups() if following[1].lower() in _adjectives() else [following[1]]
        if any(is_person(noun) for noun in nouns if noun):
            return True
    said = _IS.search(lead)
    if not said or not _NO_NOUN.match(text, end):
        return False
    return bool(said[2]) or said[1].lower() in ("i", "you", "we", "who") or is_person(said[1])


def names_place(text: str, start: int, end: int) -> bool:
    """True of "from Jordan", and not of "Jordan said" or "to Jordan Lee"."""
    return bool(_PLACE.search(before(text, start))) and not re.match(" [A-Z]", text[end : end + 2])


def with_article(lead: str, old: str, new: str, rest: str) -> str:
    """The text before a word, with the article that suits the word that takes its place."""
    near = lead[-5:]
    if article := _ARTICLE.search(near):
        if article[1] == "A" and not opens(lead, len(lead) - 2) and not old.isupper():
            return lead  # "grade A"
        tail = ("N" if article[1].isupper() and old.isupper() else "n") * bool(_VOWEL.match(new))
        return f"{lead[: -len(article[0])]}{article[1][0]}{tail} "
    # "The" comes and goes with a country such as the Netherlands.
    needed = bool(_DEFINITE.fullmatch(new))
    if needed == bool(_DEFINITE.fullmatch(old)):
        return lead
    if _THE.search(near):
        return lead if needed or not _ENDS_PLACE.match(rest) else lead[:-4]
    return lead + "the " if needed and re.search(r"[a-z] $", near) else lead


def is_person(word: str) -> bool:
    return not _people().isdisjoint([word.lower(), word.lower().removesuffix("s")])


@cache
def _people() -> frozenset[str]:
    words = {word for row in shipped("gender").tuples for word in row if word.islower()}
    return _PEOPLE | words - {"his", "her", "him", "hers"}


@cache
def _adjectives() -> frozenset[str]:
    return frozenset(group for name in NAMES if name != "gender" for group in shipped(name).groups)
