"""The largest input that is read. docs/data.md states the same figures."""

from foldwise.core.errors import FoldwiseError

MAX_COLUMNS = 20_000
MAX_CLASSES = 500
MAX_CELL_BYTES = 1_000_000
MAX_ROW_BYTES = 4 * 2**20
MAX_HEADER_ROW = 100

# A training table is held in memory. New rows are streamed, so only a workbook has a limit there.
MAX_TABLE_BYTES = 4 * 10**9
MAX_TABLE_CELLS = 500_000_000
MAX_WORKBOOK_BYTES = 10**9
MAX_SHEET_CELLS = 50_000_000


def check_width(file: object, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise FoldwiseError(
            f"{file} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer columns."
        )


def check_size(file: object, size: int, cells: int = 0) -> None:
    if size > MAX_TABLE_BYTES or cells > MAX_TABLE_CELLS:
        raise FoldwiseError(
            f"{file} expands to more than the limit for training, which is {MAX_TABLE_BYTES / 1e9:g} GB and "
            f"{MAX_TABLE_CELLS:,} cells. Train on a sample of its rows."
        )
