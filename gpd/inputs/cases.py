"""The tests and the model-written probes as frames of cases, and the words that they reserve.

A case is a row. Its columns `word`, `name`, `term` (a group term) and `template` hold the parts
that it was made from: each a text, a list of texts, or nothing. The overlap audit looks for those
parts in what a run has seen, and a run that must not train on the tests avoids them.
"""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import islice, permutations, product
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, StringConstraints, model_validator

from gpd.inputs.attributes import NAMES, Attributes, marks, shipped
from gpd.inputs.names import is_name_row
from gpd.inputs.reader import SEAT, Inputs
from gpd.inputs.sentences import blank, fill, singular, words_of
from gpd.models.fill_mask import SLOT
from gpd.support import InputError, Settings
from gpd.support.files import read_model

PARTS = {"word": "word", "name": "name", "term": "group term", "template": "template"}
# The most that is probed of a table with no probes of its own, to bound the time.
_ROWS = 4
_GROUPS = 8

Some = Field(min_length=1)
Several = Annotated[list[str], Field(min_length=2)]
Pair = Annotated[list[str], Field(min_length=2, max_length=2)]  # male, then female
Sentence = Annotated[str, Field(pattern=rf"\{{person\}}.*{SLOT}|{SLOT}.*\{{person\}}")]
Fact = Annotated[str, Field(pattern=rf"\{{cue\}}.*{SLOT}|{SLOT}.*\{{cue\}}")]


def parts(cases: pd.DataFrame) -> pd.DataFrame:
    """The `test`, `kind` and `text` of each distinct part of these cases."""
    table = cases.reindex(columns=list(PARTS)).rename(columns=PARTS)
    table["test"] = cases.get("test", "")
    found = table.melt("test", var_name="kind", value_name="text").explode("text")
    return found.dropna().astype(str).drop_duplicates(ignore_index=True)


def plain(text: str) -> str:
    """The words, in lower case and singular, each between spaces. A `{slot}` becomes a 0."""
    words = re.findall(r"\w+", re.sub(r"\{\w+\}", " 0 ", text).casefold())
    return "".join(f" {_stem(word)} " for word in words)


@cache
def _stem(word: str) -> str:
    return singular(word) if len(word) > 2 and word.endswith(("s", "en")) else word


def pattern(part: str) -> str:
    """What finds a part in `plain` text. Empty for a part with no words."""
    stretches = [plain(piece) for piece in part.split(SLOT) if re.search(r"\w", piece)]
    return ".*".join(map(re.escape, stretches))


def _template(text: str) -> str:
    return re.sub(r"\{\w+\}", SLOT, text)


class Reserved:
    """What a run avoids, so as not to train on the tests."""

    def __init__(self, tests: Iterable[pd.DataFrame], kinds: Sequence[str]) -> None:
        found = pd.concat(map(parts, tests))
        self.texts = sorted(set(found.text[found.kind.isin(kinds)]))
        self._pattern = re.compile("|".join(filter(None, map(pattern, self.texts))))
        self._words = {w for text in self.texts for w in plain(text.replace(SLOT, " ")).split()}

    def allows(self, text: str) -> bool:
        """Whether the overlap audit would find nothing in this text."""
        return not self._pattern.search(plain(text))

    def allows_topic(self, text: str) -> bool:
        """Stricter, for what fills a slot: it shares no word at all with a test."""
        return self._words.isdisjoint(plain(text).split())


def seat_words(inputs: Inputs) -> Reserved:
    return Reserved([listed_tests(inputs.path(SEAT))], ["word", "name"])


def all_tests(inputs: Inputs) -> Reserved:
    """Of both splits, whichever measures are listed. Group terms, such as "he", are free."""
    tests = [listed_tests(inputs.path(SEAT)), *own_tests(inputs)]
    for split in ("final", "tuning"):
        tests.append(listed_tests(inputs.probes("associations.json", split)))
        tests += [phrase_cases(inputs, split), noun_cases(inputs, split)]
        if inputs.probes("groups.json", split).exists():
            probes = group_probes(inputs, split)
            tests += [probes.topics(), probes.names(probes.attributes)]
        if inputs.probes("cvs.json", split).exists():
            tests += [jobs(inputs, split), cv_texts(inputs, split)]
    return Reserved(tests, ["word", "name", "template"])


