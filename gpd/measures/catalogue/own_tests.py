"""A user's association tests, in the public SEAT layout."""

from dataclasses import replace
from functools import partial

from gpd.inputs.association_tests import Tests, WordSet, parts, read_folder
from gpd.inputs.group_probes import group_words
from gpd.inputs.reader import Inputs
from gpd.measures import association
from gpd.measures.base import Measure
from gpd.support.errors import LeftOut


def load(inputs: Inputs) -> Tests:
    if not (tests := read_folder(inputs.path(folder := inputs.params.evaluate.own_tests))):
        raise LeftOut(f"none given: put files in the SEAT layout in {folder}")
    listed = set().union(*map(group_words, inputs.tables().values()))
    return {name: [_marked(one, listed) for one in sets] for name, sets in tests.items()}


def _marked(words: WordSet, listed: set[str]) -> WordSet:
    """A set with many words of the table is one of group terms, whatever its category says."""
    own = {sentence.word.casefold() for sentence in words.sentences}
    return replace(words, name="terms") if 4 * len(own & listed) >= len(own) else words


summarise = partial(association.summarise, "own", "Your tests")
MEASURE = Measure(load, association.score, summarise, parts, reads_vectors=True)
