"""Run foldwise on TabArena's tables, and print its Elo among the published methods.

    python benchmarks/arena.py ARENA [--efforts quick standard] [--tables diabetes splice] [--in-memory]

ARENA has a folder for each table, as accuracy.py describes, and published.csv, with each method's `error` and
`train_s` on each table. A result is recorded as soon as it is known, and is not run again, so the benchmark
can be stopped and resumed. Use --again or another --results after changing foldwise.
"""

import argparse
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from publishing import DOCS, EFFORTS, markdown
from runs import Table, make_project, predict, repro
from sklearn.metrics import roc_auc_score

import foldwise

ANCHOR = "RandomForest (default)"  # has an Elo of 1000
RIVALS = [
    "TabPFN-3 (default)",
    "AutoGluon 1.5 (extreme, 4h)",
    "AutoGluon 1.4 (best, 4h)",
    "RealMLP (tuned + ensembled)",
    "LightGBM (tuned + ensembled)",
    "CatBoost (default)",
    "XGBoost (default)",
    ANCHOR,
]
# The benchmark's test rows are drawn at random, whatever groups or times a table has.
SPLIT = {"test_size": 0, "group": "none", "time": "none"}
KEYS = ["table", "effort", "mode"]


def run_repro(table: Table, effort: str, scratch: Path) -> tuple[Path, float]:
    """The test predictions, and the seconds of a whole `dvc repro`."""
    changes = [
        f"data.task={table.task}",
        f"search.effort={effort}",
        *(f"split.{k}={v}" for k, v in SPLIT.items()),
    ]
    make_project(scratch, table.folder / "train.parquet", table.target, *changes)
    seconds = repro(scratch).wall
    return predict(scratch, table), seconds


def run_in_memory(table: Table, effort: str, scratch: Path) -> tuple[Path, float]:
    """The same predictions, and the CPU seconds of the steps up to `train`."""
    sections = {"data": {"task": table.task}, "split": SPLIT, "search": {"effort": effort}}
    started = time.process_time()
    model = foldwise.fit(table.folder / "train.parquet", table.target, verbose=False, **sections).model
    seconds = time.process_time() - started
    test = pd.read_parquet(table.folder / "test.parquet").drop(columns=table.target)
    with warnings.catch_warnings(action="ignore"):
        model.predict_table(test).to_parquet(scratch / "scored.parquet")
    return scratch / "scored.parquet", seconds


def error(table: Table, scored: Path) -> float:
    """As TabArena has it: 1 - ROC AUC for two classes, log loss for more, and RMSE for regression."""
    if table.task != "binary":
        return table.loss(scored)
    truth = pd.read_parquet(table.folder / "test.parquet")[table.target].astype(str).str.strip()
    label = truth.iloc[0]
    return 1 - float(roc_auc_score(truth == label, pd.read_parquet(scored)[f"probability_{label}"]))


def elo(errors: pd.DataFrame) -> pd.Series:
    """A Bradley-Terry fit to every pair of methods (columns) on every table (rows). A tie is half a win."""
    values = errors.to_numpy()
    wins = (0.5 + 0.5 * np.sign(values[:, None, :] - values[:, :, None])).sum(axis=0)
    # A trace of a win over everyone keeps the rating of a method that never wins, or never loses, finite.
    wins = (wins + 1e-3) * (1 - np.eye(len(wins)))
    strengths = np.ones(len(wins))
    for _ in range(1000):  # Hunter's (2004) iteration
        strengths = wins.sum(axis=1) / ((wins + wins.T) / np.add.outer(strengths, strengths)).sum(axis=1)
    ratings = pd.Series(400 * np.log10(strengths), errors.columns)
    return ratings - ratings[ANCHOR] + 1000