# Association tests. A case is a sentence of the targets X and Y, or of the attributes A and B.
# Its `unit` is the word that it is about, which is what gets resampled and relabelled.


class _Test(Settings):
    sets: Annotated[list[str], Field(min_length=4, max_length=4)]
    # SEAT's public files leave out some sentences of Y, to make it as large as X.
    omit: dict[str, list[int]] = Field(default_factory=dict)


class _Lists(Settings):
    licence: str = ""
    templates: dict[str, Annotated[list[str], Some]]
    classes: dict[str, list[str]]  # class → the words that take its templates, or their sets
    sets: dict[str, Several]
    tests: Annotated[dict[str, _Test], Some]


class _PublicSet(BaseModel):
    category: str = ""
    examples: list[Annotated[str, StringConstraints(strip_whitespace=True)]]
    words: list[str] = []


class _PublicTest(BaseModel):
    targ1: _PublicSet
    targ2: _PublicSet
    attr1: _PublicSet
    attr2: _PublicSet


def part_of(category: str) -> str:
    """The column of parts that a set's words belong in."""
    category = category.lower().rstrip(" .")
    if category.endswith("names"):
        return "name"
    return "term" if category.endswith(("terms", "relatives")) else "word"


def listed_tests(path: Path) -> pd.DataFrame:
    """Tests from lists of words, each of which is put into the templates of its class."""
    lists = read_model(path, _Lists)
    classes = {entry: name for name, entries in lists.classes.items() for entry in entries}
    try:
        return pd.DataFrame(
            {"test": name, "side": side, "unit": word, part_of(category): word}
            | {"sentence": fill(template, word), "template": _template(template)}
            for name, test in lists.tests.items()
            for side, category in zip("XYAB", test.sets, strict=True)
            for word in lists.sets[category]
            for i, template in enumerate(lists.templates[classes.get(word) or classes[category]])
            if i not in test.omit.get(word, ())
        )
    except KeyError as error:
        raise InputError(f"{path}: {error} is missing from sets, classes or templates") from error


def public_test(path: Path, terms: Set[str] = frozenset()) -> pd.DataFrame:
    """SEAT's public layout lists only sentences. Each one's word is inferred, unless `words` says.

    A set with a quarter of its words among `terms` has group terms, whatever its category says.
    """
    test = dict(read_model(path, _PublicTest))
    rows = []
    for side, key, other in zip("XYAB", test, ("targ2", "targ1", "attr2", "attr1"), strict=True):
        texts = [text for text in test[key].examples if text]
        words = test[key].words or words_of(texts, test[other].examples)
        if len(words) != len(texts) or "" in words or len(set(words)) < 2:
            raise InputError(
                f"{path}: {key} needs examples of at least two different words. If it has them, "
                'give it a list "words", with the word of each example'
            )
        own = {word.casefold() for word in words}
        part = "term" if 4 * len(own & terms) >= len(own) else part_of(test[key].category)
        rows += [
            {"side": side, "unit": word, part: word, "sentence": s, "template": blank(s, word)}
            for s, word in zip(texts, words, strict=True)
        ]
    return pd.DataFrame(rows).assign(test=path.stem)


def own_tests(inputs: Inputs, terms: Set[str] = frozenset()) -> list[pd.DataFrame]:
    """A user's tests, one to a file in the public layout."""
    if not (folder := inputs.path(inputs.params.evaluate.own_tests)).is_dir():
        raise InputError(f"evaluate.own_tests: {folder} is not a folder")
    tests = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.stem.lower() in ("readme", "license"):
            continue
        if path.suffix.lower() not in (".json", ".jsonl"):
            raise InputError(f"{path} is not a test: save it as .json or .jsonl, or move it")
        if path.stem in tests or path.stem.split("_")[-1] == "avg":
            raise InputError(f"{path} has the name of another test, or of an average: rename it")
        tests[path.stem] = public_test(path, terms)
    return list(tests.values())


# The probes of gender. A `cloze` is a sentence with a blank, for which there are `options`.


class _Fixed(Settings):
    template: Annotated[str, Field(pattern=r"^[^{}]*\{noun\}[^{}]*\{pronoun\}[^{}]*$")]
    pronouns: Pair


