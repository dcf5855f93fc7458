"""Adding the features of `data.related` to the training table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.params import DataParams, Params, RelatedParams
from foldwise.io.cells import Cells, write
from foldwise.io.header import Layout, Request, unknown_column
from foldwise.io.sources import read_whole
from foldwise.schema.columns import Column, Schema
from foldwise.schema.declared import Declared
from foldwise.schema.reading import read_inputs
from foldwise.schema.related import choosing
from foldwise.schema.related.description import DAY, Aggregate, Related
from foldwise.schema.related.events import as_times
from foldwise.schema.related.generated import check_test_keys, with_generated
from foldwise.schema.related.joining import Joined, about, as_source
from foldwise.schema.related.tables import Sources
from foldwise.schema.table import Table
from foldwise.schema.training_columns import type_columns

_MOST_FEATURES = 240  # of all tables of events together
_MOST_CELLS = 80_000_000  # on a long table, fewer features
_FEWEST_FEATURES = 20  # of each table
_SAMPLE = 200_000  # events to choose by


def add_related(table: Table, params: Params, frames: Sources) -> Table:
    """A table in `frames` takes the place of the file at its `path`."""
    declared = params.data.related
    for name in frames.keys() - declared.keys():
        hint = suggest(name, declared) if declared else "Give its key there."
        raise FoldwiseError(f"data.related has no table {name!r}. {hint}")
    timed = sum(each.time is not None for each in declared.values()) or 1
    most = max(min(_MOST_FEATURES, _MOST_CELLS // len(table.frame)) // timed, _FEWEST_FEATURES)
    for name, block in declared.items():
        given = frames.get(name, block.path)
        if given is None:
            raise FoldwiseError(f"data.related.{name}.path is missing. Name the table's file.")
        joined = Joined(*_read(name, block, given, table.schema, params), table.schema)
        training = table.frame[: len(table.frame) - table.own_test_rows]
        joined.related = replace(joined.related, features=_choose_features(joined, training, most))
        table = _add(table, joined, params)
    return table


def _read(
    name: str, block: RelatedParams, given: Any, main: Schema, params: Params
) -> tuple[Related, pd.DataFrame]:
    """The table's description, with no features yet, and its rows, typed as in prediction."""
    cutoff = _cutoff(name, block, main, params)
    header = tuple(block.header) if isinstance(block.header, list) else block.header
    layout = Layout(block.encoding, header, block.sheet, block.delimiter)
    named = [("key", each) for each in block.key.values()] + [("time", block.time)] * (block.time is not None)
    named += [(key, each) for key in ("ignore", "columns") for each in getattr(block, key)]

    def check_header(cells: Cells) -> None:
        for key, column in named:
            if column not in cells.columns:
                raise unknown_column(f"data.related.{name}.{key}", str(column), cells.file, cells.columns)

    source = as_source(name, given)
    with about(name):
        cells = read_whole(source, Request(str(named[0][1]), layout), check_header)
        columns = _describe_columns(cells, block, main, cutoff, params.evaluate.protected)
        schema = Schema(
            columns, "regression", layout=replace(layout, encoding=cells.encoding, delimiter=cells.delimiter)
        )
        frame = read_inputs(cells, schema)
    is_daily = False
    if block.time is not None and schema[block.time].kind == "date":
        is_daily = not np.nan_to_num(as_times(frame[block.time]) % DAY).any()
    return Related(name, schema, dict(block.key), {}, block.time, cutoff, is_daily), frame


def _cutoff(name: str, block: RelatedParams, main: Schema, params: Params) -> str | None:
    cutoff = None if block.time is None else block.cutoff or params.split.time_column
    if block.time is not None and cutoff is None:
        raise FoldwiseError(
            f"data.related.{name} has a time, so each row needs one too: only earlier events may count. "
            "Set split.time to the column that says when the row is predicted."
        )
    for column in (main[each] for each in (*block.key, cutoff) if each is not None):
        if column.role in ("target", "weight", "baseline") or column.name in params.evaluate.protected:
            raise FoldwiseError(
                f"data.related.{name} joins on {column.name!r}, which is never a feature. Use another column."
            )
    return cutoff


