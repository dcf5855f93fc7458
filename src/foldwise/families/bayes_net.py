"""A tree-augmented Bayesian network: each feature depends on the class and on one other feature."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import xlogy

from foldwise.families.base import Family, Job, Shape, with_every_class
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.bayes import BayesPredictor, States, without_unseen


class BayesNet(Family):
    """`alpha` is added to every count. `shrinkage` rows' worth of naive Bayes steadies each thin table."""

    share = 0.04
    least_trials = 3
    tasks = ("binary", "multiclass")
    space = {
        "features": "levels",
        "bins": {"log_int": [3, 16]},
        "alpha": {"log": [0.05, 10]},
        "shrinkage": {"log": [1, 300]},
    }
    defaults = {"bins": 6, "alpha": 1.0, "shrinkage": 20.0}
    starts = [{"bins": 4, "shrinkage": 100.0}, {"bins": 12, "shrinkage": 5.0}]

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        pair = 4e-5 + 1e-9 * (4 * shape.rows + 20 * shape.outputs * settings["bins"] ** 2)
        return 5e-3 + 1e-7 * shape.rows * shape.features + pair * shape.features**2 / 2

    def fit(self, job: Job) -> BayesPredictor:
        features, y, weight = with_every_class(job)
        states = States.fit(features, job.settings["bins"])
        seen, sizes = states.of(features), states.sizes

        def count(parent: int, child: int) -> np.ndarray:
            """(the parent's states or 1, the child's states, classes)"""
            shape = (sizes[parent] if parent >= 0 else 1, sizes[child], job.task.width)
            cells = ((seen[parent] if parent >= 0 else 0) * shape[1] + seen[child]) * shape[2] + y
            return np.bincount(cells, weight, np.prod(shape)).reshape(shape)

        parents = _learn_parents(len(sizes), count)
        tables = [
            without_unseen(_log_table(count(parent, child), parent >= 0, job.settings), seen[child])
            for child, parent in enumerate(parents)
        ]
        totals = np.bincount(y, weight)
        return BayesPredictor(states, np.log(totals / totals.sum()), parents, tables)


def _learn_parents(features: int, count: Callable[[int, int], np.ndarray]) -> np.ndarray:
    """Chow and Liu: the spanning tree with the most information between features, given the class."""
    information = np.zeros((features, features))
    for first, second in combinations(range(features), 2):
        information[first, second] = _information(count(first, second))
    costs = np.triu(information.max() + 1 - information, k=1)
    _, parents = breadth_first_order(minimum_spanning_tree(costs), 0, directed=False)
    return np.maximum(parents, -1)


def _information(counts: np.ndarray) -> float:
    """Conditional mutual information times the rows, less what chance gives a table of this size."""
    first, second, classes = counts.sum(axis=1), counts.sum(axis=0), counts.sum(axis=(0, 1))
    terms = [xlogy(table, table).sum() for table in (counts, classes, first, second)]
    freedom = ((first > 0).sum(axis=0) - 1) @ ((second > 0).sum(axis=0) - 1)
    return terms[0] + terms[1] - terms[2] - terms[3] - freedom / 2


def _log_table(counts: np.ndarray, has_parent: bool, settings: Hyperparameters) -> np.ndarray:
    def shares(table: np.ndarray) -> np.ndarray:
        return table / table.sum(axis=1, keepdims=True)

    naive = shares(counts.sum(axis=0, keepdims=True) + settings["alpha"])
    return np.log(shares(counts + settings["shrinkage"] * naive) if has_parent else naive)


FAMILY = BayesNet()
