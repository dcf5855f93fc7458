"""A related table with its rows, which gives the features of any rows of the main table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import Cells
from foldwise.io.frames import Frame, read_frame
from foldwise.schema.columns import Schema
from foldwise.schema.related.description import DAY, Aggregate, Related
from foldwise.schema.related.events import Cores, Events, as_times
from foldwise.schema.related.keys import Keys, check_match

_OWN_KEYS = ("columns", "ignore", "encoding", "delimiter", "header", "sheet")


class Joined:
    def __init__(self, related: Related, frame: pd.DataFrame, main: Schema) -> None:
        self.related, self.frame = related, frame
        self._key_columns = [main[name] for name in related.keys]
        self.keys = Keys.of(frame, list(related.keys.values()), self._key_columns)
        self._has_matched = False
        if related.time is None:
            self._refuse_repeated_keys()

    @cached_property
    def _events(self) -> Events:
        used = {
            each.column: self.frame[each.column] for each in self.related.features.values() if each.column
        }
        return Events(self.keys.codes, as_times(self.frame[self.related.time]), used)

    def match(self, rows: pd.DataFrame, fewest: int) -> np.ndarray:
        """Each row's key among this table's, or -1. After a first match, later rows may all be new."""
        ours = Keys.of(rows, list(self.related.keys), self._key_columns)
        self._has_matched = self._has_matched or check_match(ours, self.keys, self.related.name, fewest)
        return ours.codes_in(self.keys)

    def cutoffs(self, rows: pd.DataFrame) -> np.ndarray:
        times = known_times(rows[self.related.cutoff])
        return times // DAY * DAY if self.related.is_daily else times

    def features(self, rows: pd.DataFrame, keys: np.ndarray, cores: Cores = "auto") -> Mapping[str, Any]:
        wanted: dict[str, Aggregate] = self.related.features
        if self.related.time is None:
            positions = np.append(np.flatnonzero(self.keys.codes >= 0), -1)[keys]
            return {n: self.frame[a.column].array.take(positions, allow_fill=True) for n, a in wanted.items()}
        values = self._events.aggregate(keys, self.cutoffs(rows), list(wanted.values()), cores)
        for lengths, aggregate in zip(values, wanted.values(), strict=True):
            if (
                aggregate.statistic in ("recency", "age", "gap")
                and rows[self.related.cutoff].dtype.kind == "M"
            ):
                lengths /= DAY
        return dict(zip(wanted, values, strict=True))

    def _refuse_repeated_keys(self) -> None:
        counts = np.bincount(self.keys.codes + 1, minlength=1)[1:]
        if len(repeated := np.flatnonzero(counts > 1)):
            name = self.related.name
            raise FoldwiseError(
                f"The related table {name!r} has no time, so it is a lookup with one row for each key. But "
                f"{len(repeated):,} of its keys are repeated, such as {self.keys.distinct[repeated[0]]!r}. "
                f"Remove the repeats or, if its rows are events, set data.related.{name}.time."
            )


def known_times(values: pd.Series) -> np.ndarray:
    times = as_times(values)
    if blanks := np.count_nonzero(~np.isfinite(times)):
        raise FoldwiseError(
            f"Column {values.name!r} is blank in {blanks:,} of the rows, so it is unknown which events came "
            "before them. Fill in their times, or remove those rows."
        )
    return times


def as_source(name: str, given: Frame | Path | str) -> Path | Cells:
    if not isinstance(given, str | Path):
        return read_frame(given, f"the DataFrame {name!r}")
    if not Path(given).exists():
        raise FoldwiseError(f"The related table {name!r} should be at {given}, which does not exist.")
    return Path(given)


@contextmanager
def about(name: str) -> Iterator[None]:
    """The reader's advice names the keys of the main table, and a related table has its own."""
    try:
        yield
    except FoldwiseError as error:
        message = str(error)
        for key in _OWN_KEYS:
            message = message.replace(f"data.{key}", f"data.related.{name}.{key}")
        raise FoldwiseError(f"In the related table {name!r}: {message}") from error
