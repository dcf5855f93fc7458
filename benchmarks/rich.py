"""Related tables, forecasts and text: the test loss with default params, over that of a stored peer.

    python benchmarks/rich.py FOLDER [TASK ...] [--quick]

FOLDER has `peers.csv`, and a folder for each task under `related`, `panel` and `text`. A task has
`train.parquet`, `test.parquet`, its related tables, and a `table.json` that names their columns. A TASK is
the name of one task or of one kind. `--quick` fits a single small booster.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

import foldwise
from foldwise.core.progress import Console
from foldwise.project.validation import parse_params
from foldwise.schema.conform import conform_inputs
from foldwise.schema.related.tables import RelatedTables
from foldwise.workflow.ingest import ingest

QUICK = {"booster": {"trials": 1, "space": {"learning_rate": 0.08, "features": "plain"}}}


def describe(folder: Path) -> tuple[dict[str, Any], dict[str, Path]]:
    """The sections of params.yaml that say what the task is, and the tables that prediction needs."""
    task = json.loads((folder / "table.json").read_text())
    data = {"path": str(folder / "train.parquet"), "target": task["target"], "task": task["task"]}
    sections = {"data": data, "split": {"test_size": 0, "time": task.get("time")}}
    tables = {name: folder / f"{name}.parquet" for name in task.get("tables", {})}
    data["related"] = {
        name: {"path": str(tables[name]), "key": table["on"], "time": table["time"]}
        for name, table in task.get("tables", {}).items()
    }
    if "horizon" in task:
        place = "-".join(filter(None, (task["country"], task["subdivision"]))) or None
        sections["forecast"] = {"series": task["series"], "horizon": task["horizon"], "holidays": place}
        tables["history"] = folder / "train.parquet"
    return sections, tables


def feature_seconds(folder: Path) -> float:
    """The CPU time to read all tables, and to make the features of the training rows and the test rows."""
    sections, tables = describe(folder)
    started = time.process_time()
    schema = ingest(parse_params(sections | {"families": QUICK}), Console(is_silent=True)).schema
    test = conform_inputs(pd.read_parquet(folder / "test.parquet"), schema).frame
    RelatedTables(schema, tables).add_to(test)
    return time.process_time() - started


def measure(folder: Path, is_quick: bool) -> dict[str, Any]:
    sections, tables = describe(folder)
    path, target = sections["data"].pop("path"), sections["data"].pop("target")
    test, started = pd.read_parquet(folder / "test.parquet"), time.process_time()
    model = foldwise.fit(path, target, verbose=False, families=QUICK if is_quick else None, **sections).model
    rows = RelatedTables(model.schema, tables).add_to(
        conform_inputs(test.drop(columns=target), model.schema).frame
    )
    if model.task.is_regression:
        loss = root_mean_squared_error(test[target], model.values(rows))
    else:
        loss = log_loss(test[target], model.values(rows), labels=model.classes_.tolist())
    found = {
        "kind": folder.parent.name,
        "table": folder.name,
        "ours": loss,
        "our cpu": time.process_time() - started,
    }
    return found | {"feature cpu": feature_seconds(folder) if tables else np.nan}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    folders = [file.parent for file in sorted(options.folder.glob("*/*/table.json"))]
    results = []
    for folder in folders:
        if not options.tasks or {folder.name, folder.parent.name} & set(options.tasks):
            results.append(measure(folder, options.quick))
            print(results[-1], flush=True)
    table = pd.DataFrame(results).merge(pd.read_csv(options.folder / "peers.csv"))
    table["ratio"] = table.ours / table.loss
    print(table.to_string(index=False, float_format="{:.4g}".format))
    print(np.exp(np.log(table.ratio).groupby([table.kind, table.peer]).mean()).round(3).to_string())


if __name__ == "__main__":
    main()
