"""CSV and its relatives, read strictly, with every cell as text."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from foldwise.io.cells import TEXT, Cells, Origin, characters, has_only, tidy, where
from foldwise.io.formats.dialect import SPACES, Dialect, find_dialect, ragged
from foldwise.io.formats.textfile import TextFile
from foldwise.io.header import Request
from foldwise.io.limits import MAX_ROW_BYTES, check_size

type Batch = tuple[list[pa.Array], np.ndarray]  # columns, and their row numbers

_PYTHON_BATCH_CELLS = 200_000
_CACHED_BYTES = 2**19  # Arrow parses a block twice as fast when it fits the processor's cache


def read_delimited(file: TextFile, request: Request) -> Iterator[Cells]:
    dialect = find_dialect(file, request)
    if not request.is_new_rows:
        check_size(file, 0, file.lines * dialect.fields)
    yield _name_columns(dialect, [pa.nulls(0, TEXT)] * dialect.fields, np.arange(0))
    is_plain = dialect.delimiter != SPACES and dialect.delimiter.isascii() and not dialect.escapes_quotes
    # Small pieces share their pages of memory, so a long table that is held whole is read in large ones.
    size = MAX_ROW_BYTES if request.is_new_rows else max(MAX_ROW_BYTES, file.lines * dialect.fields // 4)
    if dialect.fields:
        for columns, rows in _parse_with_arrow(dialect, size) if is_plain else _parse_with_python(dialect):
            yield _name_columns(dialect, columns, rows)


def _parse_with_python(dialect: Dialect) -> Iterator[Batch]:
    for batch in batched(dialect.rows(strict=True), _PYTHON_BATCH_CELLS // dialect.fields, strict=False):
        lines, rows = zip(*batch, strict=True)
        yield [pa.array(column, TEXT) for column in zip(*rows, strict=True)], np.array(lines)


def _parse_with_arrow(dialect: Dialect, batch_bytes: int) -> Iterator[Batch]:
    are_quotes_checked = False
    try:
        for columns, rows in _arrow_batches(dialect, batch_bytes):
            # Arrow lets a quote that is never closed swallow the rows below it.
            if not are_quotes_checked and any(map(_has_line_break, columns)):
                dialect.check_rows(strict=True)
                are_quotes_checked = True
            yield columns, rows
    except pa.ArrowInvalid:
        dialect.check_rows(strict=False)
        raise


def _arrow_batches(dialect: Dialect, batch_bytes: int) -> Iterator[Batch]:
    skipped: list[int] = []

    def skip_if_empty(row: Any) -> str:
        skipped.append(row.number)
        return "error" if row.text.strip(f"\x1a \t\r\n{dialect.delimiter}") else "skip"

    keys = [str(at) for at in range(dialect.fields)]
    # A row must fit in a block, also as UTF-8. A wide table's blocks need enough rows to be worth their cost.
    block = min(max(_CACHED_BYTES, 3 * dialect.file.row_bytes, 2000 * dialect.fields), MAX_ROW_BYTES)
    reading = arrow_csv.ReadOptions(
        use_threads=False,  # its own threads do not know a row's number
        block_size=block,
        skip_rows=dialect.lines_above,
        column_names=keys,
        encoding=dialect.file.encoding,
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=dialect.delimiter,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=skip_if_empty,
    )
    converting = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(keys, TEXT), null_values=[""], strings_can_be_null=True
    )
    last = dialect.lines_above
    with (
        dialect.file.open_bytes() as stream,
        arrow_csv.open_csv(stream, reading, parsing, converting) as reader,
        ThreadPoolExecutor(1) as ahead,
    ):
        batches = map(pa.concat_batches, batched(filter(len, reader), batch_bytes // block, strict=False))
        coming = ahead.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = ahead.submit(next, batches, None)
            rows = np.arange(last + 1, last + 1 + len(batch) + len(skipped))
            rows = rows[~np.isin(rows, skipped)][: len(batch)]
            last = rows[-1]
            yield batch.columns, rows


def _name_columns(dialect: Dialect, columns: list[pa.Array], rows: np.ndarray) -> Cells:
    if dialect.has_spaced_quotes:
        columns = [pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1") for column in columns]
    columns = [tidy(column) for column in columns]
    for surplus in columns[len(dialect.names) :]:
        if len(filled := where(surplus.is_valid())):
            raise ragged(dialect.file, rows[filled[0]], dialect.fields, len(dialect.names))
    columns += [pa.nulls(len(rows), TEXT)] * (len(dialect.names) - len(columns))
    named = dict(zip(dialect.names, columns, strict=False))
    file, share = dialect.file, rows.max(initial=0) / (dialect.file.lines or np.inf)
    return Cells(named, Origin.of(file, rows), dialect.delimiter, file.encoding, share_read=min(share, 1))


def _has_line_break(column: pa.Array) -> bool:
    return not has_only(column, " ", "~") and any(end in characters(column) for end in (b"\n", b"\r"))
