"""The plot of docs/performance.md."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from gpd.report.show import Picture, picture, theme


def score_against_budget(results: dict[str, Any]) -> Picture:
    theme()
    figure = Figure((10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    small = results["against_exhaustive"]
    runs = pd.DataFrame([*small["runs"], {"share": 1.0, "score": 1.0}])
    sns.lineplot(runs, x="share", y="score", errorbar=None, color="0.2", ax=left)
    sns.scatterplot(runs, x="share", y="score", alpha=0.7, ax=left)
    left.set(xscale="log", xlabel="budget, as a share of the exhaustive search's cost")
    left.set_xticks(runs.share.unique(), [f"{share:.0%}" for share in runs.share.unique()])
    left.minorticks_off()
    left.set_ylabel("mean score, over the exhaustive search's")
    left.set_title(f"{small['words']} words, beam {small['beam']}: one dot a seed")

    lines = {"gpd, budgeted": "mean_score_by_length", "the authors'": "published_score_by_length"}
    for label, key in lines.items():
        if key in results:
            right.plot(range(1, 6), results[key], marker="o", label=label)
    right.set(xlabel="words in the prompt", ylabel="mean JSD (nats)", xticks=range(1, 6))
    right.set_ylim(0, right.get_ylim()[1] * 1.05)
    right.set_title(f"{results['words']:,} words, beam {results['beam']}")
    right.legend(loc="lower right", frameon=False)
    return picture(figure, "Score against budget in the small space, and by length at full size")
