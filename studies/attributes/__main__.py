"""`python -m studies.attributes [PART or PART/RUN]…` makes the records that are missing."""

from gpd.inputs.reader import Inputs
from gpd.measures.scores import Scores
from gpd.measures.suite import Evaluation, Suite
from gpd.models.loading import load_trainable
from studies.jobs import Job, main

_ORIGINALS: dict[tuple[str, str], Evaluation] = {}


def run(job: Job, inputs: Inputs) -> None:
    lm, suite = load_trainable(inputs.source(job.run.model), job.device), Suite(inputs)
    if (key := (job.part, job.run.model)) not in _ORIGINALS:
        _ORIGINALS[key] = suite.run(lm)
    training = job.train(lm, inputs)
    old, new = (Scores(e, _ORIGINALS[key]) for e in (_ORIGINALS[key], suite.run(lm, training.seen)))
    job.keep(old, new, training)


if __name__ == "__main__":
    main("attributes", run)
