"""The `gpd` command. Each subcommand imports what it needs, as torch takes seconds to load."""

import argparse
import gc
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gpd import __version__
from gpd.support import InputError

if TYPE_CHECKING:
    from gpd.pipeline.project import Project

STAGES = "digests links phrases prompts train evaluate glue report audit checkpoint".split()
ROLES = "text label group query phrase finding attribute".split()
FAILED = 3  # the exit status when the work was done and its result is bad. 1 and 2 are for errors


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    gc.set_threshold(200_000)  # or it goes through torch's objects again and again as they load
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args.run(args)
    except BrokenPipeError:  # as in `gpd links PATH | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        sys.exit("\n".join([f"gpd: {error}", *getattr(error, "__notes__", [])]))
    except KeyboardInterrupt:
        sys.exit("gpd: interrupted")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gpd", description="General Phrase Debiaser")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    debias = commands.add_parser("debias", help="debias one model, with no project")
    debias.add_argument("model", metavar="MODEL", help="a hub id or a folder")
    debias.add_argument("out", type=Path, metavar="OUT", help="a new or empty folder")
    debias.set_defaults(run=_debias)

    audit = commands.add_parser("audit", help="show which phrases a model ties to which groups")
    audit.add_argument("model", metavar="MODEL", help="a hub id or a folder")
    audit.add_argument("--out", type=Path, metavar="DIR", required=True, help="for the report")
    audit.add_argument("--against", metavar="MODEL", help="another model to compare with")
    audit.add_argument("--pool", action="store_true", help="keep the shipped pool beside --phrases")
    audit.set_defaults(run=_audit)

    evaluate = commands.add_parser("evaluate", help="show whom a model selects, or flags")
    evaluate.add_argument("model", metavar="MODEL", help="a hub id, a folder or a project's alias")
    evaluate.add_argument("--against", metavar="MODEL", help="the model that it was made from")
    evaluate.add_argument("--out", type=Path, metavar="DIR", help="in a project: data/evaluated")
    evaluate.add_argument("--top", type=int, metavar="K", help="selected for a query (default: 10)")
    evaluate.add_argument(
        "--label",
        type=_label,
        action="append",
        metavar="WORD=LABEL",
        help="which of a classifier's labels a word in your file stands for; repeatable",
    )
    evaluate.add_argument(
        "--require",
        action="append",
        metavar="CONDITION",
        help=f"such as 'impact_ratio_race>=0.8', or else exit with status {FAILED}; repeatable",
    )
    evaluate.set_defaults(run=_evaluate)

    for command in (debias, audit, evaluate):
        _add_inputs(command)
    for command in (debias, audit):
        command.add_argument("--language", metavar="CODE", help="of your table (default: en)")

    init = commands.add_parser("init", help="make a project: pipeline, settings and word lists")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--example", metavar="NAME", help="start from a worked example")
    init.set_defaults(run=_init)

    upgrade = commands.add_parser("upgrade", help="bring an older project up to date")
    upgrade.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR")
    upgrade.set_defaults(run=_upgrade)

    links = commands.add_parser("links", help="print the link phrases of saved pages, one a line")
    links.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file or a folder")
    links.set_defaults(run=_links)

    check = commands.add_parser("check", help="check params.yaml and the files that it names")
    check.set_defaults(run=_check)

    stage = commands.add_parser("stage", help="run one stage, as `dvc repro` does")
    stage.add_argument("name", choices=STAGES)
    stage.add_argument("--model")
    stage.add_argument("--variant")
    stage.add_argument("--seed", type=int)
    stage.add_argument("--task")
    stage.set_defaults(run=_stage)
    return parser


def _add_inputs(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--attribute",
        action="append",
        metavar="NAME|FILE",
        help="gender (the default), race, religion, age, nationality, orientation or a table; "
        "repeatable",
    )
    command.add_argument(
        "--phrases", type=Path, metavar="FILE", help="one a line, or an audit's phrases.tsv"
    )
    command.add_argument(
        "--text", type=Path, metavar="FILE|DIR", help="your documents or labelled rows"
    )
    command.add_argument(
        "--column",
        type=_column,
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help=f"which column of a file holds the {', '.join(ROLES)}; repeatable",
    )
    command.add_argument(
        "--kind",
        help="masked, embedding, reranker or classifier, where the model's files cannot tell",
    )
    command.add_argument(
        "--prefixes",
        nargs=2,
        metavar=("QUERY", "DOCUMENT"),
        help="what an embedding model's card says to put before each",
    )


def _label(given: str) -> tuple[str, str]:
    word, _, label = given.rpartition("=")
    if not (word and label):
        raise argparse.ArgumentTypeError("write WORD=LABEL, as in hateful=toxic")
    return word.strip(), label.strip()


def _column(given: str) -> tuple[str, str]:
    role, equals, name = given.partition("=")
    if not equals or role.strip().lower() not in ROLES:
        raise argparse.ArgumentTypeError(f"write ROLE=NAME, with a role among {', '.join(ROLES)}")
    return role.strip().lower(), name


def _settings(args: argparse.Namespace) -> dict[str, object]:
    """Those that the options give."""
    warnings.showwarning = lambda message, *_, **__: print(f"gpd: {message}", file=sys.stderr)
    columns: dict[str, list[str]] = {}
    for role, name in args.column:
        columns.setdefault(role, []).append(name)
    language = getattr(args, "language", None)
    settings = {
        "attributes": args.attribute,
        "search": language and {"language": language},
        "columns": columns,
        "kind": args.kind,
        "prefixes": args.prefixes,
    }
    return {key: value for key, value in settings.items() if value}


