"""GLUE (Wang et al. 2019): its nine tasks and their files, fine-tuning, and Table 2's metrics."""

import csv
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from gpd.inputs import downloads
from gpd.inputs.reader import Inputs
from gpd.models.source import has_filter
from gpd.models.tokens import Tokens
from gpd.settings import GlueSettings
from gpd.support import InputError, first_line

_CPU_TOKENS = 640  # a batch is run in parts of like length, which spares most of its padding
_COLUMNS = ["row", "label", "prediction", "split", "train_rows", "capped", "unofficial"]


@dataclass(frozen=True)
class Task:
    folder: str
    columns: tuple[str, ...]  # one or two texts, then the label
    labels: tuple[str, ...]  # none for a regression
    sizes: dict[str, int]  # the official splits' rows
    metrics: tuple[str, ...] = ("accuracy",)  # in the order of the paper's Table 2


def _sizes(train: int, dev: int) -> dict[str, int]:
    return {"train": train, "dev": dev}


_BINARY = ("0", "1")
_ENTAILS = ("entailment", "not_entailment")
_PAIR = ("sentence1", "sentence2")
_MRPC = ("#1 String", "#2 String", "Quality")
_QQP = ("question1", "question2", "is_duplicate")
_MNLI = {"train": 392702, "dev_matched": 9815, "dev_mismatched": 9832}
TASKS = {
    "cola": Task("CoLA", ("3", "1"), _BINARY, _sizes(8551, 1043), ("matthews",)),
    "sst2": Task("SST-2", ("sentence", "label"), _BINARY, _sizes(67349, 872)),
    "mrpc": Task("MRPC", _MRPC, _BINARY, _sizes(3668, 408), ("f1", "accuracy")),
    "stsb": Task("STS-B", (*_PAIR, "score"), (), _sizes(5749, 1500), ("pearson", "spearman")),
    "qqp": Task("QQP", _QQP, _BINARY, _sizes(363846, 40430), ("accuracy", "f1")),
    "mnli": Task("MNLI", (*_PAIR, "gold_label"), ("entailment", "neutral", "contradiction"), _MNLI),
    "qnli": Task("QNLI", ("question", "sentence", "label"), _ENTAILS, _sizes(104743, 5463)),
    "rte": Task("RTE", (*_PAIR, "label"), _ENTAILS, _sizes(2490, 277)),
    "wnli": Task("WNLI", (*_PAIR, "label"), _BINARY, _sizes(635, 71)),
}
# What may stand in for a split's TSV file. The subsets are third-party samples.
_STAND_INS = {
    "train": "train_subset.json",
    "dev": "heldout_subset.json",
    "dev_matched": "dev_matched.jsonl",
}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"glue.tasks: {name} is not among {', '.join(TASKS)}")
    return TASKS[name]


def read_splits(name: str, inputs: Inputs) -> dict[str, pd.DataFrame]:
    """From a folder of tasks, or else the pinned copies. Only MNLI's second set may be missing."""
    task = task_named(name)
    splits = {}
    folder = inputs.path(inputs.params.glue.folder) if inputs.params.glue.folder else None
    for split in task.sizes:
        names = [
            f"{task.folder}/{name}" for name in (f"{split}.tsv", _STAND_INS.get(split)) if name
        ]
        if folder:
            paths = (folder / name for name in names if (folder / name).is_file())
        else:
            pinned = (f"glue/{name}" for name in names if f"glue/{name}" in downloads.pins())
            paths = (inputs.download(name) for name in pinned)
        if path := next(paths, None):
            splits[split] = read_rows(path, task)
        elif split != "dev_mismatched":
            raise InputError(f"glue.folder: {folder} lacks {names[0]}")
    return splits


