"""Fitted learners as plain data. Predicting with these needs none of the libraries that fitted them."""

from dataclasses import dataclass

import numpy as np

from foldwise.booster.links import inverse_link
from foldwise.booster.trees import Trees
from foldwise.core.archive import stored
from foldwise.families.base import Job

stored("trees")(Trees)


@stored("tree predictor")
@dataclass(frozen=True)
class TreePredictor:
    trees: Trees
    link: str

    def predict(self, features: np.ndarray) -> np.ndarray:
        return inverse_link(self.link, self.trees.predict(features))

    def first(self, rounds: int) -> TreePredictor:
        return TreePredictor(self.trees.first(rounds), self.link)


@stored("linear predictor")
@dataclass(frozen=True)
class LinearPredictor:
    coefficients: np.ndarray  # (features, outputs)
    intercept: np.ndarray
    link: str

    def predict(self, features: np.ndarray) -> np.ndarray:
        return inverse_link(self.link, features.astype(np.float64) @ self.coefficients + self.intercept)


def link_of(job: Job) -> str:
    if job.task.is_regression:
        return "log" if job.loss == "poisson" else "identity"
    return "logit" if job.task.kind == "binary" else "softmax"


def with_every_class(job: Job) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The training rows, and a nearly weightless one for each absent class, so that it gets its column."""
    if job.task.is_regression:
        return job.train, job.y, job.weight
    y = job.y.astype(np.intp)
    absent = np.flatnonzero(np.bincount(y, job.weight, job.task.width) == 0)
    if not len(absent):
        return job.train, y, job.weight
    weight = np.append(np.ones(len(y)) if job.weight is None else job.weight, np.full(len(absent), 1e-3))
    return np.concatenate([job.train, job.train[np.zeros_like(absent)]]), np.append(y, absent), weight
