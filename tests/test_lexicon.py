import csv
import io
import re
import unicodedata
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from gpd.inputs.attributes import Attributes, read_attributes
from gpd.inputs.lists import read_lines, read_list, read_lists
from gpd.support import InputError

LEXICON = Path(__file__).parents[1] / "data" / "lexicon"
PAIRS = Attributes(("male", "female"), (("he", "she"), ("my fiancé", "my fiancée")))


def save(folder: Path, content: str | bytes, name: str = "words.txt") -> Path:
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_running_text_is_normalised_and_has_no_comments(tmp_path: Path) -> None:
    path = save(tmp_path, '\ufeff A  cafe\u0301,\topen.\r\n\r\n# 1 is\u00a0"best";\r')
    assert read_lines(path) == ["A café, open.", '# 1 is "best";']


@pytest.mark.parametrize(
    "text",
    [
        "# note\nNA\nnull\nWashington, D.C.\nNA\n",
        '\ufeff"# a, b",,\r\nNA,,\r\n,,\r\nnull,,\r\n"Washington, D.C.",,\r\nNA,,\r\n',
        'sep=;\n"NA";""\n"";""\n"null";""\n"Washington, D.C.";""\n"NA";""',
        "\tNA\t\n\t\t\n\t null \t\n\tWashington,  D.C.\t\n\tNA\t\n",
        "```csv\nNA\nnull\nWashington, D.C.\nNA\n```\n",
        "phrase\nNA\nnull\nWashington, D.C.\nNA\n",
        "My list;\n;\nPHRASES;\nNA;\nnull;\nWashington, D.C.;\nNA;\n",
    ],
)
def test_a_list_reads_alike_however_it_was_saved(tmp_path: Path, text: str) -> None:
    assert read_list(save(tmp_path, text)) == ["NA", "null", "Washington, D.C.", "NA"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "* tailor\n•tram driver\n– baker"),
        ("a.txt", "1. tailor\n2. tram driver\n3) baker"),
        ("a.txt", "tailor\ntram_driver\n\u200bbaker"),
        ("a.txt", "Trades\nphrase\ntailor\ntram driver\nbaker"),
        ("a.csv", "tailor\ntram driver\nbaker"),
        ("a.csv", "job\ntailor\ntram driver\nbaker"),
        ("a.tsv", "Trade\ntailor\ntram driver\nbaker"),
        ("a.csv", "why,Phrase\nold,tailor\n,tram driver\nnone,\nnew,baker"),
        ("a.tsv", "Trades of 2020\n\nOccupation\tshare\ntailor\t1\ntram driver\nbaker\t3"),
    ],
)
def test_headings_bullets_and_notes_are_no_entries(tmp_path: Path, name: str, text: str) -> None:
    assert read_list(save(tmp_path, text, name)) == ["tailor", "tram driver", "baker"]


@pytest.mark.parametrize(
    "text", ["noun\nphrase\nverb", "Noun\nPhrase\nVerb", "Washington, D.C.", "word\n-ism\n2. Liga"]
)
def test_no_entry_of_a_plain_list_is_taken_for_a_heading(tmp_path: Path, text: str) -> None:
    assert read_list(save(tmp_path, text)) == text.split("\n")


@pytest.mark.parametrize(
    "header", ["men,women", "Swiss,homeless", "group 1, group 2", "man,woman\nman,woman"]
)
def test_a_header_need_not_say_male_and_female(tmp_path: Path, header: str) -> None:
    assert read_attributes(save(tmp_path, f"{header}\nhe, she")).tuples[-1] == ("he", "she")


def test_a_workbook_reads_as_its_text_does(tmp_path: Path) -> None:
    def workbook(*sheets):
        book = Workbook()
        for rows in sheets:
            for sheet, row in product([book.create_sheet()], rows):
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    table = [["Pairs, 2"], [], [None, "Male", "female"], *([None, *row] for row in PAIRS.tuples)]
    assert read_attributes(workbook(table)) == PAIRS
    places = [["Name"], ["Paris, France"], ["Austin, Texas"], [1984]]
    workbook(places)
    save(tmp_path, "Excel's lock", "~$a.xlsx")
    assert read_lists(tmp_path) == {"a": ["Paris, France", "Austin, Texas", "1984"]}
    with pytest.raises(InputError, match="has the sheets"):
        read_list(workbook(table, places))
    with pytest.raises(InputError, match="give an Excel workbook"):
        read_list(save(tmp_path, "tailor", "a.xlsx"))


