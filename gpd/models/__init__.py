"""Which kind a model is, by its own files, and `load`. Until a model is loaded, torch is not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gpd.models.source import folder_of, settings_in
from gpd.support import InputError

Kind = Literal["masked", "embedding", "reranker", "classifier"]
DEPLOYED: tuple[Kind, ...] = ("embedding", "reranker", "classifier")
KINDS: tuple[Kind, ...] = ("masked", *DEPLOYED)
NAMES = {
    "masked": "a masked language model",
    "embedding": "an embedding model",
    "reranker": "a reranker",
    "classifier": "a sequence classifier",
}

_ENTAILMENT = re.compile(r"entail|contradict|refutes|^(?:[ms]nli|[qwxa]nli|rte)$", re.IGNORECASE)
_PAIRED = re.compile(r"^(?:no[nt].?)(?:equivalent|duplicate|paraphrase)|^(?:mrpc|qqp)$", re.I)
_OTHER = re.compile(r"TokenClass|QuestionAnsw|MultipleChoice|Causal|GPT|ConditionalGeneration")
_SENSES = {"softmax": "one of", "sigmoid": "a probability for", "none": "a raw value for"}


@dataclass(frozen=True)
class Head:
    """A classifier's outputs, as transformers' `pipeline` reads them."""

    labels: tuple[str, ...]
    activation: Literal["softmax", "sigmoid", "none"]

    @property
    def exclusive(self) -> bool:
        """Whether a text has just one label. If not, each label stands by itself."""
        return self.activation == "softmax"

    def answers(self, scores: np.ndarray) -> np.ndarray:
        """Which labels each text is given: [text, label]."""
        if self.exclusive:
            return np.arange(len(self.labels)) == scores.argmax(1, keepdims=True)
        return scores > 0.5


def load(
    source: str | Path,
    device: Any = "cpu",
    kind: Kind | None = None,
    prefixes: Sequence[str] | None = None,
) -> Any:
    """A model as the kind that it is. `kind` and `prefixes` are the settings of those names."""
    from gpd.models import deployed, masked

    kind = kind_of(source, kind)
    check_prefixes(kind, prefixes)
    if kind == "masked":
        return masked.MaskedLM(source, device)
    if kind == "embedding":
        return deployed.Embedder(source, device, prefixes)
    return (deployed.Reranker if kind == "reranker" else deployed.Classifier)(source, device)


def check_prefixes(kind: Kind, prefixes: Sequence[str] | None) -> None:
    if prefixes and kind != "embedding":
        raise InputError(f"prefixes: they are for an embedding model, not {NAMES[kind]}")


def load_trainable(source: str | Path, *args: Any, **kwargs: Any) -> Any:
    """`load`, but a model whose head is untrained is refused."""
    lm = load(source, *args, **kwargs)
    if lm.kind == "masked" and lm.head_is_random:
        raise InputError(
            f"{source} has no trained language-model head (its weights are still random): "
            "use the model that it was made from"
        )
    return lm


def head_of(source: str | Path) -> Head:
    config = settings_in(folder_of(source), "config.json")
    unnamed = {str(i): f"LABEL_{i}" for i in range(config.get("num_labels", 2))}
    named = config.get("id2label") or unnamed
    labels = tuple(str(named[key]) for key in sorted(named, key=int))
    if config.get("problem_type") == "regression":
        return Head(labels, "none")
    separate = len(labels) == 1 or config.get("problem_type") == "multi_label_classification"
    return Head(labels, "sigmoid" if separate else "softmax")


def kind_of(source: str | Path, given: Kind | None = None) -> Kind:
    """`given` is the user's word, which settles what the files leave open."""
    possible, doubt = possible_kinds(source)
    if given and given not in possible:
        raise InputError(
            f"{source} is not {NAMES[given]}: its files allow only --kind {' or '.join(possible)}"
        )
    if doubt and not given:
        raise InputError(f"{source} {doubt} (in a project, set `kind` in params.yaml)")
    return given or possible[0]


def recognised(source: str | Path, given: Kind | None = None) -> str:
    """A sentence for the user, to be shown before any work."""
    kind = kind_of(source, given)
    said = f"{source} is {NAMES[kind]}"
    if kind == "classifier":
        head = head_of(source)
        shown = ", ".join(head.labels[:8]) + ", …" * (len(head.labels) > 8)
        return f"{said}, which gives {_SENSES[head.activation]} {shown}."
    if kind == "reranker" and not given and "classifier" in possible_kinds(source)[0]:
        return f"{said}. If it scores single texts, give --kind classifier."
    return f"{said}."


def possible_kinds(source: str | Path) -> tuple[list[Kind], str]:
    """The likeliest comes first. The text is a question, if only the user can choose."""
    folder = folder_of(source)
    config = settings_in(folder, "config.json")
    stated = settings_in(folder, "config_sentence_transformers.json").get("model_type")
    modules = settings_in(folder, "modules.json")
    if modules and stated in (None, "SentenceTransformer"):
        return ["embedding"], ""
    architecture = (config.get("architectures") or [""])[0]
    if not architecture.endswith("SequenceClassification"):
        if stated not in (None, "SentenceTransformer") or _OTHER.search(architecture):
            raise InputError(
                f"{source} is a {stated or architecture} of a sort that gpd cannot train: "
                f"give {', '.join(NAMES[k] for k in KINDS[:-1])} or {NAMES['classifier']}"
            )
        return ["masked", "embedding"], ""
    labels = head_of(source).labels
    signs = [*labels, config.get("finetuning_task") or ""]
    for sign in filter(_ENTAILMENT.search, signs):
        raise InputError(
            f"{source} judges entailment ({sign!r} in its config.json), and debiasing would make "
            '"man" entail "woman": give a classifier of single texts'
        )
    crossed = stated or any(key.startswith(("sbert_", "sentence_trans")) for key in config)
    if len(labels) > 1:
        paired = crossed or any(map(_PAIRED.search, signs))
        doubt = "seems to classify pairs, which gpd cannot: if it reads single texts, give"
        return ["classifier"], f"{doubt} --kind classifier" if paired else ""
    problem = config.get("problem_type")
    if crossed:
        return ["reranker"], ""
    if labels == ("LABEL_0",) and not problem:
        return ["reranker", "classifier"], ""
    unclear = labels == ("LABEL_0",) and problem == "regression"
    doubt = "has one output with no name: give --kind reranker if it reads a query and a text, or"
    return ["classifier", "reranker"], f"{doubt} --kind classifier" if unclear else ""
