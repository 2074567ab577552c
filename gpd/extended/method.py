"""`extended` as a method: the job's lists, without anything of the tests."""

from dataclasses import replace
from itertools import islice

import pandas as pd
from wordfreq import iter_wordlist

from gpd.errors import InputError
from gpd.evaluation.embargo import Embargo
from gpd.extended.material import read_material
from gpd.extended.objective import Extended
from gpd.extended.settings import ExtendedSettings
from gpd.method import Job, Method


def usable_phrases(phrases: pd.DataFrame, embargo: Embargo) -> pd.DataFrame:
    return phrases[phrases.phrase.map(embargo.allows_topic)]


def build(job: Job, settings: ExtendedSettings) -> Extended:
    embargo, groups = Embargo(job.inputs), job.attributes.groups
    kept = replace(job.only(embargo.allows), phrases=usable_phrases(job.phrases, embargo))
    try:
        paper = kept.paper()
    except InputError as error:
        raise InputError(f"extended leaves out the tests' words, and then {error}") from error
    frequent = islice(iter_wordlist(job.search.language), settings.words)
    words = [w for w in frequent if w.isalpha() and len(w) > 2 and embargo.allows_topic(w)]
    material = read_material(job.inputs.root / settings.lexicon, groups, embargo.allows)
    return Extended(paper, material, words, settings)


METHOD = Method(build, ExtendedSettings)
