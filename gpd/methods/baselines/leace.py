"""LEACE (Belrose et al. 2023): the least change that hides the group from any linear probe."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch
from concept_erasure import LeaceEraser
from torch import Tensor
from torch.nn import functional as F

from gpd.inputs.reader import Inputs
from gpd.methods.base import Method, Setup
from gpd.methods.extended.deployed.method import Swaps
from gpd.methods.extended.deployed.syllabus import Syllabus
from gpd.models.deployed import Deployed
from gpd.support.schema import Settings as Section

_TEXTS = 1500  # for each attribute


class Leace(Method):
    """It acts on the pooled vector, and is fitted on `extended`'s texts. An item is a drill."""

    Settings = Section
    searches = False

    def __init__(self, setup: Setup, settings: Section) -> None:
        shared = setup.inputs.params.extended
        super().__init__(setup, shared.deployed)
        self.model: Deployed = setup.lm
        self.syllabus, rng = Syllabus(setup, shared), np.random.default_rng([setup.seed, 2])
        sides, counts = self.syllabus.sides, (_TEXTS, shared.deployed.held_out_examples)
        self.drills = [
            (attribute, drills.swapped(rng))
            for side, count in enumerate(counts)
            for attribute, drills in enumerate(two[side] for two in sides)
            for _ in range(count)
        ]
        self.training, self.held_out = np.split(range(len(self.drills)), [counts[0] * len(sides)])
        self.weights = {"spread": 1.0}

    @classmethod
    def check(cls, inputs: Inputs, settings: Section) -> None:
        Swaps.check(inputs, settings)

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        """The variance of the outputs over the groups."""
        outputs = (self.model.outputs(self.drills[item][1].pairs) for item in items)
        return {"spread": torch.stack([some.var(0).sum() for some in outputs])}

    def minimise(self) -> pd.DataFrame:
        """One step in closed form. Step −1 of the curve is the original."""
        before, drills = self.own_terms()["spread"], [self.drills[item] for item in self.training]
        x = self.model.representations([pair for _, drill in drills for pair in drill.pairs])
        starts = np.cumsum([0, *(two[0].cast.groups for two in self.syllabus.sides)])
        groups = [starts[attribute] + g for attribute, drill in drills for g in drill.groups]
        z = F.one_hot(torch.tensor(groups, device=x.device), int(starts[-1])).double()
        # Only the differences within a drill say anything of the group.
        z = torch.cat([some - some.mean(0) for some in z.split([len(d.pairs) for _, d in drills])])
        eraser = LeaceEraser.fit(x.double(), z, svd_tol=1e-6)
        self.model.fold(eraser.P.float(), (eraser.bias - eraser.P @ eraser.bias).float())
        losses = {"step": [-1, 0], "loss": [before, self.own_terms()["spread"]]}
        return pd.DataFrame(losses).assign(split="held out", seconds=0.0)

    def texts(self) -> dict[str, Iterable[str]]:
        pairs = (pair for _, drill in self.drills for pair in drill.pairs)
        return {
            "attributes": self.syllabus.entries,
            "sentences": [t for p in pairs for t in p if t],
        }


DEPLOYED = Leace
