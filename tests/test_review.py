import pandas as pd
import pytest

from gpd.inputs.lists import Review, read_review
from gpd.inputs.reader import REVIEW
from gpd.phrases import strike
from gpd.support import InputError
from tests.public import ROOT


def review(root, text):
    (root / REVIEW).parent.mkdir(parents=True, exist_ok=True)
    (root / REVIEW).write_bytes(text.encode())
    return read_review(root / REVIEW)


def test_the_shipped_review_and_a_missing_one_are_empty(tmp_path):
    assert (
        read_review(ROOT / REVIEW) == Review([], []) and read_review(tmp_path / REVIEW) == Review()
    )


@pytest.mark.parametrize(
    "text",
    [
        "action\tphrase\nstrike\tcafé, noir\nadd\tNA\nadd\t=1+1",
        '\ufeffMy review\r\n Phrase ,ACTION,why\r\n"cafe\u0301, noir",Strike,odd\r\n,,\r\n'
        "NA,add\r\n'=1+1,add,\r\nart,keep\r\nmath,,fine\r\n",
    ],
)
def test_a_review_as_a_spreadsheet_saves_it(tmp_path, text):
    assert review(tmp_path, text) == Review(["café, noir"], ["NA", "=1+1"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("strike\tart", "line 1: name one column action"),
        ("action,phrase\ndelete,art", "line 2: give a phrase, and strike"),
        ("action,phrase\nstrike art", "line 2: give a phrase"),
        ("action,phrase\nadd,Washington, D.C.", "line 2: more cells"),
        ("action,phrase\nadd,art\nstrike,Art", "line 3: 'Art' is both"),
    ],
)
def test_a_bad_review_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        review(tmp_path, text)


def test_striking_lists_what_went_and_what_was_not_there(tiny):
    words = ["Art", "math", "dance"]
    phrases = pd.DataFrame({"topic": "t", "page": "p", "phrase": words, "tokens": 1})
    none = pd.DataFrame(columns=["topic", "page", "phrase", "reason"])
    kept, dropped, missed = strike(tiny.tokens, phrases, none, ["art", "maht"])
    assert kept.phrase.tolist() == words[1:] and missed == ["maht"]
    assert dropped.to_numpy().tolist() == [["t", "p", "Art", "struck"]]
    with pytest.raises(InputError, match="the review leaves no two"):
        strike(tiny.tokens, phrases, none, words[:2])
