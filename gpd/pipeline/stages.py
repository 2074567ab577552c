"""`gpd stage`: what DVC runs."""

import logging
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpd.pipeline.project import Project
from gpd.settings import ComputeSettings
from gpd.support.errors import InputError
from gpd.support.files import write_file

NOTEBOOKS = ("links", "phrases", "prompts", "train", "evaluate", "glue", "report", "audit")
_SHARED = ("prompts", "train")  # the stages that several processes can share
_MEETING_MINUTES = 60  # a slower machine may still be on an earlier stage


def run_stage(project: Project, stage: str, parameters: dict[str, Any]) -> None:
    compute = project.params.compute
    several = compute.processes * compute.machines > 1 and "TORCHELASTIC_RUN_ID" not in os.environ
    if stage == "digests":
        from gpd.pipeline.digests import write_digests

        write_digests(project)
    elif stage == "checkpoint":
        project.write_checkpoint(project.run(parameters.pop("model", None), **parameters))
    elif stage in _SHARED and several:
        _launch(stage, parameters, compute)
    else:
        _run_notebook(project, stage, parameters)


def _run_notebook(project: Project, stage: str, parameters: dict[str, Any]) -> None:
    """DVC caches each executed notebook. The report's stage copies them out, for git."""
    from gpd.pipeline.notebooks import run_notebook

    source = project.root / "notebooks" / f"{NOTEBOOKS.index(stage) + 1}_{stage}.ipynb"
    cached, published = project.data / "notebooks", project.reports / "notebooks"
    name = "-".join([stage, *map(str, parameters.values())]) + ".ipynb"
    run_notebook(
        source, project.root, parameters, (published if stage == "report" else cached) / name
    )
    if stage == "report":
        executed = list(cached.glob("*.ipynb"))
        for path in executed:
            write_file(published / path.name, path.read_bytes())
        write_site(project, [published / name], [published / path.name for path in executed])


def write_site(project: Project, reports: list[Path], stages: Iterable[Path]) -> None:
    """The reports, and then the stages' notebooks in the pipeline's order."""
    from gpd.pipeline.pages import export

    named = sorted(stages)
    ordered = [path for stage in NOTEBOOKS for path in named if path.stem.split("-")[0] == stage]
    export(project.reports / "notebooks" / "index.html", dict.fromkeys([*reports, *ordered]))


def _launch(stage: str, parameters: dict[str, Any], compute: ComputeSettings) -> None:
    """Start this stage again under torchrun. Each process runs the same notebook."""
    from torch.distributed import run as torchrun
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.elastic.rendezvous import RendezvousError

    machines, processes = compute.machines, compute.processes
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
