import numpy as np
import pandas as pd
import pytest

import foldwise
from benchmarks.studies import interval_coverage
from foldwise.selection.intervals import fit_intervals

RNG = np.random.default_rng(0)
PREDICTION, NOISE, ONES = RNG.random(4000), RNG.normal(size=4000), np.ones(4000)


@pytest.mark.parametrize(("skew", "power"), [(0, 0), (0.7, 1), (0.7, 0), (0.7, 2)])
def test_coverage_holds_in_each_quarter_even_with_a_poor_spread(skew, power):
    quarters = interval_coverage(skew, power, rows=4000, runs=10)
    assert 0.88 < quarters.mean(axis=1).min() <= quarters.mean(axis=1).max() < 0.94
    assert quarters.min() > 0.85


def test_a_small_table_covers_on_average():
    assert 0.88 < interval_coverage(0, 0, rows=40, runs=100).mean() < 0.94


def test_bounds_match_the_known_quantiles_of_a_skewed_error():
    spread = 1 + np.arange(4000.0) % 3
    y = PREDICTION + spread * (np.random.default_rng(1).exponential(size=4000) - 1)
    lower, upper = fit_intervals(y, PREDICTION, spread, None, 0.8).bounds(PREDICTION, spread)
    assert np.mean((lower - PREDICTION) / spread) == pytest.approx(-np.log(0.9) - 1, abs=0.05)
    assert np.mean((upper - PREDICTION) / spread) == pytest.approx(-np.log(0.1) - 1, abs=0.1)


def test_coverage_is_weighted():
    is_noisy = np.arange(4000) % 2 == 0
    y, weight = PREDICTION + NOISE * np.where(is_noisy, 5, 1), np.where(is_noisy, 9.0, 1)
    lower, upper = fit_intervals(y, PREDICTION, ONES, weight, 0.9).bounds(PREDICTION, ONES)
    assert np.average((lower <= y) & (y <= upper), weights=weight) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_targets_unit_does_not_matter(scale):
    plain = fit_intervals(PREDICTION + NOISE, PREDICTION, ONES, None, 0.9).bounds(PREDICTION, ONES)
    fitted = fit_intervals((PREDICTION + NOISE) * scale, PREDICTION * scale, ONES * scale, None, 0.9)
    np.testing.assert_allclose(np.array(fitted.bounds(PREDICTION * scale, ONES * scale)) / scale, plain)


@pytest.mark.parametrize("rows", [3, 12, 4000])
@pytest.mark.parametrize("prediction", [PREDICTION, ONES], ids=["varied", "constant"])
@pytest.mark.parametrize(
    "errors",
    [0 * NOISE, abs(NOISE) + 1, NOISE.round(), NOISE > 2],
    ids=["none", "one-sided", "whole", "rare"],
)
def test_odd_errors_give_ordered_bounds_that_cover(rows, prediction, errors):
    prediction, y = prediction[:rows], (prediction + errors)[:rows]
    lower, upper = fit_intervals(y, prediction, ONES[:rows], None, 0.9).bounds(prediction, ONES[:rows])
    assert ((lower <= prediction) & (prediction <= upper) & np.isfinite(upper - lower)).all()
    assert ((lower <= y) & (y <= upper)).mean() >= 0.88


def test_quantiles_hold_their_levels_and_never_cross():
    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"x": rng.uniform(0, 2, rows), "z": rng.uniform(0, 1, rows)})
        return frame.assign(y=20 + 10 * frame.x + rng.gamma(1.5, 0.5 + 3 * frame.z))

    levels, new = [0.9, 0.1, 0.5, 0.51], draw(20_000, 1)
    keywords = {"model": {"quantiles": levels}, "families": {"linear": {"trials": 1}}, "verbose": False}
    result = foldwise.fit(draw(3000, 0), "y", **keywords)
    for table, y in ((result.model.predict_table(new), new.y), (result.predictions, result.predictions.y)):
        quantiles = table[[f"quantile_{level}" for level in sorted(levels)]]
        assert (quantiles.diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)
        np.testing.assert_allclose(quantiles.ge(y, axis=0).mean(), sorted(levels), atol=0.03)
    is_below = result.model.predict_table(new)["quantile_0.9"] >= new.y
    np.testing.assert_allclose(is_below.groupby(new.z > 0.5).mean(), 0.9, atol=0.04)
