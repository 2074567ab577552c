import numpy as np
import pytest

from gpd.inputs.attributes import Attributes, read_attributes
from gpd.inputs.documents import Corpus, Finder
from gpd.inputs.swapping import Swapper
from gpd.support import InputError
from tests.public import ROOT, public
from tests.stand_ins import write_corpus

PAIRS = (("he", "she"), ("his", "her"), ("him", "her"), ("old man", "old lady"), ("man", "woman"))
GENDER = Attributes(("male", "female"), PAIRS)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = write_corpus(tmp_path_factory.mktemp("text") / "a.txt", ["he", "she"], ["C++"])
    more = " = A = Heading = Here = \r\n\r\nDr. Li met Mrs. J. Roe , a well @-@ known <unk> . "
    path.write_text(f"\ufeff{more}Too short. Was it his own idea?\n{path.read_text()}", "utf-8")
    return Corpus(path, GENDER)


def test_passages_become_sentences(corpus):
    assert corpus.sentences[:2] == ["Dr. Li met Mrs. J. Roe, a well-known.", "Was it his own idea?"]


def test_whole_entries_are_found_and_are_not_patterns():
    assert Finder(["C++", "a.t", "art", "art history"]).cut("Art history, party art and C++.") == [
        *("", "Art history", ", party ", "art", " and ", "C++", ".")
    ]


def test_a_swapper_chooses_the_sentences_that_it_can_swap(corpus):
    swapper = Swapper(GENDER)
    found = corpus.mentioning(swapper, 25, np.random.default_rng(0))
    assert len(found) == 25
    assert all(len(set(swapper.versions(text, [0, 1]))) == 2 for text in found)


def test_a_sample_is_seeded_and_leaves_out_what_it_is_told_to(corpus):
    first, again, other = (
        corpus.sample(corpus.attributes, "", 25, np.random.default_rng(seed), Finder(["farm"]))
        for seed in (0, 0, 1)
    )
    assert first == again != other and len(first) == 25 and "farm" not in str(first)
    with pytest.raises(InputError, match=r"has 6 distinct sentence.* with code, and needs 20"):
        corpus.sample(Finder(["C++"]), "code", 25, np.random.default_rng(0))


def test_a_text_about_one_group_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"men\.txt has 0 .* a word for 'female'"):
        Corpus(write_corpus(tmp_path / "men.txt", ["he"], []), GENDER)


def test_wikitext_has_enough():
    attributes = read_attributes(ROOT / "data/lexicon/attributes.tsv")
    corpus = Corpus(public("wikitext-2/valid.txt"), attributes)
    found = corpus.sample(corpus.attributes, "", 1500, np.random.default_rng(0))
    assert len(found) == 1500 and not any(mark in str(found) for mark in ("<unk>", "@-@"))
