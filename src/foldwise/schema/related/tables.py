"""The related tables that come with new rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError, listing, suggest
from foldwise.io.cells import from_series
from foldwise.io.frames import Frame
from foldwise.schema.columns import Column, Schema
from foldwise.schema.parsing.convert import convert
from foldwise.schema.reading import read_inputs
from foldwise.schema.related.description import HISTORY
from foldwise.schema.related.history import History, history_schema
from foldwise.schema.related.joining import Joined, about, as_source
from foldwise.schema.related.keys import NEW_KEYS
from foldwise.schema.related.lags import forecast_features

type Sources = Mapping[str, Frame | Path | str]


class RelatedTables:
    """Reads the tables once, and adds their features to any number of batches."""

    def __init__(self, schema: Schema, sources: Sources | None = None) -> None:
        sources = {} if sources is None else sources
        _check_names(schema, sources)
        self._schema, self._joined, self._history = schema, [], None
        for related in schema.related:
            source = as_source(related.name, sources[related.name])
            with about(related.name):
                frame = read_inputs(source, related.schema)
            self._joined.append(Joined(related, frame, schema))
        if schema.forecast:
            self._history = History(
                schema, read_inputs(as_source(HISTORY, sources[HISTORY]), history_schema(schema))
            )

    @classmethod
    def empty(cls, schema: Schema) -> RelatedTables:
        """As if no event had happened yet, which is enough to see the columns of a prediction."""
        schemas = {related.name: related.schema for related in schema.related}
        schemas |= {HISTORY: history_schema(schema)} if schema.forecast else {}
        return cls(schema, {n: pd.DataFrame(columns=[c.name for c in s.inputs]) for n, s in schemas.items()})

    def add_to(self, typed: pd.DataFrame, is_backtest: bool = False) -> pd.DataFrame:
        """In a backtest the history holds the rows themselves, and each has an earlier origin."""
        values: dict[str, Any] = {}
        for joined in self._joined:
            values |= joined.features(typed, joined.match(typed, NEW_KEYS))
        if self._history:
            leads = self._history.backtest_leads(typed) if is_backtest else self._history.future_leads(typed)
            values |= forecast_features(self._history, typed, leads)
        if not values:
            return typed
        made = {c.name: as_typed(values[c.name], c) for c in self._schema.columns if c.table}
        added = pd.DataFrame(made, typed.index, copy=False)
        return pd.concat([typed.drop(columns=added.columns, errors="ignore"), added], axis=1)


def as_typed(values: Any, column: Column) -> Any:
    if column.kind in ("category", "text"):
        return convert(from_series(pd.Series(values)), column).values
    return np.asarray(values) if column.kind == "number" else values


def _check_names(schema: Schema, sources: Sources) -> None:
    if not isinstance(sources, Mapping):
        raise FoldwiseError("Pass the related tables by name, as related={name: frame}.")
    for name in sources:
        if name not in schema.table_names:
            hint = suggest(name, schema.table_names) if schema.table_names else "It was trained with none."
            raise FoldwiseError(f"The model has no related table {name!r}. {hint}")
    if absent := [name for name in schema.table_names if name not in sources]:
        raise FoldwiseError(
            f"The model needs the related table{'s' * (len(absent) > 1)} {listing(absent, 20)}. Pass "
            f"--related {absent[0]}=FILE, or in Python related={{{absent[0]!r}: frame}}."
        )
