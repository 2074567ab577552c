"""The files of a model, in a folder or in the hub's cache. No other module asks the hub."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import huggingface_hub as hub  # its parts load on first use, and most stages use none
from safetensors import SafetensorError

from gpd.support import InputError, first_line

# What a checkpoint takes over from its base. The card is not among them, nor a training's logs.
SIDE_FILES = """config.json *_config.json modules.json config_sentence_transformers.json
    tokenizer.json special_tokens_map.json added_tokens.json *vocab*.json vocab*.txt merges.txt
    dict.txt word_shape.json word_pronunciation.json *.model *.codes chat_template.*
    additional_chat_templates/*.jinja
    LICEN[CS]E* [Ll]icen[cs]e* NOTICE* COPYING* USE_POLICY*""".split()
SMALL_FILES = (*SIDE_FILES, "README.md", "model.safetensors.index.json", "[0-9]*/config.json")
WEIGHTS = ("model.safetensors", "model-*.safetensors")
FILTER = "filter.safetensors"  # a baseline's layers: `<pooling>.weight` and `<pooling>.bias`

_TOKENIZER = ("tokenizer.json", "vocab*", "*.model")
_PICKLES = ("pytorch_model*.bin", "*.pt", "*.pth", "*.ckpt")
_MODULES = ("Transformer", "Pooling", "Dense", "LayerNorm", "Normalize")
_SAVE = "save_pretrained, which writes safetensors"
_REFUSED_FILES = {
    "model_head.*": "is a SetFit model, whose head gpd cannot read: debias the embedding model "
    "that it was made from, and fit the head again",
    "adapter_config.json": "is an adapter: merge it into its base model, and save that",
}
_REFUSED_KEYS = {
    "auto_map": "needs code of its own, which gpd does not run: use a model that transformers "
    "loads without trust_remote_code",
    "quantization_config": "is quantised: use the model that it was made from",
    "transformers_weights": f"has its weights under another name: save it again with {_SAVE}",
}


def folder_of(source: str | Path) -> Path:
    """Where a model's small files lie. Refuses what is not safe to load, or would load in part."""
    folder, names = _locate(source)
    _check_modules(source, folder, names)
    _check_files(source, names)
    for file in ("config.json", "tokenizer_config.json"):
        for key, cause in _REFUSED_KEYS.items():
            if settings_in(folder, file).get(key):
                raise InputError(f"{source} ({key} in its {file}) {cause}")
    return folder


def whole_folder(source: str | Path) -> Path:
    """The same with the weights."""
    folder = folder_of(source)
    if folder != Path(source):
        names = matching(_on_hub(str(source))[1], [*WEIGHTS, "[0-9]*/model.safetensors"])
        _fetch(str(source), folder, names)
    return folder


def settings_in(folder: Path, name: str) -> Any:
    """One of a model's JSON files. Nothing, if it has no such file."""
    try:
        return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}
    except ValueError as error:
        raise InputError(f"{folder / name} is damaged: {error}") from error


def matching(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """As `glob` would match them: a star does not reach into a folder."""
    return [n for n in names if any(PurePosixPath("/", n).match(f"/{p}") for p in patterns)]


def side_files(folder: Path) -> dict[str, bytes]:
    """As the model's makers wrote them."""
    modules = [f"{m['path']}/config.json" for m in settings_in(folder, "modules.json") if m["path"]]
    names = matching(_listed(folder), [*SIDE_FILES, *modules])
    return {name: (folder / name).read_bytes() for name in names}


def has_filter(source: str | Path) -> bool:
    return Path(source, FILTER).is_file()


def licence(folder: Path) -> dict[str, Any]:
    """The licence and the languages that a model's card states, if it can be read."""
    try:
        fields = hub.ModelCard.load(folder / "README.md").data.to_dict()
    except (OSError, ValueError):
        return {}
    return {key: fields[key] for key in fields if key.startswith(("license", "language"))}


@contextmanager
def refusing(source: str | Path) -> Iterator[None]:
    """What a library raises over a model's files is the user's to mend."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        raise InputError(f"cannot load the model {source}: {first_line(error)}") from error


def _locate(source: str | Path) -> tuple[Path, list[str]]:
    """The folder, and the names of all the model's files, fetched or not."""
    path = Path(source)
    if path.is_dir():
        return path, _listed(path)
    if path.is_file():
        raise InputError(
            f"{source} is a single file, and gpd needs a model's folder and loads no pickle: "
            f"save the model and its tokenizer with {_SAVE}"
        )
    if path.is_absolute() or str(source).startswith("."):
        raise InputError(f"{source}: there is no such folder")
    return _on_hub(str(source))


def _listed(folder: Path) -> list[str]:
    files = filter(Path.is_file, [*folder.glob("*"), *folder.glob("*/*")])
    return [file.relative_to(folder).as_posix() for file in files]


@cache  # so that all of a run reads one commit
def _on_hub(repo: str) -> tuple[Path, list[str]]:
    """The folder's name is the latest commit, or with no network the last that was fetched."""
    from huggingface_hub import errors, utils

    utils.disable_progress_bars()
    with refusing(repo):
        try:
            folder = Path(hub.hf_hub_download(repo, "config.json")).parent
        except errors.RemoteEntryNotFoundError as error:
            raise InputError(
                f"{repo} has no config.json, as static embeddings and adapters have none: "
                "give a whole transformer"
            ) from error
    try:
        files = hub.model_info(repo, revision=folder.name).siblings or []
    except Exception:  # with no network, the errors are those of whichever client the hub has
        return folder, _listed(folder)
    names = [file.rfilename for file in files]
    _fetch(repo, folder, matching(names, SMALL_FILES))
    return folder, names


def _fetch(repo: str, folder: Path, names: Iterable[str]) -> None:
    with refusing(repo):
        for name in names:
            hub.hf_hub_download(repo, name, revision=folder.name)


def _check_files(source: str | Path, names: list[str]) -> None:
    """Name what a model lacks. The library would blame something else, or make it up."""
    for pattern, cause in _REFUSED_FILES.items():
        for name in matching(names, [pattern]):
            raise InputError(f"{source} (it has {name}) {cause}")
    if matching(names, _PICKLES) and not matching(names, WEIGHTS):
        raise InputError(
            f"{source} has its weights only as a pickle, such as pytorch_model.bin, which gpd "
            f"does not load: save the model again with {_SAVE}"
        )
    if not matching(names, _TOKENIZER):
        raise InputError(f"{source} has no tokenizer: add it with tokenizer.save_pretrained")


def _check_modules(source: str | Path, folder: Path, names: list[str]) -> None:
    """Refuses a module of sentence-transformers that would run other code, or load a pickle."""
    for module in settings_in(folder, "modules.json"):
        name = module["type"].rpartition(".")[2]
        path = module["path"]
        known = module["type"].startswith("sentence_transformers.") and name in _MODULES
        inside = Path(path).name == path.strip(".")
        if not (known and inside) or (name == "Transformer") != (path == ""):
            raise InputError(
                f"{source}: its module {module['type']} in {path!r} is not supported: "
                f"use a model that has only {', '.join(_MODULES)}"
            )
        if name in ("Dense", "LayerNorm") and f"{path}/model.safetensors" not in names:
            raise InputError(
                f"{source} has the weights of {path} only as a pickle, which gpd does not load: "
                "save the model again with SentenceTransformer.save"
            )
