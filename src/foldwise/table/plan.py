"""The Plan: which rows are test, and the folds of the rest."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.archive import stored


@stored("fold")
@dataclass(frozen=True)
class Fold:
    """Positions among the training rows: those that a model learns from, and those that score it."""

    train: np.ndarray
    valid: np.ndarray
    repeat: int = 0


@stored("plan")
@dataclass(frozen=True)
class Plan:
    """Rows without a target, or in the gap before the test period, are on neither side."""

    train: np.ndarray  # rows of the table
    test: np.ndarray
    folds: list[Fold]
    units: np.ndarray  # for each row of the table; a group, or rows with equal features, share a number
    times: np.ndarray | None = None  # for each row of the table, with split.time
    gap: float = 0.0
