"""A file of predictions, written batch by batch. It appears only when it is whole."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import atomic
from foldwise.io.sources import PARQUET
from foldwise.io.spreadsheet import write_csv


def check_output(path: Path) -> None:
    if path.suffix.lower() not in (".csv", *PARQUET):
        raise FoldwiseError(f"--out {path} must end in .csv or .parquet.")


@contextmanager
def open_output(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    with atomic(path) as partial, partial.open("wb") as file, ExitStack() as writers:
        parquet: pq.ParquetWriter | None = None

        def to_csv(batch: pd.DataFrame) -> None:
            write_csv(batch, file, header=file.tell() == 0)

        def to_parquet(batch: pd.DataFrame) -> None:
            nonlocal parquet
            rows = pa.Table.from_pandas(batch, preserve_index=False)
            parquet = parquet or writers.enter_context(pq.ParquetWriter(file, rows.schema))
            parquet.write_table(rows.cast(parquet.schema))

        yield to_parquet if path.suffix.lower() in PARQUET else to_csv
