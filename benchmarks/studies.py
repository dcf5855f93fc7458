"""Simulations with a known truth. The tests run them small, and simulations.py in full."""

import io
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from scipy.signal import lfilter
from scipy.special import expit

from foldwise.core import archive
from foldwise.core.metrics import score, scores
from foldwise.core.seeds import generator
from foldwise.core.task import Task
from foldwise.evaluation.bootstrap import intervals, paired_difference
from foldwise.monitoring.drift import Drift, DriftMeter
from foldwise.monitoring.gate import PairedRows, Verdict, judge
from foldwise.monitoring.profiling import profile_columns
from foldwise.project import paths
from foldwise.schema.columns import Column
from foldwise.selection.calibration import choose_calibration, fit_calibrator
from foldwise.selection.intervals import fit_intervals
from foldwise.selection.selector import Validation
from foldwise.stages import check, ingest, split, train, tune

Rng = np.random.Generator
Draw = tuple[Task, np.ndarray, np.ndarray, np.ndarray]  # task, target, prediction, split groups
Source = Callable[[Rng, int], Draw]

REGRESSION = Task("regression", metric="rmse")
POPULATION = 2_000_000
ROWS_A_DAY = 10
MEMORY = 0.7


def softmax(raw: np.ndarray) -> np.ndarray:
    mass = np.exp(raw - raw.max(axis=1, keepdims=True))
    return mass / mass.sum(axis=1, keepdims=True)


