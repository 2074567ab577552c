"""LEACE (Belrose et al. 2023): the least change that hides the group from any linear probe."""

import numpy as np
import pandas as pd
import torch
from concept_erasure import LeaceEraser
from torch import Tensor
from torch.nn import functional as F

from gpd.methods.base import Setup
from gpd.methods.extended.method import OnExamples
from gpd.methods.extended.outputs import read
from gpd.support.schema import Settings as Section


class Leace(OnExamples):
    """It acts on the pooled vector, and is fitted on the examples that swap a table's words."""

    def __init__(self, setup: Setup, settings: Section) -> None:
        super().__init__(setup, settings)
        self.weights = {"spread": 1.0}
        self.held_out = np.array([item for item in self.held_out if self.examples[item].groups])

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        """The variance of the outputs over the groups."""
        shared = read(self.lm, [self.examples[item] for item in items]).shared
        return {"spread": shared.var(1).sum((1, 2))}

    def minimise(self) -> pd.DataFrame:
        """One step in closed form. Step −1 of the curve is the original."""
        before = self.held_out_loss()
        examples = [self.examples[item] for item in self.training if self.examples[item].groups]
        paired = self.lm.kind == "reranker"
        x = self.lm.representations(
            [(e.queries[0] * paired, text) for e in examples for text in e.texts]
        )
        starts = np.cumsum([0, *(len(table.groups) for table in self.text.tables)])
        groups = [[starts[e.attribute] + group for group in e.groups] for e in examples]
        z = F.one_hot(torch.tensor(groups, device=x.device), int(starts[-1])).double()
        # Only the difference between two versions says anything of the group.
        z = (z - z.mean(1, keepdim=True)).flatten(0, 1)
        eraser = LeaceEraser.fit(x.double(), z, svd_tol=1e-6)
        self.lm.fold(eraser.P.float(), (eraser.bias - eraser.P @ eraser.bias).float())
        losses = {"step": [-1, 0], "loss": [before, self.held_out_loss()]}
        return pd.DataFrame(losses).assign(split="held out", seconds=0.0)


DEPLOYED = Leace
