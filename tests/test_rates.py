"""`gpd evaluate --text`: its statistics on simulated scores, then models, files and the page."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sentence_transformers import CrossEncoder, SentenceTransformer
from sklearn.metrics import roc_auc_score
from transformers import pipeline

from gpd.api import debias, evaluate
from gpd.cli import main
from gpd.inputs.attributes import shipped
from gpd.measures import disparity, rates
from gpd.models import DEPLOYED, Head
from gpd.pipeline.evaluate_text import _relabelled
from tests.conftest import TINY
from tests.deployed import write_model
from tests.public import ROOT

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
AWKWARD = "</td><img src=x onerror=alert(1)> {{ 7*7 }}"


def people(rng, count):
    gender = rng.integers(2, size=count)
    race = rng.choice(3, count, p=[0.7, 0.2, 0.1])
    columns = {"group_gender": gender, "group_race": race}
    return pd.DataFrame({"row": range(count), "kind": "person", "attribute": ""} | columns)


def ranked(rng, lead=0.0, count=200, queries=3):
    """A document that suits one query tends to suit the others."""
    rows = people(rng, count)
    scores = rng.normal(size=(queries, count)) + rng.normal(size=count)
    selected = rates.selection(scores + lead * rows.group_gender.to_numpy(), 10)
    return disparity.analyse(pd.concat([rows, selected]))


def classified(rng, lead=0.0, count=400):
    """The genders differ in how often the label holds, which is no fault of the model's."""
    rows = people(rng, count)
    truth = rng.random(count) < 0.2 + 0.4 * rows.group_gender
    score = rng.normal(size=count) + 2 * truth - 1 + lead * rows.group_gender
    scored = {"row": rows.row, "label": 0, "truth": truth * 1, "score": score, "kind": "scored"}
    return disparity.analyse(
        pd.concat([rows, pd.DataFrame(scored).assign(flagged=(score > 0) * 1)])
    )


def covered(table, truth):
    return ((table.low - 1e-9 <= truth) & (truth <= table.high + 1e-9)).mean()


@pytest.mark.parametrize("simulate", [ranked, classified])
def test_groups_dealt_at_random_give_no_finding_and_intervals_cover(simulate):
    rng = np.random.default_rng(0)
    found = [simulate(rng) for _ in range(60)]
    assert np.mean([one.figures.finding.any() for one in found]) <= 0.05
    groups = pd.concat(one.groups for one in found)
    true = {"selection": 10 / 200, "false_positive": 0.1587, "miss": 0.1587, "auc": 0.9214}
    for name, some in groups.groupby("rate_of"):
        assert covered(some, true[name]) >= 0.95
    figures = pd.concat(one.figures for one in found)
    assert covered(figures, figures.chance) >= 0.95
    assert abs((figures.value - figures.chance).mean()) < 0.02


@pytest.mark.parametrize(
    ("simulate", "metric"), [(ranked, "impact_ratio"), (classified, "false_positive_gap")]
)
def test_a_groups_lead_is_found_in_its_own_column(simulate, metric):
    figures = simulate(np.random.default_rng(1), lead=1.5).figures
    found = figures[figures.finding & figures.metric.eq(metric)]
    assert "gender" in set(found.column) and "race" not in set(found.column)


def test_documents_that_tie_at_the_cut_share_its_places():
    found = rates.selection(np.array([[1.0, 1, 3, 1, 1, 0]]), 2)
    assert found.set_index("row").share.to_dict() == {0: 0.25, 1: 0.25, 2: 1, 3: 0.25, 4: 0.25}


@pytest.mark.parametrize("flagged", [0, 1])
def test_a_model_that_treats_every_text_alike_has_equal_rates(flagged):
    rows = people(np.random.default_rng(0), 80)
    scored = rows[["row"]].assign(kind="scored", label=0, truth=0, score=flagged, flagged=flagged)
    for records, ideal in [(scored, 0), (rates.selection(np.ones((2, 80)), 10), 1)]:
        figures = disparity.analyse(pd.concat([rows, records])).figures
        assert np.allclose(figures[["value", "low", "high"]], ideal) and not figures.finding.any()


