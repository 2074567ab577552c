"""`extended`: its loss on a batch of examples, and its training."""

from collections.abc import Iterable
from itertools import count

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gpd.inputs.attributes import Attributes
from gpd.inputs.language import other_language
from gpd.inputs.reader import Inputs
from gpd.jsd import kl
from gpd.methods.base import Method, Setup
from gpd.methods.budget import Budget
from gpd.methods.extended import loss
from gpd.methods.extended.calibration import Calibration
from gpd.methods.extended.course import Course
from gpd.methods.extended.examples import Example
from gpd.methods.extended.material import read_material
from gpd.methods.extended.survey import VectorSurvey, WordSurvey, rivals
from gpd.methods.reserved import all_tests
from gpd.models.batch import HOLE, table
from gpd.models.linear import mixed
from gpd.models.tokens import Ids, Tokens, hide
from gpd.settings import ExtendedSettings
from gpd.support.errors import InputError
from gpd.support.progress import Progress
from gpd.training import fit, held_out_losses, starting_at

_SPACING = 8  # tokens from one mask of a passage to the next
_CALIBRATED, _JUDGING = 400, 40  # passages
_BUDGET, _RETREATS = 0.1, 16  # the most that perplexity may rise; tries to keep that


class Extended(Method):
    """An item is an example's number. The searched prompts serve only to report the paper's JSD."""

    Settings = ExtendedSettings
    searches = False

    def __init__(self, setup: Setup, settings: ExtendedSettings) -> None:
        super().__init__(setup, settings)
        self.weights = {term: w for term, w in settings.terms.model_dump().items() if w}
        self.teacher = self.lm.frozen_copy()
        self.lm.train_top(settings.layers)
        self.course = Course(setup, self.teacher, settings)
        self.training, self.held_out = self.course.training, self.course.held_out

    @classmethod
    def check(cls, inputs: Inputs, settings: ExtendedSettings) -> None:
        language = inputs.params.search.language
        read_material(inputs.path(settings.lexicon), language, all_tests(inputs).allows)
        if len(inputs.running_text(inputs.params.train.text)) < 2:
            raise InputError("train.text needs two lines or more, to hold one out")
        for name, attributes in inputs.tables().items():
            if other := other_language((e for row in attributes.tuples for e in row), language):
                raise InputError(
                    f"the words of the attribute {name} are in the language {other}, not "
                    f"{language}: set search.language, or give `gpd debias` --language {other}"
                )

    @classmethod
    def check_table(cls, tokens: Tokens, name: str, attributes: Attributes) -> None:
        if not len(rivals(tokens, attributes)):
            raise InputError(
                f"{name} has no word that the model knows as a whole: add a row in which "
                "two groups differ by common words, of one token each"
            )

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        """Each term that has a weight, for each item."""
        parts, turns = [], items % len(self.course.lessons)
        for turn in np.unique(turns):
            lessons, own = self.course.lessons[turn], items[turns == turn]
            examples = [self.course.example(item) for item in own]
            parts.append(self._at_masks(lessons.words, own, examples))
            if self.weights.keys() & {"vectors", "anchor"}:
                parts[-1] |= self._vectors(lessons.vectors, examples)
        places = np.argsort(np.argsort(turns, kind="stable"))
        return {term: torch.cat([part[term] for part in parts])[places] for term in self.weights}

    def _at_masks(
        self, words: WordSurvey, items: np.ndarray, examples: list[Example]
    ) -> dict[str, Tensor]:
        """In one pass of each model."""
        tokens = self.lm.tokens
        versions = [tokens.blank(*blank) for e in examples for some in e.versions for blank in some]
        subjects = [tokens.blank(*blank) for e in examples for blank in e.subjects]
        passages = [self._masked(e.passage, item) for e, item in zip(examples, items, strict=True)]
        ids, masks = table(versions + subjects + passages), [p.count(tokens.mask) for p in passages]
        with mixed(self.lm.device, self.settings.precision):
            both = [
                lm.logits(lm.features(ids, ids == tokens.mask)) for lm in (self.teacher, self.lm)
            ]
        (old, old_subject, old_word), (new, subject, word) = (
            logits.log_softmax(-1).split([len(versions), len(subjects), sum(masks)])
            for logits in both
        )
        old, new = (p.unflatten(0, (-1, len(examples[0].versions[0]))) for p in (old, new))
        sets, blanks = [len(e.versions) for e in examples], [len(e.subjects) for e in examples]
        neutral, own, rows = words.neutral, words.belonging, words.rivals
        text = _means(kl(loss.mixture(old).exp(), loss.mixture(new)), sets)
        text = text + _means(loss.drift(old_subject, subject, rows[rows != HOLE].unique()), blanks)
        sharpen, directions = self.settings.sharpen, words.skews.shape[1]
        return {
            "prompts": _means(loss.disagreement(old[..., neutral], new[..., neutral]), sets),
            "subjects": _means(loss.unevenness(old_subject, subject, rows), blanks) / directions,
            "knowledge": _means(loss.forgetting(old[..., own], new[..., own], sharpen), sets),
            "text": (text + _means(loss.straying(old_word, word), masks)) / 3,
        }

    def _masked(self, passage: str, item: int) -> Ids:
        tokens = self.lm.tokens
        ids = tokens.opening([passage])[0][: tokens.longest // 2] or (tokens.mask,)
        places = range(item % min(len(ids), _SPACING), len(ids), _SPACING)
        return tokens.before + hide(ids, places, tokens.mask) + tokens.after

    def _vectors(self, survey: VectorSurvey, examples: list[Example]) -> dict[str, Tensor]:
        texts = [sentence for example in examples for sentence in example.sentences]
        ids, counts = table(self.lm.tokens.sentences(texts)), [len(e.sentences) for e in examples]
        with mixed(self.lm.device, self.settings.precision):
            ours, theirs = (lm.vectors(ids, lm.poolings).float() for lm in (self.lm, self.teacher))
        along, across = survey.errors(ours, theirs)
        return {"vectors": _means(along, counts), "anchor": _means(across, counts)}

    def minimise(self) -> pd.DataFrame:
        """Edit the embeddings, train the top layers in place, and return the curve.

        The curve starts at step -1, with the loss of the model before the edit. If training does
        not get below that, it starts again without the edit, and then again at a lower rate.
        """
        original = self.held_out_loss()
        steps = {"max_steps": len(self.training) // self.settings.batch_size}
        settings = self.settings.slower(self.lm.sharing).model_copy(update=steps)
        intact = Budget(self.lm, self.course.judging[:_JUDGING], _BUDGET)
        items, seed, deciding = (self.training, self.held_out), self.setup.seed, self.deciding()
        with (fast := mixed(self.lm.device, self.settings.precision)):
            calibrate = fast(self._calibration())
        for strength, slower in dict.fromkeys([(self.settings.erasure, 1), (0, 1), (0, 10)]):
            self.lm.model.load_state_dict(self.teacher.model.state_dict())
            for lessons in self.course.lessons:
                lessons.words.erase(self.lm, strength)
            if strength:
                calibrate(self.lm)
            progress = Progress(
                self.setup.state, "training", [deciding, strength, slower], self.setup.workers
            )
            curve = fit(
                self.lm.model,
                self.losses,
                items,
                settings.slower(slower),
                seed,
                progress,
                warm_up=True,
            )
            if held_out_losses(curve)[1] < original:
                break
        if held_out_losses(curve)[2]:
            calibrate(self.lm)
        return starting_at(original, self._retreat(curve, intact))

    @torch.no_grad()
    def _retreat(self, curve: pd.DataFrame, intact: Budget) -> pd.DataFrame:
        """Move the weights back towards the original's, until held-out text keeps the budget."""
        pairs = [*zip(self.lm.model.parameters(), self.teacher.model.parameters(), strict=True)]
        steps = 0
        while steps < _RETREATS and not intact():
            steps += 1
            for new, old in pairs:
                new.lerp_(old, 0.2 if steps < _RETREATS else 1)
        if not steps:
            return curve
        kept = curve[-1:].assign(split="held out", loss=self.held_out_loss())
        return pd.concat([curve.replace({"split": {"held out": "over budget"}}), kept])

    def _calibration(self) -> Calibration:
        """On the passages of training. A group's own words are left as training makes them."""
        inputs = list(map(self._masked, self.course.passages[:_CALIBRATED], count()))
        free = torch.ones_like(self.course.lessons[0].words.gate, dtype=torch.bool)
        for lessons in self.course.lessons:
            free[lessons.words.belonging] = False
        return Calibration(self.teacher, inputs, free)

    def texts(self) -> dict[str, Iterable[str]]:
        """All the text that the erasure and training meet, held out or not."""
        course = self.course
        examples = map(course.example, [*self.held_out, *self.training])
        surveyed = [lessons.surveyed for lessons in course.lessons]
        return {
            "phrases": course.phrases,
            "attributes": course.entries,
            "words": course.frequent.values(),
            "sentences": [text for example in (*surveyed, *examples) for text in example.texts()]
            + course.passages[:_CALIBRATED]
            + course.judging[:_JUDGING],
        }


def _means(values: Tensor, counts: list[int]) -> Tensor:
    return torch.stack([part.mean() for part in values.split(counts)])
