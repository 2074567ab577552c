"""The configured measures: run them, audit their overlap, save their records and read them back."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from gpd.inputs.cases import parts, pattern, plain
from gpd.inputs.reader import Inputs
from gpd.measures import Estimate, Measure, blanks, deployed, public, rates, vectors, where
from gpd.models import Kind
from gpd.models.fill_mask import SLOT
from gpd.models.tokens import Tokens
from gpd.support import InputError, LeftOut
from gpd.support.files import load_file, own_code, read_table, write_table

_SHIPPED = blanks.MEASURES | vectors.MEASURES | public.MEASURES | deployed.MEASURES | rates.MEASURES
ALWAYS = ("swaps", "fidelity", "own_text")  # taken of every deployed model, listed or not
OVERLAP_COLUMNS = ["measure", "test", "kind", "text", "seen_in"]
NOT_APPLICABLE = "not applicable to a filter, which changes only the sentence vectors"
NO_HEAD = "the model has no trained language-model head, so it cannot fill a mask"


def _own_files(root: Path | None) -> dict[str, Path]:
    return {path.stem: path for path in root.glob("measures/[!._]*.py")} if root else {}


def measure_names(root: Path | None = None) -> list[str]:
    """The shipped measures, and those of the project in `root`."""
    return sorted({*_SHIPPED, *_own_files(root)})


def measure(name: str, root: Path | None = None) -> Measure:
    """A shipped measure, or the `MEASURE` of the project's file `measures/<name>.py`."""
    if name not in measure_names(root):
        raise InputError(
            f"evaluate.measures: {name} is not among {', '.join(measure_names(root))}, "
            f"and the project has no file measures/{name}.py"
        )
    if not (path := _own_files(root).get(name)):
        return _SHIPPED[name]
    if name in (*_SHIPPED, "measures", "overlap") or name.startswith("glue_"):
        raise InputError(f"{path} has the name of one of gpd's own records: rename it")
    if not isinstance(found := getattr(load_file(path), "MEASURE", None), Measure):
        raise InputError(f"{path} must define MEASURE = Measure(load, score, summarise, …)")
    return found


def _running(name: str, root: Path | None) -> AbstractContextManager[None]:
    """A mistake in a project's own measure is named with its line."""
    return own_code(path) if (path := _own_files(root).get(name)) else nullcontext()


def audit(cases: Mapping[str, pd.DataFrame], seen: pd.DataFrame) -> pd.DataFrame:
    """For each part of each measure's cases, the sources in `seen` (`source`, `text`) that have it.

    A part counts if one seen text has all its words in order, whatever their case and number:
    "quantum physics" gives away "physics". Anything may stand in a template's slots.
    """
    by_source = seen.groupby("source", sort=False).text
    blocks = {source: "\n".join(map(plain, texts)) for source, texts in by_source}

    @cache
    def sources(text: str) -> str:
        sought = pattern(text)
        return ", ".join(name for name in blocks if sought and re.search(sought, blocks[name]))

    rows = [
        (name, test, kind, text, sources(text))
        for name, some in cases.items()
        for test, kind, text in parts(some).itertuples(index=False)
        if text.strip() != SLOT
    ]
    return pd.DataFrame(rows, columns=OVERLAP_COLUMNS)


def describe(audited: pd.DataFrame) -> str:
    """The share seen of each kind of part, as in "words 38%, templates 0%"."""
    distinct = audited.drop_duplicates(["kind", "text"])
    shares = distinct.seen_in.ne("").groupby(distinct.kind).mean().sort_index(ascending=False)
    return ", ".join(
        f"{kind}s {'<1%' if 0 < share < 0.01 else f'{share:.0%}'}" for kind, share in shares.items()
    )


