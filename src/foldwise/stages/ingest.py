"""Read the table, type its columns and hold it to the contract."""

from foldwise.stages.stamps import stage_params
from foldwise.table.ingest import ingest
from foldwise.table.table import save_table


def run() -> None:
    params, _ = stage_params()
    table = ingest(params.data, params.split.group, params.split.time, params.evaluate.baseline)
    save_table(table)
    schema = table.schema
    print(f"Read {len(table.frame):,} rows with {len(schema.features):,} features, for a {schema.task} task.")
