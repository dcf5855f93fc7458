"""Our own gradient booster, which does most of the search's work."""

from math import log2

import numpy as np

from foldwise.booster.binning import bin_columns
from foldwise.booster.boosting import Boosting
from foldwise.booster.links import inverse_link
from foldwise.booster.settings import Settings
from foldwise.families.base import BOOSTED_SPACE, BoostedFamily, Hyperparameters, Job, Shape
from foldwise.families.predictors import TreePredictor, link_of

_MOST_SEPARATE_TREES = 10


class Booster(BoostedFamily):
    share = 0.66
    least_trials = 6
    monotone_losses = ("log_loss", "squared", "poisson", "absolute", "quantile")
    space = BOOSTED_SPACE | {
        "learning_rate": {"log": [0.015, 0.08]},
        "max_leaves": {"log_int": [4, 200]},
        "min_samples_leaf": {"log_int": [1, 60]},
        "l2_regularization": {"log": [0.01, 20]},
        "subsample": {"uniform": [0.6, 1]},
        "colsample": {"uniform": [0.4, 1]},
        "max_features": {"uniform": [0.15, 0.8]},
        "extra_trees": [False, True],
        "shared_trees": [False, True],
        "max_bins": [255, 64],
        "max_depth": None,
        "min_child_weight": 0.001,
        "l1_regularization": 0.0,
        "min_gain": 0.0,
    }
    defaults = {
        "learning_rate": 0.04, "max_leaves": 31, "min_samples_leaf": 20, "l2_regularization": 1.0,
        "subsample": 0.8, "colsample": 1.0, "max_features": 0.3,
    }  # fmt: skip
    starts = [
        {"features": "engineered", "max_leaves": 24, "max_bins": 64, "colsample": 0.5, "max_features": 0.5},
        {"extra_trees": True, "max_leaves": 96, "min_samples_leaf": 3, "max_features": 0.5, "target": "log"},
        {"max_leaves": 6, "min_samples_leaf": 5, "learning_rate": 0.06, "target": "poisson"},
        {"features": "engineered", "extra_trees": True, "max_leaves": 48, "min_samples_leaf": 5,
         "max_bins": 64, "shared_trees": True},
        {"features": "engineered", "max_leaves": 8, "max_bins": 64, "colsample": 0.5, "target": "log"},
    ]  # fmt: skip

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        trees = min(shape.outputs, 3) if settings["shared_trees"] else shape.outputs
        features = shape.features * settings["colsample"]
        leaves = min(settings["max_leaves"], shape.rows / settings["min_samples_leaf"] + 2)
        passes = shape.rows * settings["subsample"] * log2(leaves)
        tree = passes * (0.25 * features + 1.5) + leaves * features * settings["max_bins"] * 0.3
        return 1e-9 * (trees * tree + 4 * shape.rows * shape.outputs)

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        shared = shape.outputs > _MOST_SEPARATE_TREES or (shape.outputs > 1 and settings["shared_trees"])
        changes = {"shared_trees": shared}
        return changes | super().adapt(settings | changes, shape, allowance)

    def start(self, job: Job) -> "BoosterRun":
        return BoosterRun(job)


class BoosterRun:
    def __init__(self, job: Job) -> None:
        own = dict(job.settings)
        bins = own.pop("max_bins")
        binned = job.shared(("bins", bins), lambda: bin_columns(job.train, bins))
        settings = Settings(job.loss, quantile=job.task.quantile, monotone=job.monotone, seed=job.seed, **own)
        self._boosting = Boosting(binned, job.y, job.weight, settings, len(job.task.classes), job.valid)
        self._link = link_of(job)

    def grow(self, rounds: int) -> None:
        self._boosting.grow(rounds)

    def valid_prediction(self) -> np.ndarray:
        return inverse_link(self._link, self._boosting.valid_raw)

    def predictor(self) -> TreePredictor:
        return TreePredictor(self._boosting.trees(), self._link)


FAMILY = Booster()
