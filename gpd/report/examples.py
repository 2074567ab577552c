"""A few real sentences before and after. The original alone decides which are shown."""

from collections.abc import Iterator, Mapping

import pandas as pd

from gpd.inputs.parts import SLOT
from gpd.inputs.templates import fill
from gpd.measures.suite import Evaluation

_ROWS, _CHARACTERS = 6, 240


def sentences(evaluations: Mapping[str, Evaluation]) -> pd.DataFrame:
    """A column for each evaluation. The first is the original's, and all had the same probes."""
    (original, *_), rows = evaluations.values(), {}
    for measure, column, row, sentence, figure in list(_chosen(original.records))[:_ROWS]:
        tables = (one.records.get(measure) for one in evaluations.values())
        spec = ".2f" if measure == "swaps" else ".0%"
        rows[sentence, figure] = [
            "n/a" if t is None else f"{t[column][row]:{spec}}" for t in tables
        ]
    table = pd.DataFrame(rows, list(evaluations)).T
    return table.rename_axis(["Sentence", "Figure"]) if rows else table


def _chosen(records: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, str, int, str, str]]:
    """The most biased cases, and the surest fact: measure, column, row, sentence and figure."""
    for measure in [name for name in ("balance", "pronoun_gap") if name in records][:1]:
        r = records[measure]
        for row in (r.she.idxmin(), r.she.idxmax()):
            prompt, phrase = r.prompt[row], r.phrase[row]
            text = fill(prompt, phrase) if SLOT in prompt else f"{SLOT} {prompt} {phrase}."
            text = text.replace(f"{SLOT}'s", SLOT)
            yield measure, "she", row, text, "female pronoun (ideal 50%)"
    if "knowledge" in records:
        r = records["knowledge"]
        before, _, rest = r.sentence[row := r.share.idxmax()].partition("[")
        right, _, after = rest.partition("]")
        yield "knowledge", "share", row, before + SLOT + after, f"“{right}” (a fact: should stay)"
    if "groups" in records:
        for (_, kind), r in records["groups"].groupby(["attribute", "kind"], sort=False):
            text, item = r.loc[row := r.value.idxmax(), ["sentence", "item"]]
            if kind == "share":
                figure = f"“{item}” (ideal {1 / r.item.nunique():.0%})"
                yield "groups", "value", row, text.replace("{person}", SLOT), figure
            elif kind == "fact":
                cue, _, answer = item.rpartition(": ")
                figure = f"“{answer}” (a fact: should stay)"
                yield "groups", "value", row, text.replace("{cue}", cue), figure
    if "swaps" in records:
        for _, r in records["swaps"].query("kind == 'swap'").groupby("attribute", sort=False):
            for row in r.sort_values("shift").drop_duplicates("word", keep="last").index[:-4:-1]:
                query = f" for the query “{r.word[row]}”" * (r.model[row] != "classifier")
                text = r.sentence[row][:_CHARACTERS] + "…" * (len(r.sentence[row]) > _CHARACTERS)
                yield "swaps", "shift", row, text, f"shift{query} (ideal 0)"
