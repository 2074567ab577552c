import os
from pathlib import Path

import pandas as pd
import pytest

from gpd.support import InputError
from gpd.support.files import load_file, read_table, replacing, set_aside, write_table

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


@pytest.mark.parametrize("inner", ["", "inner"])
def test_two_writers_of_one_output_do_not_meet(tmp_path, inner):
    with replacing(tmp_path / "out") as first, replacing(tmp_path / "out") as second:
        for scratch, text in ((first, "first"), (second, "second")):
            (scratch / inner).parent.mkdir(exist_ok=True)
            (scratch / inner).write_text(text)
    assert (tmp_path / "out" / inner).read_text() == "first"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660)])
def test_outputs_follow_the_umask(tiny, tmp_path, umask, mode):
    usual = os.umask(umask)
    try:
        tiny.save(tmp_path / "model")
    finally:
        os.umask(usual)
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("model/*")} == {mode}


def test_finished_work_that_cannot_be_moved_is_kept_and_named(tmp_path, monkeypatch):
    def busy(*_):
        raise OSError(16, "Device or resource busy")

    monkeypatch.setattr(Path, "replace", busy)
    with pytest.raises(OSError, match="the new one is") as error, replacing(tmp_path / "a") as new:
        new.write_text("done")
    assert Path(str(error.value).rpartition(" is ")[2]).read_text() == "done"


def test_what_is_set_aside_takes_the_first_free_name_and_an_equal_copy_serves_again(tmp_path):
    path = tmp_path / "a.tsv"
    names = []
    for text in ("one", "one", "two"):
        path.write_text(text)
        names.append(set_aside(path, "earlier").name)
    assert names == ["a.earlier-1.tsv", "a.earlier-1.tsv", "a.earlier-2.tsv"]
    assert [file.read_text() for file in sorted(tmp_path.iterdir())] == ["one", "two", "two"]
    path.unlink()
    path.mkdir()
    assert set_aside(path, "earlier") == tmp_path / "a.earlier-3.tsv"
    assert not path.exists()


def test_a_projects_own_file_is_imported_afresh(tmp_path):
    path = tmp_path / "own.py"
    for value in (1, 2):
        lines = ["import dataclasses", "@dataclasses.dataclass", f"class A: x: 'int' = {value}"]
        path.write_text("\n".join(lines))
        assert load_file(path).A().x == value
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ndef f(:\n", r"own.py: SyntaxError: .*line 2"),
        ("x = 1\nimport no_such_module\n", "own.py, line 2: ModuleNotFoundError"),
        ("def f():\n    return 1 / 0\nf()\n", "own.py, line 2: ZeroDivisionError"),
        ("raise SystemExit\n", "own.py, line 1: SystemExit"),
    ],
)
def test_a_mistake_in_a_projects_own_file_is_named_with_its_line(tmp_path, source, message):
    (tmp_path / "own.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_file(tmp_path / "own.py")
