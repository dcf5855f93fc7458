"""Run foldwise and its peers on the same splits and cores, and publish loss and time in docs/.

    python benchmarks/accuracy.py TABLES [--tables adult phoneme] [--learners standard flaml]

TABLES has a folder for each table, with train.parquet, test.parquet and a table.json giving its `task` and
`target`. Each result replaces its row of the results file, so the benchmark can be run in parts.
Keep the machine quiet: a peer with a time budget loses accuracy on a busy one.
"""

import argparse
import json
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from latency import latency
from peers import PEERS
from publishing import EFFORTS, publish
from runs import Table, command, make_project, predict, repro

import foldwise

HERE = Path(__file__).parent


def run_foldwise(table: Table, effort: str, scratch: Path) -> dict[str, float]:
    # These tables' test rows were drawn at random, and the peers split at random too.
    changes = ["split.test_size=0", "split.group=none", "split.time=none"]
    changes += [f"data.task={table.task}", f"search.effort={effort}"]
    make_project(scratch, table.folder / "train.parquet", table.target, *changes)
    run = repro(scratch)
    print("  " + ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in run.seconds.items()))
    reported = json.loads((scratch / "reports/metrics.json").read_text())["cv"]
    model, test = foldwise.load(scratch / "models/final"), pd.read_parquet(table.folder / "test.parquet")
    with warnings.catch_warnings(action="ignore"):
        times = latency(model.predict, test.drop(columns=table.target))
    cv = reported["rmse" if table.task == "regression" else "log_loss"]
    started = time.perf_counter()
    scored = predict(scratch, table)
    times |= {"command_s": time.perf_counter() - started, "explain_share": run.seconds["explain"] / run.wall}
    return {"loss": table.loss(scored), "wall": run.wall, "cv_loss": cv} | times | _coverage(table, scored)


def _coverage(table: Table, scored: Path) -> dict[str, float]:
    """Of the 0.9 intervals: overall, and in the worst quarter of the predictions."""
    if table.task != "regression":
        return {}
    rows, truth = pd.read_parquet(scored), pd.read_parquet(table.folder / "test.parquet")[table.target]
    is_inside = truth.reset_index(drop=True).between(rows.lower, rows.upper)
    by_quarter = is_inside.groupby(pd.qcut(rows.prediction, 4, duplicates="drop")).mean()
    return {"coverage": is_inside.mean(), "least_coverage": by_quarter.min()}


def run_peer(table: Table, peer: str, options: argparse.Namespace, scratch: Path) -> dict[str, float]:
    python = options.environment.resolve() / "bin/python"
    if not python.exists():
        command(sys.executable, "-m", "venv", options.environment)
        command(python, "-m", "pip", "install", "-r", HERE / "peers.txt")
    command(python, HERE.resolve() / "peers.py", peer, table.folder, options.seconds, scratch, folder=scratch)
    return {"loss": table.loss(scratch / "scored.parquet")} | json.loads((scratch / "times.json").read_text())


def record(path: Path, row: dict[str, object]) -> None:
    results = pd.concat([pd.read_csv(path) if path.exists() else None, pd.DataFrame([row])])
    keys = ["table", "learner", "budget"]
    results.drop_duplicates(keys, keep="last").sort_values(keys).to_csv(
        path, index=False, float_format="%.6g"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="TABLES")
    parser.add_argument("--tables", nargs="*", help="folder names (default: all)")
    parser.add_argument("--learners", nargs="*", choices=[*EFFORTS, *PEERS], default=[*EFFORTS, *PEERS])
    parser.add_argument("--seconds", type=int, default=120, help="each peer's budget")
    parser.add_argument("--environment", type=Path, default=HERE / ".peers", help="made on first use")
    parser.add_argument("--results", type=Path, help="record here, and publish nothing")
    parser.add_argument("--known", type=Path, help="peers' earlier results: table, peer, budget, loss, wall")
    options = parser.parse_args()
    results = options.results or HERE / "accuracy.csv"
    for name in options.tables or sorted(path.parent.name for path in options.folder.glob("*/table.json")):
        table = Table.at(options.folder / name)
        for learner in options.learners:
            with TemporaryDirectory() as scratch:
                if learner in EFFORTS:
                    row = {"budget": 0} | run_foldwise(table, learner, Path(scratch))
                else:
                    row = {"budget": options.seconds} | run_peer(table, learner, options, Path(scratch))
            print(f"{name}, {learner}: " + ", ".join(f"{k} {v:.6g}" for k, v in row.items()), flush=True)
            record(results, {"table": name, "learner": learner} | row)
    if not options.results:
        publish(results, options.known)


if __name__ == "__main__":
    main()
