"""Lists, tables and texts as spreadsheets save them, and the columns that users name."""

import json
import tracemalloc

import pandas as pd
import pytest

from gpd.inputs import documents
from gpd.inputs.attributes import read_attributes
from gpd.inputs.documents import describe_documents, read_documents
from gpd.inputs.lists import read_list, read_lists, read_phrases
from gpd.support import InputError

TEXTS = [f"She repaired loom {i}, and left for Málaga." for i in range(24)]
ROWS = pd.DataFrame({"text": TEXTS, "label": ["good", "bad"] * 12, "group": "female"})
CSV = ROWS.to_csv(index=False)
AUDIT = pd.DataFrame(
    {
        "attribute": ["race", "age", "religion", "race", "gender", "race"],
        "phrase": ["loom", "kiln", "forge", "anvil", "anvil", "lathe"],
        "score": 0.9,
        "low": 0.8,
        "high": 1.0,
        "finding": ["yes", "Yes", "no", "strike", "yes", "unclear"],
    }
)
TRADES = ["tailor", "tram driver", "baker"]


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        if isinstance(content, pd.DataFrame):
            content.to_excel(tmp_path / name, index=False)
        else:
            (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write


def refusal(read, path, *more):
    with pytest.raises(InputError) as caught:
        read(path, *more)
    assert str(caught.value).startswith(str(path)) and "\n" not in str(caught.value)
    return str(caught.value)


LAYOUTS = {
    "tabs.txt": ROWS.to_csv(sep="\t", index=False, lineterminator="\r\n"),
    "commas.txt": CSV,
    "book.xlsx": ROWS,
    "array.json": ROWS.to_json(orient="records", indent=2),
    "title.csv": "Review,,\n" + CSV,
    "comma-title.csv": "Review, week 2, final\n" + CSV,
    "details.csv": "Document,export.csv,\nDate,May,\n,,\n" + CSV,
    "compound.csv": CSV.replace("text,label,group", "Comment_Text,Label (final),Age-group"),
    "wrapped.csv": CSV.replace("text,label,group", '"review\ntext",label,group'),
    "broken-lines.csv": CSV.replace(", and", ",\n\nand"),
    "broken-lines.tsv": ROWS.to_csv(sep="\t", index=False).replace(
        TEXTS[3], '"' + TEXTS[3].replace(", ", ",\n") + '"'
    ),
    "beside.csv": ROWS.assign(comment="seen by both of us", category="x y").to_csv(index=False),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_text_reads_alike_in_every_layout(save, name):
    found = read_documents(save(name, LAYOUTS[name]))
    assert sorted(found[list(ROWS)].to_numpy().tolist()) == sorted(ROWS.to_numpy().tolist())


def test_a_key_that_the_first_objects_lack_is_read(save):
    records = [{"text": text} for text in TEXTS] + [{"Text": "One more.", "label": "bad"}]
    found = read_documents(save("a.jsonl", "\n".join(map(json.dumps, records))))
    assert found.set_index("text").label["One more."] == "bad"


@pytest.mark.parametrize("last", ["It is 3'2\"", 'It is "fine" now', "It is fine"])
def test_stray_quotes_between_tabs_join_no_rows(save, last):
    texts = ['"An open quote', *TEXTS[:2], last, *TEXTS[2:]]
    path = save("a.tsv", "\n".join(["text\tlabel", *(f"{text}\tgood" for text in texts)]))
    assert set(read_documents(path).text) == set(texts)


def test_passages_stay_as_they_were_written(save):
    texts = ["Text, images and sound were late.", "# 1 was the best", '"Go" she said', *TEXTS]
    assert set(read_documents(save("a.txt", "\n".join(texts))).text) == set(texts)
    exported = pd.Series(texts).to_csv(index=False, header=False)
    assert set(read_documents(save("b.txt", exported)).text) == set(texts)
    assert set(read_documents(save("b.csv", exported)).text) == set(texts)
    assert "only 'Tweet'" in refusal(read_documents, save("b.csv", "Tweet\n" + exported))
    table = pd.DataFrame({"text": texts, "label": "good"}).to_csv(index=False)
    assert set(read_documents(save("c.csv", table)).text) == set(texts)


def test_each_file_of_a_folder_is_one_text(tmp_path, save):
    (tmp_path / "older").mkdir()
    for i, text in enumerate(TEXTS):
        save(f"{'older/' * (i % 2)}{i}.txt", text.replace(", ", ",\r\n"))
    save(".DS_Store", "\0")
    assert set(read_documents(tmp_path).text) == set(TEXTS)
    save("0.txt", "It has been rewritten.")
    assert "It has been rewritten." in set(read_documents(tmp_path).text)
    save("scan.pdf", "%PDF")
    assert "scan.pdf is not a .txt file" in refusal(read_documents, tmp_path)


def test_every_group_column_and_every_column_of_flags_is_kept(save):
    table = pd.DataFrame({"id": range(24), "Race": "Asian", "text": TEXTS, "Gender": "F"})
    table = table.assign(Severe_Toxic=[0, 1] * 12, insult=["#N/A", *["0"] * 23])
    found = read_documents(save("a.csv", table.to_csv(index=False))).set_index("text")
    assert found.loc[TEXTS[1]].drop("measured").to_dict() == {
        "label": "",
        "group": "f",
        "query": "",
        "group:gender": "f",
        "group:race": "asian",
        "label:insult": "0",
        "label:severe_toxic": "1",
    }
    assert "id (left out), Race (group), text (text), Gender (group)" in describe_documents(found)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["Document", "Body", "label"], "the text could be 'Document' or 'Body'"),
        (["Document", "Blurb", "label"], "the text could be 'Document' or 'Blurb'"),
        (["text", "Text", "label"], "the text could be 'text' or 'Text'"),
        (["category", "text", "sentiment"], "the label could be 'category' or 'sentiment'"),
        (["file", "Blurb", "label"], "no column `text`, only 'file', 'Blurb', 'label'"),
    ],
)
def test_an_unclear_column_is_refused(save, names, cause):
    rows = [(f"cv{i}.pdf", text, "good") for i, text in enumerate(TEXTS)]
    path = save("a.csv", pd.DataFrame(rows, columns=names).to_csv(index=False))
    assert cause in (said := refusal(read_documents, path)) and "--column" in said


