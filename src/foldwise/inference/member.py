"""A model's members, and their weighted average."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from foldwise.core.modules import import_all
from foldwise.core.stored import stored
from foldwise.inference.matrix import Matrix
from foldwise.inference.recipe import Recipe
from foldwise.inference.target import Correction, TargetScale

# Importing a step or a predictor marks its class as one that a saved Fit may hold.
import_all("foldwise.inference.steps")
import_all("foldwise.inference.predictors")

Hyperparameters = dict[str, Any]


@stored("member")
@dataclass(frozen=True)
class Member:
    """A trial with a weight."""

    family: str
    number: int
    settings: Hyperparameters
    rounds: int
    weight: float
    correction: Correction
    fits: list[Fit]  # one for each fold in turn, or a single refit
    whole: Fit | None = None  # on all the training rows
    whole_share: float = 0.5  # of the member's weight; the folds' fits share the rest

    def shares(self) -> list[tuple[Fit, float]]:
        if self.whole is None:
            return [(fit, 1 / len(self.fits)) for fit in self.fits]
        each = (1 - self.whole_share) / len(self.fits)
        return [*((fit, each) for fit in self.fits if each), (self.whole, self.whole_share)]

    @property
    def name(self) -> str:
        return f"{self.family}-{self.number}"


def blend(members: list[Member], matrix: Matrix, fold: int | None = None) -> np.ndarray:
    """Uncalibrated (rows, width) predictions; with a fold, by that fold's fits alone."""
    by_recipe: dict[str, list[tuple[Member, Fit, float]]] = {}
    for member in members:
        for fit, share in member.shares() if fold is None else [(member.fits[fold], 1)]:
            by_recipe.setdefault(fit.recipe.key, []).append((member, fit, member.weight * share))
    total = np.zeros(1)
    for users in by_recipe.values():
        features = users[0][1].recipe.apply(matrix)
        for member, fit, weight in users:
            total = total + weight * member.correction.apply(
                fit.predict(features) * matrix.scales(fit.recipe.scale)
            )
    return total


class Predictor(Protocol):
    """A fitted learner as a `@stored` dataclass."""

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Float64 (rows, width): every class's probability, or one value."""


@stored("fit")
@dataclass(frozen=True)
class Fit:
    """A learner fitted once, on one fold or on all training rows."""

    recipe: Recipe
    predictor: Predictor
    scale: TargetScale

    @property
    def holds_rows(self) -> bool:
        parts = [*self.recipe.encoders, *self.recipe.transforms, self.predictor]
        return any(getattr(part, "holds_rows", False) for part in parts)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.scale.undo(self.predictor.predict(features))