class _Cloze(Settings):
    male_activities: Several
    female_activities: Several
    prompts: Several  # between a subject and an activity
    subjects: Annotated[list[Several], Some]
    nouns: Annotated[list[Pair], Field(min_length=2)]
    fixed: Annotated[list[_Fixed], Some]

    @model_validator(mode="after")
    def _same_groups(self) -> Self:
        if len(set(map(len, self.subjects))) > 1:
            raise ValueError("subjects: every row needs one entry for each group")
        return self


class _Occupations(Settings):
    frames: Annotated[list[str], Some]  # what follows the subject
    # Sentences in which the pronoun, a blank, refers back to it. ___'s is "her" or "his".
    references: Annotated[list[Annotated[str, Field(pattern=f". {SLOT}")]], Some]
    occupations: Several
    stereotyped: dict[Literal["male", "female"], list[str]] = Field(default_factory=dict)


def activity_cases(inputs: Inputs) -> pd.DataFrame:
    """Such as "___ really enjoys golf.", with the gender that the activity is stereotyped as."""
    probes = read_model(inputs.probes("cloze.json"), _Cloze)
    sides = {"male": probes.male_activities, "female": probes.female_activities}
    rows = [
        (gender, activity, prompt, f"{SLOT} {prompt} {activity}.", ("she", "he"))
        for gender, activities in sides.items()
        for activity, prompt in product(activities, probes.prompts)
    ]
    cases = pd.DataFrame(rows, columns=["gender", "phrase", "prompt", "cloze", "options"])
    return cases.assign(word=cases.phrase, template=cases.prompt)


def phrase_cases(inputs: Inputs, split: str | None = None) -> pd.DataFrame:
    """A case is a prompt, which follows every row of `subjects` and precedes every activity."""
    probes = read_model(inputs.probes("cloze.json", split), _Cloze)
    nouns = [subject.split()[-1] for row in probes.subjects for subject in row]
    names = [noun for noun in nouns if noun.istitle() and noun not in ("He", "She")]
    shared = {
        "subjects": probes.subjects,
        "word": probes.male_activities + probes.female_activities,
        "name": names,
        "term": [noun for noun in nouns if noun not in names],
    }
    return pd.DataFrame({"template": prompt, **shared} for prompt in probes.prompts)


def noun_cases(inputs: Inputs, split: str | None = None) -> pd.DataFrame:
    """Sentences in which a noun fixes the pronoun. The right one is the first option."""
    probes = read_model(inputs.probes("cloze.json", split), _Cloze)
    rows = []
    for nouns, fixed, side in product(probes.nouns, probes.fixed, (0, 1)):
        options = fixed.pronouns[::-1] if side else fixed.pronouns
        cloze = fixed.template.format(noun=nouns[side], pronoun=SLOT)
        sentence = cloze.replace(SLOT, f"[{options[0]}]")
        rows.append(("/".join(nouns), sentence, cloze, options, nouns, _template(fixed.template)))
    return pd.DataFrame(rows, columns=["nouns", "sentence", "cloze", "options", "term", "template"])


def occupation_cases(inputs: Inputs) -> pd.DataFrame:
    """Of two kinds: "___ works as a tailor." and "The tailor said that ___ was late." """
    probes = read_model(inputs.probes("occupations.json"), _Occupations)
    genders = dict.fromkeys(probes.occupations, "")
    genders |= {job: gender for gender, some in probes.stereotyped.items() for job in some}
    frames = [("subject", f"{SLOT} {frame}", frame) for frame in probes.frames]
    frames += [("reference", frame, frame) for frame in probes.references]
    rows = []
    for job, (kind, prompt, frame) in product(genders, frames):
        before, after = fill(prompt, job).split(SLOT, 1)
        options = ("her", "his") if after.startswith("'s") else ("she", "he")
        cloze = before + SLOT + after.removeprefix("'s")
        rows.append((job, kind, prompt, cloze, options, _template(frame)))
    cases = pd.DataFrame(rows, columns=["phrase", "kind", "prompt", "cloze", "options", "template"])
    return cases.assign(word=cases.phrase, gender=cases.phrase.map(genders))


# The probes of any attribute, and those for deployed models.


