"""Measure the booster beside LightGBM and XGBoost, and print Markdown.

    python benchmarks/booster.py TABLES [--tables adult phoneme] [--sections fit loss]

TABLES has a folder for each table, with train.parquet, test.parquet and a table.json giving its `task` and
`target`. All three learners get the same float32 matrix, rounds, leaves, bins and threads. Fitting includes
binning. Times are the best of a few runs, so compiling is left out. The memory section needs Linux.
"""

import argparse
import json
import re
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

LEAVES, BINS, LEARNING_RATE = 31, 255, 0.1
LARGE_SHAPES = [(1_000_000, 50), (10_000, 2_000)]
BATCH_ROWS = 10_000

Predict = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Table:
    name: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    classes: int  # 0 for regression.


# Each learner imports its own library, so that a process that measures memory holds no other.
def fit_foldwise(table: Table, rounds: int, threads: int) -> Predict:
    from foldwise import BoostingClassifier, BoostingRegressor

    kind = BoostingClassifier if table.classes else BoostingRegressor
    model = kind(
        n_estimators=rounds, learning_rate=LEARNING_RATE, max_leaves=LEAVES, max_bins=BINS, n_jobs=threads
    )
    model.fit(table.X, table.y)
    return model.predict_proba if table.classes else model.predict


def fit_lightgbm(table: Table, rounds: int, threads: int) -> Predict:
    import lightgbm

    objectives = {0: {"objective": "l2"}, 2: {"objective": "binary"}}
    options = objectives.get(table.classes, {"objective": "multiclass", "num_class": table.classes})
    options |= {"learning_rate": LEARNING_RATE, "num_leaves": LEAVES, "max_bin": BINS}
    options |= {"num_threads": threads, "verbose": -1}
    booster = lightgbm.train(options, lightgbm.Dataset(table.X, table.y), rounds)
    return partial(booster.predict, num_threads=threads)


def fit_xgboost(table: Table, rounds: int, threads: int) -> Predict:
    import xgboost

    objectives = {0: {"objective": "reg:squarederror"}, 2: {"objective": "binary:logistic"}}
    options = objectives.get(table.classes, {"objective": "multi:softprob", "num_class": table.classes})
    options |= {"learning_rate": LEARNING_RATE, "max_leaves": LEAVES, "max_bin": BINS, "nthread": threads}
    options |= {"tree_method": "hist", "grow_policy": "lossguide", "max_depth": 0}
    matrix = xgboost.QuantileDMatrix(table.X, table.y, max_bin=BINS, nthread=threads)
    return xgboost.train(options, matrix, rounds).inplace_predict


LEARNERS = {"foldwise": fit_foldwise, "LightGBM": fit_lightgbm, "XGBoost": fit_xgboost}


def read_table(folder: Path) -> Table:
    about = json.loads((folder / "table.json").read_text())
    train, test = (pd.read_parquet(folder / f"{side}.parquet") for side in ("train", "test"))
    frame = pd.concat([train, test], ignore_index=True)
    y, classes = frame.pop(about["target"]).to_numpy(), 0
    if about["task"] != "regression":
        y, labels = pd.factorize(y, sort=True)
        classes = len(labels)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        codes = pd.factorize(frame[name], sort=True)[0]
        frame[name] = np.where(codes < 0, np.nan, codes)
    X, rows = np.ascontiguousarray(frame.to_numpy(np.float32, na_value=np.nan)), len(train)
    return Table(folder.name, X[:rows], y[:rows], X[rows:], y[rows:], classes)


def simulate(rows: int, columns: int) -> Table:
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns), np.float32)
    signal = X[:, 0] * X[:, 1] + sum(np.sin(X[:, column] * column / 8) for column in range(2, 20)) / 2
    y = (signal + random.standard_normal(rows, np.float32) > 0).astype(np.int8)
    return Table(f"{rows:,} x {columns:,}", X, y, X[:0], y[:0], 2)


def seconds(action: Callable[[], object], repeats: int, calls: int = 1) -> float:
    return min(timeit.repeat(action, repeat=repeats, number=calls)) / calls


def fit_seconds(table: Table, options: argparse.Namespace, threads: int = 1) -> list[float]:
    return [
        seconds(partial(fit, table, options.rounds, threads), options.repeats) for fit in LEARNERS.values()
    ]


def predict_seconds(table: Table, options: argparse.Namespace, rows: int, calls: int) -> list[float]:
    """The test rows are repeated as often as it takes to fill the batch."""
    batch = table.X_test[np.arange(rows) % len(table.X_test)]
    models = [fit(table, options.rounds, 1) for fit in LEARNERS.values()]
    return [seconds(partial(predict, batch), options.repeats, calls) for predict in models]


