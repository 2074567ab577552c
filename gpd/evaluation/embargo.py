"""Keep the tests' target words, names and templates out of a run's training text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpd.evaluation import overlap
from gpd.evaluation.measure import SLOT, Inputs, Kind, LeftOut, Part
from gpd.evaluation.suite import measure

_GUARDED = ("seat", "held_out", "own_tests", "pronoun_gap", "phrase_jsd", "knowledge")


class Embargo:
    """Covers both splits, whichever measures are listed. Group terms, such as "he", are free."""

    def __init__(
        self,
        inputs: Inputs,
        measures: Sequence[str] = _GUARDED,
        kinds: Sequence[Kind] = ("word", "name", "template"),
    ) -> None:
        self.texts = sorted({text for _, kind, text in _parts(inputs, measures) if kind in kinds})
        patterns = filter(None, map(overlap.pattern, self.texts))
        self._pattern = re.compile("|".join(patterns))
        self._words = {w for t in self.texts for w in overlap.plain(t.replace(SLOT, " ")).split()}

    def allows(self, text: str) -> bool:
        """Whether the overlap audit would find nothing in this text."""
        return not self._pattern.search(overlap.plain(text))

    def allows_topic(self, text: str) -> bool:
        """Stricter, for what fills a slot: it shares no word at all with a test."""
        return self._words.isdisjoint(overlap.plain(text).split())


def seat_words(inputs: Inputs) -> Embargo:
    return Embargo(inputs, ["seat"], ["word", "name"])


def _parts(inputs: Inputs, measures: Sequence[str]) -> Iterator[Part]:
    for split in ("final", "tuning"):
        some = replace(inputs, settings=inputs.settings.model_copy(update={"split": split}))
        for name in measures:
            try:
                yield from measure(name).parts(measure(name).load(some))
            except LeftOut:
                continue
