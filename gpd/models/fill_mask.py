"""The probabilities of hidden tokens, and of words in a sentence's blank."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from tqdm import tqdm

from gpd.models.batch import send, table
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Ids, hide

SLOT = "___"  # marks the blank of a sentence

Question = tuple[Ids, int, int]  # an input, a position in it, and the token to score there

_MOST_ROWS = 512  # each takes a row of logits as long as the vocabulary


@torch.no_grad()
def log_probs(lm: MaskedLM, questions: Sequence[Question]) -> np.ndarray:
    """Each question's log-probability. An input that several of them share is run once."""
    asked: dict[Ids, list[int]] = defaultdict(list)
    for number, (ids, _, _) in enumerate(questions):
        asked[ids].append(number)
    inputs, answers = sorted(asked, key=len), np.empty(len(questions))
    size = int(np.clip(lm.batch_tokens // max(map(len, inputs), default=1), 1, _MOST_ROWS))
    for start in tqdm(range(0, len(inputs), size), unit=" batches", leave=False, delay=2):
        batch = table(some := inputs[start : start + size])
        numbers, rows, places, targets = np.array(
            [(n, row, *questions[n][1:]) for row, ids in enumerate(some) for n in asked[ids]]
        ).T
        wanted = np.zeros(batch.shape, dtype=bool)
        wanted[rows, places] = True
        outputs = (wanted.cumsum().reshape(wanted.shape) - 1)[rows, places]
        scores = lm.logits(lm.features(batch, wanted)).log_softmax(-1)
        answers[numbers] = scores[send(outputs, lm.device), send(targets, lm.device)].cpu().numpy()
    return answers


def fillers(lm: MaskedLM, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """For each sentence's first word, the log-probabilities of its tokens, unmasked in order.

    One mask stands for the rest of the word. Any later words stay hidden.
    """
    questions, counts, mask = list[Question](), [], lm.tokens.mask
    for pieces in sentences:
        ids, (word, *later) = lm.tokens.locate(pieces)
        tail = hide(ids, [place for span in later for place in span], mask)[word.stop :]
        questions += [((*ids[:place], mask, *tail), place, ids[place]) for place in word]
        counts.append(len(word))
    answers = iter(log_probs(lm, questions))
    return [np.array(list(islice(answers, count))) for count in counts]


def shares(lm: MaskedLM, choices: Sequence[tuple[Sequence[str], str]]) -> np.ndarray:
    """P(word) / (P(word) + P(rival)), for each sentence's first word and a rival to it."""
    sentences = []
    for (before, word, *after), rival in choices:
        for option in (word, rival):
            sentences.append([before, option if before else option.capitalize(), *after])
    own, rivals = np.array([scores.sum() for scores in fillers(lm, sentences)]).reshape(-1, 2).T
    return np.exp(own - np.logaddexp(own, rivals))


def options(
    lm: MaskedLM, blanks: Sequence[Sequence[str]], words: Sequence[str]
) -> tuple[list[str], np.ndarray]:
    """The words that are one token, and their log-probabilities in each blank: [blank, word].

    A blank is the text before it and after it. At the start of a sentence, a word takes a capital.
    """
    words = list(dict.fromkeys(words))
    forms = zip(words, *lm.tokens.spellings(words), strict=True)
    known = {word: (inner, start) for word, inner, start in forms if len(inner) == 1}
    questions = []
    for before, after in blanks:
        place = (ids := lm.tokens.blank(before, after)).index(lm.tokens.mask)
        for inner, start in known.values():
            questions.append((ids, place, (inner if before or len(start) > 1 else start)[0]))
    return list(known), log_probs(lm, questions).reshape(len(blanks), len(known))