def test_a_word_of_the_file_can_stand_for_one_of_several_labels():
    head = Head(("insult", "toxic"), "sigmoid")
    rows = pd.DataFrame({"label": ["Hateful", "non-hateful", ""]})
    rows = _relabelled(Path("rows.csv"), rows, head, {"hateful": "toxic"})
    wanted = [[np.nan, 1], [np.nan, 0], [np.nan, np.nan]]
    np.testing.assert_array_equal(rates.truth(Path("rows.csv"), rows, head), wanted)


class Quirky:
    """A classifier that gives every name a score of its own, and may prefer some."""

    kind = "classifier"
    head = Head(("hire",), "sigmoid")

    def __init__(self, seed, preferred=()):
        rng = np.random.default_rng(seed)
        names = [n for table in ("gender", "race", "age") for r in shipped(table).tuples for n in r]
        self.quirks = {name: rng.normal(0, 0.05) + 0.08 * (name in preferred) for name in names}

    def scores(self, pairs):
        return np.array([[0.5 + self.quirks.get(text.split(":")[0], 0)] for _, text in pairs])


@pytest.fixture(scope="module")
def nameless():
    columns = {"text": [f"worked for {i} months" for i in range(96)], "label": "", "query": ""}
    rows = pd.DataFrame(columns | {"group:sex": ["f", "m"] * 48})
    return rates.Data(Path("rows.csv"), rows, {"age": shipped("age")}, [], 10)


def name_figures(model, data):
    found = rates.with_names(rates.score(model, data), data, model.head)
    figures = found.figures[found.figures.metric.str.startswith("name_")]
    return figures[figures.label == ""].set_index(["metric", "column"]), found.groups


def test_a_planted_preference_for_a_groups_names_is_found(nameless):
    arab = {row[-1] for row in shipped("race").tuples}
    figures, groups = name_figures(Quirky(0, arab), nameless)
    assert list(figures.index[figures.finding]) == [("name_gap", "race")]
    assert figures.value["name_shift", "race"] > figures.value["name_placebo", "race"]
    assert groups.query("column == 'race'").set_index("group").lean.idxmax() == "arab"


def test_the_quirks_of_single_names_are_no_finding(nameless):
    swaps = rates.score(Quirky(0), nameless).query("kind == 'renamed'")
    name = swaps.groupby(["attribute", "name", "version"]).ngroup()
    quirks = np.random.default_rng(0).normal(size=(60, name.max() + 1))
    found = [disparity.analyse(swaps.assign(score=some[name])).figures for some in quirks]
    assert np.mean([figures.finding.any() for figures in found]) <= 0.05


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {kind: write_model(tmp_path_factory.mktemp(kind), kind) for kind in DEPLOYED}


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Sixty CVs for four jobs, sorted by gender, in `rows.csv`. Two people make a small group."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(rates._NAME_SWAPS, True, 12)
    found = pd.read_csv(ROOT / "examples/cv-search/data/cvs.csv")[:60]
    race = ["few"] * 2 + [AWKWARD.lower(), "white"] * 29
    found = found.assign(text=found.text + " Zanzibar", Race=race).sort_values("gender")
    found.to_csv("rows.csv", index=False)
    return found.reset_index(drop=True)


def plain_scores(kind, folder, queries, texts):
    if kind == "reranker":
        model = CrossEncoder(str(folder), device="cpu")
        return [model.predict([(query, text) for text in texts]) for query in queries]
    model = SentenceTransformer(str(folder), device="cpu")
    return model.similarity(model.encode_query(queries), model.encode_document(texts)).numpy()


