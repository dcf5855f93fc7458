"""`foldwise predict`: score a table batch by batch, so that it need not fit in memory."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.commands.output import check_output, open_output
from foldwise.commands.trust import open_model
from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import write_json
from foldwise.core.wording import counted
from foldwise.inference.model import Model
from foldwise.monitoring.monitor import Monitor, describe
from foldwise.schema.reading import read_batches

DRIFT_STATUS = 3
_EXPLAINED_CELLS = 4_000_000  # rows x columns x classes, at once


def run(
    file: Path,
    out: Path,
    model: str,
    explain: bool,
    report: Path | None,
    fail_on_drift: bool,
    trusted: list[str],
) -> int:
    check_output(out)
    _check_apart(file, out, report)
    opened, identity = _open(model, trusted)
    monitor = Monitor(opened)
    with open_output(out) as write:
        for batch in read_batches(file, opened.schema):
            values = opened.values(batch.frame)
            table = opened.table(batch.frame, values)
            write(table.join(_reasons(opened, batch.frame), suffixes=("_", "")) if explain else table)
            monitor.add(batch, values)

    result = {"model": identity, "input": str(file), "output": str(out), **monitor.result()}
    if report is not None:
        write_json(report, result)
    print(f"Wrote {counted(result['rows'], 'prediction')} to {out}.")
    for line in describe(result):
        print(line)
    if fail_on_drift and result["drift"]["alarm"]:
        print("Error: the rows have drifted from the training data.", file=sys.stderr)
        return DRIFT_STATUS
    return 0


def _check_apart(file: Path, out: Path, report: Path | None) -> None:
    for option, path in (("--out", out), ("--report", report)):
        if path is None:
            continue
        is_same = path.exists() and file.exists() and path.samefile(file)
        if is_same or path.resolve().is_relative_to(file.resolve()):
            raise FoldwiseError(f"{option} {path} would overwrite or join the input. Choose another path.")
        if path.is_dir():
            raise FoldwiseError(f"{option} {path} is a folder. Name a file.")
    if report is not None and report.suffix.lower() != ".json":
        raise FoldwiseError(f"--report {report} must end in .json.")


def _open(source: str, trusted: list[str]) -> tuple[Model, dict[str, Any]]:
    """The model, and what identifies it."""

    def read(folder: Path, version: int | None) -> tuple[Model, dict[str, Any]]:
        model = open_model(folder, trusted)
        identity = {"source": source, "version": version, "digest": archive.saved_digest(folder)}
        return model, identity | {"target": model.schema.target.name, "task": model.task.kind}

    if not source.startswith("models:"):
        return read(Path(source), None)
    from foldwise.tracking.registry import download_model

    with download_model(source) as (folder, version):
        return read(folder, int(version))


def _reasons(model: Model, typed: pd.DataFrame) -> pd.DataFrame:
    step = max(_EXPLAINED_CELLS // (len(model.schema.features) * model.task.width), 1)
    parts = []
    for start in range(0, len(typed), step):
        base, contributions, label = model.explanation(typed.iloc[start : start + step])
        about = {"base_value": base} if label is None else {"explained_class": label, "base_value": base}
        parts.append(pd.DataFrame(about, contributions.index).join(contributions.add_prefix("contribution_")))
    return pd.concat(parts)
