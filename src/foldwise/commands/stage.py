"""`foldwise stage`: one stage of the pipeline. Under `dvc repro`, a worker runs it."""

from importlib import import_module

from foldwise.stages.workers import delegate, running_repro


def run(name: str, arguments: list[str]) -> int | None:
    dvc = running_repro()
    if dvc and name == "check":
        import_module("foldwise.stages.lock_guard").guard_lock(dvc.pid)
    status = delegate(dvc.pid, [name, *arguments]) if dvc else None
    if status is None:
        run_here(name, *arguments)
    return status


def run_here(name: str, *arguments: str) -> None:
    from foldwise.project.timings import timed

    with timed("-".join([name, *arguments])):
        import_module(f"foldwise.stages.{name}").run(*arguments)
