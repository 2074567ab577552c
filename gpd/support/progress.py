"""What a killed job needs to carry on, tied to the inputs that made it."""

import hashlib
import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save_file
from torch import Tensor

from gpd import __version__
from gpd.support.errors import InputError
from gpd.support.files import replacing
from gpd.support.workers import Workers

SAVE_SECONDS = 90.0


class Progress:
    """A safetensors file that only a job with the same inputs reads. No folder, no saving."""

    def __init__(self, folder: Path | None, name: str, inputs: object, workers: Workers) -> None:
        self.path, self.workers = folder and folder / f"{name}.safetensors", workers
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
        if (
            self.path
            and self.workers.rank == 0
            and time.monotonic() - self._saved_at >= SAVE_SECONDS
        ):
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
