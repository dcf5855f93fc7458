"""Partial dependence: the mean prediction when every row is given about the same value of a column."""

import numpy as np

from foldwise.core.seeds import generator
from foldwise.inspection.marks import as_effects, find_marks
from foldwise.inspection.perturbation import Perturbation, Perturber, Swap
from foldwise.inspection.results import Effect
from foldwise.schema.columns import Schema

MOST_COLUMNS = 6
_POINTS = 14
_FEWEST_ROWS, _MOST_ROWS = 40, 500
_DONORS = 5000


def partial_dependence(perturber: Perturber, leading: list[str], schema: Schema, work: float) -> list[Effect]:
    """The values come from real rows, so a date brings its month and weekday with it."""
    rows, rng = perturber.rows, generator(perturber.rows.seed, "dependence")
    size = int(np.clip(work / perturber.work / (MOST_COLUMNS * _POINTS), _FEWEST_ROWS, _MOST_ROWS))
    sample, donors = (rng.permutation(len(rows))[:count] for count in (size, _DONORS))
    firsts = [perturber.columns[name][0] for name in leading]
    firsts = [first for first in firsts if rows.encoder.inputs[first].kind in ("number", "category")]
    marks = [
        find_marks(rows.matrix.values[first, donors], rows.encoder.inputs[first], schema, _POINTS)
        for first in firsts[:MOST_COLUMNS]
    ]
    marks = [each for each in marks if len(each.values) > 1]
    swaps = [
        Swap(perturber.columns[each.name], np.resize(rng.permutation(donors[members]), len(sample)))
        for each in marks
        for members in each.rows
    ]
    (predictions,) = perturber.predict([Perturbation(sample, swaps)])
    means = np.average(predictions[1:], axis=1, weights=rows.weights[sample])
    return as_effects(
        rows.task, marks, np.split(means, np.cumsum([len(m.rows) for m in marks], dtype=int))[:-1]
    )
