"""The time and memory that `ingest` takes for a large related table.

    python benchmarks/events.py [ROWS] [EVENTS]

Each customer has two rows. An event has two numbers and two categories, and the tables are Parquet files.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

PARAMS = """
data:
  path: rows.parquet
  target: y
  related: {orders: {path: orders.parquet, key: customer_id, time: at}}
split: {time: date}
families: {linear: {}}
"""


def write_tables(folder: Path, rows: int, events: int) -> None:
    rng, start = np.random.default_rng(0), np.datetime64("2023-01-01", "us")
    dates = start + rng.integers(300, 730, rows).astype("timedelta64[D]")
    main = {"customer_id": np.arange(rows) // 2, "date": dates, "y": rng.integers(0, 2, rows)}
    pd.DataFrame(main).to_parquet(folder / "rows.parquet")
    orders = {
        "customer_id": rng.integers(0, rows // 2, events),
        "at": start + rng.integers(0, 730 * 86_400, events).astype("timedelta64[s]"),
        "amount": rng.gamma(2, 20, events).round(2),
        "items": rng.integers(1, 9, events),
        "channel": pd.Categorical.from_codes(rng.integers(0, 3, events), ["web", "shop", "phone"]),
        "product": pd.Categorical.from_codes(rng.integers(0, 500, events), [f"P{n}" for n in range(500)]),
    }
    pd.DataFrame(orders).to_parquet(folder / "orders.parquet")


def main(rows: int = 1_000_000, events: int = 10_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_tables(Path(folder), rows, events)
        Path(folder, "params.yaml").write_text(PARAMS)
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "foldwise", "stage", "ingest"], cwd=folder, check=True)
        seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{seconds:.0f} s, {used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
