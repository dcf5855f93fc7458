"""CSV files in which text stays text when a spreadsheet opens them."""

import csv
from pathlib import Path
from typing import IO

import pandas as pd

from foldwise.core.files import atomic

_FORMULA = r"(?:[\t\r]|\s*[=+\-@])"
# Labels such as "-1" and "+" compute nothing, and should come back as they were written.
_HARMLESS = r"[+\-](?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+\-]?[0-9]+)?)?"


def write_csv(frame: pd.DataFrame, file: IO[bytes], header: bool = True) -> None:
    """Write a frame, or a chunk of one, as UTF-8. Text that would start a formula gets an apostrophe."""
    names = _defused(pd.Series(frame.columns))
    columns = dict(enumerate(cells for _, cells in frame.items()))
    texts = {at: _defused(cells) for at, cells in columns.items() if cells.dtype.kind not in "biufMm"}
    # Left to itself, the csv module does not quote a carriage return, which would start a new row.
    has_return = any(cells.str.contains("\r", regex=False).any() for cells in (names, *texts.values()))
    pd.DataFrame(columns | texts).to_csv(
        file, header=header and names.tolist(), index=False, lineterminator="\n", mode="wb",
        quoting=csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL,
    )  # fmt: skip


def save_csv(frame: pd.DataFrame, path: Path) -> None:
    with atomic(path) as partial, partial.open("wb") as file:
        write_csv(frame, file)


def _defused(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    suspect = text.str.match(_FORMULA, na=False)
    if not suspect.any():
        return text
    return text.mask(suspect & ~text.str.fullmatch(_HARMLESS, na=False), "'" + text)
