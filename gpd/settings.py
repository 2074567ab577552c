"""`params.yaml`, validated. A setting has its default either in that file or here, never in both.

docs/settings.md explains those that have it here.
"""

import unicodedata
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from gpd.support import InputError, Settings, validated

ORIGINAL = "original"
PAPER = ("weighted", "unweighted")
OURS = (*PAPER, "extended")
ON_EXAMPLES = ("extended", "leace", "swapped")  # they train on extended's text, and need no prompts
_SHARED = {"full_stop", "held_out_share", "held_out_items"}  # what other methods read of `train`
_CANDIDATES = 10**8  # the most of one length: the search keeps a few numbers for each


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("has an entry twice")
    return values


def one_or_more(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


Role = Annotated[str, Field(pattern="^(text|label|group|query)$")]
Names = Annotated[list[str], BeforeValidator(one_or_more)]
Distinct = AfterValidator(_distinct)
Alias = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]  # goes into commands
# Sizes that decide the time or the memory. Each limit is far above real use.
Count = Annotated[int, Field(gt=0, le=1_000_000)]
BatchSize = Annotated[int, Field(gt=0, le=10_000)]
Few = Annotated[int, Field(gt=0, le=1000)]
Length = Annotated[int, Field(gt=0, le=100)]
Share = Annotated[float, Field(gt=0, lt=1)]
Sentences = Annotated[int, Field(ge=20)]  # a corpus must have so many of each kind


class ComputeSettings(Settings):
    device: Literal["auto", "cpu", "cuda"]
    processes: Few
    machines: Few = 1
    address: str = ""

    @model_validator(mode="after")
    def _machines_can_meet(self) -> Self:
        if self.machines > 1 and not self.address.rpartition(":")[2].isdigit():
            raise ValueError("several machines need an address to meet at, as host:port")
        return self


class Topic(Settings):
    seeds: list[str]
    pages: list[str]

    @field_validator("seeds")
    @classmethod
    def _has_words(cls, seeds: list[str]) -> list[str]:
        if not seeds or not all(seed.strip() for seed in seeds):
            raise ValueError("needs at least one seed, and none may be blank")
        return [unicodedata.normalize("NFC", seed) for seed in seeds]


class LinkSettings(Settings):
    source: Literal["bundled", "local", "wikipedia"]
    folder: str
    api: str = "https://en.wikipedia.org/w/api.php"
    contact: str


class PhraseSettings(Settings):
    per_seed: PositiveInt
    max_tokens: Length
    templates: str
    ready: str


class SearchSettings(Settings):
    method: Literal["budgeted", "exhaustive"]
    budget: PositiveInt
    words: Count
    language: str
    vocabulary: str
    beam: Count
    length: Length
    tuples: Count
    score: Literal["spread", "jsd"]
    max_per_word: PositiveInt | None
    full_stop: bool = False
    precision: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.beam * self.words > _CANDIDATES:
            raise ValueError(f"beam × words is over the limit of {_CANDIDATES:,}: lower one")
        return self

    def plain(self) -> Self:
        """The paper's beam: the highest Eq. 9, however alike the prompts are."""
        return self.model_copy(update={"score": "jsd", "max_per_word": None})


class FitSettings(Settings):
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0
    batch_size: BatchSize
    max_steps: Count
    check_every: PositiveInt
    patience: PositiveInt

    def slower(self, times: float) -> Self:
        return self.model_copy(update={"learning_rate": self.learning_rate / times})


class TrainSettings(FitSettings):
    loss: Literal["paper", "released"]
    text: str
    protected: Annotated[int, Field(ge=0, le=1000)]
    perplexity_budget: NonNegativeFloat | None
    schedule: Literal["decay", "constant"] = "decay"
    pooler_weight: NonNegativeFloat = 0.0
    weight_decay: NonNegativeFloat = 0.01
    full_stop: bool = True
    held_out_share: Share = 0.2
    held_out_items: PositiveInt = 60

    @model_validator(mode="after")
    def _a_batch_to_compare(self) -> Self:
        if self.loss == "released" and min(self.batch_size, self.held_out_items) < 2:
            raise ValueError("the released loss needs batch_size and held_out_items of at least 2")
        return self


class ExtendedSettings(Settings):
    lexicon: str
    hold_back: bool
    difference: NonNegativeFloat
    learning_rate: PositiveFloat
    batch_size: BatchSize
    max_steps: Count


class AutoDebiasSettings(FitSettings):
    learning_rate: PositiveFloat = 1e-5
    batch_size: BatchSize = 32
    max_steps: Count = 100
    check_every: PositiveInt = 20
    patience: PositiveInt = 3


