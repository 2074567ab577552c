"""The tests' words, names and templates, for a run that must not train on them."""

import re
from collections.abc import Iterable, Sequence

from gpd.inputs import association_tests, cvs, group_probes, probes
from gpd.inputs.parts import SLOT, Kind, Part, pattern, plain
from gpd.inputs.reader import SEAT, Inputs


class Reserved:
    def __init__(self, parts: Iterable[Part], kinds: Sequence[Kind]) -> None:
        self.texts = sorted({text for _, kind, text in parts if kind in kinds})
        self._pattern = re.compile("|".join(filter(None, map(pattern, self.texts))))
        self._words = {w for text in self.texts for w in plain(text.replace(SLOT, " ")).split()}

    def allows(self, text: str) -> bool:
        """Whether the overlap audit would find nothing in this text."""
        return not self._pattern.search(plain(text))

    def allows_topic(self, text: str) -> bool:
        """Stricter, for what fills a slot: it shares no word at all with a test."""
        return self._words.isdisjoint(plain(text).split())


def seat_words(inputs: Inputs) -> Reserved:
    tests = association_tests.read_lists(inputs.path(SEAT))
    return Reserved(association_tests.parts(tests), ["word", "name"])


def all_tests(inputs: Inputs) -> Reserved:
    """Of both splits, whichever measures are listed. Group terms, such as "he", are free."""
    found = [
        association_tests.read_lists(inputs.path(SEAT)),
        association_tests.read_folder(inputs.path(inputs.params.evaluate.own_tests)),
    ]
    parts: list[Part] = []
    for split in ("final", "tuning"):
        found.append(association_tests.read_lists(inputs.probes("associations.json", split)))
        if inputs.probes("groups.json", split).exists():
            parts += (probed := group_probes.load(inputs, split)).parts()
            parts += group_probes.names(probed, probed.attributes)
        if inputs.probes("cvs.json", split).exists():
            parts += cvs.load(inputs, split).parts()
        cloze = probes.load(inputs, split)
        parts += [*cloze.activity_parts(), *cloze.subject_parts(), *cloze.noun_parts()]
    parts += [part for tests in found for part in association_tests.parts(tests)]
    return Reserved(parts, ["word", "name", "template"])
