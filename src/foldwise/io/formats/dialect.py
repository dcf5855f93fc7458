"""How a delimited file is written: its delimiter, its quoting, and where its header is."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from foldwise.core.errors import FoldwiseError
from foldwise.io.formats.textfile import TextFile
from foldwise.io.header import UNNAMED, Request, find_header
from foldwise.io.limits import MAX_CELL_BYTES, MAX_ROW_BYTES

SPACES = " "  # as a delimiter, any run of spaces and tabs
_DELIMITERS = ["\t", ";", "|", ","]  # the comma loses a tie, as it is also a decimal mark
_BACKSLASH = re.compile(r'\\["\\]?')


@dataclass(frozen=True)
class Dialect:
    file: TextFile
    delimiter: str
    names: list[str]
    fields: int  # of a data row, which may differ from the header's by trailing delimiters
    lines_above: int
    has_spaced_quotes: bool
    escapes_quotes: bool = False  # with a backslash, as Spark does

    def rows(self, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each data row with the line that it starts on. This is slow, but can say where a row is broken."""
        lines = islice(_lines(self.file), self.lines_above, None)
        reader = _reader(lines, self.delimiter, self.escapes_quotes, strict)
        line = self.lines_above + 1
        try:
            for row in reader:
                if sum(map(len, row)) + len(row) >= MAX_ROW_BYTES:
                    raise _too_long(self.file, line)
                if len(row) == self.fields:
                    yield line, row
                elif "".join(row).strip("\x1a \t"):
                    raise ragged(self.file, line, len(row), self.fields)
                line = self.lines_above + reader.line_num + 1
        except csv.Error as error:
            raise FoldwiseError(
                f"{self.file}, line {line}: a quote is not closed where its cell ends ({error}). "
                "Close it, and double each quote inside a cell."
            ) from error

    def check_rows(self, strict: bool) -> None:
        for _ in self.rows(strict):
            pass


def find_dialect(file: TextFile, request: Request) -> Dialect:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    lines = list(islice(_lines(file), request.head_rows))
    delimiter = _find_delimiter(lines, request)
    dialect = _lay_out(file, lines, delimiter, False, request)
    if file.has_backslashed_quote and not _fits(dialect):
        escaping = _lay_out(file, lines, delimiter, True, request)
        return escaping if _fits(escaping) else dialect
    return dialect


def _lay_out(file: TextFile, lines: list[str], delimiter: str, escapes: bool, request: Request) -> Dialect:
    reader = _reader(lines, delimiter, escapes)
    numbered = [(row, reader.line_num) for row in reader]
    head = [row for row, _ in numbered]
    above, names = find_header(file, head, request)
    fields = _commonest_width(head[above:])[0] or len(names)
    if isinstance(request.layout.header, tuple) and not above and len(names) > fields:
        raise FoldwiseError(
            f"data.header lists {len(names)} names, but the rows of {file} have {fields} fields. "
            "Correct the list, or set data.delimiter."
        )
    named = max((at + 1 for at, name in enumerate(names) if not name.startswith(UNNAMED)), default=1)
    lines_above = numbered[above - 1][1] if above else 0
    is_all_header = lines_above == len(lines) < request.head_rows
    has_spaced_quotes = any(f'{delimiter} "' in line for line in lines)
    dialect = Dialect(file, delimiter, names, max(fields, named), lines_above, has_spaced_quotes, escapes)
    return replace(dialect, fields=0) if is_all_header else dialect


def _fits(dialect: Dialect) -> bool:
    try:
        dialect.check_rows(strict=True)
    except FoldwiseError:
        return False
    return True


def _find_delimiter(lines: list[str], request: Request) -> str:
    """The one that sets the names we look for apart, and then gives the most rows of one width."""
    known, given = request.layout.delimiter, request.layout.header
    if known and not request.is_new_rows:
        return known

    def merit(delimiter: str) -> tuple[int, int]:
        rows = list(_reader(lines, delimiter))
        width, count = _commonest_width(rows)
        header: list[str] = max(rows, key=request.count_in, default=[])
        names = request.count_in(header)
        if isinstance(given, tuple) and not names:
            return width in (len(given), len(given) - request.is_new_rows), count * (width > 1)
        if delimiter == SPACES and (len(header) != width or re.search("[,;|]", "".join(header))):
            return 0, 0  # the name is a word of a title, or of a longer name
        return names, count * (width > 1 and (len(header) > 1 or not names))

    usual = [each for each in dict.fromkeys([known, *_DELIMITERS]) if each and each != SPACES]
    merits = {each: merit(each) for each in usual if any(each in line for line in lines)}
    best = max(merits, key=merits.__getitem__, default=",")
    names, rows = merits.get(best) or merit(best)
    if not names and merit(SPACES)[0]:
        return SPACES
    return best if rows or len(lines) == 1 else ","


def _commonest_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """The number of fields that most filled rows have, and how many have it."""
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    return widths.most_common(1)[0] if widths else (0, 0)


def _reader(lines: Iterable[str], delimiter: str, escapes: bool = False, strict: bool = False) -> Any:
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    if escapes:  # a backslash before anything else, as in C:\data, stands for itself
        lines = (_BACKSLASH.sub(lambda found: found[0].ljust(2, "\\"), line) for line in lines)
    escape = "\\" if escapes else None
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, escapechar=escape, strict=strict)


def _lines(file: TextFile) -> Iterator[str]:
    with file.open() as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES), ""), 1):
            if len(line) == MAX_ROW_BYTES:
                raise _too_long(file, number)
            yield line


def ragged(file: TextFile, line: int, found: int, expected: int) -> FoldwiseError:
    fix = "Put quotes around a cell that holds the delimiter" if found > expected else "Complete the row"
    return FoldwiseError(
        f"{file}, line {line}: the row has {found} fields where {expected} are expected. {fix}, or delete it."
    )


def _too_long(file: TextFile, line: int) -> FoldwiseError:
    return FoldwiseError(
        f"{file}, line {line}: the row is too long. The limit is {MAX_ROW_BYTES:,} bytes for a row and "
        f"{MAX_CELL_BYTES:,} for a cell. Shorten it, or check the file's line ends."
    )
