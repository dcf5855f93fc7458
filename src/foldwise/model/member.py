"""A model's members, and their weighted average."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.archive import stored
from foldwise.families.base import Hyperparameters
from foldwise.features.coding import Coded
from foldwise.tuning.target import Correction
from foldwise.tuning.trial import Fit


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
    whole: Fit | None = None  # on all the training rows; it counts as much as the folds' together

    def shares(self) -> list[tuple[Fit, float]]:
        groups = [self.fits] if self.whole is None else [self.fits, [self.whole]]
        return [(fit, 1 / len(group) / len(groups)) for group in groups for fit in group]

    @property
    def name(self) -> str:
        return f"{self.family}-{self.number}"


def blend(members: list[Member], coded: Coded, fold: int | None = None) -> np.ndarray:
    """Uncalibrated (rows, width) predictions; with a fold, by that fold's fits alone."""
    by_recipe: dict[str, list[tuple[Member, Fit, float]]] = {}
    for member in members:
        for fit, share in member.shares() if fold is None else [(member.fits[fold], 1)]:
            by_recipe.setdefault(fit.recipe.key, []).append((member, fit, member.weight * share))
    total = np.zeros(1)
    for users in by_recipe.values():
        features = users[0][1].recipe.apply(coded)
        for member, fit, weight in users:
            total = total + weight * member.correction.apply(fit.predict(features))
    return total
