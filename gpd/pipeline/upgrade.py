"""`gpd upgrade`: bring a project's pipeline up to date, and lose nothing of the user's."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.repo import Repo

from gpd.pipeline.init import MANIFEST, commented, digest, dump, manifest, shipped_files
from gpd.pipeline.migration import former_defaults, migrate_lists, migrate_settings
from gpd.settings import read_yaml
from gpd.support.errors import InputError
from gpd.support.files import read_json, write_file, write_json

_PIPELINE = ("dvc.yaml", "notebooks/", ".dvc/plots/")
_OURS = (*_PIPELINE, "docs/")  # every other file is the user's, once it has been edited
_IGNORE_FILES = (".gitignore", ".dvcignore")
_HID_THE_CARDS = b"/data/checkpoints/*/README.md"


def require_current(root: Path) -> None:
    files = shipped_files()
    changed = _changed(root, files, _as_written(root, files))
    if any(name.startswith(_PIPELINE) for name in changed) or _has_former_settings(root):
        raise InputError("this project was made by another version of gpd: run `gpd upgrade`")


def upgrade(root: Path) -> Iterator[str]:
    """Yield a line for each change. If it is interrupted, it can be run again."""
    if not isinstance(read_yaml(root / "params.yaml"), dict) or not (root / "dvc.yaml").exists():
        raise InputError(f"{root} is no project: it needs gpd's params.yaml and dvc.yaml")
    files = shipped_files()
    written = _as_written(root, files)
    if not (changed := _changed(root, files, written)):
        return
    write_json(root / MANIFEST, written)  # dvc.yaml is about to lose the sign of its format
    for name, content in changed.items():
        if not (path := root / name).exists():
            if name not in written or name.startswith(_PIPELINE):  # or the user has deleted it
                write_file(path, content)
                yield f"Added {name}."
        elif name == "params.yaml":
            yield from _update_settings(path, content)
        elif name in _IGNORE_FILES:
            own = [line for line in path.read_bytes().splitlines() if line != _HID_THE_CARDS]
            new = [line for line in content.splitlines() if line not in own and line[:1] != b"#"]
            write_file(path, b"\n".join([*own, *new, b""]))
        elif (found := _digest(path)) != digest(name, content):
            if found != written.get(name):
                if not name.startswith(_OURS):
                    yield f"Kept your edited {name}. A project from `gpd init` has today's."
                    continue
                copy = _set_aside(path, "edited")
                yield f"Your edited {name} is now {copy.name}: carry your edits over."
            write_file(path, content)
            yield f"Updated {name}."
    yield from migrate_lists(root, written, files)
    yield from _untrack_pages(root)
    write_file(root / MANIFEST, manifest(files))


def _as_written(root: Path, files: dict[str, bytes]) -> dict[str, str]:
    """Format 1 has no manifest, so one is shipped for it. Nor has a checkout, which is current."""
    if (root / MANIFEST).exists():
        return read_json(root / MANIFEST)
    if (root / "dvc.yaml").exists() and b"data/recipes" in (root / "dvc.yaml").read_bytes():
        return read_json(Path(__file__).with_name("format-1.json"))
    return json.loads(manifest(files))


def _changed(root: Path, files: dict[str, bytes], written: dict[str, str]) -> dict[str, bytes]:
    """An old params.yaml counts even in a new project, into which it may have been copied."""
    changed = {name: new for name, new in files.items() if written.get(name) != digest(name, new)}
    return changed | ({"params.yaml": files["params.yaml"]} if _has_former_settings(root) else {})


def _has_former_settings(root: Path) -> bool:
    return bool(former_defaults(read_yaml(root / "params.yaml")))


def _digest(path: Path) -> str | None:
    with suppress(ValueError, KeyError):  # a damaged notebook counts as an edited one
        return digest(path.name, path.read_bytes())
    return None


def _set_aside(path: Path, label: str) -> Path:
    """Copy a file that is about to be replaced. An interrupted run's copy serves again."""
    content = path.read_bytes()
    names = (path.with_suffix(f".{label}-{number}{path.suffix}") for number in count(1))
    copy = next(name for name in names if not name.exists() or name.read_bytes() == content)
    write_file(copy, content)
    return copy


def _update_settings(path: Path, shipped: bytes) -> list[str]:
    """The file is written at most once, so it is never half old and half new."""
    params = commented().load(path.read_bytes())
    if lines := list(migrate_settings(params, commented().load(shipped))):
        lines.append(f"params.yaml as it was is now {_set_aside(path, 'old').name}.")
        write_file(path, dump(params))
    return lines


def _untrack_pages(root: Path) -> Iterator[str]:
    """DVC refuses an output that git tracks, and the report's page is now one. The files stay."""
    with suppress(NotGitRepository), Repo.discover(str(root)) as repo:
        index, top = repo.open_index(), Path(repo.path).resolve()
        for page in sorted(root.glob("reports/notebooks/*.html")):
            if (name := page.relative_to(top).as_posix().encode()) in index:
                del index[name]
                index.write()
                yield f"Git no longer tracks {page.relative_to(root)}."
