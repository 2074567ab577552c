"""`gpd stage`: what DVC runs. Most stages execute one notebook with papermill."""

import logging
import os
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from gpd.pipeline.digests import write_digests
from gpd.pipeline.project import Project
from gpd.settings import ComputeSettings
from gpd.support import InputError
from gpd.support.files import write_file

# Jupyter's optional checker of web addresses, which no notebook needs, takes seconds to import.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

NOTEBOOKS = ("links", "phrases", "prompts", "train", "evaluate", "glue", "report", "audit")
_SHARED = ("prompts", "train")  # the stages that several processes can share
_MEETING_MINUTES = 60  # a slower machine may still be on an earlier stage
# Importing torch makes a million objects, which the collector would go through again and again.
_KERNEL_START = "import gc; gc.set_threshold(1_000_000)"
_KERNEL_ENVIRONMENT = {
    "PYTHONWARNINGS": "ignore:IProgress not found",
    # glibc would hand every large tensor's memory back, and fault it in again page by page.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "8000000000",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def run_stage(project: Project, stage: str, parameters: dict[str, Any]) -> None:
    compute = project.params.compute
    several = compute.processes * compute.machines > 1 and "TORCHELASTIC_RUN_ID" not in os.environ
    if stage == "digests":
        write_digests(project)
    elif stage == "checkpoint":
        project.write_checkpoint(project.run(parameters.pop("model", None), **parameters))
    elif stage in _SHARED and several:
        _launch(stage, parameters, compute)
    else:
        source = project.root / "notebooks" / f"{NOTEBOOKS.index(stage) + 1}_{stage}.ipynb"
        folder = (project.reports if stage == "report" else project.data) / "notebooks"
        executed = folder / ("-".join([stage, *map(str, parameters.values())]) + ".ipynb")
        run_notebook(source, project.root, parameters, executed)
        if stage == "report":  # DVC caches the other stages' notebooks, and git holds these copies
            cached = list(project.data.glob("notebooks/*.ipynb"))
            for path in cached:
                write_file(folder / path.name, path.read_bytes())
            write_site(project, [executed], [folder / path.name for path in cached])


def write_site(project: Project, reports: list[Path], stages: Iterable[Path]) -> None:
    """The reports, and then the stages' notebooks in the pipeline's order."""
    from gpd.pipeline.site import export

    named = sorted(set(stages) - set(reports))
    ordered = [path for stage in NOTEBOOKS for path in named if path.stem.split("-")[0] == stage]
    audits = {model: project.audit(model) / "report.html" for model in project.params.models}
    export(project.root, [*reports, *ordered], audits)


def run_notebook(path: Path, root: Path, parameters: dict[str, Any], saved_as: Path) -> None:
    """Of several processes on a machine, the first saves it."""
    import nbformat

    with patch.dict(os.environ, _KERNEL_ENVIRONMENT | dict(os.environ)):
        notebook = _execute(path, root, parameters)
    # Papermill's notes hold this machine's paths. The time tells DVC that a stage has run again.
    notebook.metadata["papermill"] = {"end_time": datetime.now(UTC).isoformat()}
    if parameters and (first := notebook.cells[0]).cell_type == "markdown":  # name the run
        title, newline, rest = first.source.partition("\n")
        first.source = f"{title} ({'-'.join(map(str, parameters.values()))}){newline}{rest}"
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.get("tags", [])}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            # Papermill lets sys.exit(0) pass.
            if any(output.output_type == "error" for output in cell.outputs):
                raise ChildProcessError(f"{path.name} exited before its last cell")
    if os.environ.get("LOCAL_RANK", "0") == "0":
        write_file(saved_as, nbformat.writes(notebook) + "\n")


def _execute(path: Path, root: Path, parameters: dict[str, Any]) -> Any:
    """Progress goes to the terminal. A failure becomes one line."""
    import papermill
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient.exceptions import DeadKernelError

    class OwnKernel(AsyncKernelManager):
        """This interpreter, whichever kernels the user has installed."""

        def __init__(self, **options: Any) -> None:
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
            if os.name == "posix":  # sockets in a private folder, where TCP would open ports
                self._sockets = TemporaryDirectory()
                self.transport = "ipc"
                self.ip = f"{self._sockets.name}/kernel"

    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        return papermill.execute_notebook(
            path,
            None,
            parameters,
            kernel_name="python3",
            kernel_manager_class=OwnKernel,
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


def _launch(stage: str, parameters: dict[str, Any], compute: ComputeSettings) -> None:
    """Start this stage again under torchrun. Each process runs the same notebook."""
    from torch.distributed import run as torchrun
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.elastic.rendezvous import RendezvousError

    machines = compute.machines
    processes = compute.processes
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // processes)))
    logging.getLogger("torch.distributed.elastic").setLevel(logging.CRITICAL)
    address = compute.address if machines > 1 else "127.0.0.1:0"
    options = [f"--nnodes={machines}", f"--nproc-per-node={processes}"]
    options += ["--rdzv-backend=c10d", f"--rdzv-endpoint={address}", "--rdzv-id=gpd"]
    if machines > 1:
        print(f"The machines have {_MEETING_MINUTES} minutes to meet at {address}.", flush=True)
        options += ["--rdzv-conf=join_timeout={0},read_timeout={0}".format(60 * _MEETING_MINUTES)]
    options += ["--local-addr=127.0.0.1"] if address.startswith("127.0.0.1:") else []
    command = ["-m", "gpd", "stage", stage, *(f"--{k}={v}" for k, v in parameters.items())]
    try:
        torchrun.run(torchrun.parse_args([*options, *command]))
    except ChildFailedError:
        sys.exit(1)  # the process has named the cause
    except SignalException:
        raise KeyboardInterrupt from None
    except RendezvousError as error:
        raise InputError(f"compute.address: the machines did not meet at {address}") from error
