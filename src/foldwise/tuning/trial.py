"""What a search leaves behind."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.member import Hyperparameters
from foldwise.inference.target import Correction


@stored("curve")
@dataclass(frozen=True)
class Curve:
    """`metrics.loss` against boosting rounds. A learner without rounds has one point, at round 0."""

    rounds: list[int] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)


@stored("trial")
@dataclass(frozen=True)
class Trial:
    family: str
    number: int
    settings: Hyperparameters
    status: Literal["complete", "raced_out", "failed"]
    work: float = 0.0  # about the seconds of one fast core
    error: str | None = None
    pilot_loss: float | None = None  # `metrics.loss` on the first folds, which is all that racing sees
    curve: Curve = field(default_factory=Curve)  # on those folds
    hit_round_limit: bool = False  # early stopping never fired
    out_of_bag_loss: float | None = None

    # The rest is for complete trials.
    loss: float | None = None  # out of fold, at the chosen checkpoint
    checkpoints: list[int] = field(default_factory=list)  # the round counts that were compared on all folds
    chosen: int = 0
    predictions: np.ndarray | None = None  # (checkpoints, scored rows, width), corrected
    correction: Correction = field(default_factory=Correction)

    @property
    def name(self) -> str:
        return f"{self.family}-{self.number}"

    @property
    def rounds(self) -> int:
        """The chosen number of boosting rounds, or 0."""
        return self.checkpoints[self.chosen] if self.checkpoints else 0

    @property
    def out_of_fold(self) -> np.ndarray:
        assert self.predictions is not None
        return self.predictions[self.chosen]


@stored("search")
@dataclass(frozen=True)
class Search:
    family: str
    trials: list[Trial] = field(default_factory=list)
    space: dict[str, Any] = field(default_factory=dict)  # as params.yaml would write it
    training_curve: Curve = field(default_factory=Curve)  # of the best trial, on rows that it learnt from
    starts: int = 0  # how many of the first trials were the family's own settings, not draws
    left_out: str | None = None  # why the family did not run
    timed_out: bool = False  # by search.max_seconds, so the result is not reproducible

    @property
    def complete(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "complete"]

    @property
    def best(self) -> Trial:
        return min(self.complete, key=lambda trial: trial.loss or 0.0)