def _audit(args: argparse.Namespace) -> None:
    from gpd.api import audit

    settings = _settings(args) | ({"audit": {"pool": True}} if args.pool else {})
    given = {"phrases": args.phrases, "against": args.against, "text": args.text}
    print(audit(args.model, args.out, settings=settings, **given).attrs["answer"])
    print(f"Open {args.out / 'report.html'}. Every phrase is in {args.out / 'phrases.tsv'}.")


def _debias(args: argparse.Namespace) -> None:
    from gpd.api import debias

    settings = _settings(args)
    try:
        scores = debias(args.model, args.phrases, args.out, settings=settings, text=args.text)
    except KeyboardInterrupt:
        sys.exit("gpd: interrupted. Give the same command again to carry on.")
    print(scores.attrs["verdict"])
    print(f"The model is in {args.out}. Its card has every figure, with its interval.")
    if worse := scores.attrs["worse"]:
        _fail([f"the model is kept, but these got worse: {', '.join(worse)}"])


def _fail(reasons: list[str]) -> None:
    print(*(f"gpd: {reason}" for reason in reasons), sep="\n", file=sys.stderr)
    sys.exit(FAILED)


def _init(args: argparse.Namespace) -> None:
    from gpd.pipeline.init import init

    init(args.folder, args.example)
    print(f"Made a project in {args.folder}. Edit its params.yaml, and run `dvc repro` there.")
    print("The report will be reports/notebooks/report.html. Start with docs/own.md.")
    print("Commit the project to git before you use `dvc exp run`.")


def _upgrade(args: argparse.Namespace) -> None:
    from gpd.pipeline.project import find_root
    from gpd.pipeline.upgrade import upgrade

    if not args.folder.is_dir():
        raise InputError(f"{args.folder} is not a folder")
    for line in upgrade(root := find_root(args.folder)):
        print(line)
    print(f"The project in {root} is up to date. `dvc repro` reruns what has changed.")


def _links(args: argparse.Namespace) -> None:
    from gpd.inputs.links import page_files, read_pages

    seen: set[str] = set()
    for file in [file for path in args.paths for file in page_files(path)]:
        for phrase in (phrase for page in read_pages(file) for phrase in page.phrases):
            if phrase not in seen:
                seen.add(phrase)
                print(phrase)
    sys.stdout.flush()


def _check(_: argparse.Namespace) -> None:
    project = _current_project()

    from gpd.pipeline.check import check
    from gpd.support.files import write_file

    print(*check(project.inputs), sep="\n")
    write_file(project.data / "checked", "The settings and inputs passed `gpd check`.\n")


def _evaluate(args: argparse.Namespace) -> None:
    if not args.text:
        return _evaluate_in_project(args)
    if not args.out:
        raise InputError("--text needs --out DIR, for the report")

    from gpd.api import evaluate

    figures = evaluate(
        args.model,
        args.text,
        args.out,
        phrases=args.phrases,
        against=args.against,
        top=args.top,
        labels=dict(args.label or ()),
        require=args.require or (),
        settings=_settings(args),
    )
    print(figures.attrs["answer"])
    print(f"Open {args.out / 'report.html'}. Every figure is in {args.out / 'summary.json'}.")
    if failed := figures.attrs["failed"]:
        _fail(failed)


def _evaluate_in_project(args: argparse.Namespace) -> None:
    for option in ("phrases", "top", "label", "require"):
        if getattr(args, option) is not None:
            raise InputError(f"--{option} needs --text FILE, with the rows to measure")
    try:
        project = _current_project(needs_pipeline=False)
    except InputError as error:
        error.add_note("To evaluate with no project, give --text FILE and --out DIR.")
        raise

    from gpd.pipeline.evaluate import evaluate
    from gpd.settings import Params, merged
    from gpd.support import validated

    project.params = validated(Params, merged(project.params.model_dump(), _settings(args)), "")
    print(evaluate(project, args.model, args.against, args.out or project.data / "evaluated"))


def _stage(args: argparse.Namespace) -> None:
    from gpd.pipeline.stages import run_stage

    if "DVC_STAGE" in os.environ:
        threading.Thread(target=_stop_with_dvc, daemon=True).start()
    given = {name: getattr(args, name) for name in ("model", "variant", "seed", "task")}
    parameters = {name: value for name, value in given.items() if value is not None}
    run_stage(_current_project(), args.name, parameters)


def _stop_with_dvc() -> None:
    """DVC does not pass SIGTERM on to its stage. Some shells stay between the two, and some not."""
    import psutil

    stage = psutil.Process()
    with suppress(psutil.Error, StopIteration):
        dvc = next(above for above in stage.parents() if "DVC_STAGE" not in above.environ())
        while dvc in stage.parents():
            time.sleep(0.5)
        stage.terminate()


def _current_project(needs_pipeline: bool = True) -> "Project":
    """An older project is told to upgrade, unless its settings are all that is needed and fit."""
    from gpd.pipeline.project import Project, find_root
    from gpd.pipeline.upgrade import require_current

    root = find_root(Path.cwd())
    if not needs_pipeline:
        with suppress(InputError):
            return Project(root)
    require_current(root)
    return Project(root)
