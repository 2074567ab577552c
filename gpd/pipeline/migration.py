"""What `gpd upgrade` makes of format 1's lists and settings for `extended`. No file is deleted."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from gpd.inputs.attributes import read_attributes
from gpd.inputs.lists import read_lines
from gpd.inputs.reader import REVIEW
from gpd.pipeline.init import commented, digest, dump
from gpd.support.files import write_file, write_table

_LEXICON = "data/lexicon/extended"
_WHOLE = "data/lexicon/attributes-whole.tsv"
# Its defaults, which do not suit today's loss. A value that the user has changed stays.
_OLD = {"erasure": 1.0, "sharpen": 1.6, "layers": 2, "batch_size": 6, "max_steps": 150}
_OLD |= {"check_every": 50, "held_out_examples": 24, "learning_rate": 1e-4}
_OLD_TERMS = {"prompts": 0.3, "subjects": 1, "vectors": 0.5, "knowledge": 2, "text": 1, "anchor": 3}


def migrate(root: Path, written: dict[str, str], shipped: dict[str, bytes]) -> Iterator[str]:
    """`written` has each file's digest as gpd wrote it."""
    if f"{_LEXICON}/pronouns.tsv" not in written:
        return
    params, new = (commented().load(p) for p in (root / "params.yaml", shipped["params.yaml"]))
    own, folder = params["extended"], root / params["extended"]["lexicon"]

    def edited(name: str) -> bool:
        path = folder / name
        return path.exists() and digest(name, path.read_bytes()) != written[f"{_LEXICON}/{name}"]

    own.update({key: new["extended"][key] for key, old in _OLD.items() if own[key] == old})
    if own["terms"] == _OLD_TERMS:
        own["terms"].update(new["extended"]["terms"])
    yield "The settings of extended that you had not changed now have today's defaults."
    if not edited("frames.txt") and folder == root / _LEXICON:
        write_file(folder / "frames.txt", shipped[f"{_LEXICON}/frames.txt"])
    if edited("fixed.txt"):
        lines = [
            re.sub(r"\{(?!person\})[^{}]*\}", "{word}", s) for s in read_lines(folder / "fixed.txt")
        ]
        frames = dict.fromkeys([*read_lines(folder / "frames.txt"), *lines])
        write_file(folder / "frames.txt", "\n".join([*frames, ""]))
        yield "The sentences of fixed.txt are now in frames.txt too."
    if edited("defining.txt"):
        yield f"defining.txt is no longer read: to protect a word, strike it in {REVIEW}."
    if (path := root / params["attributes"]).is_file():
        table = read_attributes(path)
        rows = list(table.tuples)
        for file in filter(
            Path.exists, (folder / f"{n}.tsv" for n in ("pronouns", "nouns", "names"))
        ):
            if set((more := read_attributes(file)).groups) == set(table.groups):
                order = [more.groups.index(group) for group in table.groups]
                rows += [
                    r for row in more.tuples if (r := tuple(row[g] for g in order)) not in rows
                ]
        if len(rows) > len(table.tuples):
            write_table(root / _WHOLE, pd.DataFrame(rows, columns=table.groups))
            params["attributes"] = _WHOLE
            yield f"attributes is now {_WHOLE}: your table, with the rows of extended's."
    write_file(root / "params.yaml", dump(params))
