"""`foldwise predict`: score a table batch by batch, so that it need not fit in memory."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.commands.output import check_output, open_output
from foldwise.commands.trust import open_source
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import write_json
from foldwise.core.wording import counted
from foldwise.inference.explaining.reasons import strongest_reasons
from foldwise.inference.model import Model, unused_name
from foldwise.io.header import Request, match_names, unknown_column
from foldwise.io.sources import read_cells
from foldwise.monitoring.monitor import Monitor, describe
from foldwise.project.related import named_tables
from foldwise.schema.columns import Schema
from foldwise.schema.conform import Conformed
from foldwise.schema.reading import read_batches

DRIFT_STATUS = 3
_MOST_REASONS = 100


def run(
    file: Path | None,
    out: Path | None,
    model: str,
    keep: list[str],
    reasons: int,
    related: list[str],
    explain: bool,
    report: Path | None,
    fail_on_drift: bool,
    trusted: list[str],
    db: str | None = None,
    query: str | None = None,
    out_table: str | None = None,
    may_replace: bool = False,
) -> int:
    if (file is None) == (db is None) or (db is None) != (query is None):
        raise FoldwiseError("Name the rows with either FILE, or --db URL and --query SQL.")
    if (out is None) == (out_table is None) or (out_table is not None and db is None):
        raise FoldwiseError("Name the output with either --out FILE or, with --db, --out-table NAME.")
    if out is not None:
        check_output(out)
    _check_apart(file, out, report)
    if not 0 <= reasons <= _MOST_REASONS:
        raise FoldwiseError(
            f"--reasons {reasons} must be from 1 to {_MOST_REASONS}. For more, use --explain."
        )
    opened, digest, version = open_source(model, trusted)
    tables = named_tables(opened.schema, related)
    monitor = Monitor(opened)
    batches: Iterator[tuple[Conformed, dict[str, Any]]]
    with ExitStack() as stack:
        if file is not None:
            kept = _kept_cells(file, opened.schema, keep) if keep else repeat({})
            source, batches = str(file), zip(read_batches(file, opened.schema), kept, strict=False)
        else:
            from foldwise.commands.database import open_query  # SQLAlchemy is slow to import

            rows = stack.enter_context(open_query(str(db), str(query), opened, keep))
            source, batches = rows.address, rows.batches
        write = stack.enter_context(open_output(out) if out else rows.into(str(out_table), may_replace))
        for read, cells in batches:
            batch = replace(read, frame=tables.add_to(read.frame))
            values = opened.values(batch.frame)
            table = opened.table(batch.frame, values)
            if explain or reasons:
                table = table.join(_explained(opened, batch.frame, explain, reasons), suffixes=("_", ""))
            write(_with_kept(table, cells, opened))
            monitor.add(batch, values)

    identity = {"source": model, "version": version, "digest": digest}
    identity |= {"target": opened.schema.target.name, "task": opened.task.kind}
    result = {"model": identity, "input": source, "output": str(out or out_table), **monitor.result()}
    if report is not None:
        write_json(report, result)
    print(f"Wrote {counted(result['rows'], 'prediction')} to {out or out_table}.")
    for line in describe(result):
        print(line)
    if fail_on_drift and result["drift"]["alarm"]:
        print("Error: the rows have drifted from the training data.", file=sys.stderr)
        return DRIFT_STATUS
    return 0


def _check_apart(file: Path | None, out: Path | None, report: Path | None) -> None:
    for option, path in (("--out", out), ("--report", report)):
        if path is None:
            continue
        is_same = file and path.exists() and file.exists() and path.samefile(file)
        if is_same or (file and path.resolve().is_relative_to(file.resolve())):
            raise FoldwiseError(f"{option} {path} would overwrite or join the input. Choose another path.")
        if path.is_dir():
            raise FoldwiseError(f"{option} {path} is a folder. Name a file.")
    if report is not None and report.suffix.lower() != ".json":
        raise FoldwiseError(f"--report {report} must end in .json.")


def _with_kept(table: pd.DataFrame, kept: dict[str, Any], model: Model) -> pd.DataFrame:
    """The kept columns come first. One that the model carries anyway is not repeated."""
    carried = {column.name for column in model.carried(()).values()}
    added = {unused_name(name, table): cells for name, cells in kept.items() if name not in carried}
    return pd.concat([pd.DataFrame(added, table.index), table], axis=1)


def _kept_cells(file: Path, schema: Schema, names: list[str]) -> Iterator[dict[str, Any]]:
    """For each batch, these columns as the file has them, and not as the model would type them."""
    request = Request(schema.target.name, schema.layout, tuple(column.name for column in schema.inputs))
    for cells in filter(len, read_cells(file, request)):
        found = match_names(names, cells.columns, ())
        if absent := [name for name in names if name not in found]:
            raise unknown_column("--keep", absent[0], cells.file, cells.columns)
        yield {name: pd.arrays.ArrowExtensionArray(cells[found[name]]) for name in names}


def _explained(model: Model, typed: pd.DataFrame, with_values: bool, reasons: int) -> pd.DataFrame:
    explanation = base, contributions, label = model.explanation(typed)
    parts = [strongest_reasons(typed, explanation, reasons, model.schema.target.name)]
    if with_values:
        about = {"base_value": base} if label is None else {"explained_class": label, "base_value": base}
        parts += [pd.DataFrame(about, typed.index), contributions.add_prefix("contribution_")]
    return pd.concat(parts, axis=1)
