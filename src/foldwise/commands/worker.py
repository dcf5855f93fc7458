"""The process that `stages/workers.py` starts. It is no command for users."""

import traceback

from foldwise.commands.stage import run_here
from foldwise.commands.status import exit_status
from foldwise.stages.workers import serve


def run(descriptor: int, dvc: int) -> None:
    serve(descriptor, dvc, _run_stage, _prepare_to_track)


def _run_stage(stage: list[str]) -> int:
    try:
        return exit_status(lambda: run_here(*stage))
    except BaseException:  # the user's own code may call sys.exit
        traceback.print_exc()
        return 1


def _prepare_to_track() -> None:
    from foldwise.stages.track import prepare

    prepare()
