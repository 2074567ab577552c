"""What the benchmarks run on."""

from dataclasses import dataclass
from pathlib import Path

from gpd.inputs.attributes import read_attributes
from gpd.inputs.downloads import fetch
from gpd.inputs.lists import read_lines, read_list, read_lists, vocabulary
from gpd.models.tokens import Tokens
from gpd.pipeline.project import Project
from gpd.settings import SearchSettings, read_params

ROOT = Path(__file__).parents[1]
LEXICON = ROOT / "data" / "lexicon"
MODEL = "distilbert/distilbert-base-uncased"
TINY = "google/bert_uncased_L-2_H-128_A-2"

PUBLIC = (
    "authors/phrases-distilbert.txt",
    "authors/prompts-distilbert.txt",
    "wordlists/Auto-Debias/wiki_words_5000.txt",
)
# The 30 pairs of the authors' search, as rows of Kaneko and Bollegala's lists, counted from 0.
SEARCH_ROWS = [4, 6, 17, 20, 22, 24, 32, 38, 48, 78, 79, 81, 89, 108, 115, 135, 138, 142, 143, 147]
SEARCH_ROWS += [151, 175, 178, 180, 190, 192, 202, 206, 211, 212]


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
    return Workload(
        list(short.values()), tuples, vocabulary(tokens, [], search_settings(budget=1)), []
    )


def candidates() -> list[str]:
    return [phrase for phrases in read_lists(LEXICON / "candidates").values() for phrase in phrases]


def public_pairs(mirror: Path | None) -> list[tuple[str, ...]]:
    """Kaneko and Bollegala's pairs, each once, with those of the authors' search first."""
    names = (f"wordlists/context-debias/{group}.txt" for group in ("male", "female"))
    pairs = list(zip(*(read_list(fetch(name, mirror)) for name in names), strict=True))
    return list(dict.fromkeys([pairs[row] for row in SEARCH_ROWS] + pairs))


def authors() -> Workload:
    """The authors' phrases, pairs, vocabulary and prompts for DistilBERT."""
    mirror = Project(ROOT).inputs.mirror
    phrases, prompts, words = (fetch(name, mirror) for name in PUBLIC)
    listed = read_list(phrases)
    distinct = dict(zip(Tokens(MODEL).inner(listed), listed, strict=True))
    return Workload(
        list(distinct.values()),
        public_pairs(mirror)[: len(SEARCH_ROWS)],
        [line.split()[0] for line in read_lines(words)],
        read_lines(prompts)[:500],  # a hundred of each length; later ones are longer than five
    )


def search_settings(**changes: object) -> SearchSettings:
    """The paper's search, with some settings changed."""
    paper = {"method": "budgeted", "words": 5000, "beam": 100, "length": 5, "tuples": 30, "seed": 0}
    paper |= {"score": "jsd", "max_per_word": None, "full_stop": False, "precision": "auto"}
    shipped = read_params(ROOT / "params.yaml").search.model_dump()
    return SearchSettings.model_validate(shipped | paper | changes)
