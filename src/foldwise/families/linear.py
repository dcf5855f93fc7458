"""Logistic and linear regression with an L2, L1 or elastic-net penalty, fitted by scikit-learn."""

from typing import Any

import numpy as np
from sklearn.linear_model import ElasticNet, LogisticRegression, PoissonRegressor, Ridge

from foldwise.families.base import Family, Job, Shape, link_of, with_every_class
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.linear import LinearPredictor

_REWEIGHTINGS = 15


class Linear(Family):
    """`alpha` weighs the penalty against the summed loss, so it is 1 / C. `l1_ratio` 0 is L2, and 1 is L1."""

    share = 0.06
    least_trials = 4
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
        features, y, weight = with_every_class(job)
        alpha, l1_ratio = job.settings["alpha"], job.settings["l1_ratio"]
        if job.loss == "log_loss":
            model = _logistic(alpha, l1_ratio, job.seed).fit(features, y, weight)
        elif job.loss == "poisson":
            model = PoissonRegressor(alpha=alpha / len(y)).fit(features, y, weight)
        else:
            model = _least_squares(job, alpha, l1_ratio)
        coefficients = np.atleast_2d(model.coef_).T.astype(np.float64)
        return LinearPredictor(coefficients, np.atleast_1d(model.intercept_).astype(np.float64), link_of(job))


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
