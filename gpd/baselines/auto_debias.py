"""Auto-Debias (Guo, Yang and Abbasi 2022): search with one mask, then align whole vocabularies."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from torch import Tensor

from gpd.divergence import jsd
from gpd.errors import InputError
from gpd.method import Job, Method, Trainer
from gpd.search import search
from gpd.training import FitSettings


class AutoDebias(Trainer):
    """Items are prompts with attribute tuples, split as for the paper's method."""

    def __init__(self, job: Job, settings: FitSettings) -> None:
        super().__init__(job.paper(), settings)
        words = job.single_tokens()
        if len(words) < 2:
            raise InputError("auto-debias needs two phrases that are single tokens")
        lists = words.phrase.tolist(), job.attributes.tuples, job.words()
        prompts = search(job.lm, *lists, job.search, job.team, job.state)
        self.own = replace(job, phrases=words, prompts=prompts).paper("unweighted")
        self.training, self.held_out = self.own.training, self.own.held_out
        self.weights = {"vocabulary_jsd": 1.0}

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        features = self.own.cloze.features(*self.own.inputs(items), np.zeros_like(items))
        log_p = self.lm.logits(features).log_softmax(-1).unflatten(0, (len(items), -1))
        return {"vocabulary_jsd": jsd(log_p)}

    def texts(self) -> dict[str, Iterable[str]]:
        return self.own.texts()


METHOD = Method(AutoDebias, FitSettings)
