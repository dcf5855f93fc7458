"""How often the probe behind `split.group: auto` and `split.time: auto` fires, and on which real tables.

python benchmarks/probe.py [--runs 60] [--only quiet planted] [--tables FOLDER ...]

Each FOLDER holds a folder for each table, with train.parquet and a table.json that names the target.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.checks.running import run_checks
from foldwise.core.params import Params
from foldwise.core.seeds import generator
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import ingest
from foldwise.schema.table import Table
from foldwise.splitting.probe.choosing import choose_plan

Rng = np.random.Generator
Simulation = Callable[
    [Rng, int, str], pd.DataFrame
]  # from the rows and the task to a table with a target `y`

TASKS = ("binary", "multiclass", "regression")
SIZES = (300, 1000, 3000, 10_000)


def measurements(rng: Rng, rows: int, columns: int = 4) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("x")


def with_target(rng: Rng, frame: pd.DataFrame, signal: pd.Series | np.ndarray, task: str) -> pd.DataFrame:
    latent = np.asarray(signal) + 0.6 * rng.logistic(size=len(frame))
    cuts = {"binary": [0.3], "multiclass": [-0.8, 0.8]}.get(task)
    return frame.assign(
        y=latent.round(3) if cuts is None else np.array(list("pqr"))[np.digitize(latent, cuts)]
    )


def shuffled(rng: Rng, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[rng.permutation(len(frame))].reset_index(drop=True)


def codes(numbers: np.ndarray) -> list[str]:
    return [f"K{number}" for number in numbers]


def independent(rng: Rng, rows: int, task: str, columns: int = 5) -> pd.DataFrame:
    frame = measurements(rng, rows, columns)
    return with_target(rng, frame, np.sin(2 * frame.x0) + frame.x0 * frame.x1, task)


def rounded(rng: Rng, rows: int, task: str) -> pd.DataFrame:
    frame = measurements(rng, rows, 3).round(2).assign(price=rng.integers(rows // 4, size=rows))
    frame["tax"] = (frame.price * 0.19).round(2)
    return with_target(rng, frame, 2 * frame.x0 + 12 * frame.price / rows - 1.5, task)


def natural_repeats(rng: Rng, rows: int, task: str) -> pd.DataFrame:
    frame = pd.DataFrame(rng.integers(5, size=(rows, 4))).add_prefix("x")
    return with_target(rng, frame, (frame.x0 - 2) * (frame.x1 - 2) / 2 + frame.x2 - 2, task)


def stores(rng: Rng, rows: int, task: str, name: str = "k", rows_each: int = 50) -> pd.DataFrame:
    """Each store has an effect and columns of its own."""
    count = rows // rows_each
    store, own = rng.integers(count, size=rows), measurements(rng, count, 3)
    frame = measurements(rng, rows, 2).assign(area=own.x0.to_numpy()[store], staff=own.x1.to_numpy()[store])
    frame[name], frame["region"] = codes(store), codes(store % 4)
    return with_target(rng, frame, frame.x0 + own.x2.to_numpy()[store], task)


def job_titles(rng: Rng, rows: int, task: str) -> pd.DataFrame:
    """A category with a few common levels and a long tail of rare ones, each with an effect."""
    popularity = 1 / np.arange(3, 3 + rows // 4)
    title = rng.choice(len(popularity), rows, p=popularity / popularity.sum())
    frame = measurements(rng, rows).assign(k=codes(title))
    return with_target(rng, frame, frame.x0 + 1.5 * rng.normal(size=rows)[title], task)


def customers(
    rng: Rng, rows: int, task: str, name: str | None = "k", effect: float | None = None
) -> pd.DataFrame:
    """Each customer has about five rows, and one target or else an `effect` on each row's target."""
    count = rows // 5
    people = with_target(rng, own := measurements(rng, count), 0.5 * own.x0, task)
    person = rng.integers(count, size=rows)
    frame = people.iloc[person].assign(basket=rng.gamma(2, 20, rows).round(2)).reset_index(drop=True)
    if effect is not None:
        frame = with_target(rng, frame, 0.5 * frame.x0 + effect * rng.normal(size=count)[person], task)
    return frame if name is None else frame.assign(**{name: codes(person)})


def coarse_customers(rng: Rng, rows: int, task: str) -> pd.DataFrame:
    """No single column tells one customer from another."""
    frame = customers(rng, rows, task, None)
    return frame.assign(**{name: (8 * frame[name]).round() for name in ("x0", "x1", "x2", "x3")})


def dated(rng: Rng, rows: int, task: str, drift: str | None = None) -> pd.DataFrame:
    """Five years of rows."""
    frame, day = measurements(rng, rows), np.sort(rng.integers(1826, size=rows))
    frame["d"] = pd.Timestamp("2019-01-01") + pd.to_timedelta(day, "D")
    signals = {
        None: frame.x0,
        "calendar": frame.x0 + np.sin(2 * np.pi * day / 365.25) + (frame.d.dt.day_of_week > 4),
        "level": frame.x0 + 1.5 * np.sin(day / 85 + rng.uniform(0, 6)),
        "effect": 2 * (np.cos(day / 200) * frame.x0 + np.sin(day / 200) * frame.x1),
    }
    return with_target(rng, frame, signals[drift], task)


