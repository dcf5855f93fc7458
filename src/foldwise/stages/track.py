"""Log the run to MLflow, unless it is there already. It runs on every `dvc repro`, so it imports little."""

import sys
from importlib import import_module
from pathlib import Path

from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.project.params_file import read_params
from foldwise.stages import receipt
from foldwise.tracking.environment import QUIET, defaulting
from foldwise.tracking.location import CURRENT, Location, StoreError

_NEXT_STEPS = (
    f"Next: open {paths.REPORT}, browse the runs with `foldwise ui`, or score new rows with\n"
    "      `foldwise predict FILE --out FILE`."
)


def run() -> None:
    params = read_params()
    location = Location.of(params.tracking)
    if (summary := receipt.read(params, location)) is None:
        is_current = Path.cwd().resolve() == location.root  # not a temporary experiment
        summary = _summarise(is_current)
        try:
            print(_log(params, location, is_current, summary))
        except StoreError as error:
            advice = f"The model is in {paths.FINAL}. The next `dvc repro` tries again."
            print(f"Warning: {error}\n{advice}", file=sys.stderr)
    print(summary)


def prepare() -> None:
    """Do the slow part of `run` that needs no results, while the stages before it are at work."""
    with defaulting(QUIET):
        import_module("foldwise.stages.last_run")
        import_module("foldwise.stages.run_results")
        import_module("foldwise.tracking.publish").prepare(Location.here())


def _summarise(is_current: bool) -> str:
    from foldwise.project.results import load_evaluation, load_findings
    from foldwise.report.summary import summarise
    from foldwise.stages.last_run import against_last_run

    blocks = [summarise(load_evaluation(), load_findings()), against_last_run(is_current), _NEXT_STEPS]
    return "\n\n".join(filter(None, blocks))


def _log(params: Params, location: Location, is_current: bool, summary: str) -> str:
    """Return a sentence on what the store now holds."""
    with defaulting(QUIET):
        from filelock import FileLock

        from foldwise.stages.run_results import gather_results
        from foldwise.tracking.publish import publish

    results = gather_results(params)
    with FileLock(paths.state() / "tracking.lock"):  # queued experiments can finish together
        receipt.withdraw()  # so that a kill from here on is cleared up, whatever results come next
        logged = publish(results, location, receipt.writer(), is_current)
        if is_current:
            receipt.sign(params, location, summary)
    model = f"version {logged.version} of {location.model_name!r}" + (f" (@{CURRENT})" if is_current else "")
    return f"MLflow at {location} has the run {logged.run_name!r}, and its model as {model}."