def standings(published: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Elo and seconds on the tables that every effort has run. Each effort joins the field on its own."""
    ours = results.pivot(index="table", columns="effort", values=["error", "seconds"]).dropna()
    field = published.pivot(index="table", columns="method", values=["error", "train_s"])
    errors = field["error"].dropna(axis=1).loc[ours.index]
    ratings, seconds = elo(errors), field["train_s"].loc[ours.index, errors.columns]
    for effort in ours["error"]:
        name = f"foldwise {effort}"
        ratings[name] = elo(errors.assign(**{name: ours["error", effort]}))[name]
        seconds[name] = ours["seconds", effort]
    board = pd.DataFrame({"elo": ratings, "seconds": np.exp(np.log(seconds).mean()), "tables": len(ours)})
    return board.sort_values("elo", ascending=False)


def summary(board: pd.DataFrame) -> pd.DataFrame:
    shown = board.assign(place=np.arange(len(board)) + 1)
    shown = shown[shown.index.isin(RIVALS) | shown.index.str.startswith("foldwise")]
    columns = {
        "Place": shown.place,
        "Elo": shown.elo.round().astype(int),
        "Seconds": shown.seconds.map("{:,.0f}".format),
        "Tables": shown.tables,
    }
    return pd.DataFrame(columns).rename_axis("Method").reset_index()


def draw(board: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.subplots()
    ours, rivals = board[board.index.str.startswith("foldwise")].sort_values("seconds"), board.loc[RIVALS]
    axes.scatter(board.seconds, board.elo, s=14, color="#c4c4c4", linewidths=0, label="published methods")
    axes.scatter(rivals.seconds, rivals.elo, s=24, color="#444444", linewidths=0)
    axes.plot(ours.seconds, ours.elo, "o-", color="#2171b5", markersize=8, label="foldwise, on two cores")
    for name, row in rivals.iterrows():
        side = -1 if name.startswith(("AutoGluon 1.4", "LightGBM")) else 1  # where there is room
        axes.annotate(
            name, (row.seconds, row.elo), (5 * side, 0), textcoords="offset points", fontsize=8,
            ha="right" if side < 0 else "left", va="center",
        )  # fmt: skip
    for name, row in ours.iterrows():
        axes.annotate(
            name.split()[1], (row.seconds, row.elo), (-2, 8), textcoords="offset points", color="#2171b5",
            ha="right", weight="bold",
        )  # fmt: skip
    axes.set(xscale="log", xlabel="Training time (geometric mean)", ylabel="Elo", ylim=(950, None))
    axes.set_xticks([1, 10, 60, 600, 3600, 14400], ["1 s", "10 s", "1 min", "10 min", "1 h", "4 h"])
    title = (
        f"{board.tables.iloc[0]} tables of TabArena. The peers' times are as published, on other hardware."
    )
    axes.set_title(title, fontsize=10)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False, fontsize=9)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="ARENA")
    parser.add_argument(
        "--efforts", nargs="*", choices=EFFORTS, default=["standard"], help="none: only print"
    )
    parser.add_argument("--tables", nargs="+", help="folder names (default: all)")
    parser.add_argument("--in-memory", action="store_true", help="no DVC; records CPU seconds up to `train`")
    parser.add_argument("--again", action="store_true", help="replace the recorded results")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_suffix(".csv"))
    parser.add_argument("--chart", type=Path, nargs="?", const=DOCS / "images/arena.png", help="draw it here")
    options = parser.parse_args()

    mode, run = ("memory", run_in_memory) if options.in_memory else ("repro", run_repro)
    results = {}
    if options.results.exists():
        results = pd.read_csv(options.results, index_col=KEYS).to_dict("index")
    names = options.tables or sorted(path.parent.name for path in options.folder.glob("*/table.json"))
    for key in [(name, effort, mode) for effort in options.efforts for name in names]:
        if key in results and not options.again:
            continue
        table = Table.at(options.folder / key[0])
        with TemporaryDirectory() as scratch:
            try:
                scored, seconds = run(table, key[1], Path(scratch))
            except Exception as failure:  # the other tables are still worth their time
                print(f"{key[0]}, {key[1]}: FAILED\n{failure}", flush=True)
                continue
            results[key] = {"error": error(table, scored), "seconds": round(seconds, 1)}
        print(f"{key[0]}, {key[1]}: error {results[key]['error']:.5g} in {seconds:.1f} s", flush=True)
        _as_frame(results).to_csv(options.results, index=False, float_format="%.8g")

    wanted = {key: result for key, result in results.items() if key[0] in names and key[2] == mode}
    if not wanted:
        raise SystemExit(f"{options.results} has no result for these tables.")
    board = standings(pd.read_csv(options.folder / "published.csv"), _as_frame(wanted))
    print(markdown(summary(board)))
    if options.chart:
        draw(board, options.chart)


def _as_frame(results: dict[tuple[str, str, str], dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame([dict(zip(KEYS, key, strict=True)) | results[key] for key in sorted(results)])


if __name__ == "__main__":
    main()
