"""The efficiency of a Dask cluster: one search on worker processes, against as many threads, and one.

python benchmarks/cluster.py [--rows 30000] [--trials 24] [--workers 2]

It starts its own scheduler and single-threaded workers on 127.0.0.1. Efficiency is the time on one thread,
divided by the time taken and by the number of workers. It fails if any result differs by a byte.
"""

import argparse
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from distributed import LocalCluster
from runs import run_stages, write_params
from sklearn.datasets import make_classification

from foldwise.core import archive
from foldwise.project import paths


def timed_search(folder: Path, trials: int, compute: dict[str, Any]) -> tuple[float, list[str]]:
    """The seconds of the whole `tune` stage, with its imports, and the digests of what it wrote."""
    write_params(folder, folder / "table.csv", "y", families={"booster": {"trials": trials}}, compute=compute)
    run_stages(folder, ["check"])
    shutil.rmtree(folder / ".foldwise", ignore_errors=True)
    start = time.perf_counter()
    run_stages(folder, ["tune booster"])
    seconds = time.perf_counter() - start
    return seconds, [archive.saved_digest(part) for part in sorted((folder / paths.TUNED).glob("*/*"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--trials", type=int, default=24)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    workers = options.workers
    features, y = make_classification(options.rows, 20, n_informative=10, flip_y=0.1, random_state=0)
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}

    with TemporaryDirectory() as name, LocalCluster(n_workers=workers, threads_per_worker=1, **local) as dask:
        folder, on_cluster = Path(name), {"cluster": dask.scheduler_address}
        pd.DataFrame(features).add_prefix("x").assign(y=y).to_csv(folder / "table.csv", index=False)
        write_params(folder, folder / "table.csv", "y", families={"booster": {}})
        run_stages(folder, ["check", "ingest", "split"])
        timed_search(folder, workers, on_cluster)  # workers import and compile once in their lives
        setups = {
            "1 thread": (1, {"cores": 1}),
            f"{workers} threads": (workers, {"cores": workers}),
            f"{workers} Dask workers": (workers, on_cluster),
        }
        results = {label: timed_search(folder, options.trials, how) for label, (_, how) in setups.items()}

    alone, expected = results["1 thread"]
    print("| Trials run on | Seconds | Efficiency |\n|---|---|---|")
    for label, (seconds, digests) in results.items():
        print(f"| {label} | {seconds:.1f} | {alone / seconds / setups[label][0]:.0%} |")
        if digests != expected:
            raise SystemExit(f"The search on {label} differs from that on 1 thread.")


if __name__ == "__main__":
    main()
