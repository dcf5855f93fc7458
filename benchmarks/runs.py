"""Timing a real `dvc repro` in a fresh project, and scoring what it predicts."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from ruamel.yaml import YAML
from sklearn.metrics import log_loss, root_mean_squared_error

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def environment_of(checkout: Path) -> dict[str, str]:
    """For the commands of another version, whose folder has its own `.venv`."""
    return ENVIRONMENT | {"PATH": f"{checkout.resolve() / '.venv/bin'}{os.pathsep}{ENVIRONMENT['PATH']}"}


@dataclass(frozen=True)
class Table:
    """A folder with train.parquet, test.parquet and a table.json that gives the `task` and `target`."""

    folder: Path
    task: str
    target: str

    @classmethod
    def at(cls, folder: Path) -> Table:
        about = json.loads((folder / "table.json").read_text())
        return cls(folder.resolve(), about["task"], about["target"])

    def loss(self, predictions: Path) -> float:
        """RMSE or log loss, of a file with `prediction` or a `probability_<label>` for each class."""
        truth, predicted = (
            pd.read_parquet(self.folder / "test.parquet")[self.target],
            pd.read_parquet(predictions),
        )
        if self.task == "regression":
            return float(root_mean_squared_error(truth, predicted["prediction"]))
        columns = "probability_" + truth.astype(str).str.strip()
        known = sorted({*columns, *predicted.filter(like="probability_")})
        probabilities = predicted.reindex(columns=known, fill_value=0).to_numpy(np.float64).clip(min=1e-15)
        return float(log_loss(columns, probabilities / probabilities.sum(axis=1)[:, None], labels=known))


@dataclass
class Run:
    seconds: dict[str, float] = field(default_factory=dict)  # by stage, and DVC's own start
    megabytes: dict[str, float] = field(default_factory=dict)  # the peak of all processes, by stage
    output: str = ""

    @property
    def searching(self) -> float:
        """The seconds that the searches report for themselves, which leave out their stages' start."""
        return sum(map(float, re.findall(r"trials?\b.* in ([\d.]+) s, best", self.output)))

    @property
    def wall(self) -> float:
        return sum(self.seconds.values())


def command(*words: object, folder: Path | None = None, environment: dict[str, str] = ENVIRONMENT) -> None:
    done = subprocess.run(list(map(str, words)), cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)


def make_project(
    folder: Path, data: Path, target: str, *changes: str, environment: dict[str, str] = ENVIRONMENT
) -> None:
    sets = (f"--set={change}" for change in changes)
    command("foldwise", "init", folder, "--data", data, "--target", target, *sets, environment=environment)


def write_params(folder: Path, data: Path, target: str, **sections: object) -> None:
    params = {"data": {"path": str(data.resolve()), "target": target}} | sections
    YAML(typ="safe").dump(params, folder / "params.yaml")


def run_stages(folder: Path, stages: list[str]) -> None:
    """Single stages, for the benchmarks that need no DVC."""
    for stage in stages:
        command("foldwise", "stage", *stage.split(), folder=folder)


def repro(project: Path, watch_memory: bool = False, environment: dict[str, str] = ENVIRONMENT) -> Run:
    run, lines, stage, started = Run({"dvc": 0.0}), [], "dvc", time.perf_counter()
    process = psutil.Popen(
        ["dvc", "repro"], cwd=project, env=environment | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )  # fmt: skip
    if watch_memory:
        threading.Thread(target=_watch, args=(process, run), daemon=True).start()
    for line in process.stdout:
        lines.append(line)
        if running := re.match(r"Running stage '(.*)'", line):
            run.seconds[stage], started = time.perf_counter() - started, time.perf_counter()
            stage = running[1]
            run.seconds[stage] = 0.0
    if process.wait():
        raise RuntimeError("".join(lines))
    run.seconds[stage], run.output = time.perf_counter() - started, "".join(lines)
    return run


def predict(project: Path, table: Table) -> Path:
    command("foldwise", "predict", table.folder / "test.parquet", "--out", "scored.parquet", folder=project)
    return project / "scored.parquet"


def _processes_of(dvc: psutil.Popen) -> set[psutil.Process]:
    """Its descendants, and the workers and the guard, which outlive the stages that start them."""
    helpers = (
        each
        for each in psutil.process_iter(["cmdline"])
        if (each.info["cmdline"] or [])[-1:] == [str(dvc.pid)]
    )
    return {dvc, *dvc.children(recursive=True), *helpers}


def _watch(process: psutil.Popen, run: Run) -> None:
    while process.returncode is None:
        with suppress(psutil.Error):
            held = sum(each.memory_info().rss for each in _processes_of(process))
            stage = list(run.seconds)[-1]
            run.megabytes[stage] = max(run.megabytes.get(stage, 0), held / 2**20)
        time.sleep(0.25)
