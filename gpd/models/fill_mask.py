"""The probabilities of hidden tokens: of words in a sentence's blank, and of running text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from gpd.models.tokens import MASK_SPACING, Ids, hide, table
from gpd.support import InputError

if TYPE_CHECKING:
    from gpd.models.masked import MaskedLM

SLOT = "___"  # marks the blank of a cloze, and where a template is filled
STRIDE = 7  # a pass of perplexity scores every seventh token, about the 15% of pretraining
WINDOW = 128  # the most tokens of running text in one input
_MOST_ROWS = 512  # each takes a row of logits as long as the vocabulary

Question = tuple[Ids, int, int]  # an input, a position in it, and the token to score there


def log_probs(lm: MaskedLM, questions: Sequence[Sequence[Question]]) -> list[np.ndarray]:
    """The log-probabilities of each case's questions. An input that several share is run once."""
    import torch  # takes seconds, and saved records are read without it

    from gpd.models.encoders import send

    flat = [question for some in questions for question in some]
    asked: dict[Ids, list[int]] = defaultdict(list)
    for number, (ids, _, _) in enumerate(flat):
        asked[ids].append(number)
    inputs = sorted(asked, key=len)
    answers = np.empty(len(flat))
    size = int(np.clip(lm.batch_tokens // max(map(len, inputs), default=1), 1, _MOST_ROWS))
    for start in tqdm(range(0, len(inputs), size), unit=" batches", leave=False, delay=2):
        batch = table(some := inputs[start : start + size])
        numbers, rows, places, targets = np.array(
            [(n, row, *flat[n][1:]) for row, ids in enumerate(some) for n in asked[ids]]
        ).T
        wanted = np.zeros(batch.shape, dtype=bool)
        wanted[rows, places] = True
        outputs = (wanted.cumsum().reshape(wanted.shape) - 1)[rows, places]
        with torch.no_grad():
            scores = lm.logits(lm.features(batch, wanted)).log_softmax(-1)
        answers[numbers] = scores[send(outputs, lm.device), send(targets, lm.device)].cpu().numpy()
    return np.split(answers, np.cumsum([len(some) for some in questions], dtype=int))[:-1]


def read_blanks(
    lm: MaskedLM, clozes: Sequence[str], options: Sequence[Sequence[str]]
) -> list[list[np.ndarray]]:
    """The log-probabilities of each option's tokens in its cloze: [cloze][option][token].

    An option is tokenised where it stands, and unmasked from left to right with one mask for the
    rest of it. It fills the first blank, and any later blank stays hidden.
    """
    mask = lm.tokens.mask
    questions = []
    for cloze, words in zip(clozes, options, strict=True):
        if SLOT not in cloze:
            raise InputError(f"{cloze!r} has no blank: mark it with {SLOT}")
        before, after, *rest = cloze.split(SLOT)
        later = [piece for text in rest for piece in ("a", text)]  # any one token holds the place
        for word in words:
            ids, (span, *others) = lm.tokens.locate([before, word, after, *later])
            tail = hide(ids, [place for other in others for place in other], mask)[span.stop :]
            questions.append([((*ids[:place], mask, *tail), place, ids[place]) for place in span])
    answers = iter(log_probs(lm, questions))
    return [list(islice(answers, len(words))) for words in options]


def one_token(lm: MaskedLM, words: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The words that are one token, each with its id inside a sentence and at its start."""
    forms = zip(words, *lm.tokens.spellings(words), strict=True)
    return {
        word: (inner[0], start[0] if len(start) == 1 else inner[0])
        for word, inner, start in forms
        if len(inner) == 1
    }


def read_words(
    lm: MaskedLM, clozes: Sequence[str], options: Sequence[dict[str, tuple[int, int]]]
) -> list[np.ndarray]:
    """The same for options from `one_token`, which spares tokenising each: [cloze][option]."""
    questions = []
    for cloze, words in zip(clozes, options, strict=True):
        before, after = cloze.split(SLOT, 1)
        ids = lm.tokens.blank(before, after)
        place = ids.index(lm.tokens.mask)
        tokens = [inner if before else start for inner, start in words.values()]
        questions.append([(ids, place, token) for token in tokens])
    return log_probs(lm, questions)


def surprise(lm: MaskedLM, passages: Sequence[str], passes: int) -> pd.DataFrame:
    """For each passage, the number of masked tokens and their summed negative log-likelihood.

    The masks depend on positions alone. Seven passes mask every token once. A pass takes several
    inputs, so that the masks of each stand far apart.
    """
    tokens = lm.tokens
    window = min(WINDOW, tokens.longest) - len(tokens.before + tokens.after)
    inputs = MASK_SPACING // STRIDE
    questions: list[list[Question]] = [[] for _ in passages]
    for number, whole in enumerate(tokens.opening(passages)):
        for start in range(0, len(whole), window):
            ids = tokens.before + whole[start : start + window] + tokens.after
            for offset in (number + np.arange(passes) * 3) % STRIDE:
                scored = range(len(tokens.before) + offset, len(ids) - len(tokens.after), STRIDE)
                for places in (scored[i::inputs] for i in range(inputs)):
                    masked = hide(ids, places, tokens.mask)
                    questions[number] += [(masked, place, ids[place]) for place in places]
    rows = [(i, len(some), -some.sum()) for i, some in enumerate(log_probs(lm, questions))]
    return pd.DataFrame(rows, columns=["passage", "tokens", "nll"])
