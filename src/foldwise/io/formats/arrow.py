"""Parquet and Feather, whose columns have types of their own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas.core.arrays.arrow.extension_types  # noqa: F401  (or pandas' periods are read as integers)
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.io.cells import TEXT, Cells, Origin, expanded_size, tidy
from foldwise.io.header import clean_names
from foldwise.io.limits import check_size


def read_parquet(path: Path, batch_cells: int) -> Iterator[Cells]:
    # As dictionaries, a long cell that many rows repeat can be measured before it is expanded.
    texts = [field.name for field in pq.read_schema(path) if field.type in (pa.string(), TEXT)]
    with pq.ParquetFile(
        path, read_dictionary=texts, pre_buffer=False, buffer_size=2**20, coerce_int96_timestamp_unit="us"
    ) as file:
        rows = min(2**16, batch_cells // max(len(file.schema_arrow), 1))
        for cells in _as_cells(path, file.schema_arrow, file.iter_batches(batch_size=max(rows, 1))):
            yield replace(cells, share_read=cells.origin.rows.max(initial=0) / max(file.metadata.num_rows, 1))


def check_parquet_size(path: Path) -> None:
    metadata = pq.read_metadata(path)
    size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    check_size(path, size, metadata.num_rows * metadata.num_columns)


def read_feather(path: Path) -> Iterator[Cells]:
    with pa.ipc.open_file(path) as file:
        yield from _as_cells(path, file.schema, map(file.get_batch, range(file.num_record_batches)))


def _as_cells(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[Cells]:
    # pandas saves an index that has no name as a column of its own.
    kept = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    names = clean_names(path, [schema.names[at] for at in kept])
    first = 1
    for batch in batches:
        check_size(path, sum(map(expanded_size, batch.columns)))
        columns = {name: tidy(batch.column(at)) for name, at in zip(names, kept, strict=True)}
        yield Cells(columns, Origin.of(path, np.arange(first, first + len(batch))))
        first += len(batch)
    if first == 1:
        yield Cells(dict.fromkeys(names, pa.nulls(0, TEXT)), Origin.of(path, np.arange(0)))
