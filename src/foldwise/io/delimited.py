"""CSV and its relatives, read strictly, with every cell as text."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import TEXT, Cells, Origin, characters, has_only, tidy, where
from foldwise.io.header import UNNAMED, Request, find_header
from foldwise.io.limits import MAX_CELL_BYTES, MAX_ROW_BYTES
from foldwise.io.textfile import Body, find_encoding, open_bytes, open_text

DELIMITERS = [",", ";", "\t", "|"]
_SAMPLE_CHARACTERS = 10_000


@dataclass(frozen=True)
class _Dialect:
    encoding: str
    delimiter: str
    names: list[str]
    fields: int  # of a data row, which may differ from the header's by trailing delimiters
    lines_above: int
    has_spaced_quotes: bool


def read_delimited(path: Path | Body, request: Request) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    dialect = _find_dialect(path, request)
    are_quotes_checked = False
    yield _name_columns(path, dialect, [pa.nulls(0, TEXT)] * dialect.fields, np.arange(0))
    try:
        for columns, rows in _parse(path, dialect) if dialect.fields else ():
            # Arrow lets a quote that is never closed swallow the rows below it.
            if not are_quotes_checked and any(map(_has_line_break, columns)):
                _refuse_broken_row(path, dialect, strict=True)
                are_quotes_checked = True
            yield _name_columns(path, dialect, columns, rows)
    except pa.ArrowInvalid:
        _refuse_broken_row(path, dialect, strict=False)
        raise


def _find_dialect(path: Path | Body, request: Request) -> _Dialect:
    encoding = find_encoding(path, request)
    given = request.layout.header
    lines = _first_lines(path, encoding, request.head_rows)
    delimiter = _find_delimiter(lines, request)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    head = [row for row, _ in numbered]
    above, names = find_header(path, head, request)
    widths = [len(row) for row in head[above:] if "".join(row).strip()]
    fields = max(widths, key=widths.count, default=len(names))
    if isinstance(given, tuple) and not above and len(names) > fields:
        raise FoldwiseError(
            f"data.header lists {len(names)} names, but the rows of {path} have {fields} fields. "
            "Columns must be separated by commas, semicolons, tabs or bars."
        )
    named = max((at + 1 for at, name in enumerate(names) if not name.startswith(UNNAMED)), default=1)
    has_spaced_quotes = any(f'{delimiter} "' in line for line in lines)
    lines_above = numbered[above - 1][1] if above else 0
    is_all_header = lines_above == len(lines) < request.head_rows
    fields = 0 if is_all_header else max(fields, named)
    return _Dialect(encoding, delimiter, names, fields, lines_above, has_spaced_quotes)


def _first_lines(path: Path | Body, encoding: str, count: int) -> list[str]:
    lines: list[str] = []
    with open_text(path, encoding) as text:
        while len(lines) < count and (line := text.readline(MAX_ROW_BYTES)):
            if len(line) == MAX_ROW_BYTES:
                raise _too_long(path, len(lines) + 1)
            lines.append(line)
    return lines


def _find_delimiter(lines: list[str], request: Request) -> str:
    """Titles and rows of nothing but delimiters would mislead the detector, so it sees neither."""
    filled = [line for line in lines if line.strip("".join(DELIMITERS) + " \r\n")]
    name = request.names[0].casefold()
    start = next((at for at, line in enumerate(filled) if name in line.casefold()), 0)
    ends = np.cumsum([len(line) for line in filled[start:]])
    sample = filled[start : start + max(3, int(np.searchsorted(ends, _SAMPLE_CHARACTERS)))]
    text = "\n".join(line.rstrip("\r\n") for line in sample).replace("\0", "")
    dialect = Detector().detect(text, delimiters=DELIMITERS) if text else None
    return (dialect and dialect.delimiter) or ","


def _parse(path: Path | Body, dialect: _Dialect) -> Iterator[tuple[list[pa.Array], np.ndarray]]:
    """Batches of columns, with their row numbers."""
    skipped: list[int] = []

    def skip_if_empty(row: Any) -> str:
        skipped.append(row.number)
        return "error" if re.search(rf"[^\s\x1a{dialect.delimiter}]", row.text) else "skip"

    keys = [str(at) for at in range(dialect.fields)]
    reading = arrow_csv.ReadOptions(
        use_threads=False,
        block_size=MAX_ROW_BYTES,
        skip_rows=dialect.lines_above,
        column_names=keys,
        encoding=dialect.encoding,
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
    with open_bytes(path) as stream, arrow_csv.open_csv(stream, reading, parsing, converting) as reader:
        for batch in filter(len, reader):
            rows = np.arange(last + 1, last + 1 + len(batch) + len(skipped))
            rows = rows[~np.isin(rows, skipped)][: len(batch)]
            last = rows[-1]
            yield batch.columns, rows


def _name_columns(path: Path | Body, dialect: _Dialect, columns: list[pa.Array], rows: np.ndarray) -> Cells:
    if dialect.has_spaced_quotes:
        columns = [pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1") for column in columns]
    columns = [tidy(column) for column in columns]
    for surplus in columns[len(dialect.names) :]:
        if len(filled := where(surplus.is_valid())):
            raise _ragged(path, rows[filled[0]], dialect.fields, len(dialect.names))
    columns += [pa.nulls(len(rows), TEXT)] * (len(dialect.names) - len(columns))
    named = dict(zip(dialect.names, columns, strict=False))
    return Cells(named, Origin(rows, ((0, str(path)),)), dialect.delimiter)


def _has_line_break(column: pa.Array) -> bool:
    return not has_only(column, " ", "~") and any(end in characters(column) for end in (b"\n", b"\r"))


def _refuse_broken_row(path: Path | Body, dialect: _Dialect, strict: bool) -> None:
    """A slower reading, which knows the line that each row starts on."""
    with open_text(path, dialect.encoding) as text:
        lines = iter(lambda: text.readline(MAX_ROW_BYTES), "")
        reader = csv.reader(lines, delimiter=dialect.delimiter, strict=strict)
        line = 1
        try:
            for row in reader:
                if sum(map(len, row)) + len(row) >= MAX_ROW_BYTES:
                    raise _too_long(path, line)
                if (
                    line > dialect.lines_above
                    and len(row) != dialect.fields
                    and "".join(row).strip("\x1a \t")
                ):
                    raise _ragged(path, line, len(row), dialect.fields)
                line = reader.line_num + 1
        except csv.Error as error:
            raise FoldwiseError(
                f"{path}, line {line}: a quote is not closed where its cell ends ({error}). "
                "Close it, and double each quote inside a cell."
            ) from error


def _ragged(path: Path | Body, line: int, found: int, expected: int) -> FoldwiseError:
    fix = "Put quotes around a cell that holds the delimiter" if found > expected else "Complete the row"
    return FoldwiseError(
        f"{path}, line {line}: the row has {found} fields where {expected} are expected. {fix}, or delete it."
    )


def _too_long(path: Path | Body, line: int) -> FoldwiseError:
    return FoldwiseError(
        f"{path}, line {line}: the row is too long. The limit is {MAX_ROW_BYTES:,} bytes for a row and "
        f"{MAX_CELL_BYTES:,} for a cell. Shorten it, or check the file's line ends."
    )
