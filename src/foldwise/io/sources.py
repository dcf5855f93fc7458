"""A file or a folder of parts, in any format, as batches of Cells. Each file gives at least one batch."""

import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas.core.arrays.arrow.extension_types  # noqa: F401  (or Parquet's periods are read as integers)
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise.core.errors import FoldwiseError
from foldwise.io import limits
from foldwise.io.cells import TEXT, Cells, Origin, concatenate, from_objects, is_text, tidy, where
from foldwise.io.header import UNNAMED, Request, clean_names
from foldwise.io.textfile import OPENERS, Body, check_expanded_size, find_encoding, open_text

PARQUET = (".parquet", ".pq", ".parq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")
DELIMITED = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data")
_BATCH_CELLS = 2_000_000


def format_of(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def list_parts(path: Path) -> list[Path]:
    if not path.exists():
        raise FoldwiseError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return [path]
    parts = [file for file in path.rglob("*") if file.is_file() and _is_part(file.relative_to(path))]
    if not parts:
        raise FoldwiseError(f"{path} holds no CSV, TSV, Parquet, Excel or JSON Lines file. Check the path.")
    return sorted(parts, key=_natural_order)


def _is_part(file: Path) -> bool:
    if any(name.startswith((".", "_", "~$")) for name in file.parts) or file.stem.lower() == "readme":
        return False
    return format_of(file) in (*PARQUET, *WORKBOOKS, *JSON_LINES, *DELIMITED, "")


def _natural_order(path: Path) -> tuple[str, Path]:
    """part-2 comes before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix()), path


def read_cells(path: Path, request: Request) -> Iterator[Cells]:
    for part in list_parts(path):
        with _explained(part):
            for cells in _read_part(part, request):
                _check_cell_lengths(cells)
                yield _with_folder_columns(cells, part.relative_to(path))


def read_body(content: bytes, request: Request) -> Iterator[Cells]:
    """Delimited text that is in memory, such as the body of an HTTP request."""
    from foldwise.io.delimited import read_delimited

    body = Body(content)
    with _explained(body):
        for cells in map(_without_filler, read_delimited(body, request)):
            _check_cell_lengths(cells)
            yield cells


def read_whole(source: Path | Cells, request: Request, check_header: Callable[[Cells], object]) -> Cells:
    """All rows at once, within the limits for a table in memory."""
    path = source.file if isinstance(source, Cells) else source
    if isinstance(source, Path):
        _check_stored_size(source)
    batches: list[Cells] = []
    size = count = 0
    for cells in [source] if isinstance(source, Cells) else read_cells(source, request):
        if not batches:
            check_header(cells)
        size += sum(map(_expanded_size, cells.columns.values()))
        count += len(cells) * len(cells.columns)
        limits.check_size(path, size, count)
        batches.append(cells)
    whole = concatenate(batches)
    if not len(whole):
        raise no_rows(path)
    for name, column in list(whole.columns.items()):
        if name.startswith(UNNAMED) and column.null_count == len(whole):
            del whole.columns[name]
    return whole


def no_rows(path: object) -> FoldwiseError:
    return FoldwiseError(f"{path} has a header but no rows. Export it again with its rows.")


def _check_stored_size(path: Path) -> None:
    parts = list_parts(path)
    limits.check_size(path, sum(part.stat().st_size for part in parts))
    for part in parts:
        with _explained(part):
            if format_of(part) in PARQUET:
                metadata = pq.read_metadata(part)
                size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
                limits.check_size(part, size, metadata.num_rows * metadata.num_columns)
            check_expanded_size(part)


def _expanded_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and column.type.value_type in (pa.string(), TEXT):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return column.nbytes - 8 * len(column) * is_text(column)


@contextmanager
def _explained(path: object) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise FoldwiseError(
            f"{path} is not text in the expected encoding ({error}). Set data.encoding, or save it as UTF-8."
        ) from error
    except (
        pa.ArrowException,
        OSError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
    ) as error:
        raise FoldwiseError(
            f"{path} cannot be read ({str(error)[:200]}). Check its extension, or export it again."
        ) from error


def _read_part(path: Path, request: Request) -> Iterator[Cells]:
    """Readers are imported here, so that a file pays only for its own."""
    if format_of(path) in PARQUET:
        return _read_parquet(path)
    if format_of(path) in JSON_LINES:
        return _read_json_lines(path, find_encoding(path, request))
    if format_of(path) in WORKBOOKS:
        from foldwise.io.workbook import read_workbook

        return map(_without_filler, read_workbook(path, request))
    from foldwise.io.delimited import read_delimited

    return map(_without_filler, read_delimited(path, request))


def _without_filler(cells: Cells) -> Cells:
    """Leaves out empty rows, and the header where joined parts repeat it."""
    empty = repeats = np.arange(len(cells))
    for name, column in cells.columns.items():
        if len(empty):
            empty = empty[where(column.take(empty).is_null())]
        if len(repeats) and not name.startswith(UNNAMED):
            texts = pa.array([name.strip(), f"\N{ZERO WIDTH NO-BREAK SPACE}{name}"])
            repeats = repeats[where(pc.is_in(column.take(repeats), texts)) if is_text(column) else []]
    # Under a header of numbers, or of one name, an equal row may be data.
    is_header = len(cells.columns) > 1 and not all(name.isdigit() for name in cells.columns)
    return cells.without(np.union1d(empty, repeats) if is_header else empty)


def _with_folder_columns(cells: Cells, part: Path) -> Cells:
    """A partitioned export keeps a column in its folders' names, as in `year=2024/part-0.parquet`."""
    for folder in part.parts[:-1]:
        name, _, value = unquote(folder).partition("=")
        if value and name not in cells.columns:
            blank = value == "__HIVE_DEFAULT_PARTITION__"
            cells.columns[name] = from_objects([None if blank else value] * len(cells))
    return cells


def _check_cell_lengths(cells: Cells) -> None:
    for name, column in cells.columns.items():
        if is_text(column) and column.nbytes > limits.MAX_CELL_BYTES:
            long = where(pc.greater(pc.binary_length(column), limits.MAX_CELL_BYTES))
            if len(long):
                raise FoldwiseError(
                    f"Column {name!r} has a cell longer than the limit of {limits.MAX_CELL_BYTES:,} bytes, "
                    f"in {cells.origin.locate(long)}. Shorten it."
                )


def _read_parquet(path: Path) -> Iterator[Cells]:
    # As dictionaries, a long cell that many rows repeat can be measured before it is expanded.
    texts = [field.name for field in pq.read_schema(path) if field.type in (pa.string(), TEXT)]
    with pq.ParquetFile(path, read_dictionary=texts, pre_buffer=False, buffer_size=2**20) as file:
        # pandas saves an index that has no name as a column of its own.
        kept = [
            at for at, name in enumerate(file.schema_arrow.names) if not name.startswith("__index_level_")
        ]
        names = clean_names(path, [file.schema_arrow.names[at] for at in kept])
        batches = file.iter_batches(batch_size=min(2**16, _BATCH_CELLS // max(len(names), 1)))
        first = 1
        for batch in (
            batches if file.metadata.num_rows else [pa.RecordBatch.from_pylist([], file.schema_arrow)]
        ):
            limits.check_size(path, sum(map(_expanded_size, batch.columns)))
            columns = {name: tidy(batch.column(at)) for name, at in zip(names, kept, strict=True)}
            yield Cells(columns, Origin(np.arange(first, first + len(batch)), ((0, str(path)),)))
            first += len(batch)


def _read_json_lines(path: Path, encoding: str) -> Iterator[Cells]:
    # Writers leave out the keys of blank values, so only the whole file tells its columns.
    keys: dict[str, None] = {}
    for _, record in _json_records(path, encoding):
        keys |= dict.fromkeys(record)
        limits.check_width(path, len(keys))
    if not keys:
        raise FoldwiseError(f"{path} is empty. Export it again.")
    names = clean_names(path, list(keys))
    records = _json_records(path, encoding)
    while batch := list(islice(records, _BATCH_CELLS // 10 // len(keys))):
        columns = [from_objects([record.get(key) for _, record in batch]) for key in keys]
        rows = np.array([line for line, _ in batch])
        yield Cells(dict(zip(names, columns, strict=True)), Origin(rows, ((0, str(path)),)))


def _json_records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_text(path, encoding) as text:
        for number, line in enumerate(iter(lambda: text.readline(limits.MAX_ROW_BYTES), ""), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except ValueError, RecursionError:
                record = None
            if not isinstance(record, dict):
                raise FoldwiseError(
                    f"{path}, line {number} is not a JSON object of at most {limits.MAX_ROW_BYTES:,} bytes: "
                    f"{line.strip()[:40]!r}. Save it as JSON Lines, with one object on each line."
                )
            yield number, record