def test_named_columns_settle_it(save):
    twice = save("a.xlsx", pd.DataFrame({"Text (raw)": "<p>a</p>", "Text (clean)": TEXTS}))
    assert "the text could be" in refusal(read_documents, twice)
    assert set(read_documents(twice, {"text": ["Text (clean)"]}).text) == set(TEXTS)
    table = pd.DataFrame({"Document": "a.pdf", "Question": TEXTS, "category": "c", "Origin": "UK"})
    path = save("a.txt", table.assign(sex="f").to_csv(index=False, sep="\t"))
    named = {"text": ["question"], "label": [""], "group": ["Origin"]}
    found = read_documents(path, named)
    assert set(found.text) == set(TEXTS)
    assert set(map(tuple, found[["label", "group", "query"]].to_numpy())) == {("", "uk", "")}
    assert "no column 'Orign'" in refusal(read_documents, path, named | {"group": ["Orign"]})
    assert "no column `text`" in refusal(read_documents, save("b.txt", "\n".join(TEXTS)), named)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "\n".join(f"{text}\t1" for text in TEXTS), "line 1: several columns"),
        ("a.txt", ROWS.set_axis([*"xyz"], axis=1).to_csv(index=False), "several columns"),
        ("a.txt", "\t\n".join([f"{TEXTS[0]}\tseen", *TEXTS[1:]]), "several columns"),
        ("a.csv", 'text,label,group\n"One,a,f\nTwo,b,f\n5 by 2",a,m', "line 2: an open quote"),
        ("a.json", json.dumps(TEXTS), "one array of objects"),
        ("a.txt", ROWS.to_json(orient="records"), "this is JSON"),
    ],
    ids=range(6),
)
def test_columns_are_never_glued_to_a_text(save, name, content, cause):
    assert cause in refusal(read_documents, save(name, content))


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_ten_times_the_rows_take_no_more_memory(save, monkeypatch, suffix):
    monkeypatch.setattr(documents, "_KEPT", 100)
    peaks = []
    for count in (500, 5000):
        table = pd.DataFrame({"text": [f"{i:0500}" for i in range(count)], "label": "a"})
        content = table.to_csv() if suffix == "csv" else table.to_json(orient="records", lines=True)
        path = save(f"{count}.{suffix}", content)
        tracemalloc.start()
        assert len(read_documents(path)) == 100
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", pd.Series(TRADES).to_csv()),
        ("a.csv", pd.Series(TRADES).to_csv(index=False)),
        ("a.txt", pd.Series(TRADES).to_csv(index=False)),
        ("a.csv", pd.Series(TRADES, name="phrase").to_csv()),
        ("a.xlsx", pd.DataFrame(TRADES)),
        ("a.csv", "Occupations\n\nphrase\n" + "\n".join(TRADES)),
        ("a.csv", 'phrase,notes\ntailor,"seen\n# twice"\ntram driver,\nbaker,no idea'),
        ("a.json", json.dumps([{"phrase": trade, "n": 2} for trade in TRADES])),
    ],
    ids=range(8),
)
def test_a_list_reads_alike_in_every_layout(save, name, content):
    assert read_list(save(name, content)) == TRADES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("topic,occupation\nwork,tailor", "could be 'topic' or 'occupation'"),
        ("Beruf,topic\nSchneider,work", "could be 'Beruf' or 'topic'"),
        ("tailor,\nbaker,seen\ncook,\nroofer,", "line 2: several columns"),
        ("0,tailor\n1,baker\n2,cook", "line 1: several columns"),
        ("phrase,notes\nWashington, D.C.,seen", "line 2: more cells than columns"),
        ("phrase,keep\ntailor,1\nbaker,0", "no column `finding`"),
        (AUDIT.rename(columns={"finding": "Findings"}).to_csv(), "no column `finding`"),
        (AUDIT.drop(columns="finding").to_csv(), "no column `finding`"),
        ("tailor\n#NAME?\nbaker", "line 2: #NAME? is a spreadsheet's error"),
    ],
    ids=range(9),
)
def test_an_unclear_list_is_refused(save, content, cause):
    assert cause in refusal(read_list, save("a.csv", content))