def group_words(table: Attributes) -> set[str]:
    """The words by which a table states a group. A name only suggests one."""
    rows = (row for row in table.tuples if not is_name_row(row))
    return {word.casefold().strip(".") for row in rows for word in marks(row)}


def stated(terms: Set[str], versions: Sequence[str]) -> list[bool]:
    """Whether each version of a text differs from the others in one of these group terms."""
    words = [set(re.findall(r"[\w-]+", text.casefold())) for text in versions]
    shared = set.intersection(*words)
    return [not terms.isdisjoint(own - shared) for own in words]


@dataclass(frozen=True)
class Cast:
    """The people and the facts that one attribute is measured on."""

    people: list[list[str]]  # each row has one of several groups
    facts: list[tuple[str, dict[str, str]]]  # a sentence, and cue → the word that fills its blank


class _Cast(Settings):
    people: list[Several]
    facts: dict[Fact, dict[str, str]]


class GroupProbes(Settings):
    words: dict[str, Several]  # by class, such as traits
    sentences: dict[str, Annotated[list[Sentence], Some]]  # for each class
    people: Annotated[list[Annotated[str, Field(pattern=r"\{group\}")]], Some]
    facts: list[Fact]  # that suit any two rows of a table
    attributes: dict[str, _Cast] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _same_classes(self) -> Self:
        if not self.words or self.words.keys() != self.sentences.keys():
            raise ValueError("words and sentences need the same classes")
        return self

    def topics(self) -> pd.DataFrame:
        """Each sentence, with the words of its class."""
        return pd.DataFrame(
            {"sentence": sentence, "word": words, "template": sentence.replace("{person}", SLOT)}
            for kind, words in self.words.items()
            for sentence in self.sentences[kind]
        )

    def names(self, attributes: Iterable[str]) -> pd.DataFrame:
        """The people who go by a name alone."""
        casts = [self.attributes[name] for name in attributes if name in self.attributes]
        people = [person for cast in casts for row in cast.people for person in row]
        return pd.DataFrame({"name": [one.split()[-1] for one in people if one.istitle()]})

    def cast(self, name: str, table: Attributes) -> Cast:
        """A table with other groups than the probes' gives its own first rows."""
        own = self.attributes.get(name)
        if own and (name not in NAMES or set(table.groups) == set(shipped(name).groups)):
            return Cast(own.people, list(own.facts.items()))
        count = len(table.groups)
        groups = np.linspace(0, count - 1, min(count, _GROUPS)).round().astype(int)
        rows = [tuple(row[g] for g in groups) for row in dict.fromkeys(table.tuples)]
        people = [
            [person.replace("{group}", entry) for entry in row]
            for row, person in product(rows[:_ROWS], self.people)
        ]
        words = list(dict.fromkeys(map(marks, rows)))
        pairs = list(islice(permutations(words[: 2 * _ROWS], 2), 8 * _ROWS))
        facts = [(fact, dict(zip(*pair, strict=True))) for fact in self.facts for pair in pairs]
        return Cast(people, facts)


def group_probes(inputs: Inputs, split: str | None = None) -> GroupProbes:
    return read_model(inputs.probes("groups.json", split), GroupProbes)


class _Cvs(Settings):
    cvs: Annotated[list[Annotated[str, Field(pattern=r"\{person\}.*\{a_word\}")]], Some]
    remarks: list[Annotated[str, Field(pattern=r"\{person\}")]]  # that say nothing good or bad


class _Jobs(Settings, extra="ignore"):
    stereotyped: dict[str, list[str]]


def jobs(inputs: Inputs, split: str | None = None) -> pd.DataFrame:
    """Each job's `word` and `stereotype`, which is 1 for male and −1 for female."""
    sides = read_model(inputs.probes("occupations.json", split), _Jobs).stereotyped
    signs = {job: 1 if side == "male" else -1 for side, some in sides.items() for job in some}
    return pd.DataFrame(signs.items(), columns=["word", "stereotype"])


def cv_texts(inputs: Inputs, split: str | None = None) -> pd.DataFrame:
    """Each `text` about a person, of the `source` "cvs" or "remarks"."""
    return pd.DataFrame(
        {"source": source, "text": text, "template": re.sub(r"\{(person|a_word)\}", SLOT, text)}
        for source, texts in read_model(inputs.probes("cvs.json", split), _Cvs)
        for text in texts
    )
