"""LightGBM, under its own hyperparameter names."""

from math import log2
from typing import Any

import lightgbm
import numpy as np

from foldwise.booster.conversion import from_lightgbm
from foldwise.booster.settings import LOG_LOSSES
from foldwise.families.base import BOOSTED_SPACE, BoostedFamily, Job, Shape, link_of
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.trees import TreePredictor

_OBJECTIVES = {"squared": "l2", "absolute": "l1"}
_FIXED = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1, "metric": "none"}


class LightGBM(BoostedFamily):
    share = 0.07
    histogram_keys = ("feature_fraction", "max_bin")
    monotone_losses = ("log_loss", "squared", *LOG_LOSSES)
    space = BOOSTED_SPACE | {
        "features": "plain",
        "learning_rate": {"log": [0.02, 0.1]},
        "num_leaves": {"log_int": [4, 128]},
        "min_data_in_leaf": {"log_int": [2, 60]},
        "feature_fraction": {"uniform": [0.3, 1]},
        "bagging_fraction": {"uniform": [0.7, 1]},
        "lambda_l1": {"log": [0.001, 1]},
        "lambda_l2": {"log": [0.01, 10]},
        "extra_trees": [False, True],
        "max_depth": -1,
        "max_bin": 255,
        "min_gain_to_split": 0.0,
        "min_sum_hessian_in_leaf": 0.001,
        "feature_fraction_bynode": 1.0,
        "path_smooth": 0.0,
    }
    defaults = {
        "learning_rate": 0.05, "num_leaves": 24, "min_data_in_leaf": 20, "feature_fraction": 0.6,
        "bagging_fraction": 0.85, "lambda_l1": 0.001, "lambda_l2": 1.0,
    }  # fmt: skip
    starts = [{"extra_trees": True, "num_leaves": 48, "min_data_in_leaf": 4, "feature_fraction": 0.8}]

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        features = shape.features * settings["feature_fraction"]
        leaves = min(settings["num_leaves"], shape.rows / max(settings["min_data_in_leaf"], 1) + 2)
        tree = shape.rows * (log2(leaves) * (0.4 * features + 4) + 15) + leaves * (features * 1000 + 3000)
        return 1e-9 * shape.outputs * tree

    def start(self, job: Job) -> LightGBMRun:
        return LightGBMRun(job)


class LightGBMRun:
    def __init__(self, job: Job) -> None:
        binning = _FIXED | {"max_bin": job.settings["max_bin"], "feature_pre_filter": False, "data_seed": 0}

        def datasets() -> tuple[lightgbm.Dataset, lightgbm.Dataset]:
            train = lightgbm.Dataset(job.train, job.y, weight=job.weight, params=binning).construct()
            return train, train.create_valid(job.valid, np.zeros(len(job.valid)), params=binning).construct()

        train, valid = job.shared(("lightgbm", job.settings["max_bin"], job.target), datasets)
        params = binning | _objective(job) | job.settings | {"seed": job.seed, "bagging_freq": 1}
        if job.monotone:
            params["monotone_constraints"] = list(job.monotone)
        self._booster = lightgbm.Booster(params, train).add_valid(valid, "valid")
        self._link = link_of(job)

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self._booster.update()

    def valid_prediction(self) -> np.ndarray:
        seen = []

        # Only a custom metric is shown the running predictions, which cost nothing to read.
        def peek(prediction: np.ndarray, _: lightgbm.Dataset) -> tuple[str, float, bool]:
            seen.append(prediction.reshape(len(prediction), -1).copy())
            return "peek", 0.0, False

        self._booster.eval_valid(peek)
        return np.hstack([1 - seen[0], seen[0]]) if self._link == "logit" else seen[0]

    def predictor(self) -> TreePredictor:
        return TreePredictor(from_lightgbm(self._booster), self._link)


def _objective(job: Job) -> dict[str, Any]:
    if job.task.is_regression:
        power = {"tweedie_variance_power": job.task.power} if job.loss == "tweedie" else {}
        return {"objective": _OBJECTIVES.get(job.loss, job.loss), "alpha": job.task.quantile} | power
    if job.task.kind == "binary":
        return {"objective": "binary"}
    return {"objective": "multiclass", "num_class": job.task.width}


FAMILY = LightGBM()
