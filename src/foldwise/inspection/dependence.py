"""Partial dependence: the mean prediction when every row is given the same value of a column."""

import numpy as np

from foldwise.core.seeds import generator
from foldwise.evaluation.plain import Record
from foldwise.inference.matrix import Input
from foldwise.inspection.perturbation import Perturbation, Perturber, Swap
from foldwise.schema.columns import Column

MOST_COLUMNS = 6
_POINTS, _LEVELS, _CLASSES = 14, 8, 4
_FEWEST_ROWS, _MOST_ROWS = 40, 500


def partial_dependence(perturber: Perturber, leading: list[Column], work: float) -> list[Record]:
    """The values come from real rows, so a date brings its month and weekday with it."""
    rows, task = perturber.rows, perturber.rows.task
    columns = [column for column in leading if column.kind != "text"][:MOST_COLUMNS]
    size = int(np.clip(work / perturber.work / (MOST_COLUMNS * _POINTS), _FEWEST_ROWS, _MOST_ROWS))
    sample = generator(rows.seed, "dependence").permutation(len(rows))[:size]
    firsts = [perturber.columns[column.name][0] for column in columns]
    grids = [_grid(rows.matrix.values[first], rows.encoder.inputs[first]) for first in firsts]
    swaps = [
        Swap(perturber.columns[column.name], np.full(len(sample), donor))
        for column, grid in zip(columns, grids, strict=True)
        for donor in grid
    ]
    (predictions,) = perturber.predict([Perturbation(sample, swaps)])
    means = np.average(predictions[1:], axis=1, weights=rows.weights[sample])
    curves = []
    for column, first, grid in zip(columns, firsts, grids, strict=True):
        own, means = means[: len(grid)], means[len(grid) :]
        if len(grid) > 1:
            moving = np.argsort(-np.ptp(own, axis=0), kind="stable")[:_CLASSES].tolist()
            outputs = [task.positive] if task.kind == "binary" else moving
            values = _values(rows.matrix.values[first, grid], rows.encoder.inputs[first], column)
            lines = [{"output": output, "means": own[:, output]} for output in outputs]
            curves.append({"column": column.name, "kind": column.kind, "values": values, "lines": lines})
    return curves


def _grid(values: np.ndarray, item: Input) -> np.ndarray:
    """Rows that hold the commonest levels, or numbers spread over the column's range."""
    distinct, donors, counts = np.unique(values, return_index=True, return_counts=True)
    known = ~np.isnan(distinct)
    donors, counts = donors[known], counts[known]
    if item.kind == "category":
        return donors[:_LEVELS]
    if len(donors) <= _POINTS:
        return donors
    # By quantile, where a very common value, such as 0, counts for one step at most.
    reached = np.minimum(counts, counts.sum() / _POINTS).cumsum()
    return donors[np.unique(reached.searchsorted(np.linspace(0.02, 0.98, _POINTS) * reached[-1]))]


def _values(matrix: np.ndarray, item: Input, column: Column) -> list[str] | list[float]:
    """Labels, numbers, or for a date the days since 1970."""
    if item.kind == "category":
        return [item.levels[int(code)] for code in matrix]
    if column.kind == "boolean":
        return ["true" if code else "false" for code in matrix]
    return (matrix.astype(np.float64) * item.unit + item.offset).tolist()
