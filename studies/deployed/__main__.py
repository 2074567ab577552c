"""`python -m studies.deployed [PART or PART/RUN]…` makes the records that are missing."""

from typing import Any

from gpd.inputs.reader import Inputs
from gpd.measures.scores import Scores
from gpd.measures.suite import Suite
from gpd.models.loading import load_trainable
from studies.deployed import outside
from studies.jobs import Job, main

_ORIGINALS: dict[str, Any] = {}


def run(job: Job, inputs: Inputs) -> None:
    lm = load_trainable(inputs.source(job.run.model), job.device)
    suite = Suite(inputs, lm.kind)
    public = outside.of_classifier if lm.kind == "classifier" else outside.of_ranker
    if job.run.model not in _ORIGINALS:
        _ORIGINALS[job.run.model] = suite.run(lm), public(lm, inputs)
    if lm.kind == "classifier":
        outside.keep_from_training(inputs)
    training = job.train(lm, inputs)
    both = _ORIGINALS[job.run.model], (suite.run(lm, training.seen), public(lm, inputs))
    old, new = (Scores(evaluation, both[0][0], more) for evaluation, more in both)
    job.keep(old, new, training)


if __name__ == "__main__":
    main("deployed", run)
