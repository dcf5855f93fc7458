"""Times reading and validating a CSV file against `pandas.read_csv`. The bar is 1.5 times its time.

python benchmarks/reading.py [--rows 1000000] [--repeats 3]
"""

import argparse
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.params import DataParams
from foldwise.core.seeds import generator
from foldwise.schema.conform import conform
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import ingest

BAR = 1.5
CONTRACT = {
    "count_0": {"min": 0, "max": 10_000, "nullable": False},
    "amount_0": {"type": "number", "min": -100},
    "label_0": {"allowed": [f"level_{at}" for at in range(10)]},
}


def numbers(rows: int) -> pd.DataFrame:
    """30 columns, all numbers."""
    rng = generator("reading", "numbers")
    amounts = {f"amount_{at}": rng.normal(size=rows).round(6) for at in range(29)}
    return pd.DataFrame({**amounts, "y": rng.integers(0, 2, rows)})


def mixed(rows: int) -> pd.DataFrame:
    """30 columns: amounts with and without blanks, counts, labels, a flag, a date and an identifier."""
    rng = generator("reading", "mixed")
    frame = numbers(rows).iloc[:, [*range(14), -1]]
    for at in range(4):
        frame[f"amount_{at}"] = frame[f"amount_{at}"].mask(rng.random(rows) < 0.05)
    for at in range(6):
        frame[f"count_{at}"] = rng.integers(0, 10_000, rows)
        frame[f"label_{at}"] = rng.choice([f"level_{level}" for level in range(10 * 2**at)], rows)
    frame["flag"] = rng.random(rows) < 0.5
    frame["day"] = np.datetime64("2020-01-01") + rng.integers(0, 1500, rows)
    frame["id"] = np.arange(rows)
    return frame


def fastest(job: Callable[[], object], repeats: int, calls: int = 1) -> float:
    return min(timeit.repeat(job, number=calls, repeat=repeats)) / calls


def measure(name: str, frame: pd.DataFrame, contract: dict, repeats: int) -> float:
    """Prints a line of the table, and gives our time over pandas'."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        frame.to_csv(path, index=False)
        data = Declared(DataParams(path=str(path), target="y", columns=contract))
        theirs, ours = fastest(lambda: pd.read_csv(path), repeats), fastest(lambda: ingest(data), repeats)
        schema, row = ingest(data).schema, pd.read_csv(path, nrows=1)
    one_row = fastest(lambda: conform(row, schema), repeats, calls=50)
    print(f"| {name} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} | {1000 * one_row:.2f} |")
    return ours / theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"| {options.rows:,} x 30 | pandas.read_csv, s | ingest, s | ratio | typing one new row, ms |")
    print("|---|---|---|---|---|")
    cases = [("numbers", numbers, {}), ("mixed", mixed, {}), ("mixed, with a contract", mixed, CONTRACT)]
    ratios = [measure(name, make(options.rows), contract, options.repeats) for name, make, contract in cases]
    if max(ratios) > BAR:
        sys.exit(f"Reading took {max(ratios):.2f} times as long as pandas.read_csv. The bar is {BAR}.")


if __name__ == "__main__":
    main()
