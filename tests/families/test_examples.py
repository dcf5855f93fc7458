"""The known results, as the scripts in examples/ get them from the product."""

from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return import_module


def test_breast_cancer_gives_the_published_accuracies(example):
    found = example("breast_cancer").accuracies()
    known = {
        "tree": 0.917,
        "tree of depth 3": 0.917,
        "forest": 0.963,
        "hist_boosting": 0.965,
        "linear": 0.981,
    }
    assert found.drop("booster").to_dict() == pytest.approx(known, abs=0.005)
    assert found["booster"] >= 0.96


def test_xor_and_a_ring_need_degree_two(example):
    found = example("xor_and_ring").accuracies()
    assert found["degree 1"].between(0.38, 0.62).all()
    assert (found["degree 2"] > 0.95).all()


@pytest.mark.slow
def test_a_tree_and_a_booster_overfit_but_a_forest_does_not(example):
    curves = example("overfitting").curves()
    for curve in (curves["tree"], curves["booster"]):
        assert curve.loc[: curve.idxmin()].is_monotonic_decreasing
        assert curve.loc[curve.idxmin() :].is_monotonic_increasing
        assert min(curve.iloc[0], curve.iloc[-1]) > 1.05 * curve.min()
    assert curves["forest"].iloc[-1] < 1.005 * curves["forest"].min()
