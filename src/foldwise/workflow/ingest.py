"""Step 1: read the table, type its columns and hold it to the contract."""

from foldwise.core.params import Params
from foldwise.core.progress import Console
from foldwise.schema.ingest import ingest as read_table
from foldwise.schema.table import Table


def ingest(params: Params, console: Console) -> Table:
    table = read_table(
        params.data, params.split.group_column, params.split.time_column, params.evaluate.baseline
    )
    rows, schema = len(table.frame), table.schema
    console.say(f"Read {rows:,} rows with {len(schema.features):,} features, for a {schema.task} task.")
    return table
