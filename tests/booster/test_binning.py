import numpy as np
import pytest

from foldwise.booster.binning import bin_columns


def thresholds(binned):
    return binned.edges[0][np.isfinite(binned.edges[0])]


@pytest.mark.parametrize("max_bins", [2, 7, 8, 9, 63, 64, 65, 255])
@pytest.mark.parametrize("order", ["C", "F"])
def test_codes_match_searchsorted(max_bins, order):
    random = np.random.default_rng(max_bins)
    X = (random.standard_cauchy((700, 9)) * np.logspace(-1, 3, 9)).round().astype("f", order=order)
    X[random.random(X.shape) < 0.1] = np.nan
    binned = bin_columns(X, max_bins)
    for values, edges, codes in zip(X.T, binned.edges, binned.codes, strict=True):
        np.testing.assert_array_equal(
            codes[:700], np.where(np.isnan(values), 0, np.searchsorted(edges, values))
        )
        assert codes.max() == min(max_bins, len(np.unique(values[~np.isnan(values)])))


def test_thresholds_fall_midway_and_separate_neighbouring_floats():
    assert thresholds(bin_columns(np.array([[4], [1], [2], [2]], "f"))).tolist() == [1.5, 3]
    close = np.float32(1) + np.arange(6, dtype="f") * np.finfo("f").eps
    extreme = np.array([np.finfo("f").min, *close, 3e38, np.finfo("f").max], "f")
    assert bin_columns(extreme[:, None]).codes[0, :9].tolist() == list(range(1, 10))


def test_a_heavy_value_takes_one_bin_and_the_rest_are_even():
    values = np.concatenate([np.zeros(90_000), np.random.default_rng(0).normal(size=10_000)])
    codes = bin_columns(values[:, None]).codes[0, :100_000]
    sizes = np.sort(np.bincount(codes)[1:])
    assert (len(sizes), sizes[-1]) == (255, 90_000)
    assert sizes[-2] <= 45


def test_a_large_sorted_table_is_sampled_evenly_on_any_threads():
    X = np.arange(600_000 * 9, dtype="f").reshape(-1, 9)
    binned = bin_columns(X)
    np.testing.assert_allclose(np.bincount(binned.codes[0, : len(X)])[1:], len(X) / 255, rtol=0.02)
    np.testing.assert_array_equal(bin_columns(X, threads=2).codes, binned.codes)
