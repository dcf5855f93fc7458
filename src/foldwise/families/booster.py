"""Our own gradient booster, which does most of the search's work."""

from math import log2

import numpy as np

from foldwise.booster.binning import bin_columns
from foldwise.booster.boosting import Boosting
from foldwise.booster.kernels.workspace import MAX_CHANNELS
from foldwise.booster.settings import LOG_LOSSES, Settings
from foldwise.families.base import BOOSTED_SPACE, BoostedFamily, Job, Shape, link_of
from foldwise.inference.links import inverse_link
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.trees import TreePredictor

_MOST_SEPARATE_TREES = 10
_CACHED_BINS = 60_000
_NEIGHBOURS = {"features": "neighbours", "learning_rate": 0.05, "l2_regularization": 5.0, "max_bins": 64}


class Booster(BoostedFamily):
    share = 0.55
    least_trials = 5
    histogram_keys = ("colsample", "max_bins")
    monotone_losses = ("log_loss", "squared", *LOG_LOSSES, "absolute", "quantile")
    space = BOOSTED_SPACE | {
        "features": ["plain", "engineered", "smooth", "neighbours"],
        "learning_rate": {"log": [0.01, 0.1]},
        "max_leaves": {"log_int": [2, 400]},
        "min_samples_leaf": {"log_int": [2, 60]},
        "l2_regularization": {"log": [0.05, 30]},
        "subsample": {"uniform": [0.4, 1]},
        "colsample": {"uniform": [0.3, 1]},
        "max_features": {"uniform": [0.1, 0.8]},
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
        _NEIGHBOURS | {"target": "poisson", "max_leaves": 6, "max_features": 0.15},
        _NEIGHBOURS | {"target": "log", "extra_trees": True, "shared_trees": True, "min_samples_leaf": 10},
    ]

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        trees = 1 if settings["shared_trees"] else shape.outputs
        features = shape.features * settings["colsample"]
        leaves = min(settings["max_leaves"], shape.rows / settings["min_samples_leaf"] + 2)
        visits = shape.rows * settings["subsample"] * log2(leaves)
        bins = min(settings["max_bins"] * leaves, 4 * shape.rows)
        channels = min(shape.outputs, MAX_CHANNELS) if settings["shared_trees"] else 1
        bin_cost = 0.3 if features * settings["max_bins"] * channels <= _CACHED_BINS else 1.5
        tree = channels * features * (0.14 * visits + bin_cost * bins) + 2.5 * visits + 800 * leaves
        return 1e-9 * (trees * tree + 8 * shape.rows * shape.outputs)

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        shared = shape.outputs > _MOST_SEPARATE_TREES or (shape.outputs > 1 and settings["shared_trees"])
        changes: Hyperparameters = {"shared_trees": shared}
        return changes | super().adapt(settings | changes, shape, allowance)

    def start(self, job: Job) -> BoosterRun:
        return BoosterRun(job)


class BoosterRun:
    def __init__(self, job: Job) -> None:
        own = dict(job.settings)
        bins = own.pop("max_bins")
        binned = job.shared(("bins", bins), lambda: bin_columns(job.train, bins, job.threads))
        settings = Settings(
            job.loss,
            quantile=job.task.quantile,
            power=job.task.power,
            monotone=job.monotone,
            seed=job.seed,
            **own,
        )
        self._boosting = Boosting(
            binned, job.y, job.weight, settings, len(job.task.classes), job.valid, job.threads
        )
        self._link = link_of(job)

    def grow(self, rounds: int) -> None:
        self._boosting.grow(rounds)

    def valid_prediction(self) -> np.ndarray:
        return inverse_link(self._link, self._boosting.valid_raw)

    def predictor(self) -> TreePredictor:
        return TreePredictor(self._boosting.trees(), self._link)


FAMILY = Booster()
