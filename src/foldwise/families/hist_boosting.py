"""scikit-learn's histogram gradient boosting, under its own hyperparameter names."""

from math import log2

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from foldwise.booster.conversion import from_hist_boosting
from foldwise.booster.settings import LOG_LOSSES
from foldwise.families.base import BOOSTED_SPACE, BoostedFamily, Job, Shape, link_of, with_every_class
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.trees import TreePredictor

_LOSSES = {"squared": "squared_error", "absolute": "absolute_error", "tweedie": "poisson"}  # its nearest


class HistBoosting(BoostedFamily):
    share = 0.08
    monotone_losses = ("log_loss", "squared", *LOG_LOSSES)
    space = BOOSTED_SPACE | {
        "features": "plain",
        "learning_rate": {"log": [0.03, 0.15]},
        "max_leaf_nodes": {"log_int": [4, 128]},
        "min_samples_leaf": {"log_int": [2, 60]},
        "l2_regularization": {"log": [0.01, 10]},
        "max_features": {"uniform": [0.2, 1]},
        "max_depth": None,
        "max_bins": 255,
    }
    defaults = {
        "learning_rate": 0.06, "max_leaf_nodes": 24, "min_samples_leaf": 20, "l2_regularization": 1.0,
        "max_features": 0.5,
    }  # fmt: skip
    starts = [{"max_leaf_nodes": 6, "min_samples_leaf": 5, "learning_rate": 0.1}]

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        leaves = min(settings["max_leaf_nodes"] or shape.rows, shape.rows / settings["min_samples_leaf"] + 2)
        tree = shape.rows * log2(leaves) * (0.6 * shape.features + 25) + leaves * (shape.features + 20) * 2000
        return 1e-9 * shape.outputs * tree

    def start(self, job: Job) -> HistBoostingRun:
        return HistBoostingRun(job)


class HistBoostingRun:
    def __init__(self, job: Job) -> None:
        features, y, weight = with_every_class(job)
        # The library cannot bin a feature that is blank throughout.
        self._data = np.where(np.isnan(features).all(axis=0), np.float32(0), features), y, weight
        self._valid, self._link = job.valid, link_of(job)
        kind = HistGradientBoostingRegressor if job.task.is_regression else HistGradientBoostingClassifier
        self.estimator = kind(
            loss=_LOSSES.get(job.loss, job.loss), max_iter=0, warm_start=True, early_stopping=False,
            monotonic_cst=list(job.monotone) or None, random_state=job.seed,
            **job.settings | {"max_features": float(job.settings["max_features"])},
            **({"quantile": job.task.quantile} if job.loss == "quantile" else {}),
        )  # fmt: skip

    def grow(self, rounds: int) -> None:
        self.estimator.max_iter += rounds
        self.estimator.fit(*self._data)

    def valid_prediction(self) -> np.ndarray:
        return self.predictor().predict(self._valid)

    def predictor(self) -> TreePredictor:
        return TreePredictor(from_hist_boosting(self.estimator), self._link)


FAMILY = HistBoosting()
