"""The training rows of one worker, with each fold's features made once and shared by its trials."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.core.params import FeatureParams
from foldwise.families.base import Job, Memo
from foldwise.features.rows import TrainingSet
from foldwise.features.views import VIEWS
from foldwise.inference.member import Hyperparameters
from foldwise.inference.recipe import Recipe
from foldwise.inference.target import TargetScale
from foldwise.splitting.folds import inner_folds
from foldwise.tuning.target import fit_scale, per_unit, training_loss

SEARCH_KEYS = ("features", "target", "max_rows", "rounds", "early_stopping")
_MOST_BYTES = 800_000_000


class FoldCache:
    def __init__(self, training: TrainingSet, features: FeatureParams, threads: int = 1) -> None:
        self.training = training
        self.shares_grown: dict[str, float] = {}  # of each last fit's rounds
        self.awaited = Counter[str]()  # by view, the last fits that have yet to start
        self._features, self._threads = features, threads
        self._prepared = Memo()

    def job(self, settings: Hyperparameters, fold: int | None, seed: int) -> tuple[Job, Recipe, TargetScale]:
        """One fit on a fold's training rows or, with no fold, on all of them."""
        recipe, job = self.prepared(settings, fold)
        target = settings.get("target", "plain")
        scale, loss = fit_scale(job.task, job.y, target, job.weight), training_loss(job.task, target)
        own = {name: value for name, value in settings.items() if name not in SEARCH_KEYS}
        job = replace(job, y=scale.apply(job.y), settings=own, loss=loss, seed=seed, target=target)
        if fold is None:  # what a learner makes of all the rows is too large to keep for the next
            job = replace(job, shared=Memo())
            self.awaited.subtract([settings["features"]])
            if not self.awaited[settings["features"]]:
                self._prepared.values.pop(_key(settings, fold), None)
        return job, recipe, scale

    def scales(self, fold: int | None) -> np.ndarray | float:
        """What a learner's (rows, width) predictions of a fold's scored rows are multiplied by."""
        rows = self.training.rows
        return (
            rows.scales[self.training.folds[fold].valid, None] if rows.has_scale and fold is not None else 1.0
        )

    def prepared(self, settings: Hyperparameters, fold: int | None) -> tuple[Recipe, Job]:
        """What all trials on this view and fold have in common."""
        key = _key(settings, fold)
        return self._prepared(key, lambda: self._prepare(*key))

    def _prepare(self, view: str, fold: int | None, max_rows: int | None) -> tuple[Recipe, Job]:
        self._make_room(0 if fold is None and self.training.is_sampled else _MOST_BYTES)
        every = self.training.rows
        if fold is None:
            # A copy, so that what the encoders cache on it is freed with it.
            rows, valid = replace(every), every.matrix.take(np.arange(1))
        else:
            split = self.training.folds[fold]
            rows, valid = every.take(split.train), every.matrix.take(split.valid)
        rows = per_unit(rows.sample(max_rows or len(rows)))
        draft = VIEWS[view](rows, self._features)
        recipe = draft.recipe(f"{view}/{fold}/{max_rows}")
        recipe = replace(recipe, scale=len(rows.encoder.inputs)) if every.has_scale else recipe
        # Learners raise the second class's probability, which may not be the positive one.
        signs = (
            -draft.monotone if every.task.kind == "binary" and every.task.positive == 0 else draft.monotone
        )
        monotone = tuple(signs.tolist()) if signs.any() else ()
        train = np.ascontiguousarray(draft.features, dtype=np.float32).T
        return recipe, Job(
            task=rows.task,
            train=train,
            y=rows.y,
            weight=rows.weight,
            valid=recipe.apply(valid),
            monotone=monotone,
            threads=self._threads,
            inner_folds=partial(inner_folds, rows.groups, rows.times, rows.gap, rows.seed),
        )

    def _make_room(self, most: int) -> None:
        """On a large table, forget the features used longest ago. Making them again gives the same ones."""
        held = 0
        for key, (_, job) in reversed(list(self._prepared.values.items())):
            held += job.train.nbytes + job.valid.nbytes
            if held > most:
                self._prepared.values.pop(key, None)


def _key(settings: Hyperparameters, fold: int | None) -> tuple[str, int | None, int | None]:
    return settings["features"], fold, settings.get("max_rows")
