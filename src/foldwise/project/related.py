"""The related tables that a project itself has."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.project import paths
from foldwise.project.params_file import read_params
from foldwise.project.table_file import load_table
from foldwise.schema.columns import Schema
from foldwise.schema.related.description import HISTORY
from foldwise.schema.related.tables import RelatedTables


def named_tables(schema: Schema, options: Sequence[str]) -> RelatedTables:
    """From `--related NAME=FILE`. In a project, a forecast's history is by default the training table."""
    sources: dict[str, Path] = {}
    for option in options:
        name, _, file = option.partition("=")
        if not file or name in sources:
            raise FoldwiseError(f"--related {option} must be NAME=FILE, once for each table.")
        sources[name] = Path(file)
    if schema.forecast and HISTORY not in sources and paths.PARAMS.is_file():
        sources[HISTORY] = Path(read_params().data.path)
    return RelatedTables(schema, sources)


def with_project_tables(typed: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Rows that have a target, with their features from the tables that params.yaml names."""
    if not schema.table_names:
        return typed
    blocks = read_params().data.related.items()
    sources: dict[str, Any] = {n: b.path for n, b in blocks if b.path and n in schema.table_names}
    if schema.forecast:
        known = pd.concat([typed, load_table().frame], join="inner", ignore_index=True)
        sources[HISTORY] = known.drop_duplicates(list(schema.keys))
    return RelatedTables(schema, sources).add_to(typed, is_backtest=True)
