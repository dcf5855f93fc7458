"""A Bayesian network classifier as plain data, and the discrete states that it counts."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.links import inverse_link
from foldwise.inference.steps.unsupervised import Gaussians
from foldwise.inference.tracing.traced import search_sorted, take

FEW_VALUES = 13  # the most that the `levels` view gives a category, its blank included


@stored("states")
@dataclass(frozen=True)
class States:
    """Each feature's bins. A blank takes the state after the last bin."""

    edges: list[np.ndarray]

    @classmethod
    def fit(cls, matrix: np.ndarray, bins: int) -> States:
        """A state for each value of a feature that has few; otherwise bins of equal counts."""
        edges = []
        for column in matrix.T:
            values = column[~np.isnan(column)].astype(np.float64)
            distinct = np.unique(values)
            cuts = np.arange(len(distinct) - 1)
            if len(distinct) > FEW_VALUES:
                quantiles = np.quantile(values, np.arange(1, bins) / bins, method="lower")
                cuts = np.unique(distinct.searchsorted(quantiles).clip(max=len(distinct) - 2))
            edges.append((distinct[cuts] + distinct[cuts + 1]) / 2)
        return cls(edges)

    @property
    def sizes(self) -> list[int]:
        return [len(edges) + 2 for edges in self.edges]

    def of(self, matrix: np.ndarray) -> np.ndarray:
        """(features, rows)"""
        pairs = zip(self.edges, matrix.T, strict=True)
        states = [np.where(np.isnan(x), len(edges) + 1, search_sorted(edges, x)) for edges, x in pairs]
        return np.stack(states) if states else np.empty((0, len(matrix)), np.intp)


@stored("normal features")
@dataclass(frozen=True)
class NormalFeatures:
    """Features that follow a normal distribution in each class. A blank counts as the mean."""

    features: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    classes: Gaussians

    def log_likelihood(self, matrix: np.ndarray) -> np.ndarray:
        scaled = (matrix[:, self.features] - self.centre) / self.scale
        return self.classes.log_joint(np.where(np.isnan(scaled), 0, scaled))


@stored("bayes predictor")
@dataclass(frozen=True)
class BayesPredictor:
    """Each feature depends on the class, and on at most one other feature."""

    states: States
    log_prior: np.ndarray
    parents: np.ndarray  # -1 for none
    tables: list[np.ndarray]  # log probabilities, (the parent's states or 1, states, classes)
    normal: NormalFeatures | None = None

    def predict(self, features: np.ndarray) -> np.ndarray:
        states, scores = self.states.of(features), np.tile(self.log_prior, (len(features), 1))
        for own, parent, table in zip(states, self.parents, self.tables, strict=True):
            both = own if parent < 0 else states[parent] * table.shape[1] + own
            scores += take(table.reshape(-1, table.shape[2]), both, axis=0)
        if self.normal is not None:
            scores += self.normal.log_likelihood(features)
        return inverse_link("softmax", scores)


def without_unseen(table: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Silence the states that training never saw. Smoothing alone would have them favour rare classes."""
    is_seen = np.bincount(states, minlength=table.shape[1]) > 0
    return np.ascontiguousarray(table * is_seen[:, None])