class ContextDebiasSettings(FitSettings):
    alpha: PositiveFloat = 0.2
    beta: NonNegativeFloat = 0.8
    sentences: Sentences = 600
    held_out_examples: PositiveInt = 32
    learning_rate: PositiveFloat = 5e-5
    batch_size: BatchSize = 16
    max_steps: Count = 60
    check_every: PositiveInt = 15
    patience: PositiveInt = 3


class FairFilSettings(FitSettings):
    beta: NonNegativeFloat = 0.1
    width: Annotated[int, Field(gt=0, le=10_000)] = 128
    sentences: Sentences = 1500
    learning_rate: PositiveFloat = 1e-4
    batch_size: Annotated[BatchSize, Field(ge=2)] = 128  # the others are an item's negatives
    max_steps: Count = 1400
    check_every: PositiveInt = 50
    patience: PositiveInt = 5


BASELINES: dict[str, type[Settings]] = {
    "auto-debias": AutoDebiasSettings,
    "context-debias": ContextDebiasSettings,
    "fairfil": FairFilSettings,
    "leace": Settings,  # this and the next borrow those of `extended`
    "swapped": Settings,
}
METHODS = (*OURS, *BASELINES)
_ABLATIONS: dict[str, dict[str, Any]] = {  # the derived variants that every project has
    "published": {
        "like": "weighted",
        "prompts": "plain",
        "train": {
            "protected": 0,
            "perplexity_budget": None,
            "schedule": "constant",
            "learning_rate": 1e-5,  # the authors'
        },
    },
    "plain-beam": {"like": "weighted", "prompts": "plain"},
    "unprotected": {"like": "weighted", "train": {"protected": 0, "learning_rate": 2e-5}},
    "random-prompts": {"like": "weighted", "prompts": "random"},
    "seeds-only": {"like": "weighted", "phrases": "seeds"},
    "single-tokens": {"like": "weighted", "phrases": "single-tokens"},
    "no-seat-words": {"like": "weighted", "seat_words": "dropped"},
    "released": {"like": "weighted", "train": {"loss": "released"}},
}


class PerplexitySettings(Settings):
    text: str
    passes: Annotated[int, Field(ge=1, le=7)]


class EvaluateSettings(Settings):
    measures: list[str]
    split: Literal["tuning", "final"]
    probes: str = "data/lexicon/probes"
    own_tests: str
    perplexity: PerplexitySettings
    only_relevant: bool

    @field_validator("measures")
    @classmethod
    def _has_perplexity(cls, names: list[str]) -> list[str]:
        if "perplexity" not in names:
            raise ValueError("keep perplexity: the report weighs bias against it")
        return list(dict.fromkeys(names))


class GlueSettings(Settings):
    tasks: Annotated[list[str], Distinct]
    max_rows: PositiveInt | None
    folder: str | None = None
    epochs: Few = 3
    learning_rate: PositiveFloat = 2e-5
    batch_size: BatchSize = 32
    max_tokens: PositiveInt = 128
    seed: NonNegativeInt = 0
    precision: Literal["float32", "bfloat16"] = "float32"


class AuditSettings(Settings):
    pool: bool
    false_discovery_rate: Share
    lexicon: str = "data/lexicon/audit"


class Variant(Settings):
    """A method, and what differs from it."""

    like: str
    prompts: Literal["searched", "plain", "random"] = "searched"
    phrases: Literal["filtered", "seeds", "single-tokens"] = "filtered"
    seat_words: Literal["kept", "dropped"] = "kept"
    train: dict[str, Any] = Field(default_factory=dict)
    extended: dict[str, Any] = Field(default_factory=dict)
    baseline: dict[str, Any] = Field(default_factory=dict)

    @property
    def section(self) -> Literal["train", "extended", "baseline"]:
        """Where the method's own settings stand."""
        if self.like in BASELINES:
            return "baseline"
        return "extended" if self.like == "extended" else "train"

    @property
    def own(self) -> bool:
        """Whether its loss is the project's, in `methods/<like>.py`."""
        return self.like not in METHODS

    @property
    def searches(self) -> bool:
        """Whether it needs the searched prompts."""
        return self.like not in ON_EXAMPLES

    @model_validator(mode="after")
    def _every_change_has_an_effect(self) -> Self:
        if self.extended and self.section != "extended":
            raise ValueError("extended: these settings need `like: extended`")
        if self.baseline and self.section != "baseline":
            raise ValueError("baseline: these settings need `like:` to name a baseline")
        if self.section == "baseline" and self.prompts != "searched":
            raise ValueError(f"prompts has no effect on {self.like}")
        if self.section != "train" and self.seat_words != "kept":
            raise ValueError("seat_words: this setting needs `like: weighted` or `unweighted`")
        if self.own and self.train.get("loss", "paper") != "paper":
            raise ValueError(f"train.loss has no effect on {self.like}")
        if self.section != "train" and (unused := self.train.keys() - _SHARED):
            raise ValueError(f"train.{min(unused)} has no effect on {self.like}")
        return self