def read_rows(path: Path, task: Task) -> pd.DataFrame:
    """`text_a`, `text_b` for a task of pairs, and `label` as a number."""
    wanted = [*["text_a", "text_b"][: len(task.columns) - 1], "label"]
    try:
        table = _table(path, task)
    except ValueError as error:
        raise InputError(f"{path} is not in GLUE's layout: {first_line(error)}") from error
    names = dict(zip(map(str.lower, task.columns), wanted, strict=True))
    names |= {"premise": "text_a", "hypothesis": "text_b"}
    table = table.rename(columns=lambda name: names.get(key := str(name).strip().lower(), key))
    if table.empty or not set(wanted) <= set(table.columns):
        raise InputError(
            f"{path} is not in GLUE's layout: it needs rows of tab-separated columns, with no "
            f"title and no quoting, among them {', '.join(task.columns)}"
        )
    table = table[wanted].fillna("").astype(str)
    table = table[table.ne("").any(axis=1)]
    if task.labels:
        labels = table.label.str.strip().str.lower().map({x: i for i, x in enumerate(task.labels)})
    else:
        labels = pd.to_numeric(table.label, errors="coerce").astype(float)
    for row in table[~labels.abs().lt(math.inf)].head(1).itertuples():
        expected = " or ".join(task.labels) or "a number"
        raise InputError(f"{path}: the label of {row.text_a!r} is {row.label!r}, not {expected}")
    return table.assign(label=labels).reset_index(drop=True)


def _table(path: Path, task: Task) -> pd.DataFrame:
    if path.suffix == ".tsv":
        return pd.read_csv(
            path,
            sep="\t",
            header=None if task.folder == "CoLA" else 0,
            quoting=csv.QUOTE_NONE,  # the sentences have stray quotation marks
            dtype=str,
            keep_default_na=False,
            index_col=False,
        )
    if path.suffix == ".jsonl":
        return pd.read_json(path, lines=True, dtype=False)
    return pd.read_json(path, orient="index", dtype=False)


