"""The process that `stages/workers.py` starts. It is no command for users."""

import sys
import traceback
from importlib import import_module
from pathlib import Path

from foldwise.commands.stage import run_here
from foldwise.commands.status import exit_status
from foldwise.stages.workers import serve

_LARGE_BYTES = 50_000_000


def run(descriptor: int, dvc: int) -> None:
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    serve(descriptor, dvc, _run_stage, _prepare)


def _run_stage(stage: list[str]) -> int:
    try:
        return exit_status(lambda: run_here(*stage))
    except BaseException:  # the user's own code may call sys.exit
        traceback.print_exc()
        return 1


def _prepare() -> None:
    """Get ready for the last stages, unless the table is so large that memory matters more."""
    from foldwise.project.params_file import read_params

    data = Path(read_params().data.path)
    if sum(file.stat().st_size for file in [data, *data.rglob("*")]) < _LARGE_BYTES:
        import_module("foldwise.stages.report")
        import_module("foldwise.stages.track").prepare()
