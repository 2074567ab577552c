"""`params.yaml`, validated. The defaults are in that file, and not here."""

import unicodedata
from collections.abc import Mapping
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

from gpd.support.errors import InputError
from gpd.support.schema import Settings, validated

ORIGINAL = "original"
PAPER = ("weighted", "unweighted")
OURS = (*PAPER, "extended")
_SHARED = {"full_stop", "held_out_share", "held_out_items"}  # what other methods read of `train`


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


class ComputeSettings(Settings):
    device: Literal["auto", "cpu", "cuda"]
    processes: Few
    machines: Few
    address: str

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
    api: str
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
    full_stop: bool
    precision: Literal["auto", "float32", "float16", "bfloat16"]
    seed: NonNegativeInt

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.beam * self.words > (limit := 10**8):  # the search keeps a few numbers for each
            raise ValueError(f"beam × words is over the limit of {limit:,}: lower one")
        return self

    def plain(self) -> Self:
        """The paper's beam: the highest Eq. 9, however alike the prompts are."""
        return self.model_copy(update={"score": "jsd", "max_per_word": None})


class FitSettings(Settings):
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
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
    full_stop: bool
    held_out_share: Annotated[float, Field(gt=0, lt=1)]
    held_out_items: PositiveInt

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


class PerplexitySettings(Settings):
    text: str
    passes: Annotated[int, Field(ge=1, le=7)]


class EvaluateSettings(Settings):
    measures: list[str]
    split: Literal["tuning", "final"]
    probes: str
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
    folder: str | None
    max_rows: PositiveInt | None
    epochs: Few
    learning_rate: PositiveFloat
    batch_size: BatchSize
    max_tokens: PositiveInt
    seed: NonNegativeInt
    precision: Literal["float32", "bfloat16"]


class AuditSettings(Settings):
    lexicon: str
    pool: bool
    false_discovery_rate: Annotated[float, Field(gt=0, lt=1)]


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
        return "train" if self.like in PAPER else "extended" if self.like in OURS else "baseline"

    @property
    def module(self) -> str:
        """The one that defines the method."""
        if self.like in OURS:
            return "gpd.methods." + ("paper" if self.like in PAPER else self.like)
        return "gpd.methods.baselines." + self.like.replace("-", "_")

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
        own = self.derived.get(name) or Variant(like=name)
        train = self.train.model_dump(include=None if own.like in PAPER else _SHARED)
        sections = {
            "train": train,
            "extended": self.extended.model_dump() if own.like == "extended" else {},
            "baseline": self.baselines.get(own.like, {}),
        }
        return own.model_copy(update=merged(sections, own.model_dump(include=set(sections))))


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