def classes(rng: Rng, rows: int, count: int = 2, lead: float = 0.0, group: int = 1) -> Draw:
    """Calibrated probabilities. `lead` favours the first class, and a group's rows are copies."""
    raw = 1.2 * rng.normal(size=(rows // group, count))
    raw[:, 0] += lead
    y = (raw + rng.gumbel(size=raw.shape)).argmax(axis=1).astype(np.float64)
    groups = np.arange(len(y)).repeat(group)
    task = Task("binary" if count == 2 else "multiclass", tuple(range(count)))
    return task, y[groups], softmax(raw)[groups], groups


def numbers(rng: Rng, rows: int, skew: float = 0.0) -> Draw:
    """Normal errors, or with `skew` log-normal ones that grow with the prediction."""
    signal, noise = rng.normal(size=(2, rows))
    prediction = np.exp(skew * signal) if skew else signal
    y = prediction * np.exp(skew * noise - skew**2 / 2) if skew else prediction + noise
    return REGRESSION, y, prediction[:, None], np.arange(rows)


def swings(rng: Rng, rows: int) -> np.ndarray:
    """A standard normal level for each day, of which the next day keeps the share `MEMORY`."""
    shocks = rng.normal(size=100 + rows // ROWS_A_DAY) * np.sqrt(1 - MEMORY**2)
    return lfilter([1], [1, -MEMORY], shocks)[100:].repeat(ROWS_A_DAY)


def swinging_numbers(rng: Rng, rows: int) -> Draw:
    """Half of the errors' variance is a level that the model misses for days on end."""
    task, y, prediction, groups = numbers(rng, rows)
    return task, y + swings(rng, rows), prediction, groups


def swinging_classes(rng: Rng, rows: int) -> Draw:
    """The model is good on some days, and poor on others."""
    task, _, p, groups = classes(rng, rows)
    raw = np.log(p) * np.exp(0.5 * swings(rng, rows))[:, None]
    return task, (raw + rng.gumbel(size=raw.shape)).argmax(axis=1).astype(np.float64), p, groups


def bootstrap_coverage(source: Source, rows: int, runs: int, by_time: bool = False) -> dict[str, float]:
    """The share of runs whose interval holds the metric's value on the whole population."""
    rng, days = generator("bootstrap coverage"), np.arange(rows) // ROWS_A_DAY if by_time else None
    truth = scores(*source(rng, POPULATION)[:3])
    covered: dict[str, list[bool]] = {name: [] for name in truth}
    for run in range(runs):
        task, y, prediction, groups = source(rng, rows)
        for name, estimate in intervals(task, y, prediction, None, groups, 0.5, run, days).items():
            covered[name].append(estimate.low <= truth[name] <= estimate.high)
    return {name: float(np.mean(hits)) for name, hits in covered.items()}


def paired_coverage(name: str, rows: int, runs: int) -> float:
    """The share of runs in which two equally good models cannot be told apart."""
    rng = generator("paired coverage")
    covered = []
    for run in range(runs):
        task, y, p, groups = classes(rng, rows)
        first, second = (softmax(np.log(p) + 0.5 * rng.normal(size=p.shape)) for _ in range(2))
        estimate = paired_difference(name, task, y, first, second, None, groups, run)
        covered.append(estimate.low <= 0 <= estimate.high)
    return float(np.mean(covered))


def swinging_paired_coverage(rows: int, runs: int, by_time: bool) -> float:
    """The same, for two regressions that are each off for days on end."""
    rng, days = generator("paired coverage"), np.arange(rows) // ROWS_A_DAY if by_time else None
    covered = []
    for run in range(runs):
        task, y, prediction, groups = numbers(rng, rows)
        first, second = (prediction + 0.5 * swings(rng, rows)[:, None] for _ in range(2))
        estimate = paired_difference("rmse", task, y, first, second, None, groups, run, times=days)
        covered.append(estimate.low <= 0 <= estimate.high)
    return float(np.mean(covered))


DISTORTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "calibrated": lambda p: p,
    "slightly over-confident": lambda p: softmax(1.15 * np.log(p)),
    "under-confident": lambda p: softmax(0.5 * np.log(p)),
    "biased to one class": lambda p: softmax(np.log(p) + np.eye(p.shape[1])[0]),
    "bent": lambda p: softmax(np.log(p) + 8 * np.maximum(p - 0.8, 0) ** 0.5),
}


def calibration_outcome(
    distortion: str, count: int, rows: int, runs: int
) -> tuple[Counter[str], float, float]:
    """The methods chosen, and the log loss on new rows before and after, relative to the truth's."""
    rng, distort = generator("calibration outcome"), DISTORTIONS[distortion]
    task, new_y, truth, _ = classes(rng, 20_000, count)
    stated, chosen, after = distort(truth), Counter[str](), []
    for _ in range(runs):
        _, y, p, _ = classes(rng, rows, count)
        method, _ = choose_calibration(task, y, distort(p), None, np.arange(rows) % 5)
        chosen[method] += 1
        after.append(
            score("log_loss", task, new_y, fit_calibrator(method, task, y, distort(p)).apply(stated))
        )
    best = score("log_loss", task, new_y, truth)
    return chosen, score("log_loss", task, new_y, stated) / best - 1, float(np.mean(after)) / best - 1


def interval_coverage(skew: float, power: float, rows: int, runs: int) -> np.ndarray:
    """Coverage at 0.9 as (runs, quarters of the prediction). The spread is |prediction| ** power."""
    rng = generator("interval coverage")
    quarters = []
    for _ in range(runs):
        _, y, prediction, _ = numbers(rng, rows + 10_000, skew)
        values, spread = prediction[:, 0], np.abs(prediction[:, 0]) ** power
        fitted = fit_intervals(y[:rows], values[:rows], spread[:rows], None, 0.9)
        new = rows + np.argsort(values[rows:])
        lower, upper = fitted.bounds(values[new], spread[new])
        quarters.append(((lower <= y[new]) & (y[new] <= upper)).reshape(4, -1).mean(axis=1))
    return np.array(quarters)


def mixed_table(rng: Rng, rows: int, extra: int = 0, shift: float = 0.0) -> pd.DataFrame:
    """Columns of every kind. `shift` moves one of them by that many standard deviations."""
    columns = {
        "normal": rng.normal(size=rows) + shift,
        "mostly_zero": np.where(rng.random(rows) < 0.9, 0, rng.lognormal(size=rows)),
        "gappy": np.where(rng.random(rows) < 0.05, np.nan, rng.poisson(2, rows)),
        "flag": pd.array(rng.random(rows) < 0.02, "boolean"),
        "region": pd.array(rng.zipf(1.5, rows), "str"),
        "shop": pd.array(rng.integers(150, size=rows), "str"),
        "day": np.datetime64("2024-01-01", "us") + rng.integers(365, size=rows) * np.timedelta64(1, "D"),
    }
    return pd.DataFrame(columns | {f"x{index}": rng.normal(size=rows) for index in range(extra)})


def columns_of(frame: pd.DataFrame) -> list[Column]:
    kinds = {"f": "number", "b": "boolean", "M": "date", "O": "category"}
    return [Column(name, kinds[dtype.kind]) for name, dtype in frame.dtypes.items()]


def drift_alarms(training: int, rows: int, extra: int, shift: float, runs: int) -> int:
    rng = generator("drift alarms")
    alarms = 0
    for _ in range(runs):
        old, new = mixed_table(rng, training, extra), mixed_table(rng, rows, extra, shift)
        meter = DriftMeter(profile_columns(old, columns_of(old), rng.random((training, 1))))
        meter.add(new, rng.random((rows, 1)))
        alarms += meter.result().alarm
    return alarms


def clinics(rng: Rng, count: int = 50, size: int = 40) -> pd.DataFrame:
    """Patients, whose `beds` and `town` are their clinic's."""
    table = pd.DataFrame(
        {"beds": rng.normal(size=count), "town": pd.array(rng.integers(99, size=count), "str")}
    )
    table = table.assign(clinic=rng.integers(10**9, size=count)).loc[table.index.repeat(size)]
    return table.assign(age=rng.normal(size=len(table)))


def clustered_drift(old: pd.DataFrame, new: pd.DataFrame, **keys: Any) -> Drift:
    columns = columns_of(old.drop(columns="clinic", errors="ignore"))
    meter = DriftMeter(profile_columns(old, columns, old[["beds"]].to_numpy(), **keys))
    meter.add(new, new[["beds"]].fillna(0).to_numpy())
    return meter.result()


def clinic_alarms(count: int, size: int, shift: float, runs: int) -> int:
    """Training has 50 clinics of 40 rows, and the new rows `count` other clinics of `size`."""
    rng, alarms = generator("clinic alarms"), 0
    for _ in range(runs):
        old, new = clinics(rng), clinics(rng, count, size)
        keys = {"groups": old.clinic.to_numpy(), "group": "clinic"}
        alarms += clustered_drift(old, new.assign(beds=new.beds + shift), **keys).alarm
    return alarms


def verdict(
    rows: int, seed: int, kept: float, metric: str = "log_loss", strength: float = 2.0, shift: float = 0.0
) -> Verdict:
    """The champion knows the truth, and the current model the share `kept` of it. Both add some noise."""
    rng = np.random.default_rng(seed)
    signal = strength * rng.normal(size=rows)
    guesses = [share * signal + 0.1 * rng.normal(size=rows) + shift for share in (kept, 1)]
    if metric in ("rmse", "r2"):
        task, y = Task("regression", metric=metric), signal + rng.normal(size=rows)
        predictions = [guess[:, None] for guess in guesses]
    else:
        task, y = Task("binary", (0, 1), metric=metric), 1.0 * (rng.logistic(size=rows) < signal + shift)
        predictions = [np.column_stack([expit(-guess), expit(guess)]) for guess in guesses]
    weight, groups = np.ones(rows), np.arange(rows)
    frame = pd.DataFrame()
    return judge(PairedRows(task, frame, y, weight, *predictions, (0.5, 0.5), groups, None, 0, frame))


def noise_auc(run: int, rows: int, columns: int, sections: dict[str, dict]) -> float:
    """The reported `cv` ROC AUC of a whole search on a coin toss, with a category of three rows a level."""
    rng = generator("noise", run)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    frame["shop"] = [f"shop{number}" for number in rng.integers(rows // 3, size=rows)]
    frame["y"] = rng.integers(2, size=rows)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(io.StringIO()):
        frame.to_csv("noise.csv", index=False)
        YAML().dump({"data": {"path": "noise.csv", "target": "y"}} | sections, Path("params.yaml"))
        for stage in (check, ingest, split):
            stage.run()
        for family in sections["families"]:
            tune.run(family)
        train.run()
        return archive.load(paths.VALIDATION, Validation).scores["roc_auc"]
