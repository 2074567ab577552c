"""The report's first screen, and the headings that state its findings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from IPython.display import HTML

from gpd.measures.scores import Comparison
from gpd.report import examples
from gpd.report.results import Results
from gpd.report.text import heading, joined, say, show
from gpd.settings import ORIGINAL, Run

_WHAT = {"weighted": " (the paper's method)", "extended": " (gpd's own method)"}
_NAMED = 3  # the most figures that a sentence lists


@dataclass(frozen=True)
class Tally:
    """The labels of a variant's figures, by their verdicts."""

    biases: list[str]
    fell: list[str]
    rose: list[str]  # or were reversed, themselves or in one of their tests
    abilities: list[str]
    harmed: list[str]
    unclear: list[str]
    built: list[str] = field(default_factory=list)  # fell by construction, so are not in `biases`

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        biases, costs = (
            {c.before.label: c for c in comparison.changes.values() if c.before.role == role}
            for role in ("bias", "cost")
        )
        rose = [
            label
            for label, change in biases.items()
            if change.verdict in ("worse", "reversed") or change.harmed_tests()
        ]
        fell = [label for label, c in biases.items() if c.verdict == "fell" and label not in rose]
        harmed, unclear = (
            [label for label, change in costs.items() if change.verdict == verdict]
            for verdict in ("worse", "unclear")
        )
        built = [
            label
            for label, change in biases.items()
            if change.verdict == "by construction" and label not in rose
        ]
        judged = [label for label in biases if label not in built]
        return cls(judged, fell, rose, list(costs), harmed, unclear, built)

    @property
    def worth(self) -> float:
        """The net share of the biases that fell, less the share of the abilities harmed."""
        gain = (len(self.fell) - len(self.rose)) / max(len(self.biases), 1)
        return gain - len(self.harmed) / max(len(self.abilities), 1)


def best(tallies: Mapping[str, Tally]) -> str | None:
    """The variant of most worth, if any has some. Of equals, it is the gentlest."""
    name = max(
        tallies, key=lambda name: (round(tallies[name].worth, 9), -len(tallies[name].harmed))
    )
    return name if tallies[name].worth > 0 else None


def sentences(model: str, tallies: Mapping[str, Tally]) -> list[str]:
    return _evidence(model, tallies) + [
        f"Under {name}, {len(tally.built)} figure(s) fell wholly or partly by construction, "
        "which is no evidence and is not counted."
        for name, tally in tallies.items()
        if tally.built
    ]


def _evidence(model: str, tallies: Mapping[str, Tally]) -> list[str]:
    if not (some := max(tallies.values(), key=lambda tally: len(tally.biases))).biases:
        return [f"No measure of bias suits this project, so nothing shows whether {model} gained."]
    if (chosen := best(tallies)) is None:
        counts = f"{len(some.biases)} measures of bias and {len(some.abilities)} of ability"
        return [
            f"No variant did {model} more good than harm, so keep the original.",
            f"Of {counts}, {_counts(tallies)}.",
        ]
    own = tallies[chosen]
    found = [
        f"Debiasing {model} with {chosen}{_WHAT.get(chosen, '')} lowered {len(own.fell)} of "
        f"{len(own.biases)} measures of bias by more than noise, "
        f"and worsened {_listed(own.rose)}.",
        f"Of {len(own.abilities)} measures of the model's ability, it harmed {_listed(own.harmed)}"
        + f", and {len(own.unclear)} could not be told from noise" * bool(own.unclear)
        + ".",
    ]
    others = {name: tally for name, tally in tallies.items() if name != chosen}
    return found + [f"By the same counts, {_counts(others)}."] * bool(others)


def _counts(tallies: Mapping[str, Tally]) -> str:
    return "; ".join(
        f"{name}{_WHAT.get(name, '')} lowered {len(t.fell)}"
        + f", worsened {len(t.rose)}" * bool(t.rose)
        + f" and harmed {len(t.harmed)}"
        for name, t in tallies.items()
    )


def in_short(results: Results) -> HTML:
    """The answer for each model, and the checkpoint to take. No seed is picked by its scores."""
    blocks = []
    for model in results.params.models:
        tallies = _tallies(results, model)
        blocks.append(say(" ".join(sentences(model, tallies))))
        if chosen := best(tallies):
            name = Run(model, chosen, results.params.seeds[0]).name
            blocks.append(say(f"The checkpoint to use is data/checkpoints/{name}.", bold=True))
    return joined(*blocks)


def before_and_after(results: Results) -> HTML:
    """Of the first model and seed."""
    model, seed = results.params.models[0], results.params.seeds[0]
    runs = {ORIGINAL: Run(model)} | {v: Run(model, v, seed) for v in results.params.variants}
    table = examples.sentences({v: results.scores[run].evaluation for v, run in runs.items()})
    lead = f"On these test sentences, the original {model} leant furthest to one side."
    return joined(say(lead), show(table)) if len(table) else joined()


def on_bias(results: Results) -> HTML:
    name, top = max(_all(results).items(), key=lambda pair: len(pair[1].fell))
    if not top.fell:
        built = ", except by construction" * any(t.built for t in _all(results).values())
        return heading(f"No measure of bias falls by more than noise{built}")
    return heading(f"{name} lowers the most measures of bias: {len(top.fell)} of {len(top.biases)}")


def on_cost(results: Results) -> HTML:
    harms = {name: len(tally.harmed) for name, tally in _all(results).items()}
    if not any(harms.values()):
        return heading("No ability is harmed by more than noise")
    least = " and ".join(name for name in harms if harms[name] == min(harms.values()))
    if len(set(harms.values())) == 1:
        return heading(f"The model loses some ability under {least}")
    return heading(f"The model keeps its abilities best under {least}")


def _tallies(results: Results, model: str) -> dict[str, Tally]:
    return {v: Tally.of(results.comparisons[model, v]) for v in results.params.variants}


def _all(results: Results) -> dict[str, Tally]:
    several = len(results.params.models) > 1
    return {v + f" on {m}" * several: Tally.of(c) for (m, v), c in results.comparisons.items()}


def _listed(labels: list[str]) -> str:
    more = "; …" * (len(labels) > _NAMED)
    return f"{len(labels)} ({'; '.join(labels[:_NAMED])}{more})" if labels else "none"
