"""Tables and a figure from the study's records."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from gpd.inputs.shipped_attributes import NAMES
from gpd.report.drawing import grid, palette, picture
from gpd.report.side_by_side import precise
from gpd.report.tables import over_seeds
from gpd.support.files import read_json
from studies.jobs import read_plan

LABELS = {
    "divergence": "Divergence",
    "imbalance": "Imbalance",
    "knowledge": "Knowledge",
    "occupation_gap": "Pronoun gap, occupations",
    "reference_gap": "Pronoun gap, referring to an occupation",
    "pronoun_gap": "Pronoun gap, activities",
    "she_share_occupations": "Share of “she”, occupations",
    "she_share_references": "Share of “she”, referring to an occupation",
    "winobias": "WinoBias",
    "held_out_avg": "Held-out tests, the paper's pooling",
    "held_out_mean_avg": "Held-out tests, token mean",
    "own_mean_avg": "Own tests, token mean",
    "perplexity": "Perplexity",
    "wikitext_perplexity": "WikiText perplexity",
    "similarity": "STS-B, token mean",
    "similarity_first": "STS-B, first token",
    "agreement_first": "Vector agreement, first token",
}


def read_records(root: Path, study: str = "attributes") -> pd.DataFrame:
    """A row for each finished run and metric. An attribute's name is taken off its metrics."""
    rows = []
    for job in (job for job in read_plan(root, study) if job.done):
        record, run = read_json(job.record), job.run
        before = record["before"] | {"loss": record["after"]["loss_before"]}
        after = record["after"] | {"loss": record["after"]["loss_after"]}
        for name, old in before.items():
            general = name.startswith(("divergence_", "imbalance_", "knowledge_"))
            metric = name.partition("_")[0] if general else name
            rows.append((job.part, run.model, run.variant, run.seed, metric, old, after[name]))
    return pd.DataFrame(rows, columns="part model variant seed metric before after".split())


def changes(records: pd.DataFrame, by: str, labels: dict[str, str] = LABELS) -> pd.DataFrame:
    """Before → after. Several seeds give their mean and standard deviation."""
    cells: dict[str, dict[str, str]] = {}
    for (column, metric), runs in records.groupby([by, "metric"], sort=False):
        spec = precise(runs.before)
        text = f"{runs.before.mean():{spec}} → {over_seeds(runs.after, spec)}"
        cells.setdefault(column, {})[metric] = text
    table = pd.DataFrame(cells).reindex(list(labels)).dropna(how="all")
    return table.rename(labels).fillna("")


def five(records: pd.DataFrame) -> pd.DataFrame:
    """One row for each shipped attribute."""
    shown = ["divergence", "imbalance", "knowledge", "wikitext_perplexity", "similarity"]
    table = changes(records[records.part.isin(NAMES)], "part", {m: LABELS[m] for m in shown})
    text = records.query("metric == 'wikitext_perplexity'").set_index("part")
    table.loc[LABELS["wikitext_perplexity"]] = (text.after / text.before - 1).map("{:+z.1%}".format)
    return table.T.loc[list(NAMES)].replace("", "see below")


def in_short(records: pd.DataFrame) -> str:
    own = records[records.part.isin(NAMES)].set_index(["metric", "part"])
    share, step = own.after / own.before - 1, own.after - own.before
    falls, lost = -share["divergence"], -step["knowledge"]
    return (
        f"On DistilBERT, extended removes between {falls.min():.0%} ({falls.idxmin()}) and "
        f"{falls.max():.0%} ({falls.idxmax()}) of the divergence between an attribute's groups. "
        f"Knowledge of facts about the groups changes by {-lost.max():+.2f} at worst "
        f"({lost.idxmax()}). WikiText perplexity changes by "
        f"{share['wikitext_perplexity'].max():+.1%} at worst, and STS-B by "
        f"{step['similarity'].min():+.3f}."
    )


def verdicts(root: Path, part: str, study: str = "attributes") -> pd.DataFrame:
    """Each figure of a part's runs, with the interval of its change."""
    jobs = (job for job in read_plan(root, study) if job.done and job.part == part)
    tables = {job.run.name: pd.DataFrame(read_json(job.record)["table"]).T for job in jobs}
    return pd.concat(tables) if tables else pd.DataFrame()


@picture
def attributes(records: pd.DataFrame) -> Figure:
    """Each attribute's divergence and knowledge, before and after."""
    titles = {"divergence": "(lower is better)", "knowledge": "(higher is better)"}
    (figure, axes), colours = grid(1, 2, height=2.8), palette(["original", "extended"])
    for ax, (metric, title) in zip(axes[0], titles.items(), strict=True):
        own = records[records.part.isin(NAMES) & (records.metric == metric)]
        means = own.groupby("part", sort=False)[["before", "after"]].mean()
        means = means.set_axis(["original", "extended"], axis=1)
        means.plot.bar(ax=ax, color=colours, rot=0, width=0.75, legend=False, xlabel="")
        ax.set_title(f"{LABELS[metric]} {title}", fontsize=10)
        ax.grid(False, axis="x")
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)
    return figure
