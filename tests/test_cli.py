import nbformat
import pytest

from gpd.cli import main


def test_links_prints_each_phrase_once(tmp_path, capsys):
    (tmp_path / "a.wikitext").write_text("[[Algebra|algebraic]] [[integer]]s [[Category:Maths]]")
    (tmp_path / "b.txt").write_text("integers\ntopology\n")
    main(["links", str(tmp_path / "a.wikitext"), str(tmp_path / "b.txt")])
    assert capsys.readouterr().out == "algebraic\nintegers\ntopology\n"


def test_links_names_a_missing_page_before_it_prints(tmp_path, capsys):
    (tmp_path / "b.txt").write_text("topology\n")
    with pytest.raises(SystemExit, match=r"gone\.html does not exist"):
        main(["links", str(tmp_path / "b.txt"), str(tmp_path / "gone.html")])
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("code", "cause"),
    [("raise SystemExit(0)", "exited before its last cell"), ("1 / 0", "ZeroDivisionError")],
)
def test_a_notebook_that_stops_short_fails_and_saves_nothing(tmp_path, monkeypatch, code, cause):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in (code, "2")])
    notebook.metadata.language_info = {"name": "python"}
    (tmp_path / "notebooks").mkdir()
    nbformat.write(notebook, tmp_path / "notebooks/1_links.ipynb")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=cause):
        main(["stage", "links"])
    assert not (tmp_path / "reports").exists()
