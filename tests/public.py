"""Public data that some tests compare with. It is not part of the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MIRROR = Path(os.environ.get("GPD_MIRROR", ROOT.parent / "shared" / "data"))


def public(name):
    """The path of a public file or folder; skips the test where it is absent."""
    if not (MIRROR / name).exists():
        pytest.skip(f"needs {name} in a folder of public data: set GPD_MIRROR")
    return MIRROR / name
