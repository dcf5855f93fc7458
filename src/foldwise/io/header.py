"""Finding the header among a file's first rows, and matching its names to ours."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from foldwise.core.errors import FoldwiseError, listing, suggest
from foldwise.core.stored import stored
from foldwise.io.labels import fold
from foldwise.io.limits import MAX_HEADER_ROW, check_width

UNNAMED = "Unnamed: "
_SPACES = " \N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
_DATA = re.compile(r"\s*[-+]?\d[\d.,]*(\s.*)?")


class EmptyFile(FoldwiseError):
    """A file has neither rows nor a header."""


@dataclass(frozen=True)
class Request:
    """What to look for in a file. The layout is binding for training, and a fallback for new rows."""

    target: str
    layout: Layout
    features: tuple[str, ...] = ()  # of the model that new rows are read for

    @property
    def is_new_rows(self) -> bool:
        return bool(self.features)

    @property
    def names(self) -> tuple[str, ...]:
        return self.features or (self.target,)

    @property
    def head_rows(self) -> int:
        """How many rows to search for the header."""
        return MAX_HEADER_ROW + (self.layout.header if isinstance(self.layout.header, int) else 0)

    def count_in(self, row: Sequence[str]) -> int:
        return len(self._folded & {_as_words(cell.strip(' "')) for cell in row})

    @cached_property
    def _folded(self) -> set[str]:
        return set(map(_as_words, self.names))


def find_header(path: object, head: Sequence[Sequence[str]], request: Request) -> tuple[int, list[str]]:
    """The number of rows above the data, and the names of the columns."""
    if not any(map(_filled, head)):
        raise EmptyFile(f"{path} is empty. Export it again.")
    given = request.layout.header
    matches = [request.count_in(row) for row in head]
    if isinstance(given, tuple) and not (request.is_new_rows and any(matches)):
        lacks_target = request.is_new_rows and max(map(len, head)) == len(given) - 1
        return 0, clean_names(path, [name for name in given if not (lacks_target and name == request.target)])
    if isinstance(given, int) and not request.is_new_rows:
        if given > len(head):
            raise FoldwiseError(f"data.header is {given}, but {path} has only {len(head)} rows.")
        return given, clean_names(path, head[given - 1])
    # A title may hold a column's name too, but it is narrower than the header.
    best = max(matches)
    widths = {at: _filled(row) for at, row in enumerate(head) if matches[at] == best}
    at = next(at for at, width in widths.items() if 2 * width > max(widths.values()))
    if best and widths.get(at + 1, 0) > widths[at]:  # a name is merged down through a row of group names
        at += 1
    if not best and not request.is_new_rows:
        raise _no_target(path, head[at], request.target)
    if not best:
        raise FoldwiseError(
            f"{path} has no header row with the model's columns, such as {listing(request.names)}. Add one."
        )
    return at + 1, clean_names(path, head[at])


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _no_target(path: object, row: Sequence[str], target: str) -> FoldwiseError:
    if not any(_DATA.fullmatch(cell) for cell in row):
        return unknown_column("data.target", target, path, [cell.strip() for cell in row])
    return FoldwiseError(
        f"{path} seems to have no header: no row holds {target!r} (data.target), and it starts with "
        f"{listing(row, 3)}. List its column names in data.header, or set data.delimiter."
    )


def unknown_column(key: str, name: str, path: object, names: Iterable[str]) -> FoldwiseError:
    return FoldwiseError(f"{key}: {path} has no column {name!r}. {suggest(name, names)}")


def clean_names(path: object, header: Sequence[str]) -> list[str]:
    check_width(path, len(header))
    names = [name.strip(_SPACES) if name.strip() else f"{UNNAMED}{at}" for at, name in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise FoldwiseError(f"{path} has more than one column named {listing(repeated)}. Rename or drop one.")
    return names


def match_names(wanted: Iterable[str], present: Collection[Any], known: Collection[str]) -> dict[str, Any]:
    """For each wanted name, the present one that is equal, or else differs only in how it is spelt."""
    found = {name: name for name in wanted if name in present}
    for spelling in (fold, _as_words):
        if absent := [name for name in wanted if name not in found]:
            taken = {*known, *found.values()}
            spare = {spelling(str(name)): name for name in present if name not in taken}
            found |= {name: spare.pop(spelling(name)) for name in absent if spelling(name) in spare}
    return found


@lru_cache(2**15)  # the first rows are searched once for each delimiter
def _as_words(name: str) -> str:
    return fold(name.replace("_", " "))


@stored("layout")
@dataclass(frozen=True)
class Layout:
    """How the training file was saved. A file of new rows falls back on it where it gives no sign itself."""

    encoding: str | None = None
    header: int | tuple[str, ...] | None = None
    sheet: str | None = None
    delimiter: str | None = None
