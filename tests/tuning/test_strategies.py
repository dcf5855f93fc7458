"""Grid and Bayesian search."""

import math
import sys
from itertools import product

import numpy as np
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.tuning.bayesian import BayesianSearch
from foldwise.tuning.search import LAG
from foldwise.tuning.space import parse_space
from foldwise.tuning.strategies import RandomSearch
from tests.projects import Project, make_frame

SPACE = {"rate": {"log": [0.001, 1]}, "depth": {"int": [1, 20]}, "kind": ["a", None, [1, 2]], "fixed": 3}


def bowl(settings):
    return (math.log10(settings["rate"]) + 2) ** 2 + (settings["depth"] / 5 - 3) ** 2 + bool(settings["kind"])


def search(kind, seed, trials, loss=bowl, space=SPACE):
    strategy, proposed = kind({}, [], parse_space(space), seed), []
    for number in range(trials):
        proposed.append(strategy.propose(number, [loss(s) for s in proposed[: max(number - LAG + 1, 0)]]))
    return proposed


def test_bayesian_search_closes_in_on_the_optimum():
    def late_loss(kind):
        return np.median([bowl(s) for seed in range(3) for s in search(kind, seed, 40)[25:]])

    assert late_loss(BayesianSearch) < 0.5 * late_loss(RandomSearch)


def test_bayesian_draws_depend_on_the_seed_and_the_losses_alone():
    drawn = search(BayesianSearch, 0, 12)
    assert drawn == search(BayesianSearch, 0, 14)[:12]
    assert drawn != search(BayesianSearch, 1, 12)
    assert drawn != search(BayesianSearch, 0, 12, loss=lambda settings: -bowl(settings))


def test_bayesian_search_outlasts_failures_and_never_repeats_a_trial():
    space = {"depth": {"int": [1, 6]}, "kind": ["a", "b"]}
    drawn = search(BayesianSearch, 0, 12, lambda s: math.nan if s["kind"] == "a" else s["depth"], space)
    assert sorted((s["depth"], s["kind"]) for s in drawn) == list(product(range(1, 7), "ab"))


@pytest.mark.parametrize("strategy", ["grid", "bayesian"])
def test_a_strategy_gives_the_same_search_on_any_cores(strategy, tmp_path):
    tree = {"trials": 10, "space": {"max_depth": [1, 3, 5], "min_samples_leaf": {"log_int": [1, 64]}}}
    changes = {"families": {"tree": tree}, "search.strategy": strategy, "split.folds": 3}
    one, many = (
        Project.bare(tmp_path / str(cores), make_frame(), changes | {"compute.cores": cores}).run("tune")
        for cores in (1, 7)
    )
    assert one.contents("models/tuned") == many.contents("models/tuned")
    assert len(one.search("tree").trials) == {"grid": 12, "bayesian": 10}[strategy]


def test_a_grid_scores_every_combination_on_every_fold(tmp_path):
    space = {"max_depth": [1, 4], "criterion": ["gini", "entropy"]}
    changes = {"families": {"tree": {"space": space}}, "search.strategy": "grid", "split.folds": 2}
    trials = Project.bare(tmp_path, make_frame(), changes).run("tune").search("tree").complete
    assert [(t.settings["max_depth"], t.settings["criterion"]) for t in trials] == list(
        product(*space.values())
    )
    assert {trial.settings["min_samples_leaf"] for trial in trials} == {20}


def test_a_huge_grid_is_refused_with_its_size_before_any_work(tmp_path):
    space = {"max_depth": list(range(1, 51)), "min_samples_leaf": list(range(1, 41))}
    changes = {"families": {"tree": {"space": space}}, "search.strategy": "grid"}
    with pytest.raises(FoldwiseError, match="2,000 points"):
        Project.bare(tmp_path, make_frame(), changes).run("check")


def test_a_missing_optuna_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    monkeypatch.delitem(sys.modules, "foldwise.tuning.bayesian")
    with pytest.raises(FoldwiseError, match=r"pip install .*\[optuna\]"):
        Project.bare(tmp_path, make_frame(), {"search.strategy": "bayesian"}).run("check")
