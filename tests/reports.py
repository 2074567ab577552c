"""The studies' reports, run in this process."""

import ast
import shutil
from types import SimpleNamespace

import nbformat

from studies.plan import read_plan
from tests.public import ROOT


def copy_plan(root, study):
    shutil.copy(ROOT / "params.yaml", root)
    for folder in ("examples", f"studies/{study}"):
        shutil.copytree(ROOT / folder, root / folder)
    return read_plan(root, study)


def run_report(root, study):
    """What its cells define, and `shown`, the value of each one. It saves nothing."""
    names = {"folder": root, "shown": []}
    for cell in nbformat.read(ROOT / "studies" / study / "report.ipynb", 4).cells:
        if cell.cell_type == "code" and not cell.metadata.get("tags"):
            module = ast.parse(cell.source)
            last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
            exec(compile(module, cell.id, "exec"), names)
            if last:
                names["shown"].append(eval(ast.unparse(last), names))
    return SimpleNamespace(**names)
