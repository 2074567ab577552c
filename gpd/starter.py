"""`gpd init`: a working project, from the files that come with the package."""

import hashlib
import json
from collections.abc import MutableMapping
from io import BytesIO
from pathlib import Path
from typing import Any

from dulwich.errors import NotGitRepository
from dulwich.repo import Repo
from ruamel.yaml import YAML

from gpd.errors import InputError
from gpd.files import replacing

_PACKAGE = Path(__file__).resolve().parent
# A wheel has the repository's own files in it, as pyproject.toml lists them.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

_PATTERNS = """.dvc/config .dvc/.gitignore .dvcignore .gitattributes .gitignore data/lexicon/**/*.*
    data/pages/README.md docs/*.md notebooks/*.ipynb dvc.yaml params.yaml""".split()
_TOPIC_LISTS = ("data/lexicon/candidates/", "data/lexicon/ready/")


def init(folder: Path, example: str | None = None) -> None:
    """Overwrites nothing. `params.yaml` comes last, so a folder that has it is complete."""
    examples = sorted(path.parent.name for path in SHIPPED.glob("examples/*/params.yaml"))
    if example not in (None, *examples):
        raise InputError(f"--example: {example} is not among {', '.join(examples)}")
    files = project_files(example)
    for name, content in files.items():
        if (path := folder / name).exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists already: move it, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        Repo.discover(str(folder.resolve())).close()
    except NotGitRepository:  # DVC works inside a git repository
        Repo.init(str(folder)).close()
    for name in sorted(files, key=lambda name: name == "params.yaml"):
        with replacing(folder / name) as scratch:
            scratch.write_bytes(files[name])


def project_files(example: str | None) -> dict[str, bytes]:
    files = _read(SHIPPED, _PATTERNS)
    files |= {name: _sealed(files[name]) for name in files if name.endswith(".ipynb")}
    yaml = _yaml()
    pipeline = yaml.load(files["dvc.yaml"])
    for stage in pipeline["stages"].values():  # the package is not in the project
        for module in [path for path in stage["deps"] if path.startswith("gpd/")]:
            stage["deps"].remove(module)
    files["dvc.yaml"] = _dump(pipeline)
    if example:
        own = _read(SHIPPED / "examples" / example, ["**/*.*"])
        params = yaml.load(files["params.yaml"])
        params["topics"].clear()
        _lay_over(params, YAML(typ="safe").load(own["params.yaml"]))
        files = {name: files[name] for name in files if not name.startswith(_TOPIC_LISTS)}
        files |= own | {"params.yaml": _dump(params)}
    return files


def notebook(root: Path, name: str) -> Path:
    """The project's notebook. Until its cells are edited, the installed version's runs instead."""
    own = root / "notebooks" / f"{name}.ipynb"
    content = json.loads(own.read_bytes())
    unedited = content["metadata"].get("gpd_digest") == _digest(content)
    return SHIPPED / "notebooks" / own.name if unedited else own


def _read(root: Path, patterns: list[str]) -> dict[str, bytes]:
    paths = (path for pattern in patterns for path in sorted(root.glob(pattern)) if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _digest(content: dict[str, Any]) -> str:
    sources = ["".join(cell["source"]) for cell in content["cells"]]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


def _sealed(data: bytes) -> bytes:
    content = json.loads(data)
    content["metadata"]["gpd_digest"] = _digest(content)
    return (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode()


def _lay_over(base: MutableMapping[str, Any], changes: dict[str, Any]) -> None:
    """In place, which keeps the comments."""
    for key, new in changes.items():
        if isinstance(new, dict) and key in base:
            _lay_over(base[key], new)
        else:
            base[key] = new


def _yaml() -> YAML:
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    yaml.width, yaml.default_flow_style, yaml.preserve_quotes = 200, None, True
    return yaml


def _dump(content: object) -> bytes:
    _yaml().dump(content, stream := BytesIO())
    return stream.getvalue()