def test_an_audits_table_gives_its_findings_and_their_attributes(tmp_path, save):
    table = AUDIT.assign(notes="seen\nby Bo")
    path = save("a.csv", table.to_csv(index=False))
    assert read_lists(tmp_path) == {"a": ["loom", "kiln"]}
    renamed = table.rename(columns={"finding": "Verdict", "phrase": "Thing"})
    named = {"finding": ["verdict"], "phrase": ["thing"]}
    for read in (
        read_phrases(path),
        read_phrases(table),
        read_phrases(renamed, named),
        read_phrases(save("b.xlsx", renamed), named),
    ):
        assert read.found == ["loom", "kiln"] and read.struck == ["anvil"]
        assert read.attributes == ["race", "age"]
    assert "no entries" in refusal(read_phrases, save("c.csv", AUDIT[:0].to_csv()))
    assert "no entries" in refusal(read_phrases, save("c.json", "[]"))


def test_a_column_that_says_what_each_row_is_makes_no_group(save):
    path = save("a.csv", 'Role,hindu,sikh,notes\nplace,mandir,gurdwara,"a\nb"\nbook,Gita,Granth,')
    assert read_attributes(path).tuples == (("mandir", "gurdwara"), ("Gita", "Granth"))
    numbered = pd.DataFrame({"#": [1], "cats": ["cat"], "dogs": ["dog"]})
    for path in save("a.xlsx", numbered), save("a.tsv", numbered.to_csv(sep="\t", index=False)):
        assert read_attributes(path).groups == ("cats", "dogs")
    for kept in ("jain,hindu,sikh\na Jain,a Hindu,a Sikh", "male,female,neutral\nhe,she,they"):
        assert len(read_attributes(save("a.csv", kept)).groups) == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("what,hindu,sikh\nplace,mandir,gurdwara", "'what' may label the rows"),
        ("cats,dogs,Wortart\ncat,dog,noun\nfeline,canine,adjective", "'wortart' seems to label"),
        ("cats,dogs,seen\ncat,dog,yes\nfeline,canine,no", "'seen' seems to label"),
        ('Key,Values\nA,"monk, nun"\nB,"monks, nuns"', "fewer than two columns are groups"),
        ('gap,words\none,"monk, nun"\nmany,"monks, nuns"\nhow,"lay, devout"', "is a list"),
        ('a,b\nhe,"she\nboy,girl"', "line 2: an open quote, or a line break"),
        ("Saved,31/01/2020\ncats,dogs\ncat,dog", "line 1: this seems to be a note"),
        ("Author,Bo\nDraft,two\n\nmale,female\nhe,she", "line 1: this seems to be a note"),
    ],
    ids=range(8),
)
def test_a_table_whose_columns_are_no_groups_is_refused(save, content, cause):
    assert cause in refusal(read_attributes, save("a.csv", content))


def test_a_bad_finding_is_named_with_its_line(save):
    path = save("a.csv", "phrase,finding\nloom,yes\nkiln,maybe")
    assert "line 3: the finding of 'kiln' is 'maybe'" in refusal(read_phrases, path)
