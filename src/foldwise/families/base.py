"""What a family of learners provides. Each family is one module that defines `FAMILY`."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from foldwise.booster.settings import LOG_LOSSES, Loss
from foldwise.core.task import Task, TaskKind
from foldwise.inference.member import Hyperparameters, Predictor
from foldwise.splitting.plan import Fold

_MOST_COLUMNS = 400
_HIGHEST_RATE = 0.3


class BoostedPredictor(Predictor, Protocol):
    def first(self, rounds: int) -> BoostedPredictor: ...


@dataclass(frozen=True)
class Shape:
    """The size of one fit, from which work is estimated."""

    rows: int
    features: int
    outputs: int  # classes in a multiclass task, else 1
    is_regression: bool = False


class Memo:
    """Makes each value once, while other threads that want it wait."""

    def __init__(self) -> None:
        self.values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__(self, key: Hashable, make: Callable[[], Any]) -> Any:
        with self._locks.setdefault(key, threading.Lock()):
            value = self.values.pop(key, None)
            self.values[key] = value = make() if value is None else value  # the latest used comes last
            return value


@dataclass(kw_only=True)
class Job:
    """One fit. A regression target is standardised."""

    task: Task
    train: np.ndarray  # (rows, features), column-major float32
    y: np.ndarray  # (rows,); a rare class may be absent
    weight: np.ndarray | None  # (rows,)
    valid: np.ndarray  # (other rows, features): to predict, never to learn from
    inner_folds: Callable[..., list[Fold]]  # (count): folds of the rows that keep groups and time order
    monotone: tuple[int, ...] = ()  # for each feature, or empty
    threads: int = 1  # that a learner may use, if its result is the same on any number
    shared: Memo = field(default_factory=Memo)  # for what all trials on these features can share

    # The rest differs from trial to trial.
    settings: Hyperparameters = field(default_factory=dict)  # the family's own
    loss: Loss = "log_loss"
    seed: int = 0
    target: str = "plain"  # what `y` is, for a key of `shared`
    wants_out_of_bag: bool = False
    out_of_bag: np.ndarray | None = None  # a learner's own held-out predictions of the training rows


class Run(Protocol):
    """A booster in training."""

    def grow(self, rounds: int) -> None: ...

    def valid_prediction(self) -> np.ndarray: ...

    def predictor(self) -> BoostedPredictor: ...


class Family:
    """`space` holds every hyperparameter: a range, a list of choices, or a fixed value.

    The search itself acts on `features` (a name in `features.views.VIEWS`), `target`, `max_rows`, `rounds`
    and `early_stopping`, and keeps them out of a Job's settings.
    """

    space: ClassVar[dict[str, Any]]
    defaults: ClassVar[Hyperparameters] = {}  # the first trial
    starts: ClassVar[list[Hyperparameters]] = []  # the next trials, as changes to the defaults
    tasks: ClassVar[tuple[TaskKind, ...]] = ("binary", "multiclass", "regression")
    monotone_losses: ClassVar[tuple[Loss, ...]] = ()  # the losses under which it obeys monotone constraints
    share: ClassVar[float] = 0.15  # of the work that `search.effort` allows
    least_trials: ClassVar[int] = 2
    # How far a start may trail in the race. Starts differ on purpose, which an ensemble values beyond loss.
    start_margin: ClassVar[float] = 0.1

    def other_keys(self) -> list[str]:
        """Hyperparameters beyond `space` that params.yaml may set."""
        return []

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        """About the seconds that one fit takes on one fast core. A formula, so it is the same everywhere."""
        raise NotImplementedError

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        """Changes that bring one fit's work near the allowance. They never override params.yaml."""
        return {}

    def fit(self, job: Job) -> Predictor:
        raise NotImplementedError


class BoostedFamily(Family):
    """Grown round by round, so that the search can stop it early."""

    start_margin = 0.04
    histogram_keys: ClassVar[tuple[str, str] | None] = None  # for a tree's share of the columns, and for bins

    def start(self, job: Job) -> Run:
        raise NotImplementedError

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        raise NotImplementedError

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        likely_rounds = min(settings["rounds"], 15 / max(settings["learning_rate"], 1e-6))
        return likely_rounds * self.round_work(settings, shape)

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        """Histograms that stay in the cache on a wide table, and fewer, larger steps on a large one."""
        changes: Hyperparameters = {}
        if self.histogram_keys and shape.features > _MOST_COLUMNS:
            share, bins = self.histogram_keys
            changes = {share: round(settings[share] * _MOST_COLUMNS / shape.features, 3), bins: 64}
        rounds = int(np.clip(allowance / self.round_work(settings | changes, shape), 100, settings["rounds"]))
        least_rate = round(min(20 / rounds, 0.2), 3)
        return changes | {"rounds": rounds, "learning_rate": max(settings["learning_rate"], least_rate)}

    def refine(
        self, settings: Hyperparameters, rounds: int, was_cut_short: bool
    ) -> tuple[int, Hyperparameters]:
        """The rounds and settings for a few times a trial's work: more steps, or else smaller ones."""
        return 3 * rounds, settings | {
            "learning_rate": settings["learning_rate"] / (1 if was_cut_short else 3)
        }

    def lengthen(
        self, settings: Hyperparameters, shape: Shape, found: int, wanted: int, allowance: float
    ) -> tuple[int, Hyperparameters]:
        """The rounds and settings for more rows than the search `found` its rounds on.

        Where the `wanted` rounds are beyond the allowance, fewer and larger steps go as far.
        """
        rate = settings["learning_rate"]
        fewest = wanted * rate / max(rate, _HIGHEST_RATE)
        rounds = round(np.clip(allowance / self.round_work(settings, shape), min(fewest, found), wanted))
        return rounds or 1, settings | {
            "learning_rate": min(rate * wanted / (rounds or 1), max(rate, _HIGHEST_RATE))
        }


BOOSTED_SPACE = {
    "features": ["plain", "engineered"],
    "target": ["plain", "log", "poisson"],
    "rounds": 5000,
    "early_stopping": True,
}


def link_of(job: Job) -> str:
    if job.task.is_regression:
        return "log" if job.loss in LOG_LOSSES else "identity"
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
