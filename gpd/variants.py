"""What a variant's name stands for: an objective, its inputs and its settings."""

from typing import Any, Literal, TypeVar, get_args

from pydantic import Field, ValidationError

from gpd.extended.settings import ExtendedSettings
from gpd.objective import TrainSettings
from gpd.schema import Settings, explain

Method = Literal["weighted", "unweighted", "extended"]
METHODS: tuple[Method, ...] = get_args(Method)
ORIGINAL = "original"
SHARED = {"full_stop", "held_out_share", "held_out_items"}  # what `extended` takes from `train`

Section = TypeVar("Section", bound=Settings)


class Derived(Settings):
    """A variant of the user's: a method, and what differs from it."""

    like: Method
    prompts: Literal["searched", "random"] = "searched"
    phrases: Literal["filtered", "seeds"] = "filtered"
    train: dict[str, Any] = Field(default_factory=dict)
    extended: dict[str, Any] = Field(default_factory=dict)


class Recipe(Settings):
    """All the settings that decide one variant's training."""

    like: Method
    prompts: str
    phrases: str
    train: TrainSettings
    extended: ExtendedSettings | None


def recipe(derived: Derived, train: TrainSettings, extended: ExtendedSettings | None) -> Recipe:
    """Raises `ValueError`, with the setting's name, for a change that is wrong or does nothing."""
    if derived.like != "extended":
        if derived.extended:
            raise ValueError("extended: these settings need `like: extended`")
        extended = None
    elif extended is None:
        raise ValueError("the extended section is missing: copy it from gpd's own params.yaml")
    elif unused := derived.train.keys() - SHARED:
        raise ValueError(
            f"train.{min(unused)} has no effect on extended, which has its own section"
        )
    else:
        train = train.model_copy(update={"loss": "paper"})
    return Recipe(
        **derived.model_dump(include={"like", "prompts", "phrases"}),
        train=_changed("train", train, derived.train),
        extended=extended and _changed("extended", extended, derived.extended),
    )


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    return base | {
        key: merged(base[key], new)
        if isinstance(new, dict) and isinstance(base.get(key), dict)
        else new
        for key, new in changes.items()
    }


def _changed(name: str, section: Section, changes: dict[str, Any]) -> Section:
    try:
        return section.model_validate(merged(section.model_dump(), changes))
    except ValidationError as error:
        raise ValueError(f"{name}.{explain(error)}") from error
