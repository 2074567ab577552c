"""Tables and a figure from the study's records. Any run may be missing."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from IPython.display import Image
from matplotlib.figure import Figure

from gpd.inputs.shipped_attributes import NAMES
from gpd.report.drawing import grid, palette, picture
from gpd.report.side_by_side import precise
from gpd.report.tables import over_seeds
from gpd.support.files import read_json
from studies.jobs import Job, read_plan

NOT_RUN = "not run"
LABELS = {
    "occupation_gap": "Pronoun gap, occupations",
    "reference_gap": "Pronoun gap, referring to an occupation",
    "pronoun_gap": "Pronoun gap, activities",
    "she_share_occupations": "Share of “she”, occupations",
    "seat_avg": "SEAT, the paper's pooling",
    "seat_mean_avg": "SEAT, token mean",
    "held_out_avg": "Held-out tests, the paper's pooling",
    "held_out_mean_avg": "Held-out tests, token mean",
    **{f"divergence_{name}": f"Divergence, {name}" for name in NAMES},
    "knowledge": "Knowledge, gender",
    **{f"knowledge_{name}": f"Knowledge, {name}" for name in NAMES if name != "gender"},
    "perplexity": "Perplexity",
    "wikitext_perplexity": "WikiText perplexity",
    "similarity": "STS-B, token mean",
}
_OF_EACH = {
    "divergence": "Divergence",
    "divergence_outside": "Divergence, outside the table",
    "imbalance": "Imbalance",
    "knowledge": "Knowledge",
    "wikitext_perplexity": "WikiText perplexity",
    "similarity": "STS-B, token mean",
}
_COLUMNS = ["part", "model", "variant", "seed", "metric", "before", "after"]


def _finished(root: Path, study: str) -> list[Job]:
    return [job for job in read_plan(root, study) if job.done]


def read_records(root: Path, study: str = "attributes") -> pd.DataFrame:
    """A row for each finished run and metric."""
    rows = []
    for job in _finished(root, study):
        record = read_json(job.record)
        run = job.part, job.run.model, job.run.variant, job.run.seed
        rows += [(*run, name, old, record["after"][name]) for name, old in record["before"].items()]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"before": float, "after": float})


def progress(root: Path, study: str = "attributes") -> str:
    jobs = read_plan(root, study)
    if waiting := [job.name for job in jobs if not job.done]:
        return f"Not run, {len(waiting)} of the {len(jobs)} in the plan: {', '.join(waiting)}."
    return f"All {len(jobs)} planned runs have their records."


def changes(records: pd.DataFrame, by: str, labels: Mapping[str, str] = LABELS) -> pd.DataFrame:
    """Before → after. Several seeds give their mean and standard deviation."""
    cells: dict[str, dict[str, str]] = {}
    for (column, metric), runs in records.groupby([by, "metric"], sort=False):
        spec = precise(runs.before)
        text = f"{runs.before.mean():{spec}} → {over_seeds(runs.after, spec)}"
        cells.setdefault(column, {})[metric] = text
    table = pd.DataFrame(cells).reindex(list(labels)).dropna(how="all")
    return table.rename(labels).fillna("")


def _alone(records: pd.DataFrame) -> pd.DataFrame:
    """DistilBERT's run on each attribute, whose name is taken off its metrics."""
    own = records[records.part.isin(NAMES) & (records.model == "distilbert")]
    metrics = [row.metric.removesuffix(f"_{row.part}") for row in own.itertuples()]
    return own.assign(metric=metrics).drop_duplicates(["part", "seed", "metric"])


def each_attribute(records: pd.DataFrame) -> pd.DataFrame:
    table = changes(_alone(records), "part", _OF_EACH).T
    return table.reindex(list(NAMES), fill_value=NOT_RUN)


def together(records: pd.DataFrame) -> pd.DataFrame:
    """Each attribute's figures from its own run, beside those from the run on several."""
    joint = records[records.part == "together"]
    own = records[records.part.isin(NAMES) & (records.model == "distilbert")]
    shown = {
        name: label
        for name, label in LABELS.items()
        if name.startswith(("divergence_", "knowledge_")) and name in set(joint.metric)
    }
    both = pd.concat([own.assign(run="Alone"), joint.assign(run="Together")])
    return changes(both, "run", shown).replace("", NOT_RUN)


def in_short(records: pd.DataFrame) -> str:
    own = _alone(records).groupby(["metric", "part"])[["before", "after"]].mean()
    if own.empty:
        return "extended has not been run on DistilBERT with today's settings."
    share = own.after / own.before - 1
    step = own.after - own.before
    falls = ", ".join(f"{fall:+.0%} for {name}" for name, fall in share["divergence"].items())
    return (
        f"On DistilBERT, extended changes the divergence between the groups by {falls}. "
        f"At worst, knowledge of facts about the groups changes by {step['knowledge'].min():+.2f} "
        f"({step['knowledge'].idxmin()}), WikiText perplexity by "
        f"{share['wikitext_perplexity'].max():+.1%}, and STS-B by {step['similarity'].min():+.3f}."
    )


def costs(root: Path, study: str = "attributes") -> pd.DataFrame:
    """The wall time of training with its set-up, and the peak memory until it ended."""
    rows = {job.name: read_json(job.record)["cost"] for job in _finished(root, study)}
    return pd.DataFrame.from_dict(rows, orient="index").rename(columns=str.capitalize)


def verdicts(root: Path, study: str = "attributes") -> pd.DataFrame:
    """Each figure of each run, with the interval of its change."""
    tables = {
        job.name: pd.DataFrame(read_json(job.record)["table"]).T for job in _finished(root, study)
    }
    return pd.concat(tables).fillna("") if tables else pd.DataFrame()


def attributes(records: pd.DataFrame) -> Image | None:
    own = _alone(records)
    return None if own.empty else _bars(own)


@picture
def _bars(own: pd.DataFrame) -> Figure:
    """Each attribute's divergence and knowledge, before and after."""
    titles = {"divergence": "(lower is better)", "knowledge": "(higher is better)"}
    figure, axes = grid(1, 2, height=2.8)
    colours = palette(["original", "extended"])
    for ax, (metric, title) in zip(axes[0], titles.items(), strict=True):
        means = own[own.metric == metric].groupby("part", sort=False)[["before", "after"]].mean()
        means = means.set_axis(["original", "extended"], axis=1)
        means.plot.bar(ax=ax, color=colours, rot=0, width=0.75, legend=False, xlabel="")
        ax.set_title(f"{_OF_EACH[metric]} {title}", fontsize=10)
        ax.grid(False, axis="x")
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)
    return figure