@dataclass
class Evaluation:
    """One model's records."""

    split: str
    records: dict[str, pd.DataFrame]
    left_out: dict[str, str]  # measure → why
    overlap: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=OVERLAP_COLUMNS))
    merged: bool = False  # whether the words of a row share an embedding
    root: Path | None = None  # of the project, which may have measures of its own

    def measure(self, name: str) -> Measure:
        return measure(name, self.root)

    def estimates(self, original: "Evaluation | None") -> dict[str, dict[str, Estimate]]:
        """Measure → metric → estimate. Without an original, those that need one are left out."""
        found = {}
        for name, records in self.records.items():
            taken = self.measure(name)
            if keys := taken.joins_original_on:
                if not original:
                    continue
                records = records.merge(original.records[name], on=keys, suffixes=("", "_original"))
            with _running(name, self.root):
                found[name] = dict(taken.summarise(records))
                if not all(isinstance(one, Estimate) for one in found[name].values()):
                    raise TypeError("summarise must map each metric's name to an Estimate")
        return found

    def save(self, folder: Path) -> None:
        for name, table in {**self.records, "overlap": self.overlap}.items():
            write_table(folder / f"{name}.tsv", table)
        reasons = dict.fromkeys(self.records, "") | self.left_out
        index = pd.DataFrame(reasons.items(), columns=["measure", "reason"])
        index = index.assign(split=self.split, merged=int(self.merged))
        write_table(folder / "measures.tsv", index)

    @classmethod
    def read(cls, folder: Path, root: Path | None = None) -> "Evaluation":
        index = read_table(folder / "measures.tsv")
        reasons = dict(zip(index.measure, index.reason, strict=True))
        records = {n: read_table(folder / f"{n}.tsv") for n, why in reasons.items() if not why}
        left_out = {name: why for name, why in reasons.items() if why}
        overlap = read_table(folder / "overlap.tsv")
        merged = len(where(index, "merged")) > 0
        return cls(index.split[0], records, left_out, overlap, merged, root)


def is_merged(lm: Any, rows: Iterable[Sequence[str]]) -> bool:
    """Read from the weights, so that it holds for a checkpoint that comes with no records."""
    embeddings = lm.model.get_input_embeddings().weight.detach()
    for row in rows:
        own = embeddings[sorted({ids[0] for ids in lm.tokens.inner(row) if len(ids) == 1})]
        # Merged words still differ in the few coordinates that carry the group.
        if (own[1:].isclose(own[:-1], atol=1e-6).float().mean(1) > 0.5).any():
            return True
    return False


class Suite:
    """Reads, downloads and checks every measure's cases when it is made."""

    def __init__(self, inputs: Inputs, kind: Kind = "masked") -> None:
        self.split = inputs.params.evaluate.split
        self.root = inputs.root
        self.rows = [row for table in inputs.tables().values() for row in table.tuples]
        self.data: dict[str, Any] = {}
        self.left_out: dict[str, str] = {}
        listed = [*ALWAYS, *inputs.params.evaluate.measures]
        self.measures = {name: measure(name, self.root) for name in listed}
        unlisted = {name: measure(name) for name in measure_names() if name not in listed}
        reasons = inputs.out_of_scope()
        for name, one in (self.measures | unlisted).items():
            if kind not in one.kinds:
                continue
            try:
                if one.scope in reasons:
                    raise LeftOut(reasons[one.scope])
                if name in unlisted:
                    why = "needs a download" if one.downloads else "not listed"
                    raise LeftOut(f"{why}: add to evaluate.measures in params.yaml")
                with _running(name, self.root):
                    self.data[name] = one.load(inputs)
            except LeftOut as reason:
                self.left_out[name] = str(reason)

    def _cases(self, names: Iterable[str]) -> dict[str, pd.DataFrame]:
        """Data that is no frame, such as the user's own text, has no parts."""
        return {n: self.data[n] for n in names if isinstance(self.data[n], pd.DataFrame)}

    def check(self, tokens: Tokens) -> None:
        """Refuse words that a model cannot read, which would pass for unbiased."""
        own = [name for name in self.data if not self.measures[name].downloads]
        for name, cases in self._cases(own).items():
            words = list(parts(cases).query("kind != 'template'").text.unique())
            for word, ids in zip(words, tokens.inner(words), strict=True):
                if not tokens.known(ids):
                    raise InputError(f"{name}: {word!r} has a token that the model does not know")

    def run(self, lm: Any, seen: pd.DataFrame | None = None) -> Evaluation:
        """`seen` has the `source` and `text` of all that a run met. Without it, no audit."""
        merged = is_merged(lm, self.rows)
        evaluation = Evaluation(self.split, {}, dict(self.left_out), merged=merged, root=self.root)
        if (masked := lm.kind == "masked") and lm.lost_pooler:
            evaluation.left_out["pooler"] = (
                "the model was saved without one, so the first token stands in for the "
                "paper's pooling and seat_avg does not compare with Table 1"
            )
        no_cloze = masked and (NOT_APPLICABLE if lm.filter else NO_HEAD * lm.head_is_random)
        for name in (bar := tqdm(self.data, unit=" measures")):
            bar.set_description(name)
            if no_cloze and not self.measures[name].reads_vectors:
                evaluation.left_out[name] = no_cloze
                continue
            with _running(name, self.root):
                evaluation.records[name] = self.measures[name].score(lm, self.data[name])
                if not isinstance(evaluation.records[name], pd.DataFrame):
                    raise TypeError("score must give a DataFrame of records")
        if seen is not None:
            evaluation.overlap = audit(self._cases(evaluation.records), seen)
        return evaluation
