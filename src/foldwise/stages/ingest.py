"""Read the table, type its columns and hold it to the contract."""

from foldwise.core.errors import FoldwiseError
from foldwise.stages.stamps import stage_params
from foldwise.table.ingest import ingest
from foldwise.table.table import save_table

_REUSED_COLUMNS = "search.reuse brings its own data.features. To do without a column, add it to data.ignore."


def run() -> None:
    params, reused = stage_params()
    try:
        table = ingest(params.data, params.split.group, params.split.time, params.evaluate.baseline)
    except FoldwiseError as error:
        if reused is None or "data.features" not in str(error):
            raise
        raise FoldwiseError(f"{error}\n{_REUSED_COLUMNS}") from error
    save_table(table)
    schema = table.schema
    print(f"Read {len(table.frame):,} rows with {len(schema.features):,} features, for a {schema.task} task.")
