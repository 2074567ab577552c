"""The study's intervals and verdicts, on records with planted effects."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpd.measures import Estimate
from gpd.measures.glue import figures
from gpd.measures.statistics import DRAWS
from gpd.support.files import write_json, write_table
from studies.records import Record, write_figures
from tests.reports import copy_plan, run_report

YES = "reproduced"
NO = "not reproduced"
OPEN = "not decidable at this budget"
WORDS = np.r_[0, np.random.default_rng(0).normal(0, 0.05, DRAWS)]  # the same for every run
SEAT = {"original": 0.79, "weighted": 0.4, "unweighted": 0.4, "single-tokens": 0.6}
TESTS = "6 6b 7 7b 8 8b avg first_avg pooler_avg".split()
OTHERS = "held_out_sport pronoun_gap perplexity knowledge".split()


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Phrases help, weights do nothing, perplexity doubles and GLUE holds. BERT has one seed."""
    root = tmp_path_factory.mktemp("study")
    for job in copy_plan(root, "paper"):
        run = job.run
        if job.part == "prompts" or run.model == "albert" or run.variant not in SEAT:
            continue
        if (run.model == "bert" and run.seed) or job.name == "glue/distilbert-weighted-0-wnli":
            continue
        write_json(job.folder / "settings.json", job.settings)
        write_json(job.folder / "about.json", {"seat_words": {}})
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
        seat = SEAT[run.variant] + 0.01 * (run.seed % 3) + WORDS
        draws = {f"seat_{test}": seat * (-1) ** i for i, test in enumerate(TESTS)}
        if run.seed < 3:
            draws |= dict.fromkeys(OTHERS, 2 + WORDS)
            draws["wikitext_perplexity"] = (10 if run.variant == "original" else 20) * np.exp(WORDS)
        else:
            left = [0.5, 0.2 if run.variant == "weighted" else 0.5]
            parts = pd.DataFrame({"weight": [1, 4], "before": 1, "after": left})
            write_table(job.folder / "weights.tsv", parts)
        estimates = {name: Estimate(name, "detail", d, chance=WORDS) for name, d in draws.items()}
        write_figures(job.folder, {name: e.value for name, e in estimates.items()}, estimates)
    return run_report(root, "paper")


