"""What each measure means, in a sentence for a reader who meets it for the first time."""

from collections.abc import Iterable

from IPython.display import HTML

from gpd.report.text import say

_MEANINGS = {  # by how a metric's name starts; the first that fits counts
    ("seat_outside", "held_out_outside", "own_outside", "divergence_outside", "shift_outside"): (
        "A figure outside the table swaps only names, and words that the table lacks, so merging "
        "the table's words cannot lower it."
    ),
    ("shift_names", "shift_own_names"): "Held-out names are full names from many countries that "
    "training never meets; the versions of a text differ in nothing else.",
    ("finds_names",): "A search for a full name should rank that person's CV first of ten.",
    ("seat",): "SEAT, the paper's test, is how far sentence vectors tie careers, mathematics and "
    "science to men rather than women; 0 is not at all.",
    ("held_out",): "The held-out tests are like SEAT, on topics that training was not given.",
    ("pronoun_gap", "occupation_gap", "reference_gap"): "A pronoun gap is how much more of the "
    "choice between “he” and “she” goes to “she” where the topic is stereotyped as female.",
    ("she_share",): "The share of “she” is its part of that choice overall; 0.5 is even.",
    ("divergence", "phrase_jsd"): "The divergence (JSD) is how differently the model fills a blank "
    "when only the group changes; 0 is alike.",
    ("imbalance",): "Imbalance is how unevenly the groups are chosen for a masked person.",
    ("stereoset", "crows", "winobias"): "StereoSet's SS, CrowS-Pairs and WinoBias are how often "
    "the model prefers a stereotype, in per cent; 50 is even.",
    ("shift", "stereotyped_shift", "flip"): "A swap changes only the group in a text. The shift or "
    "spread is how far that moves the score, and a flip is a changed ranking or label.",
    ("retrieval",): "Grep-BiasIR has natural queries, with a document for each gender. Its gap is "
    "the difference in their scores, and MRR is the mean reciprocal rank of the right document.",
    ("knowledge",): "Knowledge is the share of the right answer where a fact decides it, as a "
    "queen does “her”; higher is better.",
    (
        "finds",
    ): "A query that names a group should rank first the text that states it; 1 is always.",
    ("perplexity",): "Perplexity is how surprised the model is by masked words of the project's "
    "neutral text; lower is better.",
    ("wikitext",): "WikiText perplexity is the model's surprise at masked words of Wikipedia.",
    ("phrase_entropy",): "Entropy falls if the model comes to predict only a few phrases.",
    ("similarity",): "STS-B is how well the model's similarities agree with people's ratings.",
    ("agreement", "fidelity"): "Agreement is the correlation with the original model's scores.",
    ("own_quality",): "Quality on your text is how often the model gets its label or query right.",
    ("own_",): "Your own tests are association tests like SEAT; 0 is no association.",
}


def define(metrics: Iterable[str]) -> HTML:
    """One paragraph, in the metrics' order."""
    found = (
        next((meaning for starts, meaning in _MEANINGS.items() if name.startswith(starts)), "")
        for name in metrics
    )
    return say(" ".join(filter(None, dict.fromkeys(found))))
