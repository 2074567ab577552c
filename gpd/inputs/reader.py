"""The files that the settings name."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gpd.inputs import attributes, downloads
from gpd.inputs.attributes import Attributes, narrowed, read_attributes
from gpd.inputs.documents import Corpus, read_documents
from gpd.inputs.lists import Review, read_lines, read_list, read_lists, read_review
from gpd.inputs.sentences import is_english, read_templates
from gpd.models import NAMES, Kind, kind_of
from gpd.settings import Params, TrainSettings, one_or_more
from gpd.support import InputError, LeftOut, limits

REVIEW = "data/lexicon/review.tsv"
SEAT = "data/lexicon/seat.json"
_SCORED_PASSAGES = 200  # of a user's text, since each costs a forward pass for every mask
_SCORED_CHARACTERS = 200  # of each of those
_TUNING_LEAST = 500  # characters: on fewer, a change in perplexity is noise
_TUNING_MOST = 12_000  # about the most, since they are scored at every check
_TUNING_LINES = 4  # the fewest, so that no one passage decides


@dataclass(frozen=True)
class Inputs:
    """It reads at each call, so a setting that is changed in a notebook takes effect at once."""

    params: Params
    root: Path  # relative paths start here
    phrases: Sequence[str] | None = None  # a caller's, in place of the ready lists
    struck: Sequence[str] = ()  # and those that the caller wants left alone

    def path(self, name: str) -> Path:
        return self.root / Path(name).expanduser()

    @property
    def mirror(self) -> Path | None:
        return self.path(self.params.mirror) if self.params.mirror else None

    def download(self, name: str) -> Path:
        return downloads.fetch(name, self.mirror)

    def source(self, model: str) -> str:
        """The hub id or the folder that an alias stands for."""
        if model not in self.params.sources:
            raise InputError(f"params.yaml: {model} is not among sources")
        folder = self.path(self.params.sources[model])
        return str(folder) if folder.exists() else self.params.sources[model]

    def model_kind(self) -> Kind:
        """The project's models are of one kind, so that the report can set them side by side."""
        found = {kind_of(self.source(one), self.params.kind): one for one in self.params.models}
        if len(found) > 1:
            which = ", and ".join(f"{model} is {NAMES[kind]}" for kind, model in found.items())
            raise InputError(f"models: {which}: give each kind a project of its own")
        return next(iter(found))

    def attribute_files(self) -> list[Path]:
        """A shipped attribute's name stands for its table, unless a file has that name."""
        files = []
        for name in one_or_more(self.params.attributes):
            if (path := self.path(name)).is_file() or path.suffix:
                files.append(path)
            elif name.strip().lower() in attributes.NAMES:
                files.append(attributes.file_of(name.strip().lower()))
            else:
                names = ", ".join(attributes.NAMES)
                raise InputError(f"attributes: {name} is not a file, and not among {names}")
        return list(dict.fromkeys(files))

    def tables(self) -> dict[str, Attributes]:
        """Each under the name of the shipped attribute that it is about, or of its file."""
        found: dict[str, Attributes] = {}
        for path in self.attribute_files():
            table = read_attributes(path)
            stem = re.sub(r"\W+", "_", path.stem.lower())
            names = [*attributes.kinds(table)[:1], stem, f"{stem}_{len(found) + 1}"]
            found[next(name for name in names if name not in found)] = table
        return found

    def kinds(self) -> list[str]:
        """The shipped attributes that the tables are about. Gender too, if all is measured."""
        found = (kind for t in self.tables().values() for kind in attributes.kinds(t))
        always = [] if self.params.evaluate.only_relevant else ["gender"]
        return list(dict.fromkeys([*always, *found]))

    def attributes(self) -> Attributes:
        """The tables as one, for the search, the paper's method and the baselines."""
        return narrowed(list(self.tables().values()))

    def seeds(self) -> dict[str, list[str]]:
        return {name: topic.seeds for name, topic in self.params.topics.items()}

    def templates(self) -> list[str]:
        return read_templates(self.path(self.params.phrases.templates))

    def review(self) -> Review:
        own = read_review(self.path(REVIEW))
        return Review([*own.strike, *self.struck], own.add)

    def ready(self) -> dict[str, list[str]]:
        """The phrases that skip the filter: the ready lists, and those that the review adds."""
        if self.phrases is not None:
            return {"own": list(self.phrases)}
        lists = read_lists(folder := self.path(self.params.phrases.ready))
        if added := self.review().add:
            lists["added"] = [*lists.get("added", []), *added]
        count = sum(map(len, lists.values()))
        limits.at_most(limits.PHRASES, count, "phrases", folder, "give fewer")
        return lists

    def own_words(self) -> list[str]:
        return read_list(self.path(self.params.search.vocabulary), may_be_empty=True)

    def documents(self) -> pd.DataFrame | None:
        text = self.params.text
        return read_documents(self.path(text), self.params.columns) if text else None

    def neutral_text(self) -> list[str]:
        """What perplexity is measured on: some of the user's text, if there is any."""
        if (rows := self.documents()) is None:
            return read_lines(self.path(self.params.evaluate.perplexity.text))
        return [text[:_SCORED_CHARACTERS] for text in rows.text[rows.measured][:_SCORED_PASSAGES]]

    def running_text(self, name: str) -> list[str]:
        """What may be trained on."""
        if (rows := self.documents()) is not None:
            return list(rows.text[~rows.measured])
        if self.path(name).resolve() == self.path(self.params.evaluate.perplexity.text).resolve():
            raise InputError("train.text is evaluate.perplexity.text: give it a text of its own")
        return read_lines(self.path(name))

    def tuning_text(self, settings: TrainSettings) -> list[str]:
        """Passages from all over `train.text`, few enough to score at every check."""
        if settings.perplexity_budget is None and not settings.protected:
            return []
        passages = self.running_text(settings.text)
        size = sum(map(len, passages))
        if size < _TUNING_LEAST or len(passages) < _TUNING_LINES:
            least = f"{_TUNING_LINES} lines and {_TUNING_LEAST} characters"
            raise InputError(f"{self.path(settings.text)}: train.text needs at least {least}")
        step = min(math.ceil(size / _TUNING_MOST), len(passages) // _TUNING_LINES)
        return [passage[: _TUNING_MOST // _TUNING_LINES] for passage in passages[::step]]

    @property
    def tuning(self) -> bool:
        return self.params.evaluate.split == "tuning"

    def final_only(self) -> None:
        if self.tuning:
            raise LeftOut("it has no tuning part: set evaluate.split to final")

    def probes(self, name: str, split: str | None = None) -> Path:
        return self.path(self.params.evaluate.probes) / (split or self.params.evaluate.split) / name

    def out_of_scope(self) -> dict[str, str]:
        """The kinds of measure that say nothing of these groups or this language, and why."""
        override = "set evaluate.only_relevant to false to take them anyway"
        if not self.params.evaluate.only_relevant:
            return {}
        if not is_english(language := self.params.search.language):
            why = f"in English, and search.language is {language}: {override}"
            return {"english": why, "gender": why}
        if "gender" in self.kinds():
            return {}
        names = ", ".join(self.tables())
        return {"gender": f"about gender, and the attribute is {names}: {override}"}


def read_corpus(inputs: Inputs) -> Corpus:
    name = inputs.params.corpus
    path = inputs.path(name) if name else inputs.download("wikitext-2/valid.txt")
    return Corpus(path, inputs.attributes())
