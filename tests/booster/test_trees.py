import copy
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from foldwise.inference.links import inverse_link
from foldwise.inference.trees.trees import Trees


def random_trees(seed, largest, outputs, width):
    random = np.random.default_rng(seed)
    sizes = random.integers(0, largest + 1, 7 * outputs // width)
    sizes[0], sizes[-1] = largest, 0
    X = random.normal(size=(1100, 3)).astype("f")
    X[:20] = np.array([0.0, -0.0] * 10)[:, None]
    threshold = random.choice([*X.ravel(), *[-np.inf, np.inf, 0.0, -0.0] * 30], sizes.sum())
    X[random.random(X.shape) < 0.1] = np.nan
    return X, Trees(
        columns=3,
        base=random.normal(size=outputs),
        sizes=sizes,
        feature=random.integers(0, 2, sizes.sum()) * 2,
        threshold=threshold,
        missing_right=random.random(sizes.sum()) < 0.5,
        leaf=np.concatenate([random.integers(0, np.arange(size) + 1) for size in sizes]),
        values=random.normal(size=(sizes.sum() + len(sizes), width)),
    )


def naive_predict(trees, X):
    raw, first, width = np.tile(trees.base, (len(X), 1)), 0, trees.values.shape[1]
    for tree, size in enumerate(trees.sizes):
        leaves = np.zeros(len(X), int)
        for split in range(first, first + size):
            values = X[:, trees.feature[split]]
            right = np.where(np.isnan(values), trees.missing_right[split], values > trees.threshold[split])
            leaves[right & (leaves == trees.leaf[split])] = split - first + 1
        output = tree * width % len(trees.base)
        raw[:, output : output + width] += trees.values[first + tree + leaves]
        first += size
    return raw


@pytest.mark.parametrize("largest", [0, 30, 255, 256])
@pytest.mark.parametrize(("outputs", "width"), [(1, 1), (3, 1), (9, 9)])
def test_every_batch_and_layout_gives_exactly_the_naive_scores(largest, outputs, width):
    X, trees = random_trees(largest, largest, outputs, width)
    expected = naive_predict(trees, X)
    for rows in (slice(None), slice(0), slice(1), slice(31), slice(5, 38), slice(None, None, -2)):
        for matrix in (X, np.asfortranarray(X)):
            np.testing.assert_array_equal(trees.predict(matrix[rows]), expected[rows])


def test_first_keeps_whole_rounds():
    X, trees = random_trees(0, 10, 3, 1)
    muted = trees.values.copy()
    muted[trees.sizes[:6].sum() + 6 :] = 0
    np.testing.assert_array_equal(trees.first(2).predict(X), replace(trees, values=muted).predict(X))
    np.testing.assert_array_equal(trees.first(0).predict(X), np.tile(trees.base, (len(X), 1)))
    assert (trees.first(99).rounds, trees.used_columns().tolist()) == (7, [0, 2])
    assert trees.first(0).used_columns().size == 0


def test_copies_outlive_the_original():
    X, trees = random_trees(0, 10, 1, 1)
    expected, copies = trees.predict(X), [pickle.loads(pickle.dumps(trees)), copy.deepcopy(trees)]
    trees.values[:] = 0
    for each in copies:
        np.testing.assert_array_equal(each.predict(X), expected)


@pytest.mark.parametrize("name", ["sizes", "feature", "leaf"])
@pytest.mark.parametrize("shift", [-1, 1])
def test_damaged_arrays_are_refused(name, shift):
    _, trees = random_trees(0, 10, 1, 1)
    with pytest.raises(ValueError, match="damaged"):
        replace(trees, **{name: getattr(trees, name) + shift})


def test_the_wrong_width_is_refused():
    X, trees = random_trees(0, 10, 1, 1)
    with pytest.raises(ValueError, match="3 columns"):
        trees.predict(X[:, :2])


def test_links_match_scipy():
    raw = np.array([[-2000.0, 0, 1], [-30, 2, 2000], [30, 1, 1], [2000, 0, 0]])
    np.testing.assert_allclose(inverse_link("softmax", raw), softmax(raw, axis=1))
    np.testing.assert_allclose(inverse_link("logit", raw[:, :1]), expit(raw[:, :1] * [-1, 1]), atol=1e-300)


def test_predicting_needs_no_cache_folder_and_no_other_library():
    script = """
import sys
from foldwise.booster.trees import Trees
assert Trees(1, [1], [1], [0], [0], [0], [0], [[2], [3]]).predict([[5]]) == 4
assert not {"sklearn", "pandas", "foldwise.booster.kernels.grower"} & set(sys.modules)
"""
    # This locator serves only notebooks, so Numba finds nowhere to keep a cache.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Compiling the booster") == 1
