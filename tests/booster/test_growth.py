"""Histograms, splits, leaf values and gains, against a naive grower that works on the raw rows."""

from dataclasses import replace

import numpy as np
import pytest

from foldwise.booster import allocation
from foldwise.booster.binning import bin_columns
from foldwise.booster.boosting import Boosting
from foldwise.booster.kernels.workspace import LANES
from foldwise.booster.settings import Settings


def table(seed, rows=400, columns=11):
    random = np.random.default_rng(seed)
    X = (random.normal(size=(rows, columns)) * random.choice([0.6, 3, 12], columns)).round().astype("f")
    y = np.sin(X).sum(axis=1) + X[:, 0] * (X[:, -1] > 0) / 4 + random.normal(size=rows)
    X[:, ::3][random.random(X[:, ::3].shape) < 0.15] = np.nan
    y += 2 * np.isnan(X[:, 0])
    return X, (y - y.mean()) / y.std(), random


def shrunk(gradient, settings):
    return np.sign(gradient) * np.maximum(np.abs(gradient) - settings.l1_regularization, 0)


def best_split(X, gradients, hessian, rows, settings):
    def score(part):
        return (shrunk(gradients[part].sum(axis=0), settings) ** 2).sum() / (
            hessian[part].sum() + settings.l2_regularization
        )

    best = (settings.min_gain, None, None)
    for values in X[rows].T:
        for threshold in [-np.inf, *np.unique(values[~np.isnan(values)])]:
            for right in (values > threshold, ~(values <= threshold)):
                sides = rows[~right], rows[right]
                if all(
                    len(side) >= settings.min_samples_leaf
                    and hessian[side].sum() >= settings.min_child_weight
                    for side in sides
                ):
                    gain = score(sides[0]) + score(sides[1]) - score(rows)
                    best = max(best, (gain, *sides), key=lambda split: split[0])
    return best


def naive_tree(X, gradients, hessians, settings):
    """Each row's step, and the total gain."""

    def leaf(rows, depth):
        if depth == settings.max_depth:
            return rows, depth, (0, None, None)
        return rows, depth, best_split(X, gradients, hessians.mean(axis=1), rows, settings)

    leaves, total = [leaf(np.arange(len(X)), 0)], 0
    while len(leaves) < settings.max_leaves:
        leaves.sort(key=lambda leaf: leaf[2][0])
        _, depth, (gain, left, right) = leaves[-1]
        if left is None:
            break
        leaves[-1:] = leaf(left, depth + 1), leaf(right, depth + 1)
        total += gain
    steps = np.empty_like(gradients)
    for rows, *_ in leaves:
        weight = hessians[rows].sum(axis=0) + settings.l2_regularization
        steps[rows] = -shrunk(gradients[rows].sum(axis=0), settings) / weight
    return steps * settings.learning_rate, total


@pytest.mark.parametrize(
    ("seed", "columns", "options"),
    [
        (0, 1, {}),
        (1, 8, {"l2_regularization": 7.0, "min_samples_leaf": 3}),
        (2, 11, {"l1_regularization": 2.0, "l2_regularization": 1.0}),
        (3, 21, {"max_depth": 2}),
        (4, 14, {"min_gain": 12.0}),
        (5, 9, {"min_child_weight": 55.0, "min_samples_leaf": 1}),
    ],
)
def test_regression_trees_match_the_naive_grower(seed, columns, options):
    X, y, random = table(seed, columns=columns)
    weight = random.uniform(0.2, 3, len(y))
    weight /= weight.mean()
    y /= np.sqrt(np.cov(y, aweights=weight, ddof=0))
    settings = Settings(max_leaves=7, learning_rate=0.5, **options)
    boosting = Boosting(bin_columns(X), y, weight, settings)
    raw, gains = np.full((len(y), 1), np.average(y, weights=weight)), 0
    for _ in range(2):
        steps, gain = naive_tree(X, (raw - y[:, None]) * weight[:, None], weight[:, None], settings)
        raw, gains = raw + steps, gains + gain
    boosting.grow(2)
    np.testing.assert_allclose(boosting.train_raw, raw, atol=1e-5)
    assert boosting.gains.sum() == pytest.approx(gains, rel=1e-4)


@pytest.mark.parametrize("shared", [False, True])
def test_multiclass_trees_match_the_naive_grower(shared):
    X, y, random = table(6, columns=5)
    y, weight = np.digitize(y, [-0.5, 0.4]), random.uniform(1, 4, len(y))
    settings = Settings(loss="log_loss", max_leaves=5, l2_regularization=3.0, shared_trees=shared)
    boosting = Boosting(bin_columns(X), y, weight, settings, 3)
    boosting.grow(1)
    raw = boosting.train_raw
    p = np.exp(raw) / np.exp(raw).sum(axis=1, keepdims=True)
    gradients, hessians = (p - np.eye(3)[y]) * weight[:, None], 1.5 * p * (1 - p) * weight[:, None]
    groups = [[0, 1, 2]] if shared else [[0], [1], [2]]
    steps = np.hstack([naive_tree(X, gradients[:, k], hessians[:, k], settings)[0] for k in groups])
    boosting.grow(1)
    np.testing.assert_allclose(boosting.train_raw - raw, steps, atol=1e-6)


