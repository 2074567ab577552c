import shutil
from html import unescape

import pytest
from huggingface_hub import ModelCard
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gpd.api import debias
from gpd.models.masked import MaskedLM
from gpd.report.card import plain
from tests.conftest import TINY, changed, with_sections
from tests.public import ROOT

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


@given(st.text("ab1 \\`*_[]()<>&|$~!#:;={}", max_size=12))
@example("![a](b) _c_ `d` <i>&lt;")
def test_any_text_stays_text_in_a_cell_of_the_card(text):
    html = MARKDOWN.render(f"| x {plain(text)} y |\n|---|")
    cell = html.partition("<th>")[2].partition("</th>")[0]
    assert unescape(cell) == f"x {text} y" and "<" not in cell and "$" not in plain(text)


@pytest.mark.parametrize(
    ("row", "language", "left_out"),
    [
        (("He", "She"), "en", set()),
        (("the woman", "the man", "the person"), "en-GB", set()),
        (("young man or woman", "old man or woman"), "en", {"gender"}),
        (("er", "sie"), "de", {"gender", "english"}),
    ],
)
def test_the_groups_and_the_language_decide_which_measures_apply(tmp_path, row, language, left_out):
    (tmp_path / "a.tsv").write_text("\t".join("xyz"[: len(row)]) + "\n" + "\t".join(row))
    inputs = with_sections(
        tmp_path, attributes="a.tsv", search=changed("search", language=language)
    )
    assert inputs.out_of_scope().keys() == left_out


def test_a_card_tells_what_ran_and_nothing_of_this_machine(tmp_path):
    MaskedLM(TINY).save(base := tmp_path / "my-bert")
    (base / "README.md").write_text("---\nlanguage: [en, de, fr]\nlicense: mit\n---\n")
    (tmp_path / "people.csv").write_text("male,female\nhe,she\nman,woman")
    shutil.copy(ROOT / "data/lexicon/neutral.txt", tmp_path / "mine.txt")
    perplexity = {"text": tmp_path / "mine.txt", "passes": 1}
    settings = {
        "attributes": tmp_path / "people.csv",
        "extended": {"max_steps": 4, "batch_size": 2},
        "evaluate": {"measures": ["perplexity", "own_tests"], "perplexity": perplexity},
    }
    debias(base, ["nurse", "bus driver"], tmp_path / "out", settings=settings)
    card = ModelCard.load(tmp_path / "out/README.md")
    assert card.text.strip().startswith("# my-bert, debiased for gender\n")
    assert card.data.language == ["en", "de", "fr"]
    assert tmp_path.name not in card.content and str(ROOT) not in card.content
    assert '"mine.txt"' in card.text and '"max_steps": 4' in card.text
    for unused in ("own_tests", "stereoset", "beam", "per_seed", "prompts", "held_out_items"):
        assert unused not in card.text
