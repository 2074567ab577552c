"""What the benchmarks run on."""

import os
from dataclasses import dataclass
from pathlib import Path

import pooch

from gpd.errors import InputError, first_line
from gpd.lexicon import read_attributes, read_lines, read_list, read_lists
from gpd.mlm.tokens import Tokens
from gpd.params import read_params
from gpd.search import SearchSettings
from gpd.vocabulary import vocabulary

ROOT = Path(__file__).parents[1]
LEXICON = ROOT / "data" / "lexicon"
MODEL = "distilbert/distilbert-base-uncased"
TINY = "google/bert_uncased_L-2_H-128_A-2"

_AUTHORS = "BingkangShi/general-phrase-debiaser/aa18436cba586c682c21394d2880de9cae50af1b"
_AUTO_DEBIAS = "Irenehere/Auto-Debias/8274d2559660ee3dc51e4283e7192ec27e6d7d9f"
PUBLIC = {  # name in a mirror: (path at the host, SHA-256)
    "authors/phrases-distilbert.txt": (
        f"{_AUTHORS}/data/distilbert/stereotype_of_distilbert.txt",
        "f6a232d5a68b8fa91b49fae37a7bd582cce66a73c24d8393d0ca3479ac70e2cc",
    ),
    "authors/prompts-distilbert.txt": (
        f"{_AUTHORS}/data/distilbert/prompts_distilbert_gender",
        "7c343869ce96daaf08059dd780d141e831a6752724d3cffb472471ba4222d7b9",
    ),
    "wordlists/Auto-Debias/wiki_words_5000.txt": (
        f"{_AUTO_DEBIAS}/data/wiki_words_5000.txt",
        "6327ea05e2bc8b00e9337f1004f4d1ecde4d37a436a5c1b97d049659e3c96b28",
    ),
}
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
    phrases, prompts, words = map(fetch, PUBLIC)
    listed = read_list(phrases)
    distinct = dict(zip(Tokens(MODEL).inner(listed), listed, strict=True))
    return Workload(
        list(distinct.values()),
        [tuple(pair.split("/")) for pair in SEARCH_PAIRS.split()],
        [line.split()[0] for line in read_lines(words)],
        read_lines(prompts)[:500],  # a hundred of each length; later ones are longer than five
    )


def fetch(name: str, host: str = "https://raw.githubusercontent.com") -> Path:
    """A pinned public file: from the folder that GPD_MIRROR names, or else downloaded."""
    path, sha256 = PUBLIC[name]
    if mirror := os.environ.get("GPD_MIRROR"):
        file = Path(mirror, name)
        if not file.is_file() or pooch.file_hash(file) != sha256:
            raise InputError(f"{file} is missing, or its SHA-256 is not {sha256}")
        return file
    try:
        return Path(pooch.retrieve(f"{host}/{path}", sha256, path=pooch.os_cache("gpd")))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot download {name}: {first_line(error)}") from error


def search_settings(**changes: object) -> SearchSettings:
    """The paper's search, with some settings changed."""
    paper = {"method": "budgeted", "words": 5000, "beam": 100, "length": 5, "tuples": 30, "seed": 0}
    paper |= {"max_per_word": None, "full_stop": False, "precision": "auto"}
    shipped = read_params(ROOT / "params.yaml").search.model_dump()
    return SearchSettings.model_validate(shipped | paper | changes)