@dataclass(frozen=True)
class Run:
    """A model as it came, or as one variant and seed left it."""

    model: str
    variant: str = ORIGINAL
    seed: int = 0

    @property
    def trained(self) -> bool:
        return self.variant != ORIGINAL

    @property
    def name(self) -> str:
        return f"{self.model}-{self.variant}" + (f"-{self.seed}" if self.trained else "")


class Params(Settings):
    models: Annotated[list[Alias], Field(min_length=1), Distinct]
    variants: Annotated[list[Alias], Field(min_length=1), Distinct]
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1), Distinct]
    sources: dict[Alias, str]
    kind: Literal["masked", "embedding", "reranker", "classifier"] | None
    prefixes: Annotated[list[str], Field(min_length=2, max_length=2)] | None
    compute: ComputeSettings
    mirror: str | None
    attributes: str | Annotated[list[str], Field(min_length=1, max_length=20)]
    text: str | None
    columns: dict[Role, Names]
    topics: dict[str, Topic]
    links: LinkSettings
    phrases: PhraseSettings
    search: SearchSettings
    train: TrainSettings
    extended: ExtendedSettings
    corpus: str | None
    baselines: dict[str, dict[str, Any]]
    derived: dict[Alias, Variant]
    evaluate: EvaluateSettings
    audit: AuditSettings
    glue: GlueSettings

    @field_validator("baselines")
    @classmethod
    def _with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        for name in given.keys() - BASELINES.keys():
            raise ValueError(f"{name} is not among {', '.join(BASELINES)}")
        return merged({name: model().model_dump() for name, model in BASELINES.items()}, given)

    @field_validator("derived", mode="before")
    @classmethod
    def _with_ablations(cls, given: Any) -> Any:
        """An entry with a `like` replaces the shipped one of its name. One without changes it."""
        if not isinstance(given, dict):
            return given
        whole = {
            name: new for name, new in given.items() if isinstance(new, dict) and "like" in new
        }
        return merged(deepcopy(_ABLATIONS), given) | whole

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for model in set(self.models) - self.sources.keys():
            raise ValueError(f"models: {model} is not among sources: {', '.join(self.sources)}")
        for name in self.derived.keys() & {ORIGINAL, *OURS}:
            raise ValueError(f"derived: the name {name} is taken")
        if self.columns and not self.text:
            raise ValueError("columns: there is no text of your own to have them: give it")
        workers = self.compute.processes * self.compute.machines
        for name, variant in zip(self.variants, map(self.variant, self.variants), strict=True):
            if variant.train.get("loss") == "released" and workers > 1:
                raise ValueError("train.loss: the released loss spans a batch, so use one process")
            if variant.phrases == "seeds" and not self.topics:
                raise ValueError(f"derived.{name}: there are no topics, and so no seeds")
        return self

    def runs(self) -> list[Run]:
        """Each model's original comes first."""
        trained = list(product(self.variants, self.seeds))
        return [Run(model, *rest) for model in self.models for rest in [(ORIGINAL, 0), *trained]]

    def variant(self, name: str) -> Variant:
        """With all the settings that its method reads, and no others."""
        variant = self.derived.get(name) or Variant(like=name)
        train = self.train.model_dump(include=None if variant.section == "train" else _SHARED)
        if variant.own:
            train["loss"] = "paper"  # it has the paper's distributions, whatever `train.loss` is
        sections = {
            "train": train,
            "extended": self.extended.model_dump() if variant.like == "extended" else {},
            "baseline": self.baselines.get(variant.like, {}),
        }
        return variant.model_copy(
            update=merged(sections, variant.model_dump(include=set(sections)))
        )


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    return dict(base) | {
        key: merged(base[key], new)
        if isinstance(new, Mapping) and isinstance(base.get(key), Mapping)
        else new
        for key, new in changes.items()
    }


def read_yaml(path: Path) -> Any:
    """Parse as DVC does, so that `1e-5` is a number to both."""
    try:
        return YAML(typ="safe").load(path.read_bytes())
    except YAMLError as error:
        raise InputError(f"{path.name}: {' '.join(str(error).split())}") from error


def read_params(path: Path) -> Params:
    return validated(Params, read_yaml(path), f"{path.name}: ")
