"""Step 1: read the table, type its columns and hold it to the contract."""

from foldwise.core.params import Params
from foldwise.core.progress import Console
from foldwise.io.frames import Frame
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import ingest as read_table
from foldwise.schema.table import Table


def ingest(
    params: Params, console: Console, rows: Frame | None = None, test_rows: Frame | None = None
) -> Table:
    """`rows` and `test_rows` may be pandas or Polars DataFrames or Arrow tables, in place of the files."""
    table = read_table(Declared.of(params), rows, test_rows)
    count, schema = len(table.frame), table.schema
    console.say(f"Read {count:,} rows with {len(schema.features):,} features, for a {schema.task} task.")
    for note in table.notes:
        console.say(note)
    return table
