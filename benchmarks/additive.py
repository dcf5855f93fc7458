"""The additive family against InterpretML's explainable boosting machine, each on one core.

    python benchmarks/additive.py TABLES --peer PYTHON [--only NAME ...]

PYTHON is that of an environment with interpret-core, pandas and pyarrow.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
from runs import Table
from scipy.stats import gmean

import foldwise

PEER = """
import sys, time, pandas
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
folder, target, task, out = sys.argv[1:]
train, test = (pandas.read_parquet(f"{folder}/{part}.parquet") for part in ("train", "test"))
kind = ExplainableBoostingRegressor if task == "regression" else ExplainableBoostingClassifier
started = time.process_time()
model = kind(n_jobs=1).fit(train.drop(columns=target), train[target])
print(time.process_time() - started)
rows = test.drop(columns=target)
if task == "regression":
    pandas.DataFrame({"prediction": model.predict(rows)}).to_parquet(out)
else:
    names = [f"probability_{str(label).strip()}" for label in model.classes_]
    pandas.DataFrame(model.predict_proba(rows), columns=names).to_parquet(out)
"""


def ours(table: Table, out: Path) -> float:
    """The CPU seconds of a whole `fit`: reading, the search, calibration and the scores."""
    split, started = {"test_size": 0, "group": "none", "time": "none"}, time.process_time()
    result = foldwise.fit(
        table.folder / "train.parquet", table.target, data={"task": table.task}, split=split,
        families={"additive": {}}, compute={"cores": 1}, verbose=False,
    )  # fmt: skip
    seconds = time.process_time() - started
    result.model.predict_table(pd.read_parquet(table.folder / "test.parquet")).to_parquet(out)
    return seconds


def theirs(table: Table, out: Path, python: str) -> float:
    words = [python, "-c", PEER, str(table.folder), table.target, table.task, str(out)]
    return float(subprocess.run(words, check=True, capture_output=True, text=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    rows = {}
    for name in options.only or sorted(file.parent.name for file in options.tables.glob("*/table.json")):
        with tempfile.TemporaryDirectory() as scratch:
            table, out = Table.at(options.tables / name), Path(scratch, "scored.parquet")
            rows[name] = [
                ours(table, out),
                table.loss(out),
                theirs(table, out, options.peer),
                table.loss(out),
            ]
        print(name, *(f"{value:.5g}" for value in rows[name]), flush=True)
    found = pd.DataFrame.from_dict(rows, "index", columns=["seconds", "loss", "peer seconds", "peer loss"])
    print(f"Loss over the peer's: {gmean(found.loss / found['peer loss']):.3f}")
    print(f"Times as fast: {gmean(found['peer seconds'] / found.seconds):.1f}")


if __name__ == "__main__":
    main()
