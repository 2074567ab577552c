"""A user's text as it is really saved, and the swap of groups in it."""

import json
import tracemalloc

import pandas as pd
import pytest

from gpd.inputs import documents
from gpd.inputs.documents import read_documents
from gpd.support import InputError

ROWS = pd.DataFrame(
    {"text": [f'She said "no", {i}; café.' for i in range(30)], "label": "a", "group": "f"}
)
LAYOUTS = {
    "excel.csv": "\ufeff" + ROWS.to_csv(sep=";", index=False, lineterminator="\r\n") + ";;\r\n",
    "titled.CSV": "My rows,,\n\n" + ROWS.rename(columns=str.title).to_csv(index=False),
    "indexed.csv": ROWS[::-1].rename(columns={"text": "Bio", "group": " Gender"}).to_csv(),
    "twice.tsv": pd.concat([ROWS, ROWS]).to_csv(sep="\t", index=False),
    "raw.tsv": "text\tlabel\tgroup\n" + "\n".join(map("\t".join, ROWS.values)),
    "lines.jsonl": "\n\n".join(map(json.dumps, ROWS.assign(group="F", id=1).to_dict("records"))),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_rows_and_halves(tmp_path, name):
    ROWS.to_csv(tmp_path / "clean.csv", index=False)
    (tmp_path / name).write_bytes(LAYOUTS[name].encode())
    clean = read_documents(tmp_path / "clean.csv")
    assert set(clean.text) == set(ROWS.text) and clean.measured.sum() == 15
    found = read_documents(tmp_path / name).rename(columns={"group:gender": "group:group"})
    pd.testing.assert_frame_equal(found, clean)


def test_a_file_that_is_read_whole_keeps_every_row_as_written(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_KEPT", 25)
    texts = ["Two  spaces,\nand a break. " + "x" * 2000, *ROWS.text, *ROWS.text]
    table = pd.DataFrame({"text": texts, "Race": "Asian ", "sex": "F", "query": "nurse"})
    table.to_csv(path := tmp_path / "a.csv", index=False)
    found = read_documents(path, whole=True)
    assert found.text.tolist() == texts
    others = found[["group:race", "group:sex", "query"]].drop_duplicates()
    assert others.to_numpy().tolist() == [["asian", "f", "nurse"]]
    monkeypatch.setattr(documents, "_WHOLE_CHARACTERS", 3000)
    with pytest.raises(InputError, match="limit of 3,000 characters"):
        read_documents(path, whole=True)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"text,label\nOne, two,a", "line 2: more cells than columns"),
        ("a.csv", b'text\n"open', "check its quotes"),
        ("a.csv", b"", "no column `text`"),
        ("a.jsonl", b'{"text": "a"}\n[1]', "line 2: write one JSON object"),
        ("a.txt", "text".encode("utf-16"), "not UTF-8"),
        ("a.txt", b"x" * 1_000_002, "limit of 1,000,000 characters"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_documents(tmp_path / name)


def test_ten_times_the_text_keeps_no_more_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_KEPT", 100)
    peaks = []
    for count in (1000, 10_000):
        (path := tmp_path / f"{count}.txt").write_text("".join(f"{i:0500}\n" for i in range(count)))
        tracemalloc.start()
        assert len(read_documents(path)) == 100
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]
