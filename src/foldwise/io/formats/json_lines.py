"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from itertools import batched
from typing import Any

import numpy as np

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import Cells, Origin, from_objects
from foldwise.io.formats.textfile import TextFile
from foldwise.io.header import EmptyFile, clean_names
from foldwise.io.limits import MAX_ROW_BYTES, check_width

_BATCH_CELLS = 200_000


def read_json_lines(file: TextFile) -> Iterator[Cells]:
    # Writers leave out the keys of blank values, so only the whole file tells its columns.
    keys: dict[str, None] = {}
    for _, record in _records(file):
        keys |= dict.fromkeys(record)
        check_width(file, len(keys))
    if not keys:
        raise EmptyFile(f"{file} is empty. Export it again.")
    names = clean_names(file, list(keys))
    for batch in batched(_records(file), _BATCH_CELLS // len(keys), strict=False):
        columns = [from_objects([record.get(key) for _, record in batch]) for key in keys]
        origin = Origin.of(file, np.array([line for line, _ in batch]))
        yield Cells(dict(zip(names, columns, strict=True)), origin, encoding=file.encoding)


def _records(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    with file.open() as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES), ""), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except ValueError, RecursionError:
                record = None
            if not isinstance(record, dict):
                raise FoldwiseError(
                    f"{file}, line {number} is not a JSON object of at most {MAX_ROW_BYTES:,} bytes: "
                    f"{line.strip()[:40]!r}. Save it as JSON Lines, with one object on each line."
                )
            yield number, record
