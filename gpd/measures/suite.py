"""The configured measures: run them, save their records, and read the records back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from gpd.inputs.reader import Inputs
from gpd.measures import overlap
from gpd.measures.base import Estimate, Measure, where
from gpd.measures.catalogue import ALWAYS, measure_names
from gpd.models.kinds import Kind
from gpd.models.tokens import Tokens
from gpd.support.errors import InputError, LeftOut
from gpd.support.files import read_table, write_table

NOT_APPLICABLE = "not applicable to a filter, which changes only the sentence vectors"
NO_HEAD = "the model has no trained language-model head, so it cannot fill a mask"


def measure(name: str) -> Measure:
    if name not in measure_names():
        raise InputError(f"evaluate.measures: {name} is not among {', '.join(measure_names())}")
    return import_module(f"gpd.measures.catalogue.{name}").MEASURE


@dataclass
class Evaluation:
    """One model's records."""

    split: str
    records: dict[str, pd.DataFrame]
    left_out: dict[str, str]  # measure → why
    overlap: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=overlap.COLUMNS))
    merged: bool = False  # whether the words of a row share an embedding

    def estimates(self, original: "Evaluation | None") -> dict[str, dict[str, Estimate]]:
        """Measure → metric → estimate. Without an original, those that need one are left out."""
        found = {}
        for name, records in self.records.items():
            if not (keys := measure(name).joins_original_on):
                found[name] = measure(name).summarise(records)
            elif original:
                both = records.merge(original.records[name], on=keys, suffixes=("", "_original"))
                found[name] = measure(name).summarise(both)
        return found

    def save(self, folder: Path) -> None:
        for name, table in {**self.records, "overlap": self.overlap}.items():
            write_table(folder / f"{name}.tsv", table)
        reasons = dict.fromkeys(self.records, "") | self.left_out
        index = pd.DataFrame({"measure": reasons.keys(), "reason": reasons.values()})
        write_table(
            folder / "measures.tsv", index.assign(split=self.split, merged=int(self.merged))
        )

    @classmethod
    def read(cls, folder: Path) -> "Evaluation":
        index = read_table(folder / "measures.tsv")
        reasons = dict(zip(index.measure, index.reason, strict=True))
        return cls(
            index.split[0],
            {name: read_table(folder / f"{name}.tsv") for name, why in reasons.items() if not why},
            {name: why for name, why in reasons.items() if why},
            read_table(folder / "overlap.tsv"),
            len(where(index, "merged")) > 0,
        )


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
    """Reads, downloads and checks every measure's data when it is made."""

    def __init__(self, inputs: Inputs, kind: Kind = "masked") -> None:
        self.split, wanted = (
            inputs.params.evaluate.split,
            [*ALWAYS, *inputs.params.evaluate.measures],
        )
        listed = [name for name in dict.fromkeys(wanted) if kind in measure(name).kinds]
        suited = [name for name in measure_names() if kind in measure(name).kinds]
        self.rows = [row for table in inputs.tables().values() for row in table.tuples]
        self.data: dict[str, Any] = {}
        reasons, scopes = inputs.out_of_scope(), {n: measure(n).scope for n in suited}
        self.left_out = {name: reasons[scope] for name, scope in scopes.items() if scope in reasons}
        for name in [name for name in listed if name not in self.left_out]:
            try:
                self.data[name] = measure(name).load(inputs)
            except LeftOut as reason:
                self.left_out[name] = str(reason)
        for name in suited:
            if name not in [*listed, *self.left_out]:
                why = "needs a download" if measure(name).downloads else "not listed"
                self.left_out[name] = f"{why}: add to evaluate.measures in params.yaml"

    def check(self, tokens: Tokens) -> None:
        """Refuse words that a model cannot read, which would pass for unbiased."""
        for name in (name for name in self.data if not measure(name).downloads):
            found = measure(name).parts(self.data[name])
            words = list(dict.fromkeys(text for _, kind, text in found if kind != "template"))
            for word, ids in zip(words, tokens.inner(words), strict=True):
                if not tokens.known(ids):
                    raise InputError(f"{name}: {word!r} has a token that the model does not know")

    def run(self, lm: Any, seen: pd.DataFrame | None = None) -> Evaluation:
        """`seen` has the `source` and `text` of all that a run met. Without it, no audit."""
        evaluation = Evaluation(
            self.split, {}, dict(self.left_out), merged=is_merged(lm, self.rows)
        )
        if (masked := lm.kind == "masked") and lm.lost_pooler:
            evaluation.left_out["pooler"] = (
                "the model was saved without one, so the first token stands in for the "
                "paper's pooling and seat_avg does not compare with Table 1"
            )
        no_cloze = masked and (NOT_APPLICABLE if lm.filter else NO_HEAD * lm.head_is_random)
        for name in (bar := tqdm(self.data, unit=" measures")):
            bar.set_description(name)
            if no_cloze and not measure(name).reads_vectors:
                evaluation.left_out[name] = no_cloze
            else:
                evaluation.records[name] = measure(name).score(lm, self.data[name])
        if seen is not None:
            parts = {name: measure(name).parts(self.data[name]) for name in evaluation.records}
            evaluation.overlap = overlap.audit(parts, seen)
        return evaluation
