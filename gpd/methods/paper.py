"""The paper's method: minimise Eq. 9, and stop before the model is damaged."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from torch import Tensor

from gpd.inputs.reader import Inputs
from gpd.methods.base import Method, Setup
from gpd.methods.budget import Budget
from gpd.methods.protection import protect
from gpd.settings import TrainSettings
from gpd.training import fit


class Paper(Method):
    Settings = TrainSettings

    def __init__(self, setup: Setup, settings: TrainSettings) -> None:
        super().__init__(setup, settings)
        self.training, self.held_out = self.objective.training, self.objective.held_out
        self.weights, self.passages = {"loss": 1.0}, setup.inputs.tuning_text(settings)

    @classmethod
    def check(cls, inputs: Inputs, settings: TrainSettings) -> None:
        inputs.tuning_text(settings)

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        return {"loss": self.objective.losses(items)}

    def minimise(self) -> pd.DataFrame:
        lm, count, share = self.lm, self.settings.protected, self.settings.perplexity_budget
        # The text that protects the model is harmed least, so other text must judge it.
        protecting, judging = self.passages[::2], self.passages[1::2]
        return fit(
            lm.model,
            self.losses,
            (self.training, self.held_out),
            self.settings.slower(lm.sharing),
            self.setup.seed,
            self.progress(),
            warm_up=True,
            protected=protect(lm, protecting, count) if count else None,
            intact=None if share is None else Budget(lm, judging, share),
        )

    def deciding(self) -> list[object]:
        return [*super().deciding(), self.passages]

    def own_terms(self) -> dict[str, float]:
        return {}  # it has none besides the JSD

    def texts(self) -> dict[str, Iterable[str]]:
        return self.objective.texts()


METHOD = Paper
