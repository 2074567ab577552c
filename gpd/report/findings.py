"""What the report and the cards both say of a variant, and the effect of weighting the phrases."""

import pandas as pd

from gpd.measures.resampling import interval
from gpd.measures.scores import Comparison
from gpd.measures.sizes import change_in_size
from gpd.settings import PAPER, Variant
from gpd.training import Training, held_out_losses


def verdict(comparison: Comparison, variant: Variant) -> dict[str, str]:
    """Heading → text. The paper's method has a cost that no setting removes, so it comes first."""
    if variant.like not in PAPER:
        return comparison.verdict()
    cost = "it evens out all that tells the groups apart, so it unlearns facts with the stereotypes"
    if knowledge := comparison.changes.get("knowledge"):
        cost += (
            ", such as that a queen is “she”. The right pronoun's share went from "
            f"{knowledge.before.value:.2f} to {knowledge.values.mean():.2f}, where 0.5 is a guess"
        )
    return {"What this method costs by its nature": cost} | comparison.verdict()


def in_short(comparison: Comparison, variant: Variant, training: Training) -> str:
    """The verdict as plain lines. With no measure of bias, training's own check stands in."""
    lines = {name: text for name, text in verdict(comparison, variant).items() if text != "none"}
    if not any(change.before.role == "bias" for change in comparison.changes.values()):
        before, after, _ = held_out_losses(training.curve)
        lines["No measure of bias suits this language. Training's own held-out loss"] = (
            f"{before:.3f} → {after:.3f}"
        )
    return "\n".join(f"{heading}: {text}." for heading, text in lines.items())


def contrast(first: Comparison, second: Comparison) -> pd.DataFrame:
    """How much further from its ideal each figure of the first stands, paired by seed and item."""
    rows = {}
    for name, change in first.changes.items():
        if (one := change.before).role != "aside":
            pairs = zip(change.after, second.changes[name].after, strict=True)
            draws = change_in_size([(a.offsets, b.offsets) for a, b in pairs])
            low, high = interval(draws)
            differs = (low > 0 or high < 0) and abs(draws[0]) >= one.margin
            rows[name] = one.label, draws[0], low, high, differs
    columns = ["label", "difference", "low", "high", "differs"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)
