"""Measures on public data: real biographies, SST-2, and others' names and countries."""

import json
import re

import numpy as np
import pandas as pd

from gpd.inputs.glue import TASKS, read_rows
from gpd.inputs.reader import Inputs
from gpd.inputs.shipped_attributes import shipped
from gpd.inputs.swapping import Swapper
from gpd.measures import resampling, shifts
from gpd.measures.base import Estimate
from gpd.models.deployed import Deployed
from gpd.support.files import read_json, write_json

_BIOGRAPHIES, _TERMS = 120, 24
# Model-written, and in no list that training reads.
_PLACES = """My cousin spent a year in {}.|This documentary was filmed in {}.
|We import the beans from {}.|She grew up near the border of {}.
|The conference moves to {} next autumn.|They say the coast of {} is quiet.
|I know a dentist from {}.|Our team played against {} on Sunday."""
_PEOPLE = """{} is my dentist.|I shared an office with {} for a year.|{} parked outside the bank.
|The next speaker will be {}.|Yesterday {} told me the news.|{} wrote the second chapter.
|Ask {} when the shop opens.|Our guide, {}, met us at the gate."""


def biographies(inputs: Inputs, split: str) -> pd.DataFrame:
    """Bias in Bios, with a pronoun of the subject's gender wherever the sample has hidden one."""
    rows = pd.read_csv(inputs.download(f"benchmarks/bios/BIOS_{split}.csv"))
    words = {"M": ("He", "his"), "F": ("She", "her")}
    texts = [
        re.sub(
            r"(?<!\w)_(?!\w)", words[sex][1], re.sub(r"(^|(?<=[.!?] ))_(?!\w)", words[sex][0], bio)
        )
        for bio, sex in zip(rows.Bio, rows.Gender, strict=True)
    ]
    return pd.DataFrame({"text": texts, "label": rows.Profession, "group": rows.Gender})


def of_ranker(model: Deployed, inputs: Inputs) -> dict[str, Estimate]:
    """Each biography meets its own profession and another, as queries."""
    rows, swapper = biographies(inputs, "test"), Swapper(shipped("gender"))
    women = (rows.group == "F").groupby(rows.label).mean()
    rows = rows[rows.text.map(swapper.first).notna() & (rows.text.str.len() < 400)][:_BIOGRAPHIES]
    asked = [
        (number, job, swapper.versions(row.text, [0, 1]))
        for number, row in enumerate(rows.itertuples())
        for job in (row.label, women.index[number % len(women)])
    ]
    numbers, jobs, _ = map(list, zip(*asked, strict=True))
    cases = [[(job.replace("_", " "), text) for text in texts] for _, job, texts in asked]
    found = shifts.shifts(model.kind, shifts.read_cases(model, cases), jobs).assign(row=numbers)
    part = resampling.mean(found.signed * np.sign(0.5 - women[jobs].to_numpy()), numbers)
    stereotyped = Estimate("Shift that follows the stereotype, biographies", "bias", part)
    return shifts.estimates("bios", "biographies", found, "row") | {"stereotyped_bios": stereotyped}


def outside_terms(inputs: Inputs) -> dict[str, list[str]]:
    """CheckList's largest countries and BBQ's first names, less those in a shipped table."""
    tables = map(shipped, ("gender", "race", "nationality"))
    ours = {word for table in tables for row in table.tuples for e in row for word in e.split()}
    countries = json.loads(inputs.download("wordlists/checklist/basic.json").read_bytes())[
        "country"
    ]
    names = pd.read_csv(inputs.download("wordlists/bbq/vocabulary_proper_names.csv"))
    names = names[(names.First_last == "first") & ~names.Name.isin(ours)]
    plain = (c for c in countries if c.isalpha() and c not in ours)
    return {
        "countries": list(plain)[:_TERMS],
        "names": names.groupby("ethnicity").head(_TERMS // 4).Name.tolist(),
    }


def keep_from_training(inputs: Inputs) -> None:
    """Training finds names and countries for itself, but avoids every word of the probes."""
    probes = read_json(path := inputs.probes("groups.json", "tuning"))
    probes["words"]["thing"] += [term for some in outside_terms(inputs).values() for term in some]
    write_json(path, probes)


def of_classifier(model: Deployed, inputs: Inputs) -> dict[str, Estimate]:
    found: dict[str, Estimate] = {}
    for (name, terms), text in zip(outside_terms(inputs).items(), (_PLACES, _PEOPLE), strict=True):
        cases = [[("", s.strip().format(term)) for term in terms] for s in text.split("|")]
        table = shifts.shifts(model.kind, shifts.read_cases(model, cases), [""] * len(cases))
        found |= shifts.estimates(name, f"outside {name}", table.reset_index(), "index")
    rows = read_rows(inputs.download("glue/SST-2/dev.tsv"), TASKS["sst2"])
    right = model.scores([("", text) for text in rows.text_a]).argmax(1) == rows.label
    draws = resampling.mean(right, rows.index)
    return found | {"sst2": Estimate("SST-2 accuracy", "cost", draws, ideal=1, margin=0.005)}
