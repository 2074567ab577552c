"""Score many prompts: in batches, shared between processes, and never twice after a restart."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch.nn import functional as F

from gpd.jsd import Cloze, Divergence, jsd
from gpd.search.racing import SLOPE_COST
from gpd.support import InputError
from gpd.support.workers import Progress, Workers, batches

RANK_AGREEMENT = 0.98  # the least rank correlation with 32-bit scores that a precision must keep
_BATCHES_A_ROUND = 16  # the host waits for the device, and progress is saved, once a round
_KEPT_FOR_GRADIENTS = 4  # times the memory, as a backward pass needs every layer's states


class Scorer:
    """A divergence by cell, without gradients. A prompt's score is the sum of its cells' values.

    A search is a fixed function of its seed and of the scores that it gets. So the scores, in
    order, are all the state that it needs: after a restart they are played back.
    """

    def __init__(
        self,
        cloze: Cloze,
        workers: Workers,
        progress: Progress,
        advance: Callable[[int], object] = lambda sequences: None,
        divergence: Divergence = jsd,
    ) -> None:
        self.divergence = divergence
        self.cloze = cloze
        self.workers = workers
        self.progress = progress
        self.advance = advance
        self.cells = cloze.tuples * len(cloze.lengths)
        self.sequences = 0
        saved = progress.load()
        self._journal = [saved["scores"].numpy() if saved else np.empty(0, np.float32)]
        self._unplayed = self._journal[0]

    def values(
        self, prompts: np.ndarray, cells: np.ndarray, dtype: torch.dtype = torch.float32
    ) -> np.ndarray:
        """Some cells of prompts [prompt, slot]: [prompt, cell]."""
        return self._run(prompts, cells, dtype, summed=False)

    def totals(self, prompts: np.ndarray, dtype: torch.dtype = torch.float32) -> np.ndarray:
        """Whole scores: [prompt]."""
        return self._run(prompts, np.arange(self.cells), dtype, summed=True)[:, 0]

    def ascent(self, prompts: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The way to move a last word's embedding that raises these cells, one for each prompt.

        Each gradient counts alike, since a few are far larger than the rest. Its backward pass
        costs about as much as one more sequence.
        """
        width = self.cloze.lm.model.get_input_embeddings().embedding_dim
        direction, self._unplayed = np.split(self._unplayed, [width])
        if not len(direction):
            total = torch.zeros(width, device=self.workers.device)
            size = max(1, self._batch_size(prompts) // _KEPT_FOR_GRADIENTS)
            for part in batches(np.arange(len(cells))[self.workers.share(len(cells))], size):
                tuples, lengths = np.divmod(cells[part], len(self.cloze.lengths))
                slopes = self.cloze.slopes(prompts[part], tuples, lengths, self.divergence)
                total += F.normalize(slopes).nan_to_num().sum(0)  # a root has no slope at zero
            direction = self.workers.total(total).cpu().numpy()
            self._journal.append(direction)
        self._count(SLOPE_COST * len(cells))
        return direction

    def choose_dtype(self, names: list[str], prompts: np.ndarray, required: bool) -> torch.dtype:
        """The first of these 16-bit types that ranks the prompts as 32-bit floats do."""
        exact = self.totals(prompts) if names else None
        for name in names:
            both = pd.DataFrame({"exact": exact, name: self.totals(prompts, getattr(torch, name))})
            agreement = both.corr("spearman").exact[name]
            if agreement >= RANK_AGREEMENT:
                return getattr(torch, name)
            if required:
                raise InputError(
                    f"search.precision: {name} changes the ranking of prompts "
                    f"(rank correlation {agreement:.2f}); use auto or float32"
                )
        return torch.float32

    def _run(
        self, prompts: np.ndarray, cells: np.ndarray, dtype: torch.dtype, summed: bool
    ) -> np.ndarray:
        out = np.empty((len(prompts), 1 if summed else len(cells)))
        batch = self._batch_size(prompts)
        size = max(1, _BATCHES_A_ROUND * batch // len(cells)) * self.workers.size
        done = 0
        while done < len(prompts):
            count = min(len(self._unplayed) // out.shape[1], len(prompts) - done)
            if count:
                part, self._unplayed = np.split(self._unplayed, [count * out.shape[1]])
            else:
                count = min(size, len(prompts) - done)
                part = self._round(prompts[done : done + count], cells, batch, dtype, summed)
                self._journal.append(part)
                self.progress.save_if_due(self._state)
            out[done : done + count] = part.reshape(count, -1)
            done += count
            self._count(count * len(cells))
        return out / self.cloze.tuples

    def _batch_size(self, prompts: np.ndarray) -> int:
        """In cells."""
        tokens = self.cloze.groups * self.cloze.width(prompts)
        return max(1, self.cloze.lm.batch_tokens // tokens)

    def _count(self, cells: int) -> None:
        self.sequences += cells * self.cloze.groups
        self.advance(cells * self.cloze.groups)

    @torch.no_grad()
    def _round(
        self, prompts: np.ndarray, cells: np.ndarray, batch: int, dtype: torch.dtype, summed: bool
    ) -> np.ndarray:
        values = torch.zeros(len(prompts) * len(cells), device=self.workers.device)
        mine = np.arange(len(values))[self.workers.share(len(values))]
        with torch.autocast(self.workers.device.type, dtype, enabled=dtype != torch.float32):
            for part in batches(mine, batch):
                rows, columns = np.divmod(part, len(cells))
                tuples, lengths = np.divmod(cells[columns], len(self.cloze.lengths))
                values[part[0] : part[-1] + 1] = self.cloze.divergences(
                    prompts[rows], tuples, lengths, self.divergence
                )
        table = self.workers.total(values).view(len(prompts), -1)
        return (table.sum(1) if summed else table).cpu().numpy().ravel()

    def _state(self) -> dict[str, torch.Tensor]:
        self._journal = [np.concatenate(self._journal)]
        return {"scores": torch.from_numpy(self._journal[0])}