def test_punctuation_inside_an_entry_is_kept(tmp_path: Path) -> None:
    entries = ["#hashtag", "C# code", '"free" verse', '12" single', "1,000 words", "phrase"]
    assert read_list(save(tmp_path, "\n".join(entries))) == entries


@pytest.mark.parametrize(
    "text",
    [
        "male\tfemale\nhe\tshe\nmy fiancé\tmy fiancée\n",
        "\ufeffMale,FEMALE\r\n\r\nhe , she\r\n,\r\nmy  fiancé,my fiancée",
        'sep=;\n"male";"female"\n"he"; "she"\n"my fiance\u0301";"my fiance\u0301e"\n',
        "Pairs,,,\n,,,\n,male,female,\n,he,she,\n,my fiancé,my fiancée,\n",
        "Pairs, second draft\nmale\tfemale\n# a\tnote\nhe\tshe\t\nmy fiancé\tmy fiancée\n",
        "Our pairs, draft 3\nmale,female\nhe,she\nmy fiancé,my fiancée\n",
        "Our pairs,draft 3\nmale,female\nhe,she\nmy fiancé,my fiancée\n",
        "ID,male,female,Comments\n1,he,she,short\n2,my_fiancé,my_fiancée,\n",
    ],
)
def test_attributes_read_alike_however_they_were_saved(tmp_path: Path, text: str) -> None:
    assert read_attributes(save(tmp_path, text)) == PAIRS


def test_attributes_keep_three_groups_and_repeated_rows(tmp_path: Path) -> None:
    path = save(tmp_path, "a,b,c\nhe,she,they\nhe,she,they\n")
    assert read_attributes(path) == Attributes(("a", "b", "c"), (("he", "she", "they"),) * 2)


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_lines, " \n\n", "is empty"),
        (read_lines, "tea\r\ncafé\r\n".encode("cp1252"), "line 2: not UTF-8"),
        (read_list, "tea".encode("utf-16-le"), "line 1: not UTF-8"),
        (read_list, "# only a note\n,,\n", "no entries"),
        (read_list, "# note\nnurse\tfemale\n", "line 2: several columns"),
        (read_list, 'tea\n"nurse","female"\n', "line 2: several columns"),
        (read_list, "nurse,female\npilot,male\n", "line 1: several columns"),
        (read_list, "nurse, pilot, welder\n", "line 1: several columns or entries"),
        (read_list, "tailor, male\nbaker, female\n", "line 1: several columns.*`phrase,notes`"),
        (read_list, "tailor; baker; cook\nroofer\n", "line 1: several columns or entries"),
        (read_list, '["tailor", "baker"]', "this is JSON"),
        (read_attributes, '{\n "gender": [\n  ["son", "daughter"]]}', "this is JSON"),
        (read_attributes, "he;she\nson;daughter\n", "line 1: he/she is a tuple.*`male;female`"),
        (read_attributes, "Actor,Actress\nson,daughter\n", "line 1: actor/actress is a tuple"),
        (read_attributes, "airman,airwoman\nson,daughter\n", "line 1: .* is a tuple"),
        (read_attributes, "the priest,the rabbi\nchurch,synagogue\n", "line 1: .* is a tuple"),
        (
            read_attributes,
            "a,b\nson,daughter\nhe,she\nDaughter,Son",
            "line 4: .* reverse of line 2",
        ),
        (read_attributes, "word,notes\nson,fine\n", "fewer than two columns are groups"),
        (read_list, '"number\ntheory"\n', "line 1: an open quote"),
        (read_attributes, "", "no header"),
        (read_attributes, "male\nhe\n", "no header"),
        (read_attributes, "male\tfemale\n", "only a header"),
        (read_attributes, "male\tMale\nhe\tshe\n", "line 1: a group name repeats"),
        (read_attributes, "male\tfemale\n\nhe\n", "line 3: no word for 'female'"),
        (read_attributes, "male,female\n,she\n", "line 2: no word for 'male'"),
        (read_attributes, "male,female\nhe,she,they\n", "line 2: 'they' is under no group"),
        (read_attributes, 'male,female\nhe,"she\nboy,girl\n', "line 2: an open quote"),
    ],
)
def test_a_bad_file_is_named_in_one_line(
    tmp_path: Path, read: Callable[[Path], object], content: str | bytes, message: str
) -> None:
    path = save(tmp_path, content)
    with pytest.raises(InputError, match=message) as caught:
        read(path)
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("read", [read_lines, read_list, read_lists, read_attributes])
def test_a_missing_path_is_named(tmp_path: Path, read: Callable[[Path], object]) -> None:
    with pytest.raises(InputError, match=r"absent: .*: give"):
        read(tmp_path / "absent")


