"""Scores on parts of the rows: by the user's columns, and where the model does worst."""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.seeds import generator
from foldwise.core.wording import amount
from foldwise.evaluation.baselines import constant_score
from foldwise.evaluation.held_out import HeldOut
from foldwise.evaluation.plain import Record
from foldwise.io.cells import write
from foldwise.schema.columns import Column

MOST_VALUES = 300
_FEWEST_ROWS = 30
_MOST_ROWS, _MOST_CELLS = 100_000, 3_000_000
_SHOWN = 6


class Segments(NamedTuple):
    of_row: np.ndarray  # -1 for a blank
    label: Callable[[int], str]

    def name(self, at: int) -> str:
        return "(blank)" if at < 0 else self.label(at)


def scores_by(cells: pd.Series, parts: list[HeldOut]) -> Record:
    """Every metric for each value of a column, on each part of the rows. A date counts by month."""
    if cells.dtype.kind == "M":
        cells = cells.dt.to_period("M")
    is_continuous = cells.dtype.kind == "f" and (cells.dropna() % 1).any() and cells.nunique() > _FEWEST_ROWS
    segments = _ranges(cells, 10) if is_continuous else _values(cells, MOST_VALUES)
    values: dict[int, Record] = {}
    for part in parts:
        index = segments.of_row[part.rows]
        for at in np.unique(index[part.weight > 0]).tolist():
            rows = part.take(np.flatnonzero(index == at))
            values.setdefault(at, {"value": segments.name(at)})[part.name] = {
                "rows": len(rows)
            } | rows.scores()
    return {
        "column": cells.name,
        "values": [values[at] for at in sorted(values, key=lambda at: (at < 0, at))],
    }


def weakest_segments(frame: pd.DataFrame, columns: list[Column], cv: HeldOut, constant: np.ndarray) -> Record:
    """Out of fold, so that acting on them does not spend the test rows. At most one for each column."""
    name = _row_metric(cv)
    columns = [column for column in columns if column.kind != "text"]
    most = min(_MOST_ROWS, max(_MOST_CELLS // max(len(columns), 1), 2000))
    usable = generator(cv.seed, "segments").permutation(np.flatnonzero(cv.weight > 0))
    cv = cv.take(np.sort(usable[:most]))
    frame, losses = frame.iloc[cv.rows], metrics.ROW_LOSSES[name](cv.task, cv.y, cv.prediction)
    excess = cv.weight * (losses - metrics.weighted_mean(losses, cv.weight))
    # What chance would give about once in twenty tables, over all the segments that are tried.
    needed = NormalDist().inv_cdf(1 - 0.01 / max(len(columns), 1))
    found = []
    for column in columns:
        cells = frame[column.name]
        segments = _ranges(cells, 5) if column.kind in ("number", "date") else _values(cells, 20)
        size, total, squares = (np.bincount(segments.of_row + 1, each) for each in (None, excess, excess**2))
        evidence = np.where(size >= _FEWEST_ROWS, total / np.sqrt(squares + 1e-300), 0)
        if evidence.max() > needed:
            found.append((evidence.max(), column.name, segments, int(evidence.argmax()) - 1))
    rows = []
    for _, title, segments, at in sorted(found, key=lambda each: -each[0])[:_SHOWN]:
        part = cv.take(segments.of_row == at)
        scores = {"score": part.score(name), "baseline": constant_score(part, constant, name)}
        rows.append({"column": title, "value": segments.name(at), "share": len(part) / len(cv)} | scores)
    return {"metric": name, "overall": cv.score(name), "rows": sorted(rows, key=lambda row: -row["score"])}


def _row_metric(part: HeldOut) -> str:
    """A metric that is a mean over rows, and so means the same on any of them."""
    if not part.task.is_regression:
        return "brier" if part.task.metric == "brier" else "log_loss"
    return {"r2": "rmse", "wape": "mae"}.get(part.task.metric, part.task.metric)


def _values(cells: pd.Series, most: int) -> Segments:
    """The commonest values in their own order, then the rest together."""
    codes, distinct = cells.factorize(sort=True)
    kept = np.sort(np.argsort(-np.bincount(codes + 1)[1:], kind="stable")[:most])
    place = np.append(np.full(len(distinct), len(kept)), -1)
    place[kept] = np.arange(len(kept))
    return Segments(place[codes], lambda at: _written(distinct[kept[at]]) if at < len(kept) else "(others)")


def _written(value: object) -> str:
    return str(write(value.item() if isinstance(value, np.generic) else value))


def _ranges(cells: pd.Series, count: int) -> Segments:
    is_date = cells.dtype.kind == "M"
    values = cells.to_numpy("datetime64[D]") if is_date else cells.to_numpy(np.float64, na_value=np.nan)
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known[np.arange(1, count) * len(known) // count]) if len(known) else known
    # A common value gets a range to itself, or a column of mostly ones would have a single range.
    is_top = len(edges) > 0 and edges[-1] == known[-1]
    index = np.searchsorted(edges, values) + (values == known[-1] if is_top else 0)
    index[np.isnan(values)] = -1

    def label(at: int) -> str:
        inside = values[index == at]
        ends = (str(end) if is_date else amount(end) for end in (inside.min(), inside.max()))
        return " to ".join(dict.fromkeys(ends))

    return Segments(index, label)
