"""Logistic and linear regression with an L2, L1 or elastic-net penalty, fitted by scikit-learn."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge, TweedieRegressor

from foldwise.booster.settings import LOG_LOSSES, Loss
from foldwise.families.base import Family, Job, Shape, link_of, with_every_class
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.linear import LinearPredictor

_REWEIGHTINGS = 15


class Linear(Family):
    """`alpha` weighs the penalty against the summed loss, so it is 1 / C. `l1_ratio` 0 is L2, and 1 is L1."""

    share = 0.06
    least_trials = 4
    monotone_losses = get_args(Loss)
    space = {
        "features": ["scaled", "polynomial", "squashed"],
        "target": ["plain", "log"],
        "alpha": {"log": [0.03, 300]},
        "l1_ratio": [0.0, 0.5, 1.0],
    }
    defaults = {"alpha": 1.0}
    starts = [
        {"features": "polynomial", "alpha": 5.0},
        {"features": "squashed", "alpha": 3.0, "l1_ratio": 1.0, "target": "log"},
        {"features": "polynomial", "alpha": 10.0, "l1_ratio": 0.5, "target": "log"},
    ]

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        passes = 250 if settings["l1_ratio"] else 30
        return 5e-3 + 1e-9 * shape.rows * (shape.features + 10) * shape.outputs * passes

    def fit(self, job: Job) -> LinearPredictor:
        """A monotone feature whose coefficient has the wrong sign is left out, and the rest fitted again."""
        signs = np.array(job.monotone or np.zeros(job.train.shape[1]))
        while True:
            model = _fit(job, job.settings["alpha"], job.settings["l1_ratio"])
            coefficients = np.atleast_2d(model.coef_).T.astype(np.float64)
            coefficients[(signs != 0) & ~job.train.any(axis=0)] = 0
            agreement = coefficients[:, 0] * signs
            if agreement.min() >= 0:
                return LinearPredictor(
                    coefficients, np.atleast_1d(model.intercept_).astype(np.float64), link_of(job)
                )
            job = replace(job, train=job.train * (np.arange(len(signs)) != agreement.argmin()))


def _fit(job: Job, alpha: float, l1_ratio: float) -> Any:
    features, y, weight = with_every_class(job)
    if job.loss == "log_loss":
        return _logistic(alpha, l1_ratio, job.seed).fit(features, y, weight)
    if job.loss in LOG_LOSSES:
        return TweedieRegressor(power=job.task.power, link="log", alpha=alpha / len(y)).fit(
            features, y, weight
        )
    return _least_squares(job, alpha, l1_ratio)


def _logistic(alpha: float, l1_ratio: float, seed: int) -> LogisticRegression:
    solver = {"solver": "saga", "tol": 3e-3, "max_iter": 30} if l1_ratio else {"solver": "lbfgs"}
    return LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, random_state=seed, **solver)


def _least_squares(job: Job, alpha: float, l1_ratio: float) -> Any:
    """Reweighting the rows by their errors turns least squares into absolute or quantile regression."""
    features = job.train.astype(np.float64)
    weight = np.ones(len(job.y)) if job.weight is None else job.weight
    lasso = ElasticNet(alpha / len(job.y), l1_ratio=l1_ratio, precompute=True, tol=1e-3, max_iter=200)
    model = (lasso if l1_ratio else Ridge(alpha)).fit(features, job.y, weight)
    quantile = job.task.quantile if job.loss == "quantile" else 0.5
    for _ in range(0 if job.loss == "squared" else _REWEIGHTINGS):
        error = job.y - model.predict(features)
        pull = np.where(error > 0, quantile, 1 - quantile) / np.maximum(np.abs(error), 0.01)
        model.fit(features, job.y, weight * pull)
    return model


FAMILY = Linear()
