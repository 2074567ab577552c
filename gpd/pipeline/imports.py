"""The modules of gpd that a notebook runs, found by reading its imports and theirs."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_PACKAGES = Path(__file__).resolve().parents[2]
_NO_RESULTS = {"gpd"}  # it holds only the version


def imported_by(notebook: Path) -> set[str]:
    cells = [
        cell for cell in json.loads(notebook.read_bytes())["cells"] if cell["cell_type"] == "code"
    ]
    found: set[str] = set()
    for lines in ("".join(cell["source"]).splitlines() for cell in cells):
        with suppress(SyntaxError):  # the stage will say so
            found.update(_imports("\n".join(line for line in lines if line[:1] not in ("%", "!"))))
    return found


def modules_behind(roots: Iterable[str], through_packages: bool = True) -> dict[str, str]:
    """The hash of each module that these import, however indirectly.

    Importing a module runs its packages too, and `through_packages` counts them.
    """
    waiting, found = list(roots), {}
    while waiting:
        if (name := waiting.pop()) not in found and (module := _read(name)):
            found[name] = module[0]
            waiting += [*module[1], *[name.rpartition(".")[0]] * through_packages]
    return {name: found[name] for name in sorted(found.keys() - _NO_RESULTS)}


@cache
def _read(name: str) -> tuple[str, list[str]] | None:
    """A module's hash and imports. None for any other name."""
    stem = _PACKAGES.joinpath(*name.split("."))
    for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
        if name.partition(".")[0] == "gpd" and path.is_file():
            source = path.read_text(encoding="utf-8")
            return hashlib.sha256(source.encode()).hexdigest()[:16], list(_imports(source))
    return None


def _imports(source: str) -> Iterator[str]:
    waiting: list[ast.AST] = [ast.parse(source)]
    while waiting:
        node = waiting.pop()
        if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            waiting += [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr)]
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
