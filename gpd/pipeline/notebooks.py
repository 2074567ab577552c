"""Run a notebook with papermill."""

import logging
import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from gpd.support.errors import InputError
from gpd.support.files import write_file

# An optional checker of web addresses, which no notebook needs, takes seconds to import.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

import nbformat  # noqa: E402
import papermill  # noqa: E402
from jupyter_client.kernelspec import KernelSpecManager  # noqa: E402
from jupyter_client.manager import AsyncKernelManager  # noqa: E402
from nbclient.exceptions import DeadKernelError  # noqa: E402

# Importing torch makes a million objects, which the collector would go through again and again.
_KERNEL_START = "import gc; gc.set_threshold(200_000)"
_KERNEL_ENVIRONMENT = {"PYTHONWARNINGS": "ignore:IProgress not found"}


class _OwnKernel(AsyncKernelManager):
    """This interpreter, whichever kernels the user has installed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        if os.name == "posix":  # sockets in a private folder, where TCP would open ports
            self._sockets = TemporaryDirectory()
            self.transport, self.ip = "ipc", f"{self._sockets.name}/kernel"


def run_notebook(path: Path, root: Path, parameters: dict[str, Any], saved_as: Path) -> None:
    """Of several processes on a machine, the first saves it."""
    with patch.dict(os.environ, _KERNEL_ENVIRONMENT | dict(os.environ)):
        notebook = _execute(path, root, parameters)
    # Papermill's notes hold this machine's paths. The time tells DVC that a stage has run again.
    notebook.metadata["papermill"] = {"end_time": datetime.now(UTC).isoformat()}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.get("tags", [])}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    if os.environ.get("LOCAL_RANK", "0") == "0":
        write_file(saved_as, nbformat.writes(notebook) + "\n")


def _execute(path: Path, root: Path, parameters: dict[str, Any]) -> Any:
    """Progress goes to the terminal. A failure becomes one line."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        notebook = papermill.execute_notebook(
            path,
            None,
            parameters,
            kernel_name="python3",
            kernel_manager_class=_OwnKernel,
            extra_arguments=[f"--IPKernelApp.exec_lines={_KERNEL_START}"],
            cwd=root,
            progress_bar=False,
            stderr_file=sys.stderr,
            start_timeout=300,
            shutdown_kernel="immediate",  # asked politely, an interrupted kernel prints a trace
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in (InputError.__name__, "OSError", "PermissionError"):
            raise InputError(error.evalue) from None
        print(*error.traceback, sep="\n", file=sys.stderr)
        raise ChildProcessError(f"{path.name}: {error.ename}: {error.evalue}") from None
    except DeadKernelError:
        raise ChildProcessError(f"{path.name} was interrupted, or ran out of memory") from None
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    if any(output.output_type == "error" for output in outputs):  # papermill lets sys.exit(0) pass
        raise ChildProcessError(f"{path.name} exited before its last cell")
    return notebook
