"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.io.cells import Cells, Origin, from_objects, write
from foldwise.io.header import Request, find_header
from foldwise.io.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES


def read_workbook(path: Path, request: Request) -> Iterator[Cells]:
    _check_expanded_size(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            rows = _find_sheet(path, book, request)
    except CalamineError as error:
        raise FoldwiseError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    above, names = find_header(path, _head(rows, request), request)
    if len(names) != len(rows[0]):
        raise FoldwiseError(f"data.header lists {len(names)} names, but {path} has {len(rows[0])} columns.")
    columns = {
        name: from_objects([None if row[at] == "" else row[at] for row in rows[above:]])
        for at, name in enumerate(names)
    }
    yield Cells(columns, Origin.of(path, np.arange(above + 1, len(rows) + 1)))


def _check_expanded_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        sheets = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
        if size > MAX_WORKBOOK_BYTES or any(_area(archive, name) > MAX_SHEET_CELLS for name in sheets):
            raise FoldwiseError(
                f"{path} expands to more than the limit for a workbook, which is "
                f"{MAX_WORKBOOK_BYTES / 1e9:g} GB and {MAX_SHEET_CELLS:,} cells a sheet. Delete the cells "
                "far outside the table, or save it as CSV."
            )


def _area(archive: zipfile.ZipFile, sheet: str) -> int:
    """The cells from A1 to the last one used. They all take memory, even if empty."""
    with archive.open(sheet) as xml:
        corner = re.search(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', xml.read(4096))
    if not corner:
        return 0
    return int(corner[2]) * sum((letter - ord("@")) * 26**at for at, letter in enumerate(corner[1][::-1]))


def _find_sheet(path: Path, book: CalamineWorkbook, request: Request) -> list[list]:
    """The rows of the sheet that was named, else of the visible one that has the columns we look for."""
    named = request.layout.sheet
    if named is not None and named not in book.sheet_names and not request.is_new_rows:
        raise FoldwiseError(f"data.sheet: {path} has no sheet {named!r}. {suggest(named, book.sheet_names)}")
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    best: tuple[int, list[list]] = (-1, [])
    for name in [str(named)] if named in book.sheet_names else visible:
        rows = _rows(book, name, has_merges=path.suffix.lower() != ".ods")
        found = max(map(request.count_in, _head(rows, request)), default=-1)
        # A sheet of notes may name the columns too, but the data is wider.
        if found > best[0] or (found == best[0] > 0 and len(rows[0]) > len(best[1][0])):
            best = (found, rows)
    return best[1]


def _rows(book: CalamineWorkbook, name: str, has_merges: bool) -> list[list]:
    """A cell that is merged down a column counts in each of its rows."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _head(rows: list[list], request: Request) -> list[list[str]]:
    return [[write(cell) or "" for cell in row] for row in rows[: request.head_rows]]
