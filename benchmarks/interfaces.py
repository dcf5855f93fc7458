"""Time each way of training and of using a model, on a small and a large table, to find the slow ones.

    python benchmarks/interfaces.py [--rows 2000 50000]

The tables are those of scale.py, and the effort is `quick`. A way of training is shown over a plain
`foldwise.fit`, and a way of predicting over `predict_table` on the same rows.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from publishing import markdown
from runs import command, repro
from scale import simulate
from sklearn.decomposition import TruncatedSVD
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import foldwise

EXPLAINED_ROWS = 2000

type Jobs = dict[str, Callable[[], object]]


def brier(y_true: np.ndarray, probability: np.ndarray) -> float:
    return float(np.mean((probability - (y_true == "class 1")) ** 2))


def ways_to_train(frame: pd.DataFrame, result: foldwise.Result) -> Jobs:
    fit = partial(foldwise.fit, frame, "y", verbose=False, search={"effort": "quick"})
    custom = {"transformer": make_pipeline(SimpleImputer(), TruncatedSVD()), "columns": ["x0", "x1", "x2"]}
    result.to_project("project")
    return {
        "`fit`": fit,
        "with `features.derived`": partial(fit, features={"derived": {"product": "x0 * x1"}}),
        "with `features.custom`": partial(fit, features={"custom": {"axes": custom}}),
        "with a metric of your own": partial(fit, search={"effort": "quick", "metric": brier}),
        "with `tracking`": partial(fit, tracking={"experiment": "timed"}),
        "`Classifier.fit`": partial(
            foldwise.Classifier(effort="quick").fit, frame.drop(columns="y"), frame.y
        ),
        "`dvc repro`": partial(repro, Path("project")),
    }


def ways_to_use(frame: pd.DataFrame, result: foldwise.Result) -> Jobs:
    frame.to_csv("new.csv", index=False)
    frame.head(EXPLAINED_ROWS).to_csv("few.csv", index=False)
    result.save("model")
    result.model.predict_table(frame.head(100))  # loads the kernels

    def run(*words: str) -> Callable[[], None]:
        return partial(command, "foldwise", *words, "--model", "model")

    return {
        "`predict_table`": partial(result.model.predict_table, frame),
        "`foldwise.load`": partial(foldwise.load, "model"),
        "`result.report`": partial(result.report, "report.html"),
        "`foldwise predict`": run("predict", "new.csv", "--out", "scored.csv"),
        "with `--reasons 3`, on 2,000 rows": run(
            "predict", "few.csv", "--out", "reasons.csv", "--reasons", "3"
        ),
        **{
            f"`export --format {form}`": run("export", form, "--format", form) for form in ("package", "onnx")
        },
    }


def timed(jobs: Jobs) -> pd.Series:
    """Each job's seconds, and their ratio to the first's."""
    seconds = {}
    for name, job in jobs.items():
        started = time.perf_counter()
        job()
        seconds[name] = time.perf_counter() - started
        print(f"{name}: {seconds[name]:.1f} s", flush=True)
    first = next(iter(seconds.values()))
    return pd.Series({name: f"{each:.2f} s, {each / first:.1f}x" for name, each in seconds.items()})


def measure(rows: int) -> pd.Series:
    frame = simulate(rows, seed=7)
    with TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        result = foldwise.fit(frame, "y", verbose=False, search={"effort": "quick"})
        return pd.concat([timed(ways(frame, result)) for ways in (ways_to_train, ways_to_use)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 50_000])
    table = pd.DataFrame({f"{rows:,} rows": measure(rows) for rows in parser.parse_args().rows})
    print(markdown(table.rename_axis("What").reset_index()))
