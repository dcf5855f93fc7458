"""The promotion gate, on predictions whose quality is known."""

import numpy as np
import pytest

from benchmarks.studies import verdict
from foldwise.core.errors import FoldwiseError
from foldwise.monitoring.gate import FEWEST_ROWS


def passes(result):
    return not (result.is_worse or result.needed_rows)


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc", "rmse"])
@pytest.mark.parametrize("strength", [0.6, 2])
def test_noise_is_hardly_ever_promoted(metric, strength):
    assert not any(passes(verdict(30, seed, 0, metric, strength)) for seed in range(10))
    assert sum(passes(verdict(80, seed, 0, metric, strength)) for seed in range(20)) <= 1


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc", "f1", "rmse", "r2"])
def test_a_model_that_is_as_good_passes(metric):
    assert sum(passes(verdict(400, seed, 1, metric)) for seed in range(5)) >= 4


def test_the_rows_that_it_asks_for_are_about_enough():
    asked = [
        result.needed_rows for seed in range(20) if (result := verdict(60, seed, 0, strength=0.6)).needed_rows
    ]
    assert len(asked) >= 10 and min(asked) > 60
    rows = int(np.median(asked))
    assert sum(verdict(2 * rows, seed, 0, strength=0.6).needed_rows is None for seed in range(10)) >= 7


def test_rows_with_hardly_any_positives_decide_nothing():
    assert verdict(200, 0, 1, strength=0.5, shift=-4).needed_rows >= 300


def test_a_handful_of_rows_is_refused_with_the_number_needed():
    with pytest.raises(FoldwiseError, match=f"has 9 rows .* at least {FEWEST_ROWS} rows"):
        verdict(9, 0, 1)
