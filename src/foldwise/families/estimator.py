"""Any scikit-learn estimator, named in params.yaml by its import path."""

from functools import cache
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from foldwise.core.errors import FoldwiseError
from foldwise.core.own_code import resolve
from foldwise.core.seeds import draw_by_weight
from foldwise.families.base import Family, Job, Shape
from foldwise.features import skops_file
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.estimator import EstimatorPredictor

_METHODS = ("predict_proba", "decision_function", "predict")


class Estimator(Family):
    least_trials = 4
    space = {"features": "scaled"}  # which has no blanks, so that any estimator takes it
    kind: Any

    def other_keys(self) -> list[str]:
        return list(self.kind().get_params())

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        """Nothing is known of the estimator, so this is about the work of a small forest."""
        return 0.05 + 1e-6 * shape.rows * shape.features

    def fit(self, job: Job) -> EstimatorPredictor:
        estimator = self.kind()
        seed = {"random_state": job.seed} if "random_state" in estimator.get_params() else {}
        estimator.set_params(**seed | job.settings)
        features = job.train.astype(np.float64, order="C")
        y = job.y.copy() if job.task.is_regression else job.y.astype(np.intp)
        if job.weight is None:
            estimator.fit(features, y)
        elif has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(features, y, sample_weight=job.weight.copy())
        else:
            rows = draw_by_weight(job.weight, len(y), np.random.default_rng(job.seed))
            estimator.fit(features[rows], y[rows])
        method = next(name for name in _METHODS if hasattr(estimator, name))
        saved = skops_file.dump(estimator)
        holds_rows = skops_file.holds_rows(saved, len(y), features)
        return EstimatorPredictor(np.frombuffer(saved, np.uint8), method, len(job.task.classes), holds_rows)


def family_of(path: str) -> Family:
    return _family_of(path, resolve(path, "the estimator"))  # a notebook may define the class again


@cache
def _family_of(path: str, found: Any) -> Family:
    _check_class(path, found)

    class Own(Estimator):
        kind = found
        tasks = ("regression",) if is_regressor(found()) else ("binary", "multiclass")

    return Own()


def _check_class(path: str, kind: Any) -> None:
    about = f"params.yaml: the estimator {path!r}"
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
        raise FoldwiseError(f"{about} is not a class that extends sklearn.base.BaseEstimator.")
    try:
        signature(kind).bind()
    except TypeError as error:
        raise FoldwiseError(f"{about} is {error}. Name a subclass of your own that supplies it.") from error
    if not (is_classifier(kind()) or is_regressor(kind())):
        raise FoldwiseError(f"{about} is neither a classifier nor a regressor. Name one that is.")
