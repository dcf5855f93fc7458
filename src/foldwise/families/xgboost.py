"""XGBoost, under its own hyperparameter names."""

from typing import Any

import numpy as np
import xgboost

from foldwise.booster.conversion import from_xgboost
from foldwise.booster.settings import LOG_LOSSES
from foldwise.families.base import BOOSTED_SPACE, BoostedFamily, Job, Shape, link_of
from foldwise.inference.links import inverse_link
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.trees import TreePredictor

_OBJECTIVES = {
    "squared": "reg:squarederror",
    "absolute": "reg:absoluteerror",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
}


class XGBoost(BoostedFamily):
    share = 0.04
    histogram_keys = ("colsample_bytree", "max_bin")
    monotone_losses = ("log_loss", "squared", *LOG_LOSSES)
    space = BOOSTED_SPACE | {
        "features": "plain",
        "learning_rate": {"log": [0.02, 0.1]},
        "max_depth": {"int": [3, 9]},
        "min_child_weight": {"log": [0.01, 5]},
        "subsample": {"uniform": [0.6, 1]},
        "colsample_bytree": {"uniform": [0.5, 1]},
        "colsample_bylevel": {"uniform": [0.4, 1]},
        "reg_alpha": {"log": [0.001, 2]},
        "reg_lambda": {"log": [0.1, 10]},
        "gamma": 0.0,
        "max_bin": 256,
        "max_leaves": 0,
        "colsample_bynode": 1.0,
    }
    defaults = {
        "learning_rate": 0.05, "max_depth": 6, "min_child_weight": 1.0, "subsample": 0.85,
        "colsample_bytree": 0.8, "colsample_bylevel": 0.6, "reg_alpha": 0.001, "reg_lambda": 1.0,
    }  # fmt: skip
    starts = [{"max_depth": 3, "min_child_weight": 0.1, "learning_rate": 0.08}]

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        depth = settings["max_depth"] or 16
        leaves = min(2**depth, shape.rows / 10 + 2)
        tree = shape.rows * (depth * (0.4 * shape.features + 3) + 25) + leaves * shape.features * 400 + 40_000
        return 1e-9 * shape.outputs * tree

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        """No leaf may rest on one row. XGBoost counts a leaf's hessians, not its rows."""
        above_one_row = 1.1 if shape.is_regression else 0.26 if shape.outputs == 1 else 0.51
        least = {"min_child_weight": max(settings["min_child_weight"], above_one_row)}
        return least | super().adapt(settings, shape, allowance)

    def start(self, job: Job) -> XGBoostRun:
        return XGBoostRun(job)


class XGBoostRun:
    def __init__(self, job: Job) -> None:
        binning = {"max_bin": job.settings["max_bin"], "nthread": 1}

        def matrices() -> tuple[xgboost.DMatrix, xgboost.DMatrix]:
            train = xgboost.QuantileDMatrix(job.train, job.y, weight=job.weight, **binning)
            return train, xgboost.DMatrix(job.valid, np.zeros(len(job.valid)), nthread=1)

        self._train, self._valid = job.shared(("xgboost", job.settings["max_bin"], job.target), matrices)
        params = binning | _objective(job) | job.settings | {"seed": job.seed, "verbosity": 0}
        if job.monotone:
            params["monotone_constraints"] = job.monotone
        # Otherwise all boosters of a thread draw from one stream, whose state depends on what ran before.
        params["seed_per_iteration"] = True
        self._booster = xgboost.Booster(params, [self._train, self._valid])
        self._link = link_of(job)
        self._rounds = 0

    def grow(self, rounds: int) -> None:
        for number in range(self._rounds, self._rounds + rounds):
            self._booster.update(self._train, number)
        self._rounds += rounds

    def valid_prediction(self) -> np.ndarray:
        raw = self._booster.predict(self._valid, output_margin=True, strict_shape=True)
        return inverse_link(self._link, raw.astype(np.float64))

    def predictor(self) -> TreePredictor:
        return TreePredictor(from_xgboost(self._booster), self._link)


def _objective(job: Job) -> dict[str, Any]:
    if job.loss == "quantile":
        return {"objective": "reg:quantileerror", "quantile_alpha": job.task.quantile}
    if job.loss == "tweedie":
        return {"objective": "reg:tweedie", "tweedie_variance_power": job.task.power}
    if job.task.is_regression:
        return {"objective": _OBJECTIVES[job.loss]}
    if job.task.kind == "binary":
        return {"objective": "binary:logistic"}
    return {"objective": "multi:softprob", "num_class": job.task.width}


FAMILY = XGBoost()
