from dataclasses import replace

import numpy as np
import pytest

from foldwise.inference.member import Fit
from foldwise.inference.predictors.trees import TreePredictor
from foldwise.inference.trees.trees import Trees
from foldwise.selection.stumps import merge_stumps


def random_stumps(rng, rounds, outputs, width):
    """Some trees have no split, many thresholds repeat, and an infinite one sets the blanks apart."""
    sizes = (rng.random(rounds * outputs // width) < 0.9).astype(int)
    splits = sizes.sum()
    thresholds = np.where(rng.random(splits) < 0.02, np.inf, rng.normal(size=splits).round(2))
    return Trees(
        columns=4, base=rng.normal(size=outputs), sizes=sizes, feature=rng.integers(3, size=splits),
        threshold=thresholds, missing_right=rng.random(splits) < 0.5, leaf=np.zeros(splits),
        values=rng.normal(size=(splits + len(sizes), width)) / 10,
    )  # fmt: skip


def merged(trees):
    return merge_stumps(Fit(None, TreePredictor(trees, "identity"), None)).predictor.trees


@pytest.mark.parametrize("rounds", [3, 6000])
@pytest.mark.parametrize(("outputs", "width"), [(1, 1), (3, 1), (3, 3)])
def test_merged_stumps_predict_the_same_with_few_trees(rounds, outputs, width):
    rng = np.random.default_rng(rounds)
    stumps = random_stumps(rng, rounds, outputs, width)
    rows = np.where(rng.random((300, 4)) < 0.1, np.nan, rng.normal(size=(300, 4)).round(2))
    trees = merged(stumps)
    np.testing.assert_allclose(trees.predict(rows), stumps.predict(rows), atol=2e-5)
    assert trees.rounds <= min(rounds, 12)


def test_rising_stumps_stay_monotone():
    stumps = random_stumps(np.random.default_rng(0), 2000, 1, 1)
    stumps = replace(stumps, values=np.sort(stumps.values, axis=0))
    rising = np.linspace(-3, 3, 500)[:, None].repeat(4, axis=1)
    assert (np.diff(merged(stumps).predict(rising)[:, 0]) >= 0).all()


def test_deeper_trees_are_left_alone():
    deep = Trees(1, [0], [2], [0, 0], [0, 1], [False, False], [0, 1], [[1], [2], [3]])
    assert merged(deep) is deep
