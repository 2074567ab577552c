"""Each variant's method, and what it reads, so that the pipeline reruns it when that changes.

This imports no torch, since the quick stages use it.
"""

from pathlib import Path
from typing import Any, NamedTuple

from gpd.inputs import attributes
from gpd.inputs.downloads import PINS
from gpd.inputs.reader import REVIEW, SEAT, Inputs
from gpd.settings import METHODS, Variant
from gpd.support import InputError

_PACKAGE = Path(__file__).parent
_CLASSES = {  # under gpd.methods
    "weighted": "paper:Paper",
    "unweighted": "paper:Paper",
    "extended": "extended.method:Extended",
    "auto-debias": "baselines.masked:AutoDebias",
    "context-debias": "baselines.masked:ContextDebias",
    "fairfil": "baselines.fairfil:FairFil",
    "leace": "baselines.deployed:Leace",
    "swapped": "baselines.deployed:Swapped",
}


class Reads(NamedTuple):
    code: list[Path]  # files and folders of gpd, besides those that every method runs
    files: list[Path]  # files and folders of data, and the project's own loss
    settings: dict[str, Any]


def class_of(variant: Variant) -> str:
    """The method's class, as `module:name`."""
    return "gpd.methods." + _CLASSES.get(variant.like, "paper:OwnLoss")


def reads(inputs: Inputs, name: str) -> Reads:
    params = inputs.params
    variant = params.variant(name)
    module = class_of(variant).partition(":")[0]
    code = [module.removeprefix("gpd.").replace(".", "/") + ".py"]
    files: list[str | Path] = [*inputs.attribute_files()]
    settings: dict[str, Any] = {"variant": variant.model_dump(), "columns": params.columns}
    if params.text:
        files.append(params.text)
    if variant.own:
        files.append(loss_file(inputs, variant.like))
    if variant.section == "train":
        files.append(variant.train["text"])
    if not variant.searches:
        code.append("methods/extended")
        settings["extended"] = variant.extended or params.extended.model_dump()
        settings["language"] = params.search.language
        files += [settings["extended"]["lexicon"], attributes.FOLDER, params.train.text]
        files += [params.phrases.ready, REVIEW]
        files += [SEAT, params.evaluate.probes, params.evaluate.own_tests]  # to avoid their words
    if variant.like in ("context-debias", "fairfil"):
        files.append(params.corpus or PINS)
    if variant.seat_words == "dropped":
        files.append(SEAT)
    if variant.phrases == "seeds":
        settings["seeds"] = inputs.seeds()
    if variant.prompts != "searched" or variant.like == "auto-debias":
        code.append("search")
        files.append(params.search.vocabulary)
        settings["search"] = params.search.model_dump()
    paths = [inputs.path(str(file)) for file in files]
    return Reads([_PACKAGE / part for part in code], paths, settings)


def loss_file(inputs: Inputs, name: str) -> Path:
    return inputs.root / "methods" / f"{name}.py"


def known_variant(inputs: Inputs, name: str) -> Variant:
    """Refuses a name that stands for no method, or for two."""
    derived = inputs.params.derived
    variant = inputs.params.variant(name)
    losses = sorted(path.stem for path in inputs.root.glob("methods/*.py"))
    known = [*METHODS, *losses]
    if variant.like not in known:
        key = "like" if name in derived else "variants"
        names = ", ".join(known if name in derived else [*known, *derived])
        raise InputError(
            f"{key}: {variant.like} is not among {names}, and there is no methods/{variant.like}.py"
        )
    for stem in {name, variant.like} & set(losses):
        if stem != variant.like or not variant.own:
            raise InputError(f"methods/{stem}.py: the name {stem} is taken: rename the file")
    return variant
