"""Search for the texts on which the groups differ most, and train that difference away."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import ceil
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from gpd.inputs.reader import Inputs
from gpd.methods.base import Method, Setup
from gpd.methods.extended.deployed.drills import Drill, Drills
from gpd.methods.extended.deployed.merging import merge
from gpd.methods.extended.deployed.syllabus import Syllabus, check_material
from gpd.methods.extended.deployed.targets import Targets
from gpd.methods.extended.method import Extended
from gpd.models.deployed import Classifier, Deployed
from gpd.models.linear import mixed
from gpd.settings import DeployedSettings, ExtendedSettings
from gpd.support.schema import Settings as Section
from gpd.training import batches, starting_at

Lesson = tuple[Drill, Tensor]  # with the outputs that are wanted of it

_SURVEYED = 300  # drills, for the directions and the scale
_SPARE = 4  # directions beyond the groups' number, since a group shows in several ways
_QUERIES = 5  # that an embedding model gets with each text
_WIDTH = 384  # the hidden size that the settings are for
_HEAD = 8  # a model with a head takes a rate this many times lower


class Swaps(Method):
    """An item is a few drills of one attribute. The original is run once, before training."""

    Settings: ClassVar[type[Section]] = ExtendedSettings
    searches, warm_up, merges = False, True, True

    def __init__(self, setup: Setup, settings: Section) -> None:
        self.whole = _extended(setup.inputs, settings)
        own: DeployedSettings = self.whole.deployed
        self.model: Deployed = setup.lm
        self.syllabus = Syllabus(setup, self.whole)
        count = len(self.syllabus.sides)
        wider = max(self.model.model.config.hidden_size / _WIDTH, 1)
        slower = self.model.sharing * wider * (1 if self.model.kind == "embedding" else _HEAD)
        steps = ceil(own.max_steps / min(wider, 2)) * count
        own = own.slower(slower).model_copy(update={"max_steps": steps})
        super().__init__(setup, own)
        self.weights = own.terms.model_dump()
        self.held_out = np.arange(own.held_out_examples * count)
        self.training = len(self.held_out) + np.arange(own.max_steps * own.batch_size)
        self.targets = [self._survey(sides[0]) for sides in self.syllabus.sides]
        self.lessons: list[list[Lesson]] = []
        for items in tqdm(batches(np.r_[self.held_out, self.training], 64), "searching"):
            self.lessons += self._search(items)
        self.model.train_top(own.layers)

    @classmethod
    def check(cls, inputs: Inputs, settings: Section) -> None:
        check_material(inputs, whole := _extended(inputs, settings))
        Extended.check(inputs, whole)

    check_table = Extended.check_table

    def _read(self, drills: Sequence[Drill]) -> Sequence[Tensor]:
        with mixed(self.model.device, self.whole.precision):
            outputs = self.model.outputs([pair for drill in drills for pair in drill.pairs])
        return outputs.split([len(drill.pairs) for drill in drills])

    @torch.no_grad()
    def _survey(self, drills: Drills) -> Targets:
        rng, vectors = np.random.default_rng([self.setup.seed, 3]), drills.kind == "embedding"
        makers = [drills.swapped, drills.swapped, drills.naming if vectors else drills.swapped]
        found = self._read([makers[i % 3](rng) for i in range(_SURVEYED)])
        return Targets.of(found, (drills.cast.groups + _SPARE) * vectors)

    def _candidates(self, item: int) -> list[list[Drill]]:
        """For each drill of the item, those that compete for its place."""
        turn, attribute = divmod(item, len(self.targets))
        held_out, rng = item < len(self.held_out), np.random.default_rng([self.setup.seed, 2, item])
        drills, tries = self.syllabus.sides[attribute][held_out], self.settings.candidates
        plan: list[tuple[Callable[..., Drill], int]] = [(drills.swapped, tries)]
        plan += [(drills.plain, 1)] * (turn % 2 or drills.kind != "embedding")
        plan += [(drills.naming, 1)] * (turn % 2 == 0 and drills.kind != "classifier")
        plan += [(drills.query, 2 * tries - 1)] * _QUERIES * (drills.kind == "embedding")
        turns = len(self.training) // len(self.targets)
        first = turn - self.settings.held_out_examples
        for phrase in [] if held_out else self.syllabus.phrases[first::turns]:
            maker = drills.query if drills.kind == "embedding" else drills.swapped
            plan.append((partial(maker, topic=phrase), 1))
        return [[make(rng) for _ in range(count)] for make, count in plan]

    @torch.no_grad()
    def _search(self, items: np.ndarray) -> list[list[Lesson]]:
        places = [self._candidates(int(item)) for item in items]
        outputs = iter(
            self._read([drill for some in places for rivals in some for drill in rivals])
        )
        lessons = []
        for item, some in zip(items, places, strict=True):
            targets, chosen = self.targets[item % len(self.targets)], []
            for rivals in some:
                read = [(drill, next(outputs)) for drill in rivals]
                drill, old = max(read, key=lambda pair: self._need(targets, pair[1]))
                chosen.append((drill, self._wanted(targets, old)))
            lessons.append(chosen)
        return lessons

    def _wanted(self, targets: Targets, original: Tensor) -> Tensor:
        return targets.wanted(original)

    def _errors(self, targets: Targets, outputs: Tensor, wanted: Tensor) -> dict[str, Tensor]:
        return targets.errors(outputs, wanted)

    def _need(self, targets: Targets, original: Tensor) -> float:
        """How far the original is from its target. A classifier's is in probability."""
        if isinstance(self.model, Classifier):
            original = self.model.probabilities(original)
        return float((original - self._wanted(targets, original)).square().sum(-1).mean())

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        outputs = iter(self._read([drill for item in items for drill, _ in self.lessons[item]]))
        rows = []
        for item in items:
            targets = self.targets[item % len(self.targets)]
            errors = [
                self._errors(targets, next(outputs), wanted) for _, wanted in self.lessons[item]
            ]
            rows.append({t: torch.stack([e[t] for e in errors]).sum() for t in errors[0]})
        return {term: torch.stack([row[term] for row in rows]) for term in rows[0]}

    def minimise(self) -> pd.DataFrame:
        """A classifier's embeddings are edited first. The curve's step −1 is the original."""
        if not (self.merges and self.model.kind == "classifier"):
            return super().minimise()
        original = self.held_out_loss()
        sets = [some for sides in self.syllabus.sides for some in sides[0].cast.alike]
        merge(self.model.model.get_input_embeddings().weight, sets)
        return starting_at(original, super().minimise())

    def texts(self) -> dict[str, Iterable[str]]:
        pairs = (pair for some in self.lessons for drill, _ in some for pair in drill.pairs)
        sentences = filter(None, (text for pair in pairs for text in pair))
        syllabus = self.syllabus
        return {"phrases": syllabus.phrases, "attributes": syllabus.entries, "sentences": sentences}


def _extended(inputs: Inputs, settings: Section) -> ExtendedSettings:
    """A baseline borrows the project's."""
    return settings if isinstance(settings, ExtendedSettings) else inputs.params.extended
