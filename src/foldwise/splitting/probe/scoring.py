"""A quick model's scores on a sample of the rows, under a random split and under a safe one."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.seeds import generator
from foldwise.core.task import Task
from foldwise.inference.links import inverse_link
from foldwise.schema.table import Table
from foldwise.splitting.design import Design, as_times
from foldwise.splitting.folds import expanding_folds, inner_folds
from foldwise.splitting.groups import describing_columns, numbered
from foldwise.splitting.plan import Fold

_SAMPLE_ROWS, _FEWEST_ROWS = 6000, 40
_MOST_COLUMNS, _MOST_CLASSES = 60, 8
_FOLDS, _STEPS, _ROUNDS_PER_STEP = 3, 6, 10
_GROUP_ERRORS, _TIME_ERRORS = 2.5, 3.0  # standard errors; time compares two fits, which differ by luck too
_RETURNING = 0.02  # the share of a period's rows whose group has earlier ones, that can be neglected
_LEAST_DROP = 0.01  # of the target's variance: a nearly perfect model has nothing to flatter
_LEAKY_SHARE, _MOST_LEAKS = 0.9, 3
_LINKS = {"regression": "identity", "binary": "logit", "multiclass": "softmax"}


@dataclass(frozen=True)
class Scores:
    metric: str
    random: float
    safe: float
    gain: float  # the share of the safe split's squared error that the random split hides
    is_clear: bool  # beyond chance, and large enough to see in the score


def score_groups(
    table: Table, design: Design, rows: np.ndarray, key: tuple[str, ...], seed: int
) -> Scores | None:
    """Under the random split, the model also remembers the errors that it made on each group's other rows."""
    sample = _Sample.draw(table, design, rows, key, seed, rows_per_group=25)
    folds = inner_folds(sample.groups, None, 0, seed, _FOLDS) if sample else []
    if sample is None or len(folds) < 2:
        return None
    sample, safe = sample.without_leaks(folds)
    return sample.compare(safe + sample.remembered(sample.truth - safe), safe, _GROUP_ERRORS)


