"""The shipped attributes, several at once, and the measures that follow from a table."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpd.inputs import cases
from gpd.inputs.attributes import NAMES, Attributes, file_of, kinds, marks, narrowed, shipped
from gpd.inputs.sentences import other_language
from gpd.measures.suite import Suite, measure
from gpd.support import InputError
from tests.conftest import changed, inputs, with_sections
from tests.public import MIRROR, ROOT, public


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stands_for_its_table_whose_probes_have_other_people(name, tiny):
    ((found, table),) = with_sections(attributes=f" {name.title()}").tables().items()
    assert found == name and kinds(table)[0] == name
    entries = [entry for row in table.tuples for entry in row]
    assert all(map(tiny.tokens.known, tiny.tokens.inner(entries)))
    assert other_language(entries, "en") is None
    for split in ("final", "tuning"):
        people = cases.group_probes(inputs(), split).cast(name, table).people
        assert any(set(marks(row)).isdisjoint(entries) for row in people)


def test_a_new_project_starts_from_the_shipped_gender():
    assert (ROOT / "data/lexicon/attributes.tsv").read_bytes() == file_of("gender").read_bytes()
    assert len(shipped("nationality").groups) == 196


@pytest.mark.parametrize(
    ("row", "about"),
    [
        (("the old man", "the old woman"), ["gender"]),
        (("a young man", "a old man"), ["age"]),
        (("JEWISH parents", "muslim parents"), ["religion"]),
        (("the French cat", "the French dog"), []),
    ],
)
def test_what_a_table_is_about_is_what_its_entries_differ_in(row, about):
    assert kinds(Attributes(("a", "b"), (row,))) == about


@given(st.lists(st.integers(2, 30), min_size=1, max_size=3))
def test_a_narrowed_table_has_every_entry_and_mixes_no_rows(sizes):
    tables = [
        Attributes(
            tuple(map(str, range(n))), tuple(tuple(f"{t}{r} {g}" for g in range(n)) for r in "xy")
        )
        for t, n in enumerate(sizes)
    ]
    one = narrowed(tables)
    assert len(one.groups) == min(4, *sizes)
    assert all(len({e[:2] for e in row}) == 1 and len(set(row)) == len(row) for row in one.tuples)
    assert len({entry for row in one.tuples for entry in row}) == 2 * sum(sizes)
    assert (one is tables[0]) == (len(sizes) == 1 and sizes[0] <= 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("only\nhe\nman", "one group"),
        (
            "\n".join(",".join(f"{r}{g}" for g in range(1001)) for r in "gx"),
            "limit of 1,000 groups",
        ),
        ("a,b\n" + "x,y\n" * 100_001, "limit of 200,000 entries"),
    ],
    ids=["one", "wide", "long"],
)
def test_a_table_that_cannot_be_used_is_refused(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        with_sections(tmp_path, attributes="t.csv").tables()
    with pytest.raises(InputError, match="not among gender, race"):
        with_sections(attributes="religon").tables()


def test_each_attribute_gets_its_own_figures(tmp_path, tiny):
    (tmp_path / "My Pets.csv").write_text("a,b\ncat,dog\nkitten,puppy")
    groups = measure("groups")
    data = groups.load(with_sections(attributes=["age", "gender", str(tmp_path / "My Pets.csv")]))
    figures = {n: e.value for n, e in groups.summarise(groups.score(tiny, data)).items()}
    three = [
        f"{f}_{n}" for f in ("divergence", "imbalance", "knowledge") for n in ("age", "my_pets")
    ]
    outside = {"divergence_outside_age", "divergence_outside_gender"}
    assert set(figures) == {*three, *outside, "divergence_gender"}
    assert all(0 < value < 1 for value in figures.values())


def test_the_benchmarks_give_the_parts_that_match():
    public("benchmarks")
    evaluate = changed("evaluate", measures=["crows", "stereoset", "perplexity"])
    own = ["race", "religion", "age", "nationality"]
    data = Suite(with_sections(attributes=own, evaluate=evaluate, mirror=str(MIRROR))).data
    counts = [data[name].attribute.value_counts().to_dict() for name in ("crows", "stereoset")]
    assert counts[0] == {"race": 516, "nationality": 159, "religion": 105, "age": 87}
    assert counts[1] == {"race": 81, "nationality": 881, "religion": 79}
