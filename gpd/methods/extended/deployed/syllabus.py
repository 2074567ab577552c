"""The drills of a run, for each attribute: what they are made of, and what is held out."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from gpd.inputs.reader import Inputs
from gpd.methods.base import Setup
from gpd.methods.extended.deployed.cast import Cast
from gpd.methods.extended.deployed.drills import Drills, Stock
from gpd.methods.extended.examples import Entry
from gpd.methods.extended.material import Material, read_material
from gpd.methods.extended.survey import single_tokens
from gpd.methods.reserved import all_tests
from gpd.objective import split
from gpd.settings import ExtendedSettings
from gpd.support.errors import InputError


def check_material(inputs: Inputs, settings: ExtendedSettings) -> None:
    language = inputs.params.search.language
    material = read_material(inputs.path(settings.lexicon), language, lambda _: True)
    if not material.text and inputs.documents() is None:
        raise InputError(
            f"gpd has no sentences in the language {language} to train this model on: "
            "give some of your own with --text, or as `text` in params.yaml"
        )


class Syllabus:
    def __init__(self, setup: Setup, settings: ExtendedSettings) -> None:
        inputs, reserved = setup.inputs, all_tests(setup.inputs, people=True)
        language, rng = inputs.params.search.language, np.random.default_rng([setup.seed, 1])
        struck = {word for phrase in inputs.review().strike for word in phrase.casefold().split()}

        def allows(text: str) -> bool:
            return reserved.allows_topic(text) and struck.isdisjoint(text.casefold().split())

        def halves(entries: Sequence[Entry]) -> list[list[Entry]]:
            if len(entries) < 2:
                return [list(entries)] * 2
            parts = split(len(entries), setup.train.held_out_share / 2, rng)
            return [[entries[i] for i in part] for part in parts]

        material = read_material(inputs.path(settings.lexicon), language, reserved.allows)
        tables, self.phrases = list(inputs.tables().values()), list(setup.phrases.phrase)
        if settings.hold_back:
            tables = [attributes.only(reserved.allows) for attributes in tables]
            self.phrases = list(filter(reserved.allows_topic, self.phrases))
        self.entries = [entry for table in tables for row in table.tuples for entry in row]
        rows = inputs.documents()
        own = [] if rows is None else rows.loc[~rows.measured, ["query", "text"]].values.tolist()
        lists = {name: halves(lines) for name, lines in asdict(material).items()}
        materials = [Material(**{name: two[i] for name, two in lists.items()}) for i in (0, 1)]
        seen, unseen = halves(list(filter(allows, material.words)))
        shared = materials, halves(own), [[*self.phrases, *seen], unseen]
        tokens = setup.lm.tokens
        spared = single_tokens(tokens, sorted(struck)) | set(tokens.tokenizer.all_special_ids)
        self.sides: list[list[Drills]] = []  # for each attribute, for training and held out
        for table in tables:
            known = [*self.phrases, *material.words]
            cast = Cast(setup.lm, table, known, language, settings.words, allows, spared)
            if len(cast.neutral) < 10:
                raise InputError("too few neutral words are single tokens: raise extended.words")
            stocks = map(Stock, *shared, halves(cast.neutral))
            self.sides.append([Drills(setup.lm.kind, table, cast, stock) for stock in stocks])
