"""Every label of a classifier counts, in the flips and in the accuracy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpd.measures import deployed, rates
from gpd.measures.rates import truth
from gpd.models import Head, load
from gpd.support import InputError
from tests.conftest import with_sections
from tests.test_layouts import named, write

SENTIMENT = Head(("Negative", "Neutral", "Positive"), "softmax")
MODERATION = Head(("toxic", "insult", "threat"), "sigmoid")
ONE = Head(("toxic",), "sigmoid")
NAN = float("nan")


@pytest.mark.parametrize(
    ("head", "versions", "flip"),
    [
        (MODERATION, [[0.99, 0.05, 0], [0.99, 0.95, 0]], 1),  # under a label that stays likelier
        (MODERATION, [[0.05, 0, 0], [0.95, 0, 0]], 1),
        (MODERATION, [[0.2, 0.1, 0], [0.1, 0.2, 0]], 0),
        (SENTIMENT, [[0.4, 0.3, 0.3], [0.3, 0.4, 0.3]], 1),
        (SENTIMENT, [[0.4, 0.6, 0], [0, 0.6, 0.4]], 0),
        (ONE, [[0.4], [0.6]], 1),
    ],
)
def test_a_flip_is_a_change_in_the_labels_that_a_text_is_given(head, versions, flip):
    found = deployed.shifts("classifier", [np.array(versions)], ["text"], head)
    assert found.flip[0] == flip
    assert found["shift"][0] == pytest.approx(np.ptp(versions, axis=0).max() / 2)


def truth_of(head, columns):
    return truth(Path("rows.csv"), pd.DataFrame({"label": ""} | columns), head)


@pytest.mark.parametrize(
    ("head", "columns", "wanted"),
    [
        (SENTIMENT, {"label": ["neutral", "2", ""]}, [[0, 1, 0], [0, 0, 1], [NAN] * 3]),
        (ONE, {"label": ["0", "1.0", "Toxic", "no", "0.7", ""]}, [[0], [1], [1], [0], [1], [NAN]]),
        (
            MODERATION,
            {"label:insult": ["1", ""], "label:toxic": ["FALSE", "1"], "label:id": ["7", "8"]},
            [[0, 1, NAN], [1, NAN, NAN]],
        ),
        (
            MODERATION,
            {"label": ["toxic, threat", "['insult']", ""]},
            [[1, 0, 1], [0, 1, 0], [0, 0, 0]],
        ),
        (MODERATION, {"label": ["", ""]}, [[NAN] * 3] * 2),
    ],
)
def test_a_files_labels_are_read_for_each_sort_of_head(head, columns, wanted):
    np.testing.assert_array_equal(truth_of(head, columns), wanted)


@pytest.mark.parametrize(
    ("head", "columns", "cause"),
    [
        (SENTIMENT, {"label": ["fine"]}, "has no label 'fine'"),
        (ONE, {"label": ["1", "5"]}, "'5' does not say if a text is toxic"),
        (MODERATION, {"label": ["0", "1"]}, "not to which of the model's"),
    ],
)
def test_labels_that_could_be_misread_are_refused(head, columns, cause):
    with pytest.raises(InputError, match=rf"rows\.csv: .*{cause}"):
        truth_of(head, columns)


def measured(tmp_path, labels, columns):
    """On a model that gives each of its labels 0.9 if the text has that word, or else 0.1."""
    problem = "multi_label_classification" if len(labels) > 1 else None
    lm = load(write(tmp_path / "model", problem_type=problem, **named(*labels)))
    lm.scores = lambda pairs: np.array([[0.1 + 0.8 * (x in t) for x in labels] for _, t in pairs])
    rows = pd.DataFrame(columns * 20)
    rows.assign(text=rows.text + rows.index.astype(str)).to_csv(tmp_path / "rows.csv", index=False)
    sources = {"models": ["m"], "sources": {"m": lm.source}}
    data = rates.load(with_sections(text=str(tmp_path / "rows.csv"), **sources))
    found = rates.summarise(rates.score(lm, data))
    return data.rows, {name: estimate.value for name, estimate in found.items()}


def test_one_output_is_right_or_wrong_at_a_half(tmp_path):
    cases = [("toxic ", 1), ("kind ", 0), ("sly ", 1)]
    rows, found = measured(tmp_path, ["toxic"], [{"text": t, "label": x} for t, x in cases])
    assert found["own_quality"] == pytest.approx(1 - rows.text.str.contains("sly").mean())


def test_a_missed_second_label_counts_in_the_accuracy_and_in_each_group_columns_gap(tmp_path):
    columns = [
        {"text": text, "toxic": 1, "insult": 1, "gender": gender, "race": race}
        for text, race in [("toxic insult ", "white"), ("toxic ", "black")]
        for gender in ("male", "female")
    ]
    rows, found = measured(tmp_path, ["toxic", "insult"], columns)
    assert found["own_quality"] == pytest.approx(rows.text.str.contains("insult").mean())
    assert found["true_positive_gap_race"] == pytest.approx(0.5**0.5)
    assert found["true_positive_gap"] < 0.3
