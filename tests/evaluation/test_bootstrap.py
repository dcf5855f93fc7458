import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

from benchmarks.studies import (
    REGRESSION,
    bootstrap_coverage,
    classes,
    numbers,
    swinging_numbers,
    swinging_paired_coverage,
)
from foldwise.core.metrics import scores
from foldwise.core.task import Task
from foldwise.evaluation import bootstrap, sampling
from foldwise.evaluation.bootstrap import intervals, paired_difference


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize("source", [classes, partial(numbers, skew=0.2)], ids=["binary", "regression"])
def test_intervals_cover_the_truth(source, monkeypatch):
    monkeypatch.setattr(bootstrap, "_STUDENTISED_RESAMPLES", 199)
    monkeypatch.setattr(bootstrap, "_MOST_RESAMPLES", 50)
    coverage = bootstrap_coverage(source, rows=200, runs=300)
    assert all(0.92 <= share <= 0.98 for share in coverage.values()), coverage


def test_intervals_cover_the_truth_when_a_few_errors_make_most_of_the_loss(monkeypatch):
    monkeypatch.setattr(bootstrap, "_STUDENTISED_RESAMPLES", 399)
    assert 0.92 <= bootstrap_coverage(partial(numbers, skew=0.6), rows=300, runs=500)["rmse"] <= 0.98


@pytest.mark.parametrize("hits", [140, 197, 200])
def test_accuracy_is_close_to_wilsons_interval(hits):
    p = np.eye(2)[(np.arange(200) < hits).astype(int)]
    estimate = intervals(Task("binary", (0, 1)), np.ones(200), p, None, None, 0.5, 0)["accuracy"]
    expected = stats.binomtest(hits, 200).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.01)


def test_copies_within_a_unit_add_no_certainty():
    task, y, p, groups = classes(np.random.default_rng(0), 2000, group=10)
    grouped = intervals(task, y, p, None, groups, 0.5, 0)
    for name, estimate in intervals(task, y[::10], p[::10], None, None, 0.5, 0).items():
        assert width(grouped[name]) == pytest.approx(width(estimate))


def test_rows_without_weight_do_not_count():
    task, y, p, _ = classes(np.random.default_rng(0), 200, count=3)
    weighted = intervals(task, y, p, np.repeat([2.0, 0], 100), None, 0.5, 0)
    for name, estimate in intervals(task, y[:100], p[:100], None, None, 0.5, 0).items():
        assert vars(weighted[name]) == pytest.approx(vars(estimate))


def test_shortcuts_for_large_tables_keep_the_width(monkeypatch):
    task, y, p, _ = classes(np.random.default_rng(0), 2000)
    full = intervals(task, y, p, None, None, 0.5, 0)
    monkeypatch.setattr(bootstrap, "_MOST_CELLS", 500)
    monkeypatch.setattr(sampling, "_MOST_BUNDLES", 500)
    for name, estimate in intervals(task, y, p, None, None, 0.5, 0).items():
        assert width(estimate) == pytest.approx(width(full[name]), rel=0.25)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [2, 3, 12])
@pytest.mark.parametrize("source", [classes, partial(classes, count=20), numbers])
def test_tiny_tables_get_finite_intervals(rows, source):
    task, y, prediction, _ = source(np.random.default_rng(0), rows)
    estimates = intervals(task, y, prediction, None, None, 0.5, 0)
    assert {name: estimate.value for name, estimate in estimates.items()} == scores(task, y, prediction)
    assert all(-math.inf < e.low <= e.value <= e.high < math.inf for e in estimates.values())


def test_one_unit_has_no_interval():
    task, y, prediction, groups = numbers(np.random.default_rng(0), 20)
    assert math.isnan(intervals(task, y, prediction, None, 0 * groups, 0.5, 0)["rmse"].low)


def test_a_paired_difference_agrees_with_the_paired_t_test():
    rng = np.random.default_rng(0)
    _, y, first, groups = numbers(rng, 500)
    second = first + 0.4 * rng.normal(size=first.shape)
    test = stats.ttest_rel(abs(y - second[:, 0]), abs(y - first[:, 0])).confidence_interval()
    estimate = paired_difference("mae", REGRESSION, y, first, second, None, groups, 0)
    assert (estimate.low, estimate.high) == pytest.approx(test, abs=0.1 * (test.high - test.low))
    assert paired_difference("r2", REGRESSION, y, first, second, None, groups, 0).low > 0


def test_each_model_is_judged_at_its_own_threshold():
    task, y, p, groups = classes(np.random.default_rng(0), 500)
    assert width(paired_difference("f1", task, y, p, p, None, groups, 0)) == 0
    assert paired_difference("f1", task, y, p, p, None, groups, 0, (0.95, 0.5)).high < 0


def test_errors_that_last_for_days_need_the_times(monkeypatch):
    monkeypatch.setattr(bootstrap, "_STUDENTISED_RESAMPLES", 399)
    assert bootstrap_coverage(swinging_numbers, 1500, runs=50)["rmse"] < 0.8
    assert 0.92 <= bootstrap_coverage(swinging_numbers, 1500, runs=1000, by_time=True)["rmse"] <= 0.98


def test_equal_models_that_are_off_for_days_are_not_told_apart(monkeypatch):
    monkeypatch.setattr(bootstrap, "_MOST_RESAMPLES", 50)
    assert swinging_paired_coverage(1500, runs=100, by_time=False) < 0.8
    assert 0.92 <= swinging_paired_coverage(1500, runs=400, by_time=True) <= 0.98


def test_a_single_time_gives_the_width_of_independent_rows_however_they_are_sorted():
    task, y, p, _ = classes(np.random.default_rng(0), 3000)
    order = np.argsort(p[np.arange(3000), y.astype(int)])
    plain = intervals(task, y, p, None, None, 0.5, 0)
    for name, estimate in intervals(task, y[order], p[order], None, None, 0.5, 0, np.zeros(3000)).items():
        assert 0.6 < width(estimate) / width(plain[name]) < 1.8
