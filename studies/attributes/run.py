"""One run of the study."""

from gpd.inputs.reader import Inputs
from gpd.measures.scores import Scores
from gpd.measures.suite import Suite
from studies.jobs import Job


def run(job: Job, inputs: Inputs) -> None:
    suite = Suite(inputs)
    trained = job.train(inputs)
    after = suite.run(trained.model, trained.training.seen)
    before = suite.run(job.load(inputs))
    job.keep(Scores(before, before), Scores(after, before), trained)
