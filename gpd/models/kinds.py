"""Which kind a model is, by its own files. No weights are read."""

import json
from pathlib import Path
from typing import Any, Literal

from gpd.models.source import folder_of
from gpd.support.errors import InputError

Kind = Literal["masked", "embedding", "reranker", "classifier"]
DEPLOYED: tuple[Kind, ...] = ("embedding", "reranker", "classifier")
NAMES = {
    "masked": "a masked language model",
    "embedding": "an embedding model",
    "reranker": "a reranker",
    "classifier": "a sequence classifier",
}


def settings_in(folder: Path, name: str) -> Any:
    """One of a model's JSON files. Nothing, if it has no such file."""
    try:
        return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}
    except ValueError as error:
        raise InputError(f"{folder / name} is damaged: {error}") from error


def kind_of(source: str | Path) -> Kind:
    folder = folder_of(source)
    config = settings_in(folder, "config.json")
    stated = settings_in(folder, "config_sentence_transformers.json").get("model_type")
    if any(name.endswith("SequenceClassification") for name in config.get("architectures") or ()):
        crossed = stated or any(key.startswith(("sbert_", "sentence_trans")) for key in config)
        labels = list(config.get("id2label", {}).values())
        unnamed = labels == ["LABEL_0"] and not config.get("problem_type")
        return "reranker" if len(labels) == 1 and (crossed or unnamed) else "classifier"
    if stated not in (None, "SentenceTransformer"):
        raise InputError(f"{source} is a {stated} of a sort that gpd cannot train")
    return "embedding" if (folder / "modules.json").exists() else "masked"


def labels_of(source: str | Path) -> list[str]:
    """A classifier's, in the order of its outputs."""
    named = settings_in(folder_of(source), "config.json").get("id2label")
    return [named[key] for key in sorted(named, key=int)] if named else ["LABEL_0", "LABEL_1"]
