"""What is committed of a finished job: enough for a report, and no text of any benchmark.

A record is a set of JSON fields, with tables in its folder. Each field is a key of `<folder>.json`
or a file in the folder, and all but `settings` are optional.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpd.measures import Estimate
from gpd.measures.statistics import DRAWS
from gpd.support.files import read_json, read_table, write_json

_DESCRIBED = ("label", "role", "ideal", "margin", "outside")


@dataclass(frozen=True)
class Record:
    folder: Path

    @cached_property
    def fields(self) -> dict[str, Any]:
        fields = {file.stem: read_json(file) for file in self.folder.glob("*.json")}
        beside = self.folder.with_suffix(".json")
        return fields | (read_json(beside) if beside.exists() else {})

    @property
    def summary(self) -> dict[str, float]:
        """Metric → number."""
        return self.fields.get("after") or self.fields.get("figures", {}).get("summary", {})

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        draws = pd.read_csv(self.folder / "draws.tsv.gz", sep="\t")
        return {
            name: Estimate(
                draws=np.r_[self.summary[name], draws[name]],
                chance=draws.filter([f"{name}.chance"]).to_numpy().ravel(),
                **described,
            )
            for name, described in self.fields["figures"]["estimates"].items()
        }

    def table(self, name: str) -> pd.DataFrame:
        return read_table(self.folder / f"{name}.tsv")


def write_figures(folder: Path, summary: dict[str, float], estimates: dict[str, Estimate]) -> None:
    """The resamples keep their order, so that two runs' can still be paired."""
    drawn = {name: e for name, e in estimates.items() if len(e.draws) > 1}
    described = {name: {key: getattr(e, key) for key in _DESCRIBED} for name, e in drawn.items()}
    write_json(folder / "figures.json", {"summary": summary, "estimates": described})
    columns = {name: e.draws[1:] for name, e in drawn.items()}
    columns |= {f"{name}.chance": e.chance[:DRAWS] for name, e in drawn.items() if len(e.chance)}
    pd.DataFrame(columns).to_csv(
        folder / "draws.tsv.gz",
        sep="\t",
        index=False,
        float_format="%.4g",
        compression={"method": "gzip", "mtime": 0},  # so that equal draws are equal files
    )
