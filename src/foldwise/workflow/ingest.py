"""Step 1: read the table, type its columns and hold it to the contract."""

from collections.abc import Mapping

from foldwise.core.params import Params
from foldwise.core.progress import Console
from foldwise.io.frames import Frame
from foldwise.schema.declared import Declared
from foldwise.schema.exposure import with_exposure
from foldwise.schema.ingest import ingest as read_table
from foldwise.schema.related.forecasting import add_forecast
from foldwise.schema.related.training import add_related
from foldwise.schema.table import Table


def ingest(
    params: Params,
    console: Console,
    rows: Frame | None = None,
    test_rows: Frame | None = None,
    related: Mapping[str, Frame] | None = None,
) -> Table:
    """The rows and the related tables may be pandas, Polars or Arrow tables, in place of the files."""
    table = with_exposure(read_table(Declared.of(params), rows, test_rows, console), params)
    table = add_forecast(add_related(table, params, related or {}), params)
    count, schema = len(table.frame), table.schema
    console.say(f"Read {count:,} rows with {len(schema.features):,} features, for a {schema.task} task.")
    for note in table.notes:
        console.say(note)
    return table