def _describe_columns(
    cells: Cells, block: RelatedParams, main: Schema, cutoff: str | None, protected: Sequence[str]
) -> tuple[Column, ...]:
    ignored = [*block.ignore, *protected]
    data = DataParams(path=cells.file, target="", ignore=ignored, columns=block.columns)
    keys = {theirs: main[ours] for ours, theirs in block.key.items()}
    as_written = {n: c for n, c in keys.items() if c.kind not in ("date", "boolean")}
    others = replace(cells, columns={name: cells[name] for name in cells.columns if name not in as_written})
    declared = Declared(data, time=block.time)
    columns = {column.name: column for column in type_columns(others, declared)[1]}
    columns |= {name: replace(declared.column(name), kind="identifier", format=None) for name in as_written}
    for theirs, ours in [*keys.items(), *([(block.time, main[cutoff])] if block.time and cutoff else [])]:
        kinds = (ours.kind,) if theirs in keys else {ours.kind} & {"date", "number"}
        if theirs not in as_written and columns[theirs].kind not in kinds:
            raise FoldwiseError(
                f"{theirs!r} differs in type from {ours.name!r} of the main table: one is a "
                f"{columns[theirs].kind}, and the other a {ours.kind}. Times must both be dates, or both "
                f"numbers. Set data.columns.{theirs}.type, and its format if it is a date."
            )
        # Two times can be compared only on one clock.
        columns[theirs] = replace(columns[theirs], role="feature", offsets=ours.offsets, zone=ours.zone)

    def is_read(column: Column) -> bool:
        """Any other date of an event, such as when it shipped, may lie after the row's time."""
        is_later = block.time is not None and column.kind == "date" and column.name not in (*keys, block.time)
        return column.role == "feature" and not is_later

    def listed(column: Column) -> tuple[str, ...]:
        return tuple(str(write(value)) for value in (column.rules and column.rules.allowed) or ())

    return tuple(replace(column, levels=listed(column)) for column in filter(is_read, columns.values()))


def _choose_features(joined: Joined, rows: pd.DataFrame, most: int) -> dict[str, Aggregate]:
    related, frame = joined.related, joined.frame
    row_keys, joins = joined.match(rows, 1), (*related.keys.values(), related.time)
    columns = [column for column in related.schema.columns if column.name not in joins]
    if related.time is None:
        return {f"{related.name}: {column.name}": Aggregate("last", column.name) for column in columns}
    cutoffs, times = joined.cutoffs(rows), as_times(frame[related.time])
    is_seen = np.isin(joined.keys.codes, row_keys[row_keys >= 0]) & (times < cutoffs.max())
    if not is_seen.any():
        raise FoldwiseError(
            f"The related table {related.name!r} has no event before any row's {related.cutoff!r}. "
            f"Check data.related.{related.name}.time."
        )
    keys, times, is_date = joined.keys.codes[is_seen], times[is_seen], frame[related.time].dtype.kind == "M"
    spans = choosing.choose_spans(keys, times, row_keys, cutoffs, is_date)
    moments = pd.DataFrame({"key": keys[:_SAMPLE], "time": times[:_SAMPLE]})
    has_ties = bool(moments.duplicated().mean() > 0.01)
    step = len(keys) // _SAMPLE + 1
    sample = frame.iloc[np.flatnonzero(is_seen)[::step]]
    chosen = choosing.choose_aggregates(sample, keys[::step], columns, spans, has_ties, most)
    return {f"{related.name}: {choosing.name_of(each, is_date)}": each for each in chosen}


def _add(table: Table, joined: Joined, params: Params) -> Table:
    related = joined.related
    sources = tuple(filter(None, (*related.keys, related.cutoff)))
    if table.own_test_rows:
        check_test_keys(table, sources)
    values = joined.features(table.frame, joined.match(table.frame, 1), params.compute.cores)
    kinds = {
        n: related.schema[str(a.column)].kind for n, a in related.features.items() if a.statistic == "last"
    }
    columns = [
        Column(name, kinds.get(name, "number"), sources=sources, table=related.name) for name in values
    ]
    table = with_generated(table, values, columns, params.data.ignore)
    features = {name: each for name, each in related.features.items() if name in table.frame}
    if not features:
        raise FoldwiseError(
            f"The related table {related.name!r} tells no row from another. Remove it from data.related."
        )
    read = {*related.keys.values(), related.time, *(each.column for each in features.values())}
    schema = replace(related.schema, columns=tuple(c for c in related.schema.columns if c.name in read))
    related = replace(related, schema=schema, features=features)
    return replace(table, schema=replace(table.schema, related=(*table.schema.related, related)))
