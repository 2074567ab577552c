"""The processes that share a job, of which there may be just one, and the job's saved progress."""

import hashlib
import json
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save_file
from torch import Tensor, distributed

from gpd import __version__
from gpd.support import InputError
from gpd.support.files import replacing

SAVE_SECONDS = 90.0  # a save takes seconds, and a killed job loses at most this much


def _usable_gpus() -> int:
    """Torch also counts the GPUs whose driver is too old, and those that it has no code for."""
    if not torch.cuda.is_available():
        return 0
    try:
        torch.ones(1, device=f"cuda:{os.environ.get('LOCAL_RANK', 0)}").sum().item()
    except RuntimeError:
        return 0
    return torch.cuda.device_count()


def batches(items: np.ndarray, size: int) -> list[np.ndarray]:
    """The items in order. The last batch may be smaller."""
    return [items[start : start + size] for start in range(0, len(items), size)]


@dataclass(frozen=True)
class Workers:
    device: torch.device
    rank: int = 0
    size: int = 1
    leads: bool = True  # the first process of each machine writes the files

    @classmethod
    def join(cls, device: str, processes: int = 1) -> "Workers":
        """Join the processes that `torchrun` started, if it started this one."""
        gpus = 0 if device == "cpu" else _usable_gpus()
        cuda = device == "cuda" or gpus > 0
        if cuda and gpus < processes:
            raise InputError(
                f"compute: {processes} process(es) on cuda need a GPU each, "
                f"but torch sees {gpus} that it can use"
            )
        if not distributed.is_torchelastic_launched():
            return cls(torch.device("cuda" if cuda else "cpu"))
        local = int(os.environ["LOCAL_RANK"])
        if cuda:
            torch.cuda.set_device(local)
        if not distributed.is_initialized():
            distributed.init_process_group("nccl" if cuda else "gloo")
        own = torch.device(f"cuda:{local}" if cuda else "cpu")
        return cls(own, distributed.get_rank(), distributed.get_world_size(), local == 0)

    def share(self, count: int) -> slice:
        """This process's part of `count` things."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def total(self, value: Tensor) -> Tensor:
        """The sum over the processes, in place."""
        if self.size > 1:
            distributed.all_reduce(value)
        return value

    def from_first(self, data: bytes) -> bytes:
        """The first process's bytes, on every process."""
        if self.size == 1:
            return data
        count = torch.tensor(len(data), device=self.device)
        distributed.broadcast(count, 0)
        buffer = torch.from_numpy(np.resize(np.frombuffer(data, np.uint8), int(count)))
        buffer = buffer.to(self.device)
        if len(buffer):
            distributed.broadcast(buffer, 0)
        return buffer.cpu().numpy().tobytes()

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()


ONE_PROCESS = Workers(torch.device("cpu"))


class Progress:
    """A safetensors file that only a job with the same inputs reads. No folder, no saving."""

    def __init__(self, folder: Path | None, name: str, inputs: object, workers: Workers) -> None:
        self.path = folder and folder / f"{name}.safetensors"
        self.workers = workers
        self.key = hashlib.sha256(json.dumps([__version__, inputs]).encode()).hexdigest()
        differs = workers.from_first(self.key.encode()) != self.key.encode()
        if workers.total(torch.tensor(int(differs), device=workers.device)):
            raise InputError("the machines differ in their settings, inputs or finished stages")
        self._saved_at = time.monotonic()

    def load(self) -> dict[str, Tensor]:
        """The saved state, or nothing. Every process gets the first one's."""
        data = self.workers.from_first(self._read() if self.workers.rank == 0 else b"")
        return load(data) if data else {}

    def save_if_due(self, state: Callable[[], dict[str, Tensor]]) -> None:
        due = time.monotonic() - self._saved_at >= SAVE_SECONDS
        if due and self.path and self.workers.rank == 0:
            try:
                with replacing(self.path) as scratch:
                    save_file(state(), scratch, metadata={"key": self.key})
            except OSError as error:  # it is several times the model's size, and the job can finish
                warnings.warn(f"the progress is not saved: {error}", stacklevel=2)
            self._saved_at = time.monotonic()

    def _read(self) -> bytes:
        if self.path is None or not self.path.exists():
            return b""
        try:
            with safe_open(self.path, "pt") as saved:
                ours = saved.metadata() == {"key": self.key}
        except SafetensorError:  # cut short by a power failure: start again
            return b""
        return self.path.read_bytes() if ours else b""
