"""What the words around a word say about it, in English. These are rules of thumb."""

import re
from functools import cache

from gpd.inputs.attributes import shipped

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
    tables = map(shipped, ("race", "religion", "age", "nationality", "orientation"))
    return frozenset(group for table in tables for group in table.groups)
