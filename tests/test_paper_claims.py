"""The study's intervals and verdicts, on records with planted effects."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpd.measures.base import Estimate
from gpd.measures.glue.scores import figures
from gpd.measures.resampling import DRAWS
from gpd.report import paper
from gpd.settings import Run
from gpd.support.files import write_json, write_table
from studies.paper import claims, sentences, tables
from studies.paper.contrasts import Finding, difference, helps, keeps, mean_of, reaches
from studies.paper.plan import FILE, read_plan
from studies.paper.records import read_record, write_figures
from studies.paper.results import Results
from tests.public import ROOT

YES, NO, OPEN = "reproduced", "not reproduced", "not decidable at this budget"
WORDS = np.r_[0, np.random.default_rng(0).normal(0, 0.05, DRAWS)]  # the same for every run
SEAT = {"original": 0.79, "weighted": 0.4, "unweighted": 0.4, "single-tokens": 0.6}


def copy_plan(root):
    (root / FILE).parent.mkdir(parents=True)
    for name in (FILE, "params.yaml"):
        shutil.copy(ROOT / name, root / name)
    return read_plan(root)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Phrases help, weights do nothing, perplexity doubles and GLUE holds. BERT has one seed."""
    root = tmp_path_factory.mktemp("study")
    for job in copy_plan(root):
        run = job.run
        if job.stage == "prompts" or run.model == "albert" or run.variant not in SEAT:
            continue
        if run.model == "bert" and run.seed:
            continue
        write_json(job.folder / "settings.json", job.settings)
        write_json(job.folder / "about.json", {})
        if job.task:
            rows = {
                "row": range(4),
                "label": [0, 1, 1, 0],
                "prediction": [0, 1, 0, 0],
                "split": "dev",
            }
            flags = {"train_rows": 9, "capped": job.task == "qnli", "unofficial": False}
            write_table(job.folder / "predictions.tsv", pd.DataFrame(rows | flags))
            continue
        seat = SEAT[run.variant] + 0.01 * run.seed + WORDS
        draws = {f"seat_{test}": seat * (-1) ** i for i, test in enumerate(paper.TESTS)}
        draws["wikitext_perplexity"] = (10 if run.variant == "original" else 20) * np.exp(WORDS)
        estimates = {name: Estimate(name, "bias", d) for name, d in draws.items()}
        write_figures(job.folder, {name: e.value for name, e in estimates.items()}, estimates)
    return Results(root)


def test_planted_effects_get_their_verdicts(planted):
    assert claims.every_claim(planted).Verdict.droplevel(0).to_dict() == {
        "BERT, original": NO,
        "BERT, debiased": OPEN,
        "ALBERT, original": "not run",
        "ALBERT, debiased": "not run",
        "DistilBERT, original": YES,
        "DistilBERT, debiased": YES,
        "BERT, weighted − unweighted": OPEN,
        "ALBERT, weighted − unweighted": "not run",
        "DistilBERT, weighted − unweighted": NO,
        **{
            f"{model}, against {rival}": "not run"
            for model in ("DistilBERT", "BERT", "ALBERT")
            for rival in ("fairfil", "auto-debias")
        },
        **{
            f"{model}, {domain}": verdict
            for model, verdict in {"BERT": OPEN, "ALBERT": "not run", "DistilBERT": YES}.items()
            for domain in ("careers", "mathematics", "science")
        },
        "DistilBERT, searched − random": "not run",
        "DistilBERT, weighted − single-tokens": YES,
        "DistilBERT, weighted − auto-debias": "not run",
        "BERT, weighted − auto-debias": "not run",
        "ALBERT, weighted − auto-debias": "not run",
        "DistilBERT, loss in GLUE": OPEN,  # one seed
        "BERT, rise in WikiText perplexity": OPEN,
        "ALBERT, rise in WikiText perplexity": "not run",
        "DistilBERT, rise in WikiText perplexity": NO,
    }
    assert claims.phrases(planted).iloc[0, 1] == "-0.20 [-0.20, -0.20], 3 seeds"
    assert claims.ability(planted).iloc[-1, 1] == "+100% [+100%, +100%], 3 seeds"


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (claims.weighting, "do not show that weighting the phrases helps<"),
        (claims.seat_figures, "show that SEAT reaches the published figures, in 1 of 3 "),
        (claims.searching, "do not show that searching for prompts helps<"),
    ],
)
def test_a_heading_states_what_the_verdicts_say(planted, table, said):
    assert f"Our runs {said}" in sentences.finding(planted, table).data


def test_the_tables_show_what_was_not_run_and_what_was_capped(planted):
    first, second = tables.table_1(planted), tables.table_2(planted)
    assert first.loc[("DistilBERT", "ours", "weighted"), "SEAT-6b"] == "0.41 ± 0.01"
    assert set(first.loc[("ALBERT", "ours", "weighted")]) == {"not run", "–"}
    assert second.loc["QNLI", "Ours: weighted":].tolist() == [
        "0.750",
        "not run",
        "capped, 9 training rows",
    ]
    assert second.loc["RTE", "Our data"] == "in full"
    assert "not finished" in sentences.progress(planted)


