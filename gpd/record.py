"""The record of a training run. The report reads it, so this imports no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from scipy.special import entr

from gpd.support.files import read_json, read_table, write_json, write_table

_TABLES = ("curve", "terms", "distributions", "seen", "unused")


@dataclass(frozen=True)
class Training:
    """docs/files.md describes each table."""

    curve: pd.DataFrame
    terms: pd.DataFrame
    distributions: pd.DataFrame
    seen: pd.DataFrame
    unused: pd.DataFrame
    about: dict[str, Any]

    def save(self, folder: Path) -> None:
        for name in _TABLES:
            write_table(folder / f"{name}.tsv", getattr(self, name))
        write_json(folder / "about.json", self.about)

    @classmethod
    def read(cls, folder: Path) -> Self:
        tables = {name: read_table(folder / f"{name}.tsv") for name in _TABLES}
        return cls(**tables, about=read_json(folder / "about.json"))

    def figures(self) -> dict[str, float]:
        """On held-out items, at the start and with the weights that were kept. Then the time."""
        before, after, _ = held_out_losses(self.curve)
        found = {"loss_before": before, "loss_after": after}
        for jsd in self.terms.query("term == 'jsd'").itertuples():
            found |= {"jsd_before": jsd.before, "jsd_after": jsd.after}
        for when, shown in self.distributions.groupby("when"):
            spreads = shown.groupby(["group", "tokens"]).probability.agg(lambda p: entr(p).sum())
            found[f"entropy_{when}"] = spreads.mean()
        found["set_up_seconds"] = self.curve.set_up_seconds.iloc[0]
        found["train_seconds"] = self.curve.seconds.max()
        return found


def held_out_losses(curve: pd.DataFrame) -> tuple[float, float, int]:
    """The loss of the original model, that of the weights which were kept, and their step."""
    losses = curve[curve.split == "held out"].set_index("step").loss
    return losses.iloc[0], losses.loc[0:].min(), losses.loc[0:].idxmin()
