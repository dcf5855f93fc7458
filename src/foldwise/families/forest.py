"""scikit-learn's random forest and extra trees."""

from math import log2, sqrt

import numpy as np
from sklearn import ensemble

from foldwise.booster.conversion import from_sklearn
from foldwise.families.base import Family, Job, Shape, with_every_class
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.trees import TreePredictor

_FORESTS = {
    ("random_forest", False): ensemble.RandomForestClassifier,
    ("random_forest", True): ensemble.RandomForestRegressor,
    ("extra_trees", False): ensemble.ExtraTreesClassifier,
    ("extra_trees", True): ensemble.ExtraTreesRegressor,
}
_MOST_VALUES = 600_000  # in the leaves of one forest, which bounds the model's size
_FEWEST_TREES = 24
_MOST_TRIED = 50  # columns for one split


class Forest(Family):
    share = 0.07
    space = {
        "features": "plain",
        "kind": ["random_forest", "extra_trees"],
        "n_estimators": 200,
        "max_features": {"uniform": [0.15, 0.8]},
        "min_samples_leaf": {"log_int": [2, 12]},  # a leaf of one row would be that row's target
        "max_depth": None,
    }
    defaults = {"max_features": 0.25, "min_samples_leaf": 3}

    def other_keys(self) -> list[str]:
        return list(ensemble.RandomForestClassifier().get_params())

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        share = settings["max_features"]
        tried = shape.features * share if isinstance(share, float) else sqrt(shape.features)
        sampled = settings.get("max_samples")
        rows = sampled if isinstance(sampled, int) else shape.rows
        depth = log2(rows / settings["min_samples_leaf"] + 2)
        visit = 26 if settings["kind"] == "random_forest" else 7
        return settings["n_estimators"] * (5e-4 + 1e-9 * rows * depth * (visit * tried + 10 + shape.outputs))

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        """Fewer columns on a wide table. Fewer trees on a long one, then fewer rows, and larger leaves."""
        changes: Hyperparameters = {}
        if isinstance(settings["max_features"], float):
            changes["max_features"] = min(settings["max_features"], round(_MOST_TRIED / shape.features, 4))
        affordable = settings["n_estimators"] * allowance / self.work(settings | changes, shape)
        trees = int(np.clip(affordable, _FEWEST_TREES, settings["n_estimators"]))
        rows = max(int(shape.rows * affordable / trees), 2000)
        changes["n_estimators"] = trees
        if rows < shape.rows:
            changes |= {"bootstrap": True, "max_samples": rows}
        least_leaf = trees * min(rows, shape.rows) * shape.outputs // (3 * _MOST_VALUES)
        return changes | {"min_samples_leaf": max(settings["min_samples_leaf"], least_leaf)}

    def fit(self, job: Job) -> TreePredictor:
        settings: Hyperparameters = {"random_state": job.seed} | job.settings
        forest = _FORESTS[settings.pop("kind"), job.task.is_regression](**settings)
        features, y, weight = with_every_class(job)
        forest.fit(features, y, weight)
        if job.wants_out_of_bag and forest.bootstrap:
            job.out_of_bag = _out_of_bag(forest, features, job.task.width)[: len(job.y)]
        return TreePredictor(from_sklearn(forest.estimators_), "identity")


def _out_of_bag(forest: ensemble.RandomForestClassifier, features: np.ndarray, width: int) -> np.ndarray:
    """Each row's mean over the trees that never saw it. NaN, where scikit-learn has 0, if every tree did."""
    totals, counts = np.zeros((len(features), width)), np.zeros((len(features), 1))
    for tree, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.bincount(bag, minlength=len(features)) == 0
        totals[unseen] += tree.tree_.predict(features[unseen]).reshape(-1, width)
        counts[unseen] += 1
    return totals / np.where(counts > 0, counts, np.nan)


FAMILY = Forest()
