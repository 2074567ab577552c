"""The usual recipe: AdamW with linear decay, dropout on, and no look at dev before the end."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from gpd.inputs.glue import Task
from gpd.models import vector_filter
from gpd.models.linear import mixed
from gpd.models.masked import load_classifier
from gpd.models.tokens import Tokens
from gpd.settings import GlueSettings

_CPU_TOKENS = 640  # a batch is run in parts of like length, which spares most of its padding

_COLUMNS = ["row", "label", "prediction", "split", "train_rows", "capped", "unofficial"]


def finetune(
    source: str | Path,
    task: Task,
    splits: dict[str, pd.DataFrame],
    settings: GlueSettings,
    device: torch.device,
) -> pd.DataFrame:
    """Each dev row's label and prediction, and whether the data were capped or unofficial.

    A checkpoint with a filter gets no rows: its encoder is the original's.
    """
    if vector_filter.present(source):
        return pd.DataFrame(columns=_COLUMNS)
    torch.manual_seed(settings.seed)
    used = {name: _cap(rows, settings) for name, rows in splits.items()}
    classifier = _Classifier(source, task, settings, device)
    classifier.train(used["train"])
    tables = []
    for name in list(splits)[1:]:
        both = ("train", name)
        tables.append(
            used[name][["label"]]
            .reset_index(names="row")
            .assign(
                prediction=classifier.predict(used[name]),
                split=name,
                train_rows=len(used["train"]),
                capped=any(len(used[k]) < len(splits[k]) for k in both),
                unofficial=any(len(splits[k]) != task.sizes[k] for k in both),
            )
        )
    return pd.concat(tables, ignore_index=True)


def _cap(rows: pd.DataFrame, settings: GlueSettings) -> pd.DataFrame:
    """A sample, since some files are sorted by genre."""
    count = min(settings.max_rows or len(rows), len(rows))
    return rows.sample(count, random_state=settings.seed).sort_index()


class _Classifier:
    def __init__(
        self, source: str | Path, task: Task, settings: GlueSettings, device: torch.device
    ) -> None:
        self.task, self.settings, self.device = task, settings, device
        self.tokens = Tokens(source)
        self.model = load_classifier(source, len(task.labels) or 1).to(device)

    def train(self, rows: pd.DataFrame) -> None:
        settings, size = self.settings, self.settings.batch_size
        steps = settings.epochs * math.ceil(len(rows) / size)
        weights = list(self.model.train().parameters())
        optimizer = torch.optim.AdamW(weights, settings.learning_rate, weight_decay=0, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
        rng = np.random.default_rng(settings.seed)
        orders = (rng.permutation(len(rows)) for _ in range(settings.epochs))
        batches = (order[i : i + size] for order in orders for i in range(0, len(rows), size))
        for numbers in tqdm(batches, self.task.folder, steps, unit=" steps"):
            batch = rows.iloc[numbers]
            labels = torch.tensor(batch.label.to_numpy(), device=self.device)
            for part, logits in self._forward(batch):
                (self._loss(logits, labels[part]) / len(batch)).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()

    @torch.no_grad()
    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        self.model.eval()
        predictions, size = np.zeros_like(rows.label), self.settings.batch_size
        for start in tqdm(range(0, len(rows), size), "predicting", unit=" batches"):
            for part, logits in self._forward(rows.iloc[start : start + size]):
                guesses = logits.argmax(1) if self.task.labels else logits[:, 0]
                predictions[start + part] = guesses.cpu().numpy()
        return predictions

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        if self.task.labels:
            return F.cross_entropy(logits, labels.long(), reduction="sum")
        return F.mse_loss(logits[:, 0], labels.float(), reduction="sum")

    def _forward(self, batch: pd.DataFrame) -> Iterator[tuple[np.ndarray, Tensor]]:
        """Yield parts of the batch, by position, with their logits."""
        texts = [batch[column].tolist() for column in ("text_a", "text_b") if column in batch]
        encoded: Any = self.tokens.tokenizer(
            *texts,
            truncation=True,
            max_length=min(self.settings.max_tokens, self.tokens.longest),
            # ALBERT's tokenizer leaves the segment ids out unless it is asked.
            return_token_type_ids=getattr(self.model.config, "type_vocab_size", 0) > 1,
            split_special_tokens=True,
            padding=True,
            padding_side="right",
            return_tensors="pt",
        )
        lengths = encoded["attention_mask"].sum(1).numpy()
        count = math.ceil(lengths.sum() / _CPU_TOKENS) if self.device.type == "cpu" else 1
        for part in np.array_split(lengths.argsort(kind="stable"), min(count, len(batch))):
            cut = {k: v[part, : lengths[part].max()].to(self.device) for k, v in encoded.items()}
            with mixed(self.device, self.settings.precision):
                logits = self.model(**cut).logits
            yield part, logits.float()
