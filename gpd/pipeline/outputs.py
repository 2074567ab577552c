"""DVC deletes an output folder whole, so a run stops if the user has put a file in one."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gpd.measures.catalogue import measure_names
from gpd.support.errors import InputError

_MODEL = """README.md config.json generation_config.json model.safetensors filter.safetensors
    model-*-of-*.safetensors model.safetensors.index.json tokenizer.json tokenizer_config.json
    special_tokens_map.json added_tokens.json vocab.txt vocab.json entity_vocab.json merges.txt
    bpe.codes dict.txt word_shape.json word_pronunciation.json *.model modules.json
    sentence_bert_config.json config_sentence_transformers.json [0-9]_Pooling [0-9]_Dense
    [0-9]_LayerNorm [0-9]_Normalize""".split()
_CLUTTER = (".DS_Store", ".ipynb_checkpoints", "*.partial")


def refuse_foreign_files(models: Sequence[Path], evaluation: Path) -> None:
    for folder in models:
        _refuse(folder, _MODEL)
    _refuse(evaluation, [f"{name}.tsv" for name in (*measure_names(), "measures", "overlap")])


def _refuse(folder: Path, own: Iterable[str]) -> None:
    for path in sorted(folder.glob("*")):
        if not any(map(path.match, (*own, *_CLUTTER))):
            raise InputError(f"{path} is not gpd's, and a run would delete it: move it elsewhere")