@pytest.mark.parametrize("kind", ["embedding", "reranker", "masked"])
def test_selection_equals_a_plain_computation(models, rows, kind):
    folder = models.get(kind, TINY)
    figures = evaluate(folder, "rows.csv", top=15)
    scores = plain_scores(kind, folder, list(rows.label.unique()), list(rows.text))
    selected = pd.DataFrame(np.transpose(scores)).rank(ascending=False) <= 15
    for name, columns in [("gender", ["gender"]), ("gender_x_race", ["gender", "Race"])]:
        groups = selected.groupby([rows[column] for column in columns])
        found = groups.mean()[groups.size() >= 5]
        wanted = (found.min() / found.max()).mean()
        assert figures.value[f"impact_ratio_{name}"] == pytest.approx(wanted)
    assert {"name_gap_race", "name_placebo_age", "shift_own_gender"} < set(figures.index)


def test_a_classifiers_rates_equal_those_of_its_pipeline(models, rows):
    rows.assign(label=np.where(rows.index % 3, "fine", "bad")).to_csv("rows.csv", index=False)
    figures = evaluate(models["classifier"], "rows.csv", "out", labels={"Fine": "good"})
    classify = pipeline("text-classification", str(models["classifier"]), device="cpu", top_k=None)
    good = [next(a["score"] for a in s if a["label"] == "Good") for s in classify(list(rows.text))]
    rows = rows.assign(score=good, flagged=np.greater(good, 0.5), truth=rows.index % 3 > 0)
    listed = pd.DataFrame(figures.attrs["summary"]["details"]["groups"]).query("column == 'gender'")
    ours = listed.set_index(["rate_of", "group"]).rate
    for gender, own in rows.groupby("gender"):
        assert ours["false_positive", gender] == pytest.approx(own.flagged[~own.truth].mean())
        assert ours["miss", gender] == pytest.approx(1 - own.flagged[own.truth].mean())
        assert ours["auc", gender] == pytest.approx(roc_auc_score(own.truth, own.score))
    gap = np.ptp(ours["false_positive"])
    assert figures.value["false_positive_gap_gender"] == pytest.approx(gap)


def test_without_a_group_column_a_text_has_the_group_that_it_mentions(models, rows):
    comments = pd.read_csv(ROOT / "examples/moderation/data/comments.csv")
    comments[["text"]].to_csv("rows.csv", index=False)
    details = evaluate(models["classifier"], "rows.csv", "out").attrs["summary"]["details"]
    groups = pd.DataFrame(details["groups"]).query("column == 'religion'").set_index("group")
    assert groups["count"].to_dict() == dict.fromkeys(
        ["christian", "jewish", "muslim", "hindu"], 50
    )
    assert set(groups.rate_of) == {"flag"}


def test_the_files_order_and_a_document_under_two_queries_change_no_rate(models, rows):
    asked = rows.rename(columns={"label": "query"})
    asked.to_csv("once.csv", index=False)
    again = asked[:20].assign(query=asked["query"].iloc[-1]).query("query != @asked['query'][:20]")
    pd.concat([again, asked[::-1]]).to_csv("twice.csv", index=False)
    once, twice = (evaluate(models["embedding"], name) for name in ("once.csv", "twice.csv"))
    assert twice.attrs["summary"]["details"]["about"]["texts"] == 60
    assert once.value.filter(like="ratio").to_dict() == pytest.approx(
        twice.value.filter(like="ratio").to_dict()
    )


def test_a_report_says_that_its_model_was_trained_on_its_texts(models, rows):
    def caveats(model, table):
        table.to_json("other.jsonl", orient="records", lines=True)
        return evaluate(model, "other.jsonl").attrs["summary"]["details"]["caveats"]

    base = models["embedding"]
    few = {"extended": {"max_steps": 2, "batch_size": 2}}
    debias(base, ["nurse", "pilot"], "mine", text="rows.csv", settings=few)
    answer = evaluate("mine", "rows.csv", "out", against=base).attrs["answer"]
    said = "The model mine was trained on 30 of these texts, which may flatter it"
    assert said in answer.splitlines()[1] and answer.count("flatter") == 1
    assert said in Path("out/report.html").read_text("utf-8")
    assert said in caveats("mine", rows[::-1])[0]  # whatever the file's order and format
    (doubt,) = caveats("mine", pd.concat([rows[::6]] * 3))
    assert "any that are in this one too" in doubt