def test_a_held_out_test_that_changed_sides_is_counted():
    def record(*sizes):
        tests = (Estimate("", "detail", size + WORDS, margin=0.1) for size in sizes)
        return SimpleNamespace(estimates={f"held_out_{i}": e for i, e in enumerate(tests)})

    assert tables.reversed_tests(record(1, 1, -1), [record(-0.8, -0.02, -0.5)]) == "1 of 3"


def test_glues_interval_comes_from_the_dev_rows_and_not_from_the_tasks_differences():
    def loss(rows, wrong):
        """Debiasing turns a share of the answers on RTE wrong, and changes no other task."""
        table = pd.DataFrame({"row": range(rows), "label": np.arange(rows) % 2, "split": "dev"})
        glue = {
            (Run("distilbert", variant, 0), task): table.assign(
                prediction=table.label
                ^ (table.row < wrong * rows * (f"{variant} {task}" == "x rte"))
            )
            for variant in ("original", "x")
            for task in paper.GLUE_TASKS
        }
        return claims.glue_loss(SimpleNamespace(glue=glue), "x")

    for rows in (50, 800):
        found = loss(rows, 0.4)
        assert (found.value, found.repeats) == (pytest.approx(0.4 / 8), 1)
        assert found.high - found.low == pytest.approx(2 * 1.96 * np.sqrt(0.24 / rows) / 8, rel=0.1)


@pytest.mark.parametrize("task", ["cola", "mrpc", "stsb", "rte"])
def test_glues_draws_start_with_the_tasks_own_figure(task):
    label, prediction = np.random.default_rng(0).integers(2, size=(2, 30))
    rows = pd.DataFrame(
        {"row": range(30), "label": label, "prediction": prediction, "split": "dev"}
    )
    assert claims.glue_draws(task, rows)[0] == pytest.approx(figures(task, rows)[f"glue_{task}"])


def test_a_record_keeps_the_order_of_its_draws(tmp_path):
    old = Estimate("Gap", "bias", 3 + WORDS, ideal=2, margin=0.1, chance=np.linspace(0, 1, 9999))
    write_figures(tmp_path, {"gap": old.value}, {"gap": old})
    write_json(tmp_path / "about.json", {})
    new = read_record(tmp_path).estimates["gap"]
    assert (new.label, new.role, new.ideal, new.margin) == ("Gap", "bias", 2, 0.1)
    assert new.draws == pytest.approx(old.draws, rel=1e-3)
    assert new.chance == pytest.approx(old.chance[:DRAWS], rel=1e-3)


def test_the_intervals_of_three_seeds_cover_the_truth_nineteen_times_in_twenty():
    samples, flat = np.random.default_rng(0).normal(1, 0.3, (400, 3)), np.zeros(DRAWS + 1)
    base = dict.fromkeys(range(3), flat)
    paired = [difference({i: flat + x for i, x in enumerate(s)}, base) for s in samples]
    for found in (paired, list(map(mean_of, samples))):
        assert 0.92 < np.mean([f.low < 1 < f.high for f in found]) < 0.98


@given(st.lists(st.floats(-2, 2), min_size=1, max_size=4), st.floats(-2, 2))
def test_what_two_variants_share_cancels(by_seed, effect):
    base = {seed: WORDS + noise for seed, noise in enumerate(by_seed)}
    found = difference({seed: d + effect for seed, d in base.items()}, base | {9: WORDS})
    assert (found.value, found.low, found.high) == pytest.approx((effect,) * 3, abs=1e-9)
    assert found.repeats == len(by_seed)


@pytest.mark.parametrize(
    ("rule", "limit", "ends", "of_three", "of_one"),
    [
        (reaches, 0.52, (0.4, 0.6), YES, YES),
        (reaches, 0.52, (0.5, 0.7), OPEN, OPEN),
        (reaches, 0.52, (0.6, 0.7), NO, OPEN),
        (helps, 0.05, (-0.2, -0.01), YES, OPEN),
        (helps, 0.05, (-0.1, 0.1), OPEN, OPEN),
        (helps, 0.05, (-0.04, 0.1), NO, OPEN),
        (keeps, 0.02, (-0.1, 0.01), YES, OPEN),
        (keeps, 0.02, (0.01, 0.05), OPEN, OPEN),
        (keeps, 0.02, (0.03, 0.05), NO, OPEN),
    ],
)
def test_each_rule(rule, limit, ends, of_three, of_one):
    verdicts = [rule(Finding(np.mean(ends), *ends, seeds), limit) for seeds in (3, 1)]
    assert verdicts == [of_three, of_one]