def score_time(table: Table, design: Design, rows: np.ndarray, seed: int) -> Scores | None:
    """The later half of the rows is scored, by models of the past and by models of as many random rows."""
    sample = _Sample.draw(table, design, rows, (str(design.time),), seed, rows_per_group=_SAMPLE_ROWS // 50)
    if sample is None or sample.times is None:
        return None
    rng = generator(seed, "probe folds")
    past = expanding_folds(np.arange(len(sample.y)), sample.times, 0, 2 * _FOLDS - 1, rng)[-_FOLDS:]
    mixed = inner_folds(sample.groups, None, 0, seed, _FOLDS)
    if any(
        np.isin(sample.groups[fold.valid], sample.groups[fold.train]).mean() > _RETURNING for fold in past
    ):
        # Each period is then scored in parts, so that neither kind of model knows a scored row's group.
        pairs = product(past, mixed)
        past = [Fold(np.intersect1d(a.train, b.train), np.intersect1d(a.valid, b.valid)) for a, b in pairs]
        past = [fold for fold in past if len(fold.train) and len(fold.valid)]
    if not (past and mixed):
        return None
    size = int(np.mean([len(fold.train) for fold in past]))
    sample, safe = sample.without_leaks(past)
    random, _ = sample.cross_predict([Fold(rng.permutation(fold.train)[:size], fold.valid) for fold in mixed])
    return sample.compare(random, safe, _TIME_ERRORS)


@dataclass(frozen=True)
class _Sample:
    task: Task
    X: np.ndarray  # (rows, columns); the first `fixed` columns are those under test
    fixed: int
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    times: np.ndarray | None
    seed: int

    @classmethod
    def draw(
        cls,
        table: Table,
        design: Design,
        rows: np.ndarray,
        key: tuple[str, ...],
        seed: int,
        rows_per_group: int,
    ) -> _Sample | None:
        is_regression = table.schema.task == "regression"
        rows = _whole_groups(design, rows, is_regression, rows_per_group, generator(seed, "probe rows"))
        if len(rows) < _FEWEST_ROWS:
            return None
        task, y = _simple_target(design.y[rows], is_regression)
        frame, usable = table.frame.iloc[rows], {column.name for column in describing_columns(table.schema)}
        usable.discard(design.group or "")
        fixed = [line for name in key if name in usable for line in _as_inputs(frame[name])]
        others = [
            line for name in frame if name in usable and name not in key for line in _as_inputs(frame[name])
        ]
        if np.ptp(y) == 0:
            return None
        X = np.column_stack([*fixed, *_most_related(others, y, task), np.zeros(len(y))]).astype(np.float32)
        times = None if design.times is None else design.times[rows]
        return cls(task, X, len(fixed), y, design.weight[rows], numbered(design.groups[rows]), times, seed)

    @property
    def truth(self) -> np.ndarray:
        """The target in the shape of a prediction, (rows, width)."""
        y = self.y[:, None]
        return y if self.task.is_regression else (y == np.arange(self.task.width)).astype(np.float64)

    @property
    def variance(self) -> float:
        return float(np.average(self.losses(np.average(self.truth, 0, self.weight)), weights=self.weight))

    def losses(self, prediction: np.ndarray) -> np.ndarray:
        return np.square(self.truth - prediction).sum(axis=-1)

    def cross_predict(self, folds: list[Fold]) -> tuple[np.ndarray, np.ndarray]:
        """The predictions at the best round count, NaN for unscored rows, and each column's gain."""
        from foldwise.booster.binning import bin_columns
        from foldwise.booster.boosting import Boosting
        from foldwise.booster.settings import Settings

        settings = Settings(
            "squared" if self.task.is_regression else "log_loss",
            learning_rate=0.15,
            max_leaves=12,
            min_samples_leaf=10,
            l2_regularization=3.0,
            shared_trees=self.task.width > 2,
        )
        steps, gains = np.full((_STEPS, *self.truth.shape), np.nan), np.zeros(self.X.shape[1])
        for fold in folds:
            learning = bin_columns(self.X[fold.train]), self.y[fold.train], self.weight[fold.train]
            boosting = Boosting(*learning, settings, len(self.task.classes), self.X[fold.valid])
            for step in steps:
                boosting.grow(_ROUNDS_PER_STEP)
                step[fold.valid] = inverse_link(_LINKS[self.task.kind], boosting.valid_raw)
            gains += boosting.gains
        return steps[np.nansum(self.losses(steps) * self.weight, axis=1).argmin()], gains

    def without_leaks(self, folds: list[Fold]) -> tuple[_Sample, np.ndarray]:
        """The sample and its predictions, less any column that gives the target away by itself."""
        sample, (prediction, gains) = self, self.cross_predict(folds)
        for _ in range(_MOST_LEAKS):
            is_perfect = np.nanmean(self.losses(prediction)) < (1 - _LEAKY_SHARE) * self.variance
            if not (is_perfect and gains[self.fixed :].max() > _LEAKY_SHARE * gains.sum()):
                break
            sample = replace(sample, X=np.where(gains == gains.max(), np.float32(0), sample.X))
            prediction, gains = sample.cross_predict(folds)
        return sample, prediction

    def remembered(self, errors: np.ndarray) -> np.ndarray:
        """Each row's error as its group's rows in other random folds foretell it, shrunk towards 0."""

        def totals(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.column_stack([np.bincount(keys, line)[keys] for line in values.T])

        errors = errors - errors.mean(axis=0)
        part = self.groups * 5 + generator(self.seed, "probe parts").integers(5, size=len(errors))
        counted = np.column_stack([errors, np.ones(len(errors))])
        sums, mates = np.hsplit(totals(self.groups, counted) - totals(part, counted), [-1])
        spread = (mates * errors**2).sum()
        correlation = np.clip((errors * sums).sum() / spread, 0, 0.99) if spread else 0.0
        return sums * correlation / (1 + (mates - 1) * correlation)

    def compare(self, random: np.ndarray, safe: np.ndarray, standard_errors: float) -> Scores:
        rows = ~np.isnan(safe[:, 0] + random[:, 0])
        weight = self.weight[rows] / self.weight[rows].sum()
        drops = weight * (self.losses(safe) - self.losses(random))[rows]
        drop, error = float(drops.sum()), float((weight * self.losses(safe)[rows]).sum())
        noise = np.sqrt(np.square(np.bincount(self.groups[rows], drops - weight * drop)).sum())
        is_clear = drop > max(standard_errors * noise, _LEAST_DROP * self.variance)
        name = "r2" if self.task.is_regression else "roc_auc"
        scores = [metrics.score(name, self.task, self.y[rows], each[rows], weight) for each in (random, safe)]
        return Scores(metrics.METRICS[name].title, scores[0], scores[1], drop / (error or 1), bool(is_clear))


def _whole_groups(
    design: Design, rows: np.ndarray, is_regression: bool, rows_per_group: int, rng: np.random.Generator
) -> np.ndarray:
    """Random groups, up to the sample's size. Those with a rare class are likelier to be drawn."""
    rows = rng.permutation(rows)
    if len(rows) <= _SAMPLE_ROWS:
        return rows
    group = numbered(design.groups[rows])
    commonness = np.ones(group.max() + 1)
    if not is_regression:
        labels = design.y[rows].astype(np.intp)
        np.minimum.at(commonness, group, np.sqrt(np.bincount(labels) / len(rows))[labels])
    turn = (rng.random(len(commonness)) * commonness)[group]
    is_kept = pd.Series(group).groupby(group).cumcount().to_numpy() < rows_per_group
    return rows[is_kept][np.argsort(turn[is_kept], kind="stable")[:_SAMPLE_ROWS]]


def _simple_target(y: np.ndarray, is_regression: bool) -> tuple[Task, np.ndarray]:
    """Numbers without their outliers and in a safe unit, or the commonest classes with the rest as one."""
    if is_regression:
        y = y.clip(*np.quantile(y, [0.01, 0.99]))
        return Task("regression"), (y - y.min()) / (np.ptp(y) or 1)
    _, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
    labels = np.argsort(np.argsort(-counts, kind="stable"))[labels].clip(max=_MOST_CLASSES - 1)
    classes = tuple(range(labels.max() + 1))
    return Task("binary" if len(classes) == 2 else "multiclass", classes), labels.astype(np.float64)


def _as_inputs(column: pd.Series) -> list[np.ndarray]:
    """Trees need only the order of a column's values. A date also gives its place in the calendar."""
    codes = pd.factorize(column, sort=True)[0]
    lines = [np.where(codes < 0, np.nan, codes)]
    if column.dtype.kind == "M":
        lines += [as_times(getattr(column.dt, part)) for part in ("day_of_year", "day_of_week", "hour")]
    return lines


def _most_related(lines: list[np.ndarray], y: np.ndarray, task: Task) -> list[np.ndarray]:
    if len(lines) <= _MOST_COLUMNS:
        return lines
    signal = y if task.is_regression else y == 0
    strength = [
        abs(np.cov(np.nan_to_num(line), signal)[0, 1]) / (np.nan_to_num(line).std() or 1) for line in lines
    ]
    return [lines[at] for at in np.argsort(strength, kind="stable")[-_MOST_COLUMNS:]]
