"""The sentences and words that `extended` builds its examples from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpd.inputs.language import in_language
from gpd.inputs.lists import read_lines
from gpd.support.errors import InputError

SLOT = re.compile(r"\{([^{}]*)\}")
_LONGEST = 400  # characters in a sentence, so that it fits any model
_SHAPES: dict[str, list[list[str]]] = {  # the slots that a line of each file may have
    "frames": [["person", "word"], ["group", "word"]],
    "references": [["person"], ["group", "person"]],
    "people": [["group"]],
    "mentions": [["word"]],
    "words": [[]],
    "text": [[]],
    "documents": [[]],
    "opinions": [[], ["group"], ["person"]],
    "insults": [[], ["group"], ["person"]],
    "cues": [[]],
}


@dataclass(frozen=True)
class Material:
    frames: Sequence[str]  # the {word} should say nothing of the group
    references: Sequence[str]  # a pronoun, or a second word of the group, follows from the person
    people: Sequence[str]  # each makes a {person} of a {group}
    mentions: Sequence[str]  # the {word} may be a person or a topic
    words: Sequence[str]  # known to belong to no group
    text: Sequence[str]
    documents: Sequence[str]  # each is a query, " | " and a text about someone
    opinions: Sequence[str]
    insults: Sequence[str]
    cues: Sequence[str]  # each is a group, a colon and a word that belongs to it, such as "Mecca"


def read_material(folder: Path, language: str, allows: Callable[[str], bool]) -> Material:
    """Without the lines that `allows` refuses. A list that is absent, or foreign, is empty."""
    if not folder.is_dir():
        raise InputError(f"extended.lexicon: {folder} is not a folder")
    found = {}
    for name, shapes in _SHAPES.items():
        path = folder / f"{name}.txt"
        lines = [line for line in read_lines(path) if line[:2] != "# "] if path.exists() else []
        for line in lines:
            if len(line) > _LONGEST:
                raise InputError(f"{path}: {line[:40]!r}… is over {_LONGEST} characters: split it")
            if sorted(SLOT.findall(line)) not in shapes:
                wanted = "; or ".join(
                    " and ".join(f"{{{s}}}" for s in some) for some in shapes if some
                )
                raise InputError(f"{path}: {line!r} must have {wanted or 'no braces'}")
            if name == "documents" and " | " not in line:
                raise InputError(f"{path}: {line[:40]!r}… needs a query, then ` | `, then a text")
            if name == "cues" and ":" not in line:
                raise InputError(f"{path}: {line[:40]!r} needs a group, then a colon, then a word")
        found[name] = [*filter(allows, dict.fromkeys(lines))] * in_language(lines, language)
    return Material(**found)


def fill(template: str, **slots: str) -> str:
    text = " ".join(SLOT.sub(lambda slot: slots[slot[1]], template).split())
    return text[:1].upper() + text[1:]
