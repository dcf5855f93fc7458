"""The `foldwise` command. A subcommand's module is imported only when it runs."""

import argparse
import io
import os
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from foldwise import __version__
from foldwise.commands.status import exit_status
from foldwise.project import paths
from foldwise.serving.options import add_server_options
from foldwise.stages import STAGES
from foldwise.tracking.environment import QUIET

# Our own threads fill the cores, and a sum that BLAS splits among threads depends on their number.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="foldwise", description="Tuned, calibrated models for tables.")
    parser.add_argument("--version", action="version", version=f"foldwise {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="make a project for a table")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--data", type=Path, metavar="FILE", help="a table, or a folder of parts")
    init.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    init.add_argument(
        "--set", dest="changes", action="extend", nargs="+", default=[], metavar="KEY=VALUE",
        help="a change to params.yaml, such as split.group=customer",
    )  # fmt: skip

    predict = commands.add_parser("predict", help="score a table")
    predict.add_argument("file", type=Path, nargs="?", metavar="FILE")
    predict.add_argument("--out", type=Path, metavar="FILE", help="a .csv or .parquet file")
    predict.add_argument("--out-table", metavar="NAME", help="a table in --db, in place of --out")
    predict.add_argument(
        "--replace", dest="may_replace", action="store_true", help="overwrite a table that is not ours"
    )
    predict.add_argument(
        "--reasons", type=int, default=0, metavar="N", help="add each row's N strongest reasons"
    )
    predict.add_argument("--explain", action="store_true", help="add each column's Shapley value")
    predict.add_argument("--report", type=Path, metavar="FILE.json", help="write the drift and the scores")
    predict.add_argument("--fail-on-drift", action="store_true", help="exit with status 3 on drift")

    serve = commands.add_parser("serve", help="answer HTTP requests with the model")
    add_server_options(serve)

    export = commands.add_parser("export", help="write the model in a form that needs no foldwise")
    export.add_argument("folder", type=Path, metavar="DIR")
    export.add_argument("--format", dest="form", required=True, choices=("package", "onnx", "sql"))
    export.add_argument("--table", metavar="NAME", help="the table that the SQL reads (default: new_rows)")

    for command in (init, predict):
        command.add_argument("--db", metavar="URL", help="a database, such as postgresql://user@host/shop")
        command.add_argument("--query", metavar="SQL", help="the rows in --db, in place of a file")
    for command in (predict, serve, export):
        command.add_argument(
            "--model", default=str(paths.FINAL), metavar="DIR",
            help="a saved model, or models:/NAME@ALIAS or models:/NAME/VERSION (default: %(default)s)",
        )  # fmt: skip
    for command in (predict, export):
        command.add_argument(
            "--keep", action="extend", nargs="+", default=[], metavar="COLUMN",
            help="an input column to copy beside the predictions",
        )  # fmt: skip
    for command in (predict, serve):
        command.add_argument(
            "--related", action="extend", nargs="+", default=[], metavar="NAME=FILE",
            help="a related table, or a forecast's history",
        )  # fmt: skip

    promote = commands.add_parser("promote", help="make the current model the champion, if it is no worse")
    how = promote.add_mutually_exclusive_group()
    how.add_argument("--on", type=Path, metavar="FILE", help="rows to compare on (default: the test rows)")
    how.add_argument("--version", type=int, metavar="N", help="roll back to a version, with no comparison")

    compare = commands.add_parser(
        "compare", help="say what changed between two models, and whether it helped"
    )
    compare.add_argument("first", metavar="A", help="an MLflow run, a git revision or a saved model")
    compare.add_argument("second", metavar="B")
    compare.add_argument(
        "--on", type=Path, metavar="FILE", help="rows to compare on (default: the test rows)"
    )
    compare.add_argument("--out", type=Path, metavar="FILE.md", help="write the Markdown here too")

    for command in (predict, serve, export, promote, compare):
        command.add_argument(
            "--trust", dest="trusted", action="append", default=[], metavar="TYPE",
            help="a class of your own estimator that the model may load; repeat it for several",
        )  # fmt: skip

    ui = commands.add_parser("ui", help="browse the runs in MLflow")
    ui.add_argument("--port", type=int, default=5000, help="on 127.0.0.1 (default: %(default)s)")

    stage = commands.add_parser("stage", help="run one stage, as `dvc repro` does")
    stage.add_argument("name", choices=STAGES)
    stage.add_argument("arguments", nargs="*", metavar="FAMILY")

    worker = commands.add_parser("worker")  # without a help text, it is not listed
    worker.add_argument("descriptor", type=int)
    worker.add_argument("dvc", type=int)
    return parser


def run(arguments: list[str]) -> int:
    options = vars(make_parser().parse_args(arguments))
    command = options.pop("command")
    return exit_status(lambda: import_module(f"foldwise.commands.{command}").run(**options))


def main() -> NoReturn:
    os.environ.update(QUIET | dict(os.environ) | _ONE_THREAD)
    # Trials that converge badly are expected in a search, and their scores say so.
    warnings.filterwarnings("ignore", module="sklearn")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    sys.path.append(str(Path.cwd()))  # for the modules that params.yaml or --trust name
    status = run(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    # A normal exit would wait for abandoned trials, and spend a third of a second unloading libraries.
    os._exit(status)