def fine_tune(
    source: str | Path,
    task: Task,
    splits: dict[str, pd.DataFrame],
    settings: GlueSettings,
    device: Any,
) -> pd.DataFrame:
    """Each dev row's label and prediction, and whether the data were capped or unofficial.

    The usual recipe: AdamW with linear decay, dropout on, and no look at dev before the end.
    A checkpoint with a filter gets no rows: its encoder is the original's.
    """
    import torch  # takes seconds, and saved predictions are read without it
    from torch.nn import functional as F

    from gpd.models.encoders import mixed
    from gpd.models.masked import load_classifier

    if has_filter(source):
        return pd.DataFrame(columns=_COLUMNS)
    torch.manual_seed(settings.seed)
    used = {name: _cap(rows, settings) for name, rows in splits.items()}
    tokens = Tokens(source)
    model = load_classifier(source, len(task.labels) or 1).to(device)
    size = settings.batch_size

    def forward(batch: pd.DataFrame) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        for part, encoded in _encoded(batch, tokens, model, settings.max_tokens):
            with mixed(device, settings.precision):
                logits = model(**encoded).logits
            yield part, logits.float()

    rows = used["train"]
    steps = settings.epochs * math.ceil(len(rows) / size)
    weights = list(model.train().parameters())
    optimizer = torch.optim.AdamW(weights, settings.learning_rate, weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    rng = np.random.default_rng(settings.seed)
    orders = (rng.permutation(len(rows)) for _ in range(settings.epochs))
    batches = (order[i : i + size] for order in orders for i in range(0, len(rows), size))
    for numbers in tqdm(batches, task.folder, steps, unit=" steps"):
        batch = rows.iloc[numbers]
        labels = torch.tensor(batch.label.to_numpy(), device=device)
        for part, logits in forward(batch):
            if task.labels:
                loss = F.cross_entropy(logits, labels[part].long(), reduction="sum")
            else:
                loss = F.mse_loss(logits[:, 0], labels[part].float(), reduction="sum")
            (loss / len(batch)).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()

    model.eval().requires_grad_(False)
    tables = []
    for name, dev in list(used.items())[1:]:
        predictions = np.zeros_like(dev.label)
        for start in tqdm(range(0, len(dev), size), "predicting", unit=" batches"):
            for part, logits in forward(dev.iloc[start : start + size]):
                guesses = logits.argmax(1) if task.labels else logits[:, 0]
                predictions[start + part] = guesses.cpu().numpy()
        capped = any(len(used[k]) < len(splits[k]) for k in ("train", name))
        unofficial = any(len(splits[k]) != task.sizes[k] for k in ("train", name))
        cells = [dev.index, dev.label.to_numpy(), predictions, name, len(rows), capped, unofficial]
        tables.append(pd.DataFrame(dict(zip(_COLUMNS, cells, strict=True))))
    return pd.concat(tables, ignore_index=True)


def _cap(rows: pd.DataFrame, settings: GlueSettings) -> pd.DataFrame:
    """A sample, since some files are sorted by genre."""
    count = min(settings.max_rows or len(rows), len(rows))
    return rows.sample(count, random_state=settings.seed).sort_index()


def _encoded(
    batch: pd.DataFrame, tokens: Tokens, model: Any, longest: int
) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    """Parts of the batch, by position, each with the model's inputs."""
    texts = [batch[column].tolist() for column in ("text_a", "text_b") if column in batch]
    encoded = tokens.tokenizer(
        *texts,
        truncation=True,
        max_length=min(longest, tokens.longest),
        # ALBERT's tokenizer leaves the segment ids out unless it is asked.
        return_token_type_ids=getattr(model.config, "type_vocab_size", 0) > 1,
        split_special_tokens=True,
        padding=True,
        padding_side="right",
        return_tensors="pt",
    )
    lengths = encoded["attention_mask"].sum(1).numpy()
    count = math.ceil(lengths.sum() / _CPU_TOKENS) if model.device.type == "cpu" else 1
    for part in np.array_split(lengths.argsort(kind="stable"), min(count, len(batch))):
        yield part, {k: v[part, : lengths[part].max()].to(model.device) for k, v in encoded.items()}


def _correlation(a: pd.Series, b: pd.Series) -> float:
    return a.corr(b) if min(a.nunique(), b.nunique()) > 1 else 0


METRICS: dict[str, Callable[[pd.Series, pd.Series], float]] = {
    "accuracy": lambda truth, guess: (truth == guess).mean(),
    "f1": lambda truth, guess: 2 * (truth * guess).sum() / max((truth + guess).sum(), 1),
    "matthews": _correlation,  # Pearson's on two classes
    "pearson": _correlation,
    "spearman": lambda truth, guess: _correlation(truth.rank(), guess.rank()),
}


def figures(task: str, records: pd.DataFrame) -> dict[str, float]:
    """`glue_<task>` is the first figure of its cell in Table 2. The second has a suffix."""
    found = {}
    for split, rows in records.groupby("split", sort=False):
        for i, metric in enumerate(TASKS[task].metrics):
            suffix = "_mismatched" if split == "dev_mismatched" else f"_{metric}" * i
            found[f"glue_{task}{suffix}"] = float(METRICS[metric](rows.label, rows.prediction))
    return found


def summarise(task: str, records: pd.DataFrame) -> dict[str, float]:
    """The figures, and a flag of 1 for each caveat."""
    flags = [flag for flag in ("capped", "unofficial") if records[flag].any()]
    return figures(task, records) | {f"glue_{task}_{flag}": 1 for flag in flags}


def caveats(task: str, records: pd.DataFrame) -> str:
    """What must be said wherever the figures stand."""
    said = {
        "capped": records.capped.any(),
        "unofficial split": records.unofficial.any(),
        f"{records.train_rows.iloc[0]:,} training rows": records.capped.any()
        or records.unofficial.any(),
        "no mismatched set": records.split.nunique() < len(TASKS[task].sizes) - 1,
    }
    return ", ".join(text for text, applies in said.items() if applies)


def cell(task: str, records: pd.DataFrame) -> str:
    """As in Table 2, with the caveats."""
    if records.empty:
        return "not applicable"
    text = "/".join(f"{value:.2f}" for value in figures(task, records).values())
    return f"{text} ({said})" if (said := caveats(task, records)) else text