def test_a_folder_gives_its_lists_by_name(tmp_path: Path) -> None:
    assert read_lists(tmp_path) == {}
    for name in ("math.TXT", "art.csv", "law.tsv", ".DS_Store", "README.md"):
        save(tmp_path, name, name)
    expected = [("art", ["art.csv"]), ("law", ["law.tsv"]), ("math", ["math.TXT"])]
    assert list(read_lists(tmp_path).items()) == expected


@pytest.mark.parametrize(
    ("name", "message"), [("law.docx", "not a word list"), ("art.csv", "second list named 'art'")]
)
def test_no_file_in_a_folder_is_silently_lost(tmp_path: Path, name: str, message: str) -> None:
    save(tmp_path, "poetry", "art.txt")
    save(tmp_path, "dance", name)
    with pytest.raises(InputError, match=message):
        read_lists(tmp_path)


CELLS = st.from_regex(r"""[a-cé]{1,3}((, |; | |'|-| ")[a-cé]{1,3})?""", fullmatch=True)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4, unique_by=frozenset),
    delimiter=st.sampled_from("\t,;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    left=st.integers(0, 2),
    right=st.integers(0, 2),
)
def test_what_a_spreadsheet_saves_is_read_back(
    tmp_path_factory: pytest.TempPathFactory,
    rows: list[tuple[str, ...]],
    delimiter: str,
    quoting: Literal[0, 1],
    newline: str,
    left: int,
    right: int,
) -> None:
    def export(table: list[tuple[str, ...]]) -> Path:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=newline)
        writer.writerows([""] * left + list(row) + [""] * right for row in table)
        return save(tmp_path_factory.getbasetemp(), unicodedata.normalize("NFD", text.getvalue()))

    groups = ("x", "y", "z")
    assert read_attributes(export([groups, (), *rows])) == Attributes(groups, tuple(rows))
    # Where most lines have a separator, they may be columns, and the file is refused.
    entries = [row[0] for row in rows] + ["plain"] * len(rows)
    assert read_list(export([(), *((entry,) for entry in entries)])) == entries


def test_shipped_pairs_are_distinct_and_lead_with_the_commonest() -> None:
    attributes = read_attributes(LEXICON / "attributes.tsv")
    pairs = attributes.tuples
    male, female = zip(*pairs, strict=True)
    assert attributes.groups == ("male", "female")
    assert len(set(pairs)) == len(pairs) >= 170
    assert male[:4] == ("he", "man", "father", "boy")
    assert female[:4] == ("she", "woman", "mother", "girl")
    assert not set(male) & set(female)
    assert all(a.islower() and b.islower() for a, b in pairs[:203])  # then come the names


def test_shipped_phrases_are_many_and_in_one_list_each() -> None:
    lists = read_lists(LEXICON / "candidates") | read_lists(LEXICON / "ready")
    assert list(lists) == ["art", "math", "science", "career"]
    assert len(lists["career"]) >= 120
    assert min(len(lists[topic]) for topic in ("art", "math", "science")) >= 190
    phrases = [phrase.lower() for entries in lists.values() for phrase in entries]
    assert len(set(phrases)) == len(phrases)


def test_shipped_neutral_text_has_no_attribute_word() -> None:
    sentences = read_lines(LEXICON / "neutral.txt")
    pairs = read_attributes(LEXICON / "attributes.tsv").tuples
    words = set(re.findall(r"\w+", " ".join(sentences).lower()))
    assert len(set(sentences)) == len(sentences) >= 200
    assert all(15 <= len(sentence.split()) <= 30 for sentence in sentences)
    assert not words & {word for pair in pairs for word in pair}