def test_built_and_subtracted_histograms_match_bincount():
    X, y, _ = table(7, columns=7)
    binned = bin_columns(X)
    boosting = Boosting(binned, y, None, Settings(max_leaves=3))
    boosting.grow(1)
    work, trees = boosting._work, boosting.trees()
    first = X[:, trees.feature[0]]
    right = (first > trees.threshold[0]) | (np.isnan(first) & trees.missing_right[0])
    # The root's slot passes to its larger child.
    for slot, rows in enumerate(sorted([right, ~right], key=np.sum, reverse=True)):
        stored = work.pool[slot].reshape(-1, 3, LANES).astype(float)
        for lane, column in enumerate(binned.usable):
            codes = binned.codes[column, : len(y)][rows]
            counts = np.bincount(codes, minlength=len(stored)).cumsum()
            gradients = np.bincount(codes, -y[rows], len(stored)).cumsum()
            np.testing.assert_array_equal(stored[:, 2, lane], counts)
            np.testing.assert_allclose(stored[:, 1, lane] * len(y) / 2**30, counts, atol=1e-4)
            np.testing.assert_allclose(stored[:, 0, lane] * np.abs(y).sum() / 2**30, gradients, atol=1e-4)


@pytest.mark.parametrize("classes", [0, 9])
def test_ranking_small_leaves_grows_the_same_trees(classes):
    X, y, random = table(9, rows=600, columns=19)
    X[:, :12] += random.random((600, 12))
    y = np.abs(y * 9).astype(int) % classes if classes else y
    settings = Settings(
        "log_loss" if classes else "squared", max_leaves=50, min_samples_leaf=6, shared_trees=True
    )
    ranked, plain = (Boosting(bin_columns(X), y, None, settings, classes) for _ in range(2))
    assert ranked._work.small_leaf > 30
    plain._work.small_leaf = 0
    for boosting in (ranked, plain):
        boosting.grow(1)
    np.testing.assert_allclose(ranked.train_raw, plain.train_raw, atol=1e-6)
    for name in ("feature", "threshold", "missing_right"):
        np.testing.assert_array_equal(getattr(ranked.trees(), name), getattr(plain.trees(), name))


def test_a_small_pool_of_histograms_grows_the_same_trees(monkeypatch):
    X, y, _ = table(8, rows=3000)

    def fit():
        boosting = Boosting(bin_columns(X), y, None, Settings(max_leaves=40))
        boosting.grow(3)
        return boosting.train_raw

    roomy = fit()
    monkeypatch.setattr(allocation, "POOL_BYTES", 0)
    np.testing.assert_allclose(fit(), roomy, atol=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_any_settings_respect_their_limits_and_agree_with_the_predictor(seed):
    random = np.random.default_rng(seed)
    X, y, _ = table(seed, rows=int(random.choice([3, 70, 900, 5000])), columns=int(random.integers(1, 30)))
    classes = int(random.choice([0, 0, 2, 7]))
    settings = Settings(
        loss="log_loss" if classes else str(random.choice(["squared", "absolute", "quantile", "poisson"])),
        quantile=0.8,
        max_leaves=int(random.choice([2, 31, 300])),
        min_samples_leaf=int(random.choice([1, 5, 40])),
        **{name: random.choice([0.3, 1]) for name in ("subsample", "colsample", "max_features")},
        **{name: random.random() < 0.4 for name in ("extra_trees", "shared_trees")},
    )
    y = np.abs(y * 3).astype(int) % classes if classes else np.abs(y)
    X[:, ::2] += random.random(X[:, ::2].shape)
    valid = X[::2] + np.float32(0.5)
    boosting = Boosting(bin_columns(X), y, None, settings, classes, valid)
    boosting.grow(3)
    trees = boosting.trees()
    np.testing.assert_array_equal(trees.predict(X), boosting.train_raw)
    np.testing.assert_array_equal(trees.predict(valid), boosting.valid_raw)
    assert np.isfinite(trees.values).all()
    assert trees.sizes.max() < settings.max_leaves
    numbered = replace(trees, base=[0], values=np.arange(len(trees.values))[:, None]).first(1)
    counts = np.bincount(numbered.predict(X)[:, 0].astype(int), minlength=trees.sizes[0] + 1)
    assert counts.min() >= min(settings.min_samples_leaf, len(X))
