"""One file for each name that `evaluate.measures` may list. Each defines `MEASURE`."""

from pkgutil import iter_modules

ALWAYS = ("swaps", "fidelity", "own_text")  # taken of every deployed model, listed or not


def measure_names() -> list[str]:
    return [module.name for module in iter_modules(__path__)]
