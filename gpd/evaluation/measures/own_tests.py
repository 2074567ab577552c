"""A user's association tests, in the public SEAT layout."""

from functools import partial

from gpd.errors import InputError
from gpd.evaluation import association
from gpd.evaluation.association_files import Tests, parts, read_public
from gpd.evaluation.measure import Inputs, LeftOut, Measure


def load(inputs: Inputs) -> Tests:
    folder, tests = inputs.root / inputs.settings.own_tests, Tests()
    if not folder.is_dir():
        raise InputError(f"evaluate.own_tests: {folder} is not a folder")
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.stem.lower() in ("readme", "license"):
            continue
        if path.suffix.lower() not in (".json", ".jsonl"):
            raise InputError(f"{path} is not a test: save it as .json or .jsonl, or move it")
        if path.stem in tests or path.stem.split("_")[-1] == "avg":
            raise InputError(f"{path} has the name of another test, or of an average: rename it")
        tests[path.stem] = read_public(path)
    if not tests:
        raise LeftOut(f"none given: put files in the SEAT layout in {inputs.settings.own_tests}")
    return tests


summarise = partial(association.summarise, "own", "Your tests")
MEASURE = Measure(load, association.score, summarise, parts, reads_vectors=True)
