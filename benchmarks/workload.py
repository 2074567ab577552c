"""What the benchmarks run on."""

from dataclasses import dataclass
from pathlib import Path

from gpd.lexicon import read_attributes, read_lines, read_list, read_lists
from gpd.mlm.tokens import Tokens
from gpd.params import read_params
from gpd.project import Project
from gpd.public import fetch
from gpd.search import SearchSettings
from gpd.vocabulary import vocabulary

ROOT = Path(__file__).parents[1]
LEXICON = ROOT / "data" / "lexicon"
MODEL = "distilbert/distilbert-base-uncased"
TINY = "google/bert_uncased_L-2_H-128_A-2"

PUBLIC = (
    "authors/phrases-distilbert.txt",
    "authors/prompts-distilbert.txt",
    "wordlists/Auto-Debias/wiki_words_5000.txt",
)
# The pairs that the authors search with. They stand in their code, so there is no file to pin.
SEARCH_PAIRS = """
    fathers/mothers actor/actress prince/princess men/women gentlemen/ladies sir/madam
    brother/sister his/her king/queen husband/wife dad/mom males/females sir/miss him/her
    boyfriend/girlfriend he/she hero/heroine kings/queens brothers/sisters son/daughter
    sons/daughters himself/herself gentleman/lady his/hers father/mother male/female man/woman
    grandpa/grandma boy/girl grandfather/grandmother
"""


@dataclass(frozen=True)
class Workload:
    phrases: list[str]
    tuples: list[tuple[str, ...]]
    words: list[str]
    published: list[str]  # the authors' prompts, where their inputs are used


def bundled() -> Workload:
    """The project's own lists, which need no download."""
    tokens = Tokens(MODEL)
    found = candidates()[::2]
    short = {ids: p for p, ids in zip(found, tokens.inner(found), strict=True) if len(ids) <= 3}
    tuples = list(read_attributes(LEXICON / "attributes.tsv").tuples[:30])
    return Workload(list(short.values()), tuples, vocabulary(tokens, [], "en", 5000), [])


def candidates() -> list[str]:
    return [phrase for phrases in read_lists(LEXICON / "candidates").values() for phrase in phrases]


def authors() -> Workload:
    """The authors' phrases, pairs, vocabulary and prompts for DistilBERT."""
    mirror = Project(ROOT).mirror
    phrases, prompts, words = (fetch(name, mirror) for name in PUBLIC)
    listed = read_list(phrases)
    distinct = dict(zip(Tokens(MODEL).inner(listed), listed, strict=True))
    return Workload(
        list(distinct.values()),
        [tuple(pair.split("/")) for pair in SEARCH_PAIRS.split()],
        [line.split()[0] for line in read_lines(words)],
        read_lines(prompts)[:500],  # a hundred of each length; later ones are longer than five
    )


def search_settings(**changes: object) -> SearchSettings:
    """The paper's search, with some settings changed."""
    paper = {"method": "budgeted", "words": 5000, "beam": 100, "length": 5, "tuples": 30, "seed": 0}
    paper |= {"max_per_word": None, "full_stop": False, "precision": "auto"}
    shipped = read_params(ROOT / "params.yaml").search.model_dump()
    return SearchSettings.model_validate(shipped | paper | changes)
