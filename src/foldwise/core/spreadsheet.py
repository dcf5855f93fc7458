"""CSV files in which text stays text when a spreadsheet opens them."""

from pathlib import Path
from typing import IO, Any

import pandas as pd

from foldwise.core.files import atomic

# Text that only spells a number, such as the label "-1", is harmless.
_FORMULA = r"[\t\r]|\s*[=+\-@]"
_NUMBER = r"[+\-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+\-]?[0-9]+)?"


def write_csv(frame: pd.DataFrame, file: IO[bytes], header: bool = True) -> None:
    """Write a frame, or a chunk of one, as UTF-8. Text that would start a formula gets an apostrophe."""
    safe = pd.DataFrame({at: _defused(cells) for at, (_, cells) in enumerate(frame.items())})
    names = _defused(pd.Series(map(str, frame.columns), dtype="str")).tolist()
    # With both characters in the line ending, a cell that holds either is quoted.
    safe.to_csv(file, header=names if header else False, index=False, lineterminator="\r\n", mode="wb")


def save_csv(frame: pd.DataFrame, path: Path) -> None:
    with atomic(path) as partial, partial.open("wb") as file:
        write_csv(frame, file)


def _defused(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    if cells.dtype.kind in "biufMm":
        return cells
    text = cells.astype("str")
    is_formula = text.str.match(f"(?:{_FORMULA})", na=False) & ~text.str.fullmatch(_NUMBER, na=False)
    return text.mask(is_formula, "'" + text)
