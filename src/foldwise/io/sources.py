"""A file or a folder of parts, in any format, as batches of Cells."""

import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import FoldwiseError
from foldwise.core.progress import SILENT, Console
from foldwise.io import limits
from foldwise.io.cells import TEXT, Cells, concatenate, expanded_size, is_text, tidy, where
from foldwise.io.filler import without_filler
from foldwise.io.folders import (
    FEATHER,
    JSON_LINES,
    PARQUET,
    STATISTICAL,
    WORKBOOKS,
    format_of,
    list_parts,
    partition_values,
)
from foldwise.io.formats.arrow import check_parquet_size, read_feather, read_parquet
from foldwise.io.formats.delimited import read_delimited
from foldwise.io.formats.json_lines import read_json_lines
from foldwise.io.formats.statistical import read_arff, read_statistical
from foldwise.io.formats.textfile import Body, survey
from foldwise.io.header import UNNAMED, EmptyFile, Request

_BATCH_CELLS = 2_000_000
_LARGE_BYTES = 500_000_000  # of text
_DAMAGE = (
    pa.ArrowException,
    OSError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
)


def read_cells(path: Path, request: Request) -> Iterator[Cells]:
    """At least one batch. An empty file among the parts of a folder is passed over."""
    is_empty = True
    for part in list_parts(path):
        partitions = partition_values(part.relative_to(path))
        with suppress(EmptyFile), _explained(part):
            for cells in _read_part(part, request):
                for name, value in partitions.items():
                    cells.columns.setdefault(name, tidy(pa.repeat(pa.scalar(value, TEXT), len(cells))))
                is_empty = False
                yield _checked(cells)
    if is_empty:
        raise EmptyFile(f"{path} is empty. Export it again.")


def read_body(content: bytes, request: Request) -> Iterator[Cells]:
    """Delimited text that is in memory, such as the body of an HTTP request."""
    body = Body(content)
    with _explained(body):
        yield from map(_checked, without_filler(read_delimited(survey(body, request), request)))


def read_whole(
    source: Path | Cells,
    request: Request,
    check_header: Callable[[Cells], object],
    console: Console = SILENT,
    condense: Callable[[Cells], Cells] = lambda cells: cells,
) -> Cells:
    """All rows at once, within the limits for a table in memory. `condense` may shrink each batch."""
    name = source.file if isinstance(source, Cells) else source
    if isinstance(source, Path):
        _check_stored_size(source)
    batches: list[Cells] = []
    size, count, progress = 0, 0, console.progress("reading")
    for cells in [source] if isinstance(source, Cells) else read_cells(source, request):
        if not batches:
            check_header(cells)
        size += sum(map(expanded_size, cells.columns.values()))
        count += len(cells) * len(cells.columns)
        limits.check_size(name, size, count)
        batches.append(condense(cells))
        progress.update(cells.share_read, Path(cells.file).name)
    progress.close()
    whole = concatenate(batches)
    if not len(whole):
        raise no_rows(name)
    batches.clear()
    for heading in list(whole.columns):
        if heading.startswith(UNNAMED) and whole.columns[heading].null_count == len(whole):
            del whole.columns[heading]
        elif size > _LARGE_BYTES:  # joined one at a time, so that the table is never in memory twice
            whole.columns[heading] = whole[heading]
            pa.default_memory_pool().release_unused()
    return whole


def no_rows(path: object) -> FoldwiseError:
    return FoldwiseError(f"{path} has a header but no rows. Export it again with its rows.")


def _read_part(path: Path, request: Request) -> Iterator[Cells]:
    kind = format_of(path)
    if kind in PARQUET:
        return read_parquet(path, _BATCH_CELLS)
    if kind in FEATHER:
        return read_feather(path)
    if kind in WORKBOOKS:
        from foldwise.io.formats.workbook import read_workbook  # a served model has no use for calamine

        return without_filler(read_workbook(path, request))
    if path.suffix.lower() in STATISTICAL:
        return read_statistical(path)
    file = survey(path, request)
    if kind in JSON_LINES:
        return read_json_lines(file)
    return read_arff(file) if kind == ".arff" else without_filler(read_delimited(file, request))


def _check_stored_size(path: Path) -> None:
    parts = list_parts(path)
    limits.check_size(path, sum(part.stat().st_size for part in parts))
    for part in parts:
        if format_of(part) in PARQUET:
            with _explained(part):
                check_parquet_size(part)


@contextmanager
def _explained(path: object) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise FoldwiseError(
            f"{path} is not text in the expected encoding ({error}). Set data.encoding, or save it as UTF-8."
        ) from error
    except _DAMAGE as error:
        raise FoldwiseError(
            f"{path} cannot be read ({str(error)[:200]}). Check its extension, or export it again."
        ) from error


def _checked(cells: Cells) -> Cells:
    for name, column in cells.columns.items():
        if is_text(column) and column.nbytes > limits.MAX_CELL_BYTES:
            long = where(pc.greater(pc.binary_length(column), limits.MAX_CELL_BYTES))
            if len(long):
                raise FoldwiseError(
                    f"Column {name!r} has a cell longer than the limit of {limits.MAX_CELL_BYTES:,} bytes, "
                    f"in {cells.origin.locate(long)}. Shorten it."
                )
    return cells
