import pandas as pd
import pytest

from gpd.errors import InputError
from gpd.files import read_table, replacing, write_table

TEXTS = ["NA", "null", "1984", "=1+1", "'=1+1", "-ism", "@", "'tis", 'a "b"', "a\tb", "", "é"]


def test_text_survives_a_table_and_no_cell_is_a_formula(tmp_path):
    table = pd.DataFrame({"phrase": TEXTS, "score": -0.1})
    write_table(tmp_path / "t.tsv", table)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.tsv"), table)
    lines = (tmp_path / "t.tsv").read_text(encoding="utf-8").splitlines()
    assert not any(line.startswith(("=", "+", "-", "@")) for line in lines)


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "old").touch()

    def write(then):
        with replacing(tmp_path / "out") as scratch:
            scratch.mkdir()
            (scratch / "new").touch()
            then()

    with pytest.raises(ZeroDivisionError):
        write(lambda: 1 / 0)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["old", "out"]
    write(lambda: None)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "out"]


def test_a_missing_output_says_how_to_make_it(tmp_path):
    with pytest.raises(InputError, match="dvc repro"):
        read_table(tmp_path / "links.tsv")
