import numpy as np
import pandas as pd

from foldwise.inspection.worst_rows import worst_rows
from tests.evaluation.held import BINARY, REGRESSION, held_out

ROWS = 3000


def listed(task, y, prediction):
    rows = pd.DataFrame({"row": range(ROWS)})
    table, count = worst_rows([held_out(task, y, prediction)], rows, rows.set_axis(["loss"], axis=1))
    assert table.loss.is_monotonic_decreasing and table.loss_.tolist() == table.row.tolist()
    assert count == table.likely_label_error.sum() and len(table) >= 100
    return set(table.row[table.likely_label_error])


def test_flipped_labels_are_marked():
    rng = np.random.default_rng(0)
    truth, flipped = 1 / (1 + np.exp(-12 * rng.normal(size=ROWS))), rng.random(ROWS) < 0.05
    marked = listed(BINARY, (rng.random(ROWS) < truth) != flipped, 0.05 + 0.9 * truth)
    right = len(marked & set(np.flatnonzero(flipped)))
    assert right > 0.75 * flipped.sum() and right > 0.8 * len(marked)


def test_a_rare_class_that_is_hard_to_find_is_not_mislabelled():
    rng = np.random.default_rng(0)
    p = 1 / (1 + np.exp(3 - 0.5 * rng.normal(size=ROWS)))
    y = rng.random(ROWS) < p
    assert len(listed(BINARY, y, p)) < 0.1 * y.sum()


def test_a_slipped_decimal_point_is_marked_but_an_ordinary_claim_is_not():
    rng = np.random.default_rng(0)
    y = rng.gamma(8, 50, ROWS) * (np.arange(ROWS) % 20 == 0)
    y[[0, 20]] *= 100
    assert listed(REGRESSION, y, np.full(ROWS, 20.0)) == {0, 20}
