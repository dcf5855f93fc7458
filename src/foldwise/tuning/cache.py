"""The training rows of one worker, with each fold's features made once and shared by its trials."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldwise.core.params import FeatureParams
from foldwise.families.base import Job
from foldwise.features.rows import TrainingSet
from foldwise.features.views import VIEWS
from foldwise.inference.member import Hyperparameters
from foldwise.inference.recipe import Recipe
from foldwise.inference.target import TargetScale
from foldwise.tuning.target import fit_scale, training_loss

SEARCH_KEYS = ("features", "target", "max_rows", "rounds", "early_stopping")
_MOST_BYTES = 800_000_000


class Memo:
    """Makes each value once, while other threads that want it wait."""

    def __init__(self) -> None:
        self.values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        with self._locks.setdefault(key, threading.Lock()):
            value = self.values.pop(key, None)
            self.values[key] = value = make() if value is None else value  # the latest used comes last
            return value


@dataclass(frozen=True)
class Prepared:
    recipe: Recipe
    train: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None
    valid: np.ndarray
    monotone: tuple[int, ...]
    shared: Memo = field(default_factory=Memo)


class FoldCache:
    def __init__(self, training: TrainingSet, features: FeatureParams) -> None:
        self.training = training
        self._features = features
        self._prepared = Memo()

    def job(self, settings: Hyperparameters, fold: int | None, seed: int) -> tuple[Job, Recipe, TargetScale]:
        """One fit on a fold's training rows or, with no fold, on all of them."""
        data = self.prepared(settings, fold)
        task, target = self.training.rows.task, settings.get("target", "plain")
        scale = fit_scale(task, data.y, target)
        own = {name: value for name, value in settings.items() if name not in SEARCH_KEYS}
        job = Job(
            task, data.train, scale.apply(data.y), data.weight, data.valid, training_loss(task, target),
            data.monotone, own, seed, data.shared.get, target,
        )  # fmt: skip
        return job, data.recipe, scale

    def prepared(self, settings: Hyperparameters, fold: int | None) -> Prepared:
        key = (settings["features"], fold, settings.get("max_rows"))
        return self._prepared.get(key, lambda: self._prepare(*key))

    def _prepare(self, view: str, fold: int | None, max_rows: int | None) -> Prepared:
        self._make_room()
        every = self.training.rows
        if fold is None:
            rows, valid = every, every.matrix.take(np.arange(1))
        else:
            split = self.training.folds[fold]
            rows, valid = every.take(split.train), every.matrix.take(split.valid)
        rows = rows.sample(max_rows or len(rows))
        draft = VIEWS[view](rows, self._features)
        recipe = draft.recipe(f"{view}/{fold}/{max_rows}")
        # Learners raise the second class's probability, which may not be the positive one.
        signs = (
            -draft.monotone if every.task.kind == "binary" and every.task.positive == 0 else draft.monotone
        )
        monotone = tuple(signs.tolist()) if signs.any() else ()
        train = np.ascontiguousarray(draft.features, dtype=np.float32).T
        return Prepared(recipe, train, rows.y, rows.weight, recipe.apply(valid), monotone)

    def _make_room(self) -> None:
        """On a large table, forget the features used longest ago. Making them again gives the same ones."""
        held = 0
        for key, data in reversed(list(self._prepared.values.items())):
            held += data.train.nbytes + data.valid.nbytes
            if held > _MOST_BYTES:
                self._prepared.values.pop(key, None)
