"""Coded rows with their targets: what recipes and learners are fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.core.seeds import generator
from foldwise.core.stored import stored
from foldwise.core.task import Task
from foldwise.inference.matrix import Matrix, MatrixEncoder
from foldwise.splitting.folds import inner_folds
from foldwise.splitting.plan import Fold

_MAX_SIGNALS = 8


@stored("rows")
@dataclass(frozen=True)
class Rows:
    encoder: MatrixEncoder
    task: Task
    matrix: Matrix
    y: np.ndarray
    weight: np.ndarray | None  # averages 1 over the training rows
    groups: np.ndarray  # these three are the Plan's
    times: np.ndarray | None = None
    gap: float = 0.0
    seed: int = 0
    has_scale: bool = False  # the matrix's last line is what each prediction is a multiple of

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Rows:
        return replace(
            self,
            matrix=self.matrix.take(rows),
            y=self.y[rows],
            weight=pick(self.weight, rows),
            groups=self.groups[rows],
            times=pick(self.times, rows),
        )

    def sample(self, size: int) -> Rows:
        return self if len(self) <= size else self.take(self.sample_positions(size))

    def sample_positions(self, size: int) -> np.ndarray:
        """About `size` rows, in order, among them one of every class."""
        chosen = generator(self.seed, "sample").permutation(len(self))[:size]
        firsts = chosen if self.task.is_regression else np.unique(self.y, return_index=True)[1]
        return np.union1d(chosen, firsts).astype(np.intp)

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached_property
    def scales(self) -> np.ndarray:
        """Each row's scale over the usual one."""
        return np.ones(len(self)) * np.ravel(self.matrix.scales(-1 if self.has_scale else None))

    @cached_property
    def inner_folds(self) -> list[Fold]:
        return inner_folds(self.groups, self.times, self.gap, self.seed)

    @cached_property
    def signals(self) -> np.ndarray:
        """The target as a few centred lines of numbers, (signals, rows), for encoders to average."""
        classes = self.task.width
        if self.task.is_regression:
            lines = self.y[None]
        elif classes == 2:
            lines = (self.y == self.task.positive)[None]
        elif classes <= _MAX_SIGNALS:
            lines = self.y == np.arange(classes)[:, None]
        else:
            lines = generator("mixes").normal(size=(_MAX_SIGNALS, classes))[:, self.y.astype(np.intp)]
        centred = lines - (lines * self.weights).sum(axis=1, keepdims=True) / (self.weights.sum() or 1)
        return centred / (centred.std() or 1)

    @property
    def signal_names(self) -> list[str]:
        if self.task.width <= 2:
            return ["target"]
        if self.task.width <= _MAX_SIGNALS:
            return [f"share of {label}" for label in self.task.classes]
        return [f"class mix {number + 1}" for number in range(_MAX_SIGNALS)]


@stored("training set")
@dataclass(frozen=True)
class TrainingSet:
    """Out-of-fold arrays follow `scored`: each fold's rows in turn, so once for each repeat, or never."""

    rows: Rows
    folds: list[Fold]
    has_group_column: bool = False
    is_sampled: bool = False  # the folds hold only a sample of the rows

    @cached_property
    def scored(self) -> np.ndarray:
        return np.concatenate([fold.valid for fold in self.folds])

    @property
    def is_large(self) -> bool:
        """Whether a choice among a few round counts has no luck left in it."""
        return len(self.scored) * self.rows.task.width > 40_000

    def truth(self, folds: list[int] | None = None) -> tuple[np.ndarray, np.ndarray | None]:
        """The targets and weights of the rows that these folds score; by default, all folds."""
        rows = self.scored if folds is None else np.concatenate([self.folds[fold].valid for fold in folds])
        return self.rows.y[rows], pick(self.rows.weight, rows)


def pick(optional: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if optional is None else optional[rows]