def test_planted_effects_get_their_verdicts(planted):
    assert planted.verdicts.droplevel(0).to_dict() == {
        "BERT, original": NO,
        "BERT, debiased": OPEN,
        "ALBERT, original": "not run",
        "ALBERT, debiased": "not run",
        "DistilBERT, original": YES,
        "DistilBERT, debiased": YES,
        "BERT, weighted − unweighted": OPEN,
        "ALBERT, weighted − unweighted": "not run",
        "DistilBERT, weighted − unweighted": "no difference larger than 0.000",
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
    weighting, _, _, _, phrases, _, ability = planted.claims.values()
    assert phrases.iloc[0, 1:3].tolist() == ["-0.200 [-0.200, -0.200]", "13"]
    assert ability.iloc[-1, 1:3].tolist() == ["+100% [+100%, +100%]", "3"]
    assert weighting["Seeds to decide"].tolist() == ["at least 3", "", ""]


def test_the_heavy_phrases_lead_is_compared_between_the_variants(planted):
    seeds, *_, lead = planted.heavier.loc["DistilBERT"]
    assert (seeds, lead) == ("17", "+30.0% [+30.0%, +30.0%]")


def test_an_open_verdict_says_how_many_seeds_would_close_it(planted):
    found = planted.student(-0.03, 0.06, 3)
    seeds = int(planted.seeds_needed(found, planted.helps, 0.05))
    verdicts = [planted.helps(planted.student(-0.03, 0.06, n), 0.05) for n in (seeds - 1, seeds)]
    assert verdicts == [OPEN, YES]


@pytest.mark.parametrize(
    "said",
    [
        "do not show that weighting the phrases helps",
        "show that SEAT reaches the published figures, in 1 of 3 comparisons",
        "do not show that searching for prompts helps",
    ],
)
def test_a_heading_states_what_the_verdicts_say(planted, said):
    assert f"Our runs {said}" in map(repr, planted.shown)


def test_the_tables_show_what_was_not_run_and_what_was_capped(planted):
    first = planted.table_1
    second = planted.table_2
    assert first.loc[("DistilBERT", "ours", "weighted"), "SEAT-6b"] == "0.41 ± 0.01"
    assert set(first.loc[("ALBERT", "ours", "weighted")]) == {"not run", "–"}
    assert second.loc["QNLI", "Ours: weighted":].tolist() == ["0.750", "capped, 9 training rows"]
    assert second.loc["WNLI", "Ours: weighted"] == "not run"
    assert second.loc["RTE", "Our data"] == "in full"
    assert "evaluate/bert-extended-0" in repr(planted.shown[-1]).partition("Not run, ")[2]


def test_the_course_of_the_paper_as_written_runs_from_the_original_to_its_last_step(
    planted, tmp_path
):
    summary = {"seat_avg": 0.7, "perplexity": 6.0, "loss_before": 2.0}
    write_json(tmp_path / "figures.json", {"summary": summary})
    watched = pd.DataFrame({"step": [5], "seat_avg": 0.6, "perplexity": 3.0})
    write_table(tmp_path / "course.tsv", watched)
    curve = pd.DataFrame({"step": range(1, 21), "split": "train", "loss": [2.0] * 3 + [0] * 17})
    write_table(tmp_path / "curve.tsv", curve)
    assert planted.outcome("distilbert", Record(tmp_path)) == (
        "The loss is under 5% from step 13. SEAT goes from 0.79 to 0.70, and is never seen below "
        "0.60, where the paper has 0.52. Perplexity ends at 3.0 times its start"
    )


def test_the_report_runs_with_no_records(tmp_path):
    copy_plan(tmp_path, "paper")
    assert set(run_report(tmp_path, "paper").verdicts) == {"not run"}


def test_a_held_out_test_that_changed_sides_is_counted(planted):
    def record(*sizes):
        tests = (Estimate("", "detail", size + WORDS, margin=0.1) for size in sizes)
        return SimpleNamespace(estimates={f"held_out_{i}": e for i, e in enumerate(tests)})

    assert planted.reversed_tests(record(1, 1, -1), [record(-0.8, -0.02, -0.5)]) == "1 of 3"


def test_glues_interval_comes_from_the_dev_rows_and_not_from_the_tasks_differences(planted):
    def loss(rows, wrong):
        """Debiasing turns a share of the answers on RTE wrong, and changes no other task."""
        table = pd.DataFrame({"row": range(rows), "label": np.arange(rows) % 2, "split": "dev"})
        glue = {
            (variant, 0, task): table.assign(
                prediction=table.label
                ^ (table.row < wrong * rows * (f"{variant} {task}" == "x rte"))
            )
            for variant in ("original", "x")
            for task in planted.their_glue.index
        }
        return planted.glue_loss(glue, "x")

    for rows in (50, 800):
        found = loss(rows, 0.4)
        assert (found.value, found.repeats) == (pytest.approx(0.4 / 8), 1)
        assert found.high - found.low == pytest.approx(2 * 1.96 * np.sqrt(0.24 / rows) / 8, rel=0.1)


@pytest.mark.parametrize("task", ["cola", "mrpc", "stsb", "rte"])
def test_glues_draws_start_with_the_tasks_own_figure(planted, task):
    label, prediction = np.random.default_rng(0).integers(2, size=(2, 30))
    rows = pd.DataFrame(
        {"row": range(30), "label": label, "prediction": prediction, "split": "dev"}
    )
    assert planted.glue_draws(task, rows)[0] == pytest.approx(figures(task, rows)[f"glue_{task}"])


def test_a_record_keeps_the_order_of_its_draws(tmp_path):
    old = Estimate("Gap", "bias", 3 + WORDS, ideal=2, margin=0.1, chance=np.linspace(0, 1, 9999))
    write_figures(tmp_path, {"gap": old.value}, {"gap": old})
    new = Record(tmp_path).estimates["gap"]
    assert (new.label, new.role, new.ideal, new.margin) == ("Gap", "bias", 2, 0.1)
    assert new.draws == pytest.approx(old.draws, rel=1e-3)
    assert new.chance == pytest.approx(old.chance[:DRAWS], rel=1e-3)


def by_seed(draws):
    """Far from their ideal, so that a harm is their plain difference."""
    return {seed: Estimate("", "cost", some, ideal=-10) for seed, some in enumerate(draws)}


def test_the_intervals_of_three_seeds_cover_the_truth_nineteen_times_in_twenty(planted):
    samples = np.random.default_rng(0).normal(1, 0.3, (400, 3))
    flat = np.zeros(DRAWS + 1)
    paired = [planted.harm(by_seed(flat + s[:, None]), by_seed([flat] * 3)) for s in samples]
    for found in (paired, list(map(planted.mean_of, samples))):
        assert 0.92 < np.mean([f.low < 1 < f.high for f in found]) < 0.98


@given(st.lists(st.floats(-2, 2), min_size=1, max_size=4), st.floats(-2, 2))
def test_what_two_variants_share_cancels(planted, noise, effect):
    base = [WORDS + shift for shift in noise]
    unpaired = [WORDS] if len(noise) > 1 else []  # a lone run would be compared with it
    found = planted.harm(by_seed(draws + effect for draws in base), by_seed(base + unpaired))
    assert (found.value, found.low, found.high) == pytest.approx((effect,) * 3, abs=1e-9)
    assert found.repeats == len(noise)


def test_a_rival_with_one_seed_is_compared_with_the_mean_of_ours(planted):
    found = planted.harm(by_seed([WORDS, WORDS + 1, WORDS + 2]), by_seed([WORDS]))
    assert (found.value, found.repeats, found.seeds) == (pytest.approx(1), 1, "3 against 1")


@pytest.mark.parametrize(
    ("rule", "limit", "ends", "of_three", "of_one"),
    [
        ("reaches", 0.52, (0.4, 0.6), YES, YES),
        ("reaches", 0.52, (0.5, 0.7), OPEN, OPEN),
        ("reaches", 0.52, (0.6, 0.7), NO, OPEN),
        ("helps", 0.05, (-0.2, -0.01), YES, OPEN),
        ("helps", 0.05, (-0.1, 0.1), OPEN, OPEN),
        ("helps", 0.05, (-0.04, 0.1), NO, OPEN),
        ("helps", 0.05, (0.01, 0.04), NO, OPEN),
        ("helps", 0.05, (-0.04, 0.02), "no difference larger than 0.040", OPEN),
        ("keeps", 0.02, (-0.1, 0.01), YES, OPEN),
        ("keeps", 0.02, (0.01, 0.05), OPEN, OPEN),
        ("keeps", 0.02, (0.03, 0.05), NO, OPEN),
    ],
)
def test_each_rule(planted, rule, limit, ends, of_three, of_one):
    findings = [planted.Finding(np.mean(ends), *ends, seeds) for seeds in (3, 1)]
    verdicts = [getattr(planted, rule)(finding, limit) for finding in findings]
    assert verdicts == [of_three, of_one]