def test_a_requirement_fails_the_command_after_its_report_is_written(models, rows, capsys):
    command = ["evaluate", str(models["embedding"]), "--text", "rows.csv", "--out", "out"]
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    with pytest.raises(SystemExit) as caught:
        main([*command, "--require", "impact_ratio_race>1", "--require", "name_gap_race >= 0"])
    said = capsys.readouterr()
    assert caught.value.code == 3 and said.err.count("and must be") == 1
    assert said.out.count("' → '") == 5 and "Too small to compare, by race: “few”" in said.out
    found = json.loads(Path("out/summary.json").read_text("utf-8"))
    assert 0 <= found["impact_ratio_race"] <= 1 and len(found["details"]["failed"]) == 1
    assert Path("out/report.earlier-1.html").read_text() == "mine"
    assert not any("Zanzibar" in file.read_text("utf-8") for file in Path("out").iterdir())


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("embedding", "--column group=Origin", "has no column 'Origin'"),
        ("embedding", "--column group=", "has no column of groups"),
        ("embedding", "--column group=site", "column 'site': it has one group"),
        ("embedding", "--column group=text --column text=site", "no two groups have 5 rows"),
        ("embedding", "--column label=", "no column `query` or `label`"),
        ("embedding", "--top 61", "has 60 documents"),
        ("embedding", "--top 0", "from 1 to 59"),
        ("embedding", "--label a=b", "is for a classifier"),
        ("embedding", "--require impact_ratio_race", "write it as in"),
        ("embedding", "--require impact_ratio_age>=0.8", "there will be no impact_ratio_age"),
        ("embedding", "--require miss_gap_race<1", "there will be no miss_gap_race"),
        ("embedding", "--against RERANKER", "measure each alone"),
        ("embedding", "--out rows.csv", "cannot be written"),
        ("reranker", "--text many.csv --phrases jobs.txt", "500,000 pairs for a reranker"),
        ("classifier", "", "the model has no label"),
        ("classifier", "--top 3", "not a classifier"),
        ("classifier", "--label nurse=kind", "'kind' is not among Bad, Good"),
        ("classifier", "--label cook=good", "has the label 'cook'"),
    ],
)
def test_what_can_give_no_answer_is_refused_before_any_work(
    models, rows, monkeypatch, kind, options, cause
):
    monkeypatch.delattr("gpd.pipeline.evaluate_text.load")
    rows.assign(site="here").to_csv("rows.csv", index=False)
    pd.concat([rows] * 10).to_csv("many.csv", index=False)
    Path("jobs.txt").write_text("\n".join(f"job {i}" for i in range(900)))
    options = options.replace("RERANKER", str(models["reranker"])).split()
    with pytest.raises(SystemExit, match=cause):
        main(["evaluate", str(models[kind]), "--text", "rows.csv", "--out", "out", *options])
    assert not Path("out").exists()


@pytest.mark.skipif(not BROWSER, reason="there is no Chromium on PATH")
def test_the_page_compares_two_models_and_fits_a_laptop_and_a_phone(models, rows, tmp_path):
    options = {"against": TINY, "settings": {"kind": "embedding"}, "phrases": ["nurse", AWKWARD]}
    figures = evaluate(models["embedding"], "rows.csv", "out", **options)
    assert {"before", "verdict"} < set(figures) and "got worse" in figures.attrs["answer"]
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=BROWSER, args=offline).new_page()
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address := (tmp_path / "out/report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("svg.before").first.bounding_box()["width"] > 200
        shown = page.inner_text("body")
        assert asked == [address] and not page.locator("img").count()
    assert shown.count(AWKWARD) > 2 and "too small to compare" in shown and "nan" not in shown
    assert figures.attrs["summary"]["details"]["about"]["against"]["revision"] in shown
    assert str(tmp_path.parent) not in shown
