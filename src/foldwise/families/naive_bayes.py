"""Naive Bayes for mixed columns, fitted by scikit-learn."""

import numpy as np
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from foldwise.families.base import Family, Job, Shape, with_every_class
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.bayes import (
    FEW_VALUES,
    BayesPredictor,
    NormalFeatures,
    States,
    without_unseen,
)
from foldwise.inference.steps.unsupervised import Gaussians

_LEAST_VARIANCE = 1e-3  # of a standardised feature


class NaiveBayes(Family):
    """`alpha` is added to every count, so 1 is Laplace smoothing. Numbers are binned, or taken as normal."""

    share = 0.03
    least_trials = 4
    tasks = ("binary", "multiclass")
    space = {
        "features": "levels",
        "numbers": ["binned", "gaussian"],
        "bins": {"log_int": [3, 32]},
        "alpha": {"log": [0.05, 20]},
    }
    defaults = {"bins": 8, "alpha": 1.0}
    starts = [{"numbers": "gaussian"}, {"bins": 4, "alpha": 5.0}]

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        return 5e-3 + shape.features * (5e-4 + 1e-9 * shape.rows * (100 + 5 * shape.outputs))

    def fit(self, job: Job) -> BayesPredictor:
        features, y, weight = with_every_class(job)
        is_gaussian = job.settings["numbers"] == "gaussian"
        # With one bin, all that is counted of a number is whether it is blank.
        states = States.fit(features, 1 if is_gaussian else job.settings["bins"])
        seen = states.of(features)
        counted = CategoricalNB(alpha=job.settings["alpha"], min_categories=states.sizes)
        counted.fit(seen.T, y, weight)
        tables = [without_unseen(t.T[None], s) for t, s in zip(counted.feature_log_prob_, seen, strict=True)]
        normal = _fit_normal(features, y, weight) if is_gaussian else None
        return BayesPredictor(states, counted.class_log_prior_, np.full(len(tables), -1), tables, normal)


def _fit_normal(features: np.ndarray, y: np.ndarray, weight: np.ndarray | None) -> NormalFeatures | None:
    chosen = np.flatnonzero([len(np.unique(x[~np.isnan(x)])) > FEW_VALUES for x in features.T])
    if not len(chosen):
        return None
    numbers = features[:, chosen].astype(np.float64)
    centre, scale = np.nanmean(numbers, axis=0), np.nanstd(numbers, axis=0)
    model = GaussianNB(var_smoothing=_LEAST_VARIANCE).fit(
        np.nan_to_num((numbers - centre) / scale), y, weight
    )
    return NormalFeatures(
        chosen, centre, scale, Gaussians(np.ones(len(model.var_)), model.theta_, model.var_)
    )


FAMILY = NaiveBayes()