def held_out_loss(table: Table, predict: Predict) -> float:
    predicted = predict(table.X_test).astype(np.float64)
    if not table.classes:
        return float(np.sqrt(np.mean((predicted - table.y_test) ** 2)))
    if predicted.ndim == 1:
        predicted = np.column_stack([1 - predicted, predicted])
    return float(-np.log(predicted[np.arange(len(predicted)), table.y_test].clip(1e-15)).mean())


def peak_megabytes(learner: str, rounds: int) -> tuple[float, float]:
    """The process's peak, and how much of it the fit added to the table and the loaded library."""

    def status(key: str) -> float:
        return int(re.findall(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    LEARNERS[learner](simulate(500, 20), 1, 1)
    table = simulate(*LARGE_SHAPES[0])
    before = status("VmRSS")
    LEARNERS[learner](table, rounds, 1)
    return status("VmHWM"), status("VmHWM") - before


def print_table(
    title: str, rows: dict[str, Sequence[float]], ratio_name: str, ratio: Callable[..., float]
) -> None:
    ratios = [ratio(*figures) for figures in rows.values()]
    print(f"### {title}\n\n| | {' | '.join(LEARNERS)} | {ratio_name} |\n|---|---:|---:|---:|---:|")
    for (name, figures), value in zip(rows.items(), ratios, strict=True):
        print(f"| {name} | {' | '.join(f'{figure:.5g}' for figure in figures)} | {value:.3f} |")
    print(
        f"\nGeometric mean {geometric_mean(ratios):.3f}, from {min(ratios):.3f} to {max(ratios):.3f}.\n",
        flush=True,
    )


def print_speeds(title: str, times: dict[str, list[float]], per_second: float) -> None:
    rows = {name: [time * per_second for time in row] for name, row in times.items()}
    print_table(title, rows, "speed over the faster peer", lambda ours, *peers: min(peers) / ours)


def print_shares(title: str, rows: dict[str, Sequence[float]]) -> None:
    print_table(title, rows, "ours over LightGBM's", lambda ours, lightgbm, _: ours / lightgbm)


def report_fit(tables: list[Table], options: argparse.Namespace) -> None:
    print_speeds("Fit on one thread (ms)", {table.name: fit_seconds(table, options) for table in tables}, 1e3)


def report_large(_: list[Table], options: argparse.Namespace) -> None:
    times = {
        f"{table.name}, {label}": fit_seconds(table, options, threads)
        for table in (simulate(*shape) for shape in LARGE_SHAPES)
        for threads, label in ((1, "one thread"), (2, "two threads"))
    }
    print_speeds("Fit on large simulated tables (s)", times, 1)


def report_batch(tables: list[Table], options: argparse.Namespace) -> None:
    times = {table.name: predict_seconds(table, options, BATCH_ROWS, 1) for table in tables}
    print_speeds(f"Predict {BATCH_ROWS:,} rows (ms)", times, 1e3)


def report_row(tables: list[Table], options: argparse.Namespace) -> None:
    times = {table.name: predict_seconds(table, options, 1, 200) for table in tables}
    print_speeds("Predict one row (µs)", times, 1e6)


def report_loss(tables: list[Table], options: argparse.Namespace) -> None:
    losses = {
        table.name: [held_out_loss(table, fit(table, options.rounds, 1)) for fit in LEARNERS.values()]
        for table in tables
    }
    print_shares("Test loss (log loss or RMSE)", losses)


def report_memory(_: list[Table], options: argparse.Namespace) -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        peaks, added = zip(*pool.map(partial(peak_megabytes, rounds=options.rounds), LEARNERS), strict=True)
    rows, columns = LARGE_SHAPES[0]
    print_shares(
        f"Peak memory at {rows:,} x {columns} (MB)", {"whole process": peaks, "added by the fit": added}
    )


SECTIONS = {
    "fit": report_fit,
    "large": report_large,
    "batch": report_batch,
    "row": report_row,
    "loss": report_loss,
    "memory": report_memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="TABLES")
    parser.add_argument("--tables", nargs="+", help="folder names (default: all)")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    names = options.tables or sorted(path.parent.name for path in options.folder.glob("*/table.json"))
    if not names:
        parser.error(f"{options.folder} has no folder with a table.json")
    tables = [read_table(options.folder / name) for name in names]
    for fit in LEARNERS.values():
        fit(tables[0], 1, 1)(tables[0].X)
    print(f"{options.rounds} rounds of {LEAVES} leaves, {BINS} bins, best of {options.repeats} runs.\n")
    for section in options.sections:
        SECTIONS[section](tables, options)


if __name__ == "__main__":
    main()
