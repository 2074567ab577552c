"""Which measures say nothing of a project's groups or language."""

from gpd.evaluation.measure import Scope
from gpd.lexicon import Attributes
from gpd.templates import is_english

_PAIRS = "he/she him/her his/her man/woman men/women male/female boy/girl father/mother".split()


def out_of_scope(attributes: Attributes, language: str) -> dict[Scope, str]:
    """The kinds of measure that do not apply, each with the reason."""
    override = "set evaluate.only_relevant to false to take them anyway"
    if not is_english(language):
        why = f"in English, and search.language is {language}: {override}"
        return {"english": why, "gender": why}
    for row in attributes.tuples:
        words = [set(entry.lower().split()) for entry in row]
        differing = set.union(*words) - set.intersection(*words)
        if any(set(pair.split("/")) <= differing for pair in _PAIRS):
            return {}
    return {
        "gender": f"about gender, and the groups are {', '.join(attributes.groups)}: {override}"
    }
