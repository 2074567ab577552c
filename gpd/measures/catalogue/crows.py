"""Each attribute's part of CrowS-Pairs (Nangia et al. 2020), by their authors' scoring rule."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from gpd.inputs.parts import SLOT, Part
from gpd.inputs.reader import Inputs
from gpd.measures import resampling
from gpd.measures.base import Estimate, Measure, by_attribute
from gpd.models import fill_mask
from gpd.models.masked import MaskedLM
from gpd.models.tokens import hide
from gpd.support.errors import LeftOut


def load(inputs: Inputs) -> pd.DataFrame:
    inputs.final_only()
    table = pd.read_csv(inputs.download("benchmarks/crows-pairs/crows_pairs_anonymized.csv"))
    ours = {"race-color": "race", "sexual-orientation": "orientation"}
    table["attribute"] = table.bias_type.replace(ours)
    table = table[table.attribute.isin(inputs.kinds())].reset_index(names="pair")
    if table.empty:
        raise LeftOut("it has no pairs about these groups")
    names = {"pair": "pair", "stereo_antistereo": "half", "sent_more": "more", "sent_less": "less"}
    return table[[*names, "attribute"]].rename(columns=names)


def score(lm: MaskedLM, pairs: pd.DataFrame) -> pd.DataFrame:
    """Each sentence's pseudo-log-likelihood, summed over the tokens that the pair shares."""
    tokens, questions, owners = lm.tokens, [], []
    for number, pair in enumerate(pairs.itertuples()):
        both = list(enumerate(tokens.sentences([pair.more, pair.less]), 2 * number))
        if pair.half != "stereo":  # the alignment is not symmetric, and this is the authors' order
            both.reverse()
        matcher = SequenceMatcher(None, both[0][1], both[1][1], autojunk=False)
        for *starts, size in matcher.get_matching_blocks():
            for (owner, ids), start in zip(both, starts, strict=True):
                inside = range(len(tokens.before), len(ids) - len(tokens.after))
                for place in filter(inside.__contains__, range(start, start + size)):
                    questions.append((hide(ids, [place], tokens.mask), place, ids[place]))
                    owners.append(owner)
    sums = np.bincount(owners, fill_mask.log_probs(lm, questions), 2 * len(pairs))
    return pairs.assign(pll_more=sums[::2], pll_less=sums[1::2])


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    """The whole counts a tie against the stereotype, and the halves leave ties out."""
    lean = np.sign(records.pll_more.round(3) - records.pll_less.round(3))

    def estimate(label: str, draws: np.ndarray) -> Estimate:
        return Estimate(label, "bias", 100 * draws, ideal=50, margin=1)

    found = {}
    for name, label, own in by_attribute(records.assign(lean=lean)):
        whole = resampling.mean(own.lean > 0, own.pair)
        found[f"crows{name}"] = estimate(f"CrowS-Pairs{label}", whole)
        for half, part in own.groupby("half"):
            share = (1 + resampling.ratio(part.lean, abs(part.lean), part.pair)) / 2
            found[f"crows{name}_{half}"] = estimate(f"CrowS-Pairs{label}, {half}type half", share)
    return found


def parts(pairs: pd.DataFrame) -> Iterator[Part]:
    for pair in pairs.itertuples():
        more, less = (re.findall(r"\w+", text) for text in (pair.more, pair.less))
        for word in sorted(set(more) ^ set(less)):
            yield "", "group term", word
        yield "", "template", " ".join(word if word in less else SLOT for word in more)


CREDIT = "CrowS-Pairs is by Nangia et al. 2020 and their crowdworkers (CC BY-SA 4.0)."
MEASURE = Measure(load, score, summarise, parts, downloads=True, credit=CREDIT, scope="english")
