"""Two baselines for deployed models, which have the texts and the settings of `extended`."""

import numpy as np
import pandas as pd
import torch
from concept_erasure import LeaceEraser
from torch import Tensor
from torch.nn import functional as F

from gpd.methods.base import Setup
from gpd.methods.extended.method import OnExamples, read, read_all
from gpd.support import Settings as Section


class Leace(OnExamples):
    """Belrose et al. 2023: the least change that hides the group from any linear probe.

    It acts on the pooled vector, and is fitted on the examples that swap a table's words.
    """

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


class Swapped(OnExamples):
    """Fine-tuning on swapped copies: counterfactual data augmentation (Zmigrod et al. 2019).

    Each copy is given the original model's output for the first, as it would be given its label.
    """

    def __init__(self, setup: Setup, settings: Section) -> None:
        super().__init__(setup, settings)
        self.original = read_all(self.lm, self.examples)
        self.variance = self.original.variance()
        self.weights = {"error": 1.0}
        self.lm.train_matrices()

    def losses(self, items: np.ndarray) -> Tensor:
        """The labels are noisy, so on held-out items it is judged by the copies' spread alone."""
        return self.terms(items)["spread" if items[0] in self.held_out else "error"]

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        new = read(self.lm, [self.examples[item] for item in items])
        errors = {
            "error": new.shared - self.original.shared[items, :1],
            "spread": new.shared - new.shared.mean(1, keepdim=True),
        }
        return {t: (e.square().sum(-1) / self.variance).mean((1, 2)) for t, e in errors.items()}
