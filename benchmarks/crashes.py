"""Kills `dvc repro` at random moments, and checks that nothing is lost. Prints a line for each kill.

python benchmarks/crashes.py [--kills 20] [--effort quick] [--seed 0]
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
from contextlib import closing, suppress
from pathlib import Path

import foldwise
from foldwise.core import archive, paths

EXAMPLE = Path(__file__).parents[1] / "data/raw/credit.csv"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("DVC_", "MLFLOW_"))}
ENVIRONMENT["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def run(folder: Path, *words: str) -> None:
    done = subprocess.run(words, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"`{' '.join(words)}` failed in {folder}:\n{done.stdout}{done.stderr}")


def kill_after(folder: Path, seconds: float) -> str:
    """The stage that was running."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            ["dvc", "repro"], cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log, start_new_session=True
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
            return "(finished)"
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        log.seek(0)
        return ["(starting)", *(line.split("'")[1] for line in log if line.startswith("Running stage"))][-1]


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--effort", default="quick")
    parser.add_argument("--seed", type=int, default=0, help="for the moments")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="changes to params.yaml")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        before, project = Path(scratch, "before"), Path(scratch, "project")
        changes = ["--set", f"search.effort={options.effort}", *options.set]
        run(Path(scratch), "foldwise", "init", "project", f"--data={EXAMPLE}", "--target=Status", *changes)
        run(project, "dvc", "repro")
        params = project / paths.PARAMS
        params.write_text(params.read_text().replace("seed: 0", "seed: 1"))
        shutil.copytree(project, before)

        started = time.monotonic()
        run(project, "dvc", "repro")
        seconds = time.monotonic() - started
        expected, runs, models = results(project), logged_runs(project), map(model_digest, (before, project))
        good_models, moments, failures = set(models), random.Random(options.seed), 0
        for part in range(options.kills):
            shutil.rmtree(project)
            shutil.copytree(before, project)
            moment = seconds * (part + moments.random()) / options.kills
            stage = kill_after(project, moment)
            faults = [] if model_digest(project) in good_models else ["the last model was unusable"]
            run(project, "dvc", "repro")
            found = results(project)
            faults += [
                f"{name} differs" for name in expected | found if expected.get(name) != found.get(name)
            ]
            faults += (
                [] if logged_runs(project) == runs else [f"MLflow has {logged_runs(project)}, not {runs}"]
            )
            print(f"Killed at {moment:4.1f} s in {stage}: {'; '.join(faults) or 'nothing lost'}", flush=True)
            failures += bool(faults)
    sys.exit(f"{failures} of {options.kills} kills lost something." if failures else 0)


if __name__ == "__main__":
    main()
