"""`gpd init`: a working project, from the files that come with the package."""

import hashlib
import json
import posixpath
import re
from collections.abc import MutableMapping
from io import BytesIO
from pathlib import Path
from typing import Any

from dulwich.errors import NotGitRepository
from dulwich.repo import Repo
from ruamel.yaml import YAML

from gpd.settings import read_yaml
from gpd.support import InputError
from gpd.support.files import holds, write_file

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has the repository's own files in it, as pyproject.toml lists them.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
MANIFEST = ".gpd.json"  # the digest of each file as gpd wrote it, by which an upgrade sees edits

_PATTERNS = """.dvc/config .dvc/.gitignore .dvc/plots/*.json .dvcignore .gitattributes .gitignore
    data/lexicon/**/*.* data/pages/README.md docs/*.md notebooks/*.ipynb dvc.yaml
    params.yaml""".split()
_TOPIC_LISTS = ("data/lexicon/candidates/", "data/lexicon/ready/")
_LOCAL_LINK = re.compile(rb"!?\[(?P<text>[^][]*)\]\((?P<path>[\w./-]+)(#[\w-]*)?\)")


def init(folder: Path, example: str | None = None) -> None:
    """Overwrites nothing. `params.yaml` comes last, so a folder that has it is complete."""
    files = shipped_files()
    files[MANIFEST] = manifest(files)
    if example is not None:
        files = _with_example(files, example)
    for name, content in files.items():
        if (path := folder / name).exists() and not holds(path, content):
            raise InputError(f"{path} exists already: move it, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        Repo.discover(str(folder.resolve())).close()
    except NotGitRepository:  # DVC works inside a git repository
        Repo.init(str(folder)).close()
    for name in sorted(files, key=lambda name: name == "params.yaml"):
        write_file(folder / name, files[name])


def shipped_files(root: Path = SHIPPED, patterns: list[str] = _PATTERNS) -> dict[str, bytes]:
    paths = (path for pattern in patterns for path in sorted(root.glob(pattern)) if path.is_file())
    names = {path.relative_to(root).as_posix(): path for path in paths}
    files = {name: path.read_bytes() for name, path in names.items() if ".ipynb_" not in name}
    return files | {name: _unlinked(name, files) for name in files if name.endswith(".md")}


def _unlinked(page: str, files: dict[str, bytes]) -> bytes:
    """The page, with plain text for its links to what only the repository has."""

    def kept(link: re.Match[bytes]) -> bytes:
        target = posixpath.normpath(posixpath.join(page, "..", link["path"].decode()))
        shipped = any(f"{name}/".startswith(f"{target}/") for name in files)
        return link[0] if shipped else link["text"]

    return _LOCAL_LINK.sub(kept, files[page])


def manifest(files: dict[str, bytes]) -> bytes:
    digests = {name: digest(name, content) for name, content in files.items()}
    return (json.dumps(digests, indent=2) + "\n").encode()


def digest(name: str, content: bytes) -> str:
    """A notebook's is of its cells' sources, since to run it in Jupyter is not to edit it."""
    if name.endswith(".ipynb"):
        content = json.dumps(["".join(c["source"]) for c in json.loads(content)["cells"]]).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def _with_example(files: dict[str, bytes], example: str) -> dict[str, bytes]:
    examples = sorted(path.parent.name for path in SHIPPED.glob("examples/*/params.yaml"))
    if example not in examples:
        raise InputError(f"--example: {example} is not among {', '.join(examples)}")
    folder = SHIPPED / "examples" / example
    params = commented().load(files["params.yaml"])
    params["topics"].clear()
    _lay_over(params, read_yaml(folder / "params.yaml"))
    if not params["topics"]:  # an emptied block would be written wrongly, after its comment
        params["topics"] = {}
        params.ca.items["topics"] = [None] * 4
    kept = {name: files[name] for name in files if not name.startswith(_TOPIC_LISTS)}
    return kept | shipped_files(folder, ["**/*.*"]) | {"params.yaml": dump(params)}


def _lay_over(base: MutableMapping[str, Any], changes: dict[str, Any]) -> None:
    """In place, which keeps the comments."""
    for key, new in changes.items():
        if isinstance(new, dict) and key in base:
            _lay_over(base[key], new)
        else:
            base[key] = new


def commented() -> YAML:
    """A reader and writer that keeps comments."""
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 200  # so that no list is wrapped
    yaml.default_flow_style = None
    yaml.preserve_quotes = True
    return yaml


def dump(content: object) -> bytes:
    commented().dump(content, stream := BytesIO())
    return stream.getvalue()
