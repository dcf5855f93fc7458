"""`foldwise predict --db`: rows from a query, and scores into a table."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

import pandas as pd
import sqlalchemy as sa

from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.io.database import (
    OutputTable,
    as_in_snapshot,
    parse_url,
    read_query,
    transaction,
    without_secrets,
)
from foldwise.io.frames import FRAME, from_column
from foldwise.io.header import match_names, unknown_column
from foldwise.schema.conform import Conformed, conform

_SOURCE = "the query's result"


@contextmanager
def open_query(db: str, sql: str, model: Model, keep: list[str]) -> Iterator[Query]:
    """All that is read and written in the block is one transaction."""
    with transaction(parse_url(db)) as connection:
        query = Query(connection, sql, model, keep)
        with closing(query.batches):
            yield query


class Query:
    """`batches` has the typed rows, each batch with the cells of the kept columns."""

    def __init__(self, connection: sa.Connection, sql: str, model: Model, keep: list[str]) -> None:
        self._connection, self._sql, self._model, self._keep = connection, sql, model, keep
        self._latest = pd.DataFrame()
        self.address, self.batches = without_secrets(connection.engine.url), self._read()

    def _read(self) -> Generator[tuple[Conformed, dict[str, Any]]]:
        with closing(read_query(self._connection, self._sql)) as result:
            for rows in result:
                self._latest, found = rows, match_names(self._keep, rows.columns, ())
                if absent := [name for name in self._keep if name not in found]:
                    raise unknown_column("--keep", absent[0], _SOURCE, rows.columns)
                kept = {
                    name: pd.arrays.ArrowExtensionArray(from_column(rows[found[name]])) for name in self._keep
                }
                yield self._typed(rows), kept

    @contextmanager
    def into(self, name: str, may_replace: bool) -> Iterator[Callable[[pd.DataFrame], None]]:
        """A writer of each batch's predictions. Copied columns go back as the database gave them."""
        table = OutputTable(self._connection, name, self._sql, may_replace)

        copied = list(dict.fromkeys([*self._keep, *(c.name for c in self._model.carried(()).values())]))

        def write(predictions: pd.DataFrame) -> None:
            found = match_names(copied, self._latest.columns, ())
            sources = {}
            for ours, theirs in found.items():
                # A column that is named like one of the model's answers has had underscores added.
                names = (each for each in predictions if each.rstrip("_") == ours.rstrip("_"))
                sources[next(each for each in names if each not in sources)] = theirs
            table.write(predictions.assign(**{n: self._latest[c] for n, c in sources.items()}), sources)

        yield write
        table.finish()

    def _typed(self, rows: pd.DataFrame) -> Conformed:
        try:
            return conform(as_in_snapshot(rows), self._model.schema)
        except FoldwiseError as error:
            message = str(error).replace(FRAME, _SOURCE).replace("The DataFrame", _SOURCE.capitalize())
            raise FoldwiseError(message) from error
