"""Times a saved model's predictions, in batch and for one row, and the start of `foldwise predict`.

python benchmarks/predict.py MODEL_DIR TABLE.csv [--rows 100000] [--repeats 5]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import foldwise

START_BAR = 2.0  # seconds


def median_seconds(job: Callable[[], object], repeats: int) -> float:
    job()  # the first call loads the compiled code
    return statistics.median(timeit.repeat(job, number=1, repeat=repeats))


def time_predictions(
    predict: Callable[[pd.DataFrame], object], table: pd.DataFrame, rows: int, repeats: int
) -> tuple[float, float]:
    """The seconds for a batch and for one row, from raw rows. Any library's `predict` fits."""
    batch, row = table.sample(rows, replace=True, random_state=0, ignore_index=True), table[:1]
    return median_seconds(lambda: predict(batch), repeats), median_seconds(lambda: predict(row), 20 * repeats)


def time_command(model: Path, table: pd.DataFrame, repeats: int) -> float:
    """The whole process, on a file of one row."""
    with tempfile.TemporaryDirectory() as folder:
        row, out = Path(folder, "row.csv"), Path(folder, "out.csv")
        table[:1].to_csv(row, index=False)
        command = [Path(sys.executable).with_name("foldwise"), "predict", row, "--out", out, "--model", model]
        return median_seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Column")  # notices about new categories and blanks

    model = foldwise.load(options.model)
    table = pd.read_csv(options.table).drop(columns=model.schema.target.name, errors="ignore")
    predict = model.predict if model.task.is_regression else model.predict_proba
    batch, row = time_predictions(predict, table, options.rows, options.repeats)
    start = time_command(options.model, table, options.repeats)
    print(f"| | {options.rows:,} rows, s | one row, ms | the command on one row, s |\n|---|---|---|---|")
    print(f"| foldwise | {batch:.3f} | {1000 * row:.2f} | {start:.2f} |")
    if start > START_BAR:
        sys.exit(f"The command took {start:.2f} s. The bar is {START_BAR:g} s.")


if __name__ == "__main__":
    main()
