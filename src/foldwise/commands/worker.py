"""The process that `stages/workers.py` starts. It is no command for users."""

import traceback
from importlib import import_module

from foldwise.commands.stage import run_here
from foldwise.commands.status import exit_status
from foldwise.stages.workers import serve


def run(role: str, descriptor: int, dvc: int) -> None:
    serve(descriptor, dvc, _run_stage, _prepare_work if role == "work" else _prepare_bookkeeping)


def _run_stage(stage: list[str]) -> int:
    try:
        return exit_status(lambda: run_here(*stage))
    except BaseException:  # the user's own code may call sys.exit
        traceback.print_exc()
        return 1


def _prepare_bookkeeping() -> None:
    import_module("foldwise.stages.report")
    import_module("foldwise.stages.track").prepare()


def _prepare_work() -> None:
    import_module("foldwise.stages.train")
