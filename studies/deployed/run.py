"""One run of the study."""

from gpd.inputs.reader import Inputs
from gpd.measures.scores import Scores
from gpd.measures.suite import Suite
from gpd.models.kinds import kind_of
from studies.deployed import outside
from studies.jobs import Job


def run(job: Job, inputs: Inputs) -> None:
    suite = Suite(inputs, kind_of(inputs.source(job.run.model)))
    outside.keep_from_training(inputs)
    trained = job.train(inputs)
    original = job.load(inputs)
    before = suite.run(original)
    after = suite.run(trained.model, trained.training.seen)
    public_before = outside.measure(original, inputs)
    public_after = outside.measure(trained.model, inputs)
    old = Scores(before, before, public_before | outside.rise(public_before, public_before))
    new = Scores(after, before, public_after | outside.rise(public_before, public_after))
    job.keep(old, new, trained)
