"""The table of thresholds, and when two sets of predictions count as tied."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracle

from foldwise.core.params import Costs
from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.task import Task
from foldwise.evaluation.bootstrap import student_t
from foldwise.evaluation.classification import describe_classifier
from tests.evaluation.held import BINARY, REGRESSION, held_out


@pytest.mark.parametrize("decimals", [1, 12], ids=["tied", "distinct"])
@pytest.mark.parametrize("rows", [40, 700])
def test_each_threshold_has_the_counts_of_calling_from_there(rows, decimals):
    rng = np.random.default_rng(0)
    p, weight = rng.beta(2, 3, rows).round(decimals), rng.uniform(0.5, 1.5, rows)
    y, weight = rng.random(rows) < p, weight / weight.mean()
    part = held_out(BINARY, y, p, weight, threshold=0.437)
    table = describe_classifier(part, Costs(false_positive=1, false_negative=4)).thresholds
    for row in table:
        (_, false_alarms), (missed, caught) = oracle.confusion_matrix(
            y, p >= row.threshold, sample_weight=weight
        )
        precision = caught / (caught + false_alarms)
        lift, cost = precision / np.average(y, weights=weight), false_alarms + 4 * missed
        expected = [caught + false_alarms, caught, precision, caught / (caught + missed), lift, cost]
        assert list(vars(row).values())[1:] == pytest.approx(expected, abs=1e-5)
    thresholds = [row.threshold for row in table]
    assert 0.437 in thresholds and thresholds[-1] == 0
    assert np.diff([0, *((p >= threshold).sum() for threshold in thresholds)]).min() >= FEWEST_ROWS


def test_a_class_with_few_rows_has_no_curve_and_no_row_in_the_matrix():
    rng = np.random.default_rng(0)
    y, p = np.repeat([0, 1, 2], [50, 50, 2]), rng.dirichlet([1, 1, 1], 102)
    found = describe_classifier(held_out(Task("multiclass", ("a", "b", "c")), y, p), None)
    assert [each.index for each in found.curves] == [each.index for each in found.classes] == [0, 1]
    assert np.isnan(found.confusion).all(axis=1).tolist() == [False, False, True]


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_one_huge_error_is_no_tie_but_a_small_difference_is(metric):
    rng = np.random.default_rng(0)
    y, (good, other) = 3 * rng.normal(size=500), rng.normal(size=(2, 500, 1))
    good, other, part = y[:, None] + good, y[:, None] + other, held_out(REGRESSION, y, y)
    assert part.compare(metric, good, other).standing == "tied"
    other[0] += 2000
    found = part.compare(metric, other, good)
    assert found.gain.high > 0 and found.standing == "seems worse"
    assert part.compare(metric, good, other).standing == "seems better"


@pytest.mark.parametrize("freedom", [1, 2.5, 30])
def test_students_t(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom))
