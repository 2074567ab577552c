"""Time this checkout against an earlier revision, one after the other, in copies of both."""

import argparse
import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.workload import ROOT, TINY
from gpd.pipeline.init import dump
from gpd.settings import merged, read_yaml
from gpd.support.files import read_json, write_file, write_json

RESULTS = ROOT / "reports" / "bench" / "pipeline.json"
SMALL = {
    "models": ["tiny"],
    "sources": {"tiny": TINY},
    "search": {"words": 60, "beam": 4, "length": 2, "tuples": 4, "budget": 2000},
    "train": {"max_steps": 20},
    "extended": {"max_steps": 12},
}
# Each has its command, and what it changes in params.yaml.
JOBS = {
    "tiny": ("dvc repro", SMALL),
    "default": ("dvc repro", {}),
    "tests": ("make --old-file=.venv/installed test", {}),
}


def measure(revision: str, job: str) -> dict[str, float]:
    command, changes = JOBS[job]
    with TemporaryDirectory() as folder:
        copy = Path(folder, "gpd")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, copy], check=True)
        subprocess.run(["git", "checkout", "--quiet", revision], cwd=copy, check=True)
        (copy / ".venv").symlink_to(sys.prefix)
        if changes:
            write_file(copy / "params.yaml", dump(merged(read_yaml(copy / "params.yaml"), changes)))
        # The copy takes the place of this checkout's editable install, in every process.
        swap = f"sys.path[:] = [{str(copy)!r} if p == {str(ROOT)!r} else p for p in sys.path]"
        write_file(Path(folder, "site", "sitecustomize.py"), f"import sys\n{swap}\n")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = os.environ | {"PATH": path, "PYTHONPATH": f"{folder}/site"}
        started = time.monotonic()
        process = subprocess.Popen(command.split(), cwd=copy, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"`{command}` failed at {revision}")
        gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
        return {
            "seconds": round(time.monotonic() - started),
            "largest_process_gb": round(gigabytes, 2),
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pipeline", description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    args = parser.parse_args()
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    for job in args.jobs:
        now = measure(head, job)
        then = measure(args.revision, job)
        found = {"against": args.revision, "then": then, "now": now, "machine": platform.machine()}
        found["ratio"] = round(now["seconds"] / then["seconds"], 2)
        write_json(RESULTS, (read_json(RESULTS) if RESULTS.exists() else {}) | {job: found})
        print(job, found)


if __name__ == "__main__":
    main()
