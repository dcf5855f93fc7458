"""Kills `dvc repro` at random moments, and checks that nothing is lost. Prints a line for each kill.

python benchmarks/crashes.py [--kills 20] [--ctrl-c] [--seed 0] [--set KEY=VALUE ...]
"""

import argparse
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import foldwise
from foldwise.core import archive
from foldwise.project import paths

EXAMPLE = Path(__file__).parents[1] / "data/raw/credit.csv"
MOST_SECONDS_TO_STOP = 2
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("DVC_", "MLFLOW_"))}
ENVIRONMENT["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def run(folder: Path, *words: str) -> None:
    done = subprocess.run(words, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"`{' '.join(words)}` failed in {folder}:\n{done.stdout}{done.stderr}")


def stop_after(folder: Path, seconds: float, how: signal.Signals) -> tuple[str, float] | None:
    """The stage that was running, and the seconds that it took to stop. None if the run ended first."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            ["dvc", "repro"], cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log, start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )  # fmt: skip
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
            return None
        os.killpg(process.pid, how)
        signalled = time.monotonic()
        process.wait()
        log.seek(0)
        stages = [line.split("'")[1] for line in log if line.startswith("Running stage")]
        return stages[-1] if stages else "DVC's start", time.monotonic() - signalled


def results(folder: Path) -> dict[str, bytes]:
    """Without hidden files, among which a kill may leave an unfinished one that nothing reads."""
    files = [file for name in ("data", "models", "reports") for file in (folder / name).rglob("[!.]*")]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files if file.is_file()}


def logged_runs(folder: Path) -> Counter[str]:
    """How many of MLflow's runs have each status."""
    with closing(sqlite3.connect(folder / "mlflow.db")) as store:
        rows = store.execute("SELECT status FROM runs WHERE lifecycle_stage = 'active'")
        return Counter(status for (status,) in rows)


def model_digest(folder: Path) -> str | None:
    try:
        return archive.digest(foldwise.load(folder / paths.FINAL))
    except foldwise.FoldwiseError:
        return None


def losses(project: Path, calm: Path, before: Path) -> Iterator[str]:
    """What a stopped run has cost, against the `calm` one. Both started from `before`."""
    if model_digest(project) not in (model_digest(before), model_digest(calm)):
        yield "the last model was unusable"
    run(project, "dvc", "repro")
    expected, found = results(calm), results(project)
    yield from (f"{name} differs" for name in expected | found if expected.get(name) != found.get(name))
    if logged_runs(project) != logged_runs(calm):
        yield f"MLflow has {logged_runs(project)}, not {logged_runs(calm)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--ctrl-c", action="store_true", help="interrupt, in place of SIGKILL")
    parser.add_argument("--seed", type=int, default=0, help="for the moments")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="changes to params.yaml")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Every run is in the same place, as MLflow's store holds absolute paths.
        project, before, calm = (Path(scratch, name) for name in ("project", "before", "calm"))
        changes = ["--set", "search.effort=quick", *options.set]
        run(Path(scratch), "foldwise", "init", "project", f"--data={EXAMPLE}", "--target=Status", *changes)
        run(project, "dvc", "repro")
        params = project / paths.PARAMS
        params.write_text(params.read_text().replace("seed: 0", "seed: 1"))
        shutil.copytree(project, before)
        started = time.monotonic()
        run(project, "dvc", "repro")
        seconds = time.monotonic() - started
        shutil.copytree(project, calm)

        moments, failures = random.Random(options.seed), 0
        how = signal.SIGINT if options.ctrl_c else signal.SIGKILL
        for part in range(options.kills):
            moment = seconds * (part + moments.random()) / options.kills
            while True:
                shutil.rmtree(project)
                shutil.copytree(before, project)
                if stopped := stop_after(project, moment, how):
                    break
                moment *= 0.95  # a kill that comes too late proves nothing
            stage, delay = stopped
            faults = [*losses(project, calm, before), *["too slow to stop"] * (delay > MOST_SECONDS_TO_STOP)]
            verdict = "; ".join(faults) or "nothing lost"
            print(f"At {moment:4.1f} s, in {stage}: stopped in {delay:.1f} s, {verdict}", flush=True)
            failures += bool(faults)
    sys.exit(f"{failures} of {options.kills} runs failed." if failures else 0)


if __name__ == "__main__":
    main()