def oversampled(rng: Rng, rows: int, task: str) -> pd.DataFrame:
    frame = with_target(rng, own := measurements(rng, rows // 2), 0.5 * own.x0, task)
    rare = frame.sort_values("y", kind="stable").tail(len(frame) // 12)
    return shuffled(rng, pd.concat([frame, *[rare] * 24]))


def near_copies(rng: Rng, rows: int, task: str, jitter: float = 0.02) -> pd.DataFrame:
    frame = pd.concat([with_target(rng, own := measurements(rng, rows // 3, 6), 0.5 * own.x0, task)] * 3)
    frame.iloc[:, :6] += rng.normal(0, jitter, (len(frame), 6))
    return shuffled(rng, frame)


QUIET: dict[str, Simulation] = {
    "independent rows": independent,
    "two columns": partial(independent, columns=2),
    "rounded numbers": rounded,
    "natural repeats": natural_repeats,
    "stores of 50 rows, under any name": stores,
    "stores of 8 rows, as `store_id`": partial(stores, name="store_id", rows_each=8),
    "a category with a long tail": job_titles,
    "customers with no effect": partial(customers, name="customer_id", effect=0),
    "a date with no drift": dated,
    "a date with seasons and weekends": partial(dated, drift="calendar"),
}
PLANTED: dict[str, tuple[Simulation, str]] = {
    "oversampled 25 times": (oversampled, "copies"),
    "near copies": (near_copies, "near copies"),
    "customers with one target each": (customers, "entities"),
    "the same, with no id": (partial(customers, name=None), "entities"),
    "the same, with coarse columns": (coarse_customers, "entities"),
    "customers with an effect": (partial(customers, effect=1.5), "entities"),
    "a level that drifts": (partial(dated, drift="level"), "drift"),
    "effects that drift": (partial(dated, drift="effect"), "drift"),
}


def read(frame: pd.DataFrame, **sections: dict) -> tuple[Table, Params]:
    data = {"path": "table", "target": "y"} | sections.pop("data", {})
    params = Params(data=data, families={"linear": {}}, **sections)
    return ingest(Declared.of(params), frame), params


def causes(simulation: Simulation, rows: int, task: str, run: int) -> list[str]:
    table, params = read(simulation(generator("probe", rows, task, run), rows, task), split={"seed": run})
    return [discovery.cause for discovery in choose_plan(table, params.split)[1]]


def firings(title: str, simulation: Simulation, runs: int, cause: str | None = None) -> dict[str, str]:
    """The runs are shared among the sizes and the tasks. With a `cause`, only that finding counts."""
    line, each = {"Table": title}, runs // len(SIZES)
    for rows in SIZES:
        found = [causes(simulation, rows, TASKS[run % len(TASKS)], run) for run in range(each)]
        line[f"{rows:,} rows"] = f"{sum(one == [cause] if cause else bool(one) for one in found)} of {each}"
    return line


def real_tables(folders: list[Path]) -> Iterator[str]:
    for path in sorted(path for folder in folders for path in folder.glob("*/table.json")):
        about, frame = json.loads(path.read_text()), pd.read_parquet(path.with_name("train.parquet"))
        # Labels such as ">20" among numbers need their type declared.
        texts = frame.drop(columns=about["target"]).select_dtypes(["category", "str"]).astype("str")
        labels = {name: {"type": "category"} for name in texts if 0 < texts[name].str.isdigit().mean() < 1}
        data = {"target": about["target"], "task": about["task"], "columns": labels}
        table, params = read(frame, data=data, checks={"fail_on": []})
        start = time.process_time()
        plan, discoveries = choose_plan(table, params.split)
        yield f"{path.parent.parent.name}/{path.parent.name}: {time.process_time() - start:.2f} s"
        for finding in run_checks(table, plan, params, None, discoveries):
            if finding.severity == "warning":
                yield f"  {finding.check}: {finding.message}"


def main() -> None:
    from publishing import markdown

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=60, help="of each simulation")
    parser.add_argument("--only", nargs="*", choices=("quiet", "planted"), default=("quiet", "planted"))
    parser.add_argument("--tables", nargs="*", type=Path, default=[])
    options = parser.parse_args()
    if "quiet" in options.only:
        lines = [firings(title, simulation, options.runs) for title, simulation in QUIET.items()]
        print(f"False alarms:\n\n{markdown(pd.DataFrame(lines))}\n", flush=True)
    if "planted" in options.only:
        lines = [firings(title, source, options.runs, cause) for title, (source, cause) in PLANTED.items()]
        print(f"Found:\n\n{markdown(pd.DataFrame(lines))}\n", flush=True)
    for line in real_tables(options.tables):
        print(line, flush=True)


if __name__ == "__main__":
    main()
