"""Read the table, type its columns and hold it to the contract."""

from foldwise.core.errors import FoldwiseError
from foldwise.core.progress import Console
from foldwise.project.table_file import save_table
from foldwise.schema.declared import FeatureListError
from foldwise.stages.stamps import stage_params
from foldwise.workflow.ingest import ingest

_REUSED_COLUMNS = "search.reuse brings its own data.features. To do without a column, add it to data.ignore."


def run() -> None:
    params, reused = stage_params()
    try:
        table = ingest(params, Console())
    except FeatureListError as error:
        if reused is None:
            raise
        raise FoldwiseError(f"{error}\n{_REUSED_COLUMNS}") from error
    save_table(table)
