"""The typed table on disk."""

from itertools import batched

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.core import archive
from foldwise.core.files import atomic
from foldwise.project import paths
from foldwise.schema.columns import Schema
from foldwise.schema.table import Table

_OWN_TEST_ROWS = b"foldwise.own_test_rows"
_PARTS = 40  # In one, the table would be in memory twice. But each part parses every column's description.


def save_table(table: Table) -> None:
    rows = pa.Table.from_pandas(table.frame, preserve_index=False)
    # The count is kept with the rows, so that the saved Schema does not depend on the test file.
    metadata = {**rows.schema.metadata, _OWN_TEST_ROWS: str(table.own_test_rows)}
    labels = [column.name for column in table.schema.columns if column.kind == "category"]
    with atomic(paths.TABLE) as partial:
        pq.write_table(
            rows.replace_schema_metadata(metadata).combine_chunks(), partial, use_dictionary=labels
        )
    archive.save(table.schema, paths.SCHEMA)


def load_table() -> Table:
    schema = archive.load(paths.SCHEMA, Schema)
    columns: dict[str, pd.Series] = {}
    with pq.ParquetFile(paths.TABLE) as file:
        names = file.schema_arrow.names
        for part in batched(names, len(names) // _PARTS + 1, strict=False):
            columns.update(file.read(list(part)).to_pandas(split_blocks=True).items())
        own_test_rows = int(file.schema_arrow.metadata[_OWN_TEST_ROWS])
    return Table(pd.DataFrame(columns, copy=False), schema, own_test_rows)
