"""What a variant's name stands for: a method, its inputs and its settings."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, Literal, TypeVar

from pydantic import Field, SerializeAsAny, ValidationError

from gpd import baselines
from gpd.extended.method import METHOD as EXTENDED
from gpd.extended.settings import ExtendedSettings
from gpd.method import Method
from gpd.objective import TrainSettings
from gpd.schema import Settings, explain
from gpd.training import FitSettings

OURS = {
    "weighted": Method(lambda job, _: job.paper("weighted"), TrainSettings),
    "unweighted": Method(lambda job, _: job.paper("unweighted"), TrainSettings),
    "extended": EXTENDED,
}
ORIGINAL = "original"
_SHARED = {"full_stop", "held_out_share", "held_out_items"}  # what other methods read of `train`

Section = TypeVar("Section", bound=Settings)


def baseline_names() -> list[str]:
    return [module.name.replace("_", "-") for module in iter_modules(baselines.__path__)]


def baseline_module(name: str) -> ModuleType:
    return import_module(f"gpd.baselines.{name.replace('-', '_')}")


def method(name: str) -> Method:
    if name not in (known := [*OURS, *baseline_names()]):
        raise ValueError(f"like: {name} is not among {', '.join(known)}")
    return OURS.get(name) or baseline_module(name).METHOD


class Derived(Settings):
    """A variant of the user's: a method, and what differs from it."""

    like: str
    prompts: Literal["searched", "random"] = "searched"
    phrases: Literal["filtered", "seeds", "single-tokens"] = "filtered"
    seat_words: Literal["kept", "dropped"] = "kept"
    train: dict[str, Any] = Field(default_factory=dict)
    extended: dict[str, Any] = Field(default_factory=dict)
    baseline: dict[str, Any] = Field(default_factory=dict)


class Recipe(Settings):
    """All the settings that decide one variant's training."""

    like: str
    prompts: str
    phrases: str
    seat_words: str = "kept"
    train: TrainSettings
    extended: ExtendedSettings | None = None
    baseline: SerializeAsAny[FitSettings] | None = None

    @property
    def own(self) -> FitSettings:
        """The method's own section."""
        return self.baseline or self.extended or self.train

    def deciding(self, exclude_defaults: bool = False) -> dict[str, Any]:
        """As a dictionary, without the settings of `train` that the method does not read."""
        found = self.model_dump(exclude_defaults=exclude_defaults)
        if self.own is not self.train:
            found["train"] = self.train.model_dump(include=_SHARED)
        return found


def recipe(
    derived: Derived,
    train: TrainSettings,
    extended: ExtendedSettings | None,
    sections: dict[str, dict[str, Any]],
) -> Recipe:
    """Raises `ValueError`, with the setting's name, for a change that is wrong or does nothing."""
    like, shape, own = derived.like, method(derived.like).settings, dict[str, Any]()
    if derived.extended and like != "extended":
        raise ValueError("extended: these settings need `like: extended`")
    if derived.baseline and like in OURS:
        raise ValueError("baseline: these settings need `like:` to name a baseline")
    if like == "extended":
        if extended is None:
            raise ValueError("the extended section is missing: copy it from gpd's own params.yaml")
        own["extended"] = _read("extended", shape, extended.model_dump(), derived.extended)
    elif like not in OURS:
        if derived.prompts != "searched":
            raise ValueError(f"prompts has no effect on {like}")
        section = sections.get(like, {})
        own["baseline"] = _read(f"baselines.{like}", shape, section, derived.baseline)
    if own:
        if derived.seat_words != "kept":
            raise ValueError("seat_words: this setting needs `like: weighted` or `unweighted`")
        if unused := derived.train.keys() - _SHARED:
            raise ValueError(
                f"train.{min(unused)} has no effect on {like}, which has its own section"
            )
        train = train.model_copy(update={"loss": "paper"})
    return Recipe(
        **derived.model_dump(include={"like", "prompts", "phrases", "seat_words"}),
        train=_read("train", TrainSettings, train.model_dump(), derived.train),
        **own,
    )


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    return base | {
        key: merged(base[key], new)
        if isinstance(new, dict) and isinstance(base.get(key), dict)
        else new
        for key, new in changes.items()
    }


def _read(
    name: str, shape: type[Section], base: dict[str, Any], changes: dict[str, Any]
) -> Section:
    try:
        return shape.model_validate(merged(base, changes))
    except ValidationError as error:
        raise ValueError(f"{name}.{explain(error)}") from error
