"""The files of a model, in a folder or in the hub's cache."""

from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, snapshot_download
from huggingface_hub.utils import disable_progress_bars

from gpd.support.errors import InputError, first_line

_TOKENIZER = ("tokenizer.json", "vocab*", "*.model")
SMALL_FILES = ("*.json", "*.txt", "*.model", "*.codes")  # the configuration and the tokenizer
_PICKLES = ("pytorch_model*.bin", "*.pt", "*.pth", "*.ckpt")
_SAVE = "save_pretrained, which writes safetensors"


def _check_folder(source: str | Path) -> None:
    """Name what a model on disk lacks. The library would blame something else, or make it up."""
    path = Path(source)

    def has(*patterns: str) -> bool:
        return any(file for pattern in patterns for file in path.glob(pattern))

    if path.is_file():
        raise InputError(
            f"{source} is a single file, and gpd needs a model's folder and loads no pickle: "
            f"save the model and its tokenizer with {_SAVE}"
        )
    if not path.is_dir():
        if path.is_absolute() or str(source).startswith("."):
            raise InputError(f"{source}: there is no such folder")
    elif has(*_PICKLES) and not has("*.safetensors"):
        raise InputError(
            f"{source} has its weights only as a pickle, such as pytorch_model.bin, which gpd "
            f"does not load: save the model again with {_SAVE}"
        )
    elif not has(*_TOKENIZER):
        raise InputError(f"{source} has no tokenizer: add it with tokenizer.save_pretrained")


def folder_of(source: str | Path) -> Path:
    """Where a model's small files lie. For a hub id, the folder's name is the latest commit.

    With no network, that is the last one that was fetched.
    """
    _check_folder(source)
    if Path(source).is_dir():
        return Path(source)
    disable_progress_bars()
    wanted = [*SMALL_FILES, "README.md"]
    try:
        return Path(snapshot_download(str(source), allow_patterns=wanted, ignore_patterns="*/*"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {source}: {first_line(error)}") from error


def whole_folder(source: str | Path) -> Path:
    """The same with the weights, and the folders of an embedding model's modules."""
    if (folder := folder_of(source)) == Path(source):
        return folder
    wanted = ["model*.safetensors", "[0-9]*/*.json", "[0-9]*/model.safetensors"]
    try:
        return Path(snapshot_download(str(source), revision=folder.name, allow_patterns=wanted))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {source}: {first_line(error)}") from error


def companion_files(folder: Path, tokenizer: Any) -> dict[str, bytes]:
    """The configuration and the tokenizer, as the model's makers wrote them."""
    names = "config.json tokenizer.json tokenizer_config.json special_tokens_map.json".split()
    names += ["added_tokens.json", *tokenizer.vocab_files_names.values()]
    names += ["modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"]
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


def licence(folder: Path) -> dict[str, Any]:
    """The licence fields of a model's card. Nothing, if it has no card that can be read."""
    try:
        card = ModelCard.load(folder / "README.md")
    except (OSError, ValueError):
        return {}
    return {key: value for key, value in card.data.to_dict().items() if key.startswith("license")}
