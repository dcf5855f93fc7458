"""Permutation importance: how much the loss rises when a column's values are dealt out to other rows."""

import numpy as np

from foldwise.core import metrics
from foldwise.core.seeds import generator
from foldwise.core.task import Task
from foldwise.inspection.correlation import correlated_groups
from foldwise.inspection.perturbation import Perturbation, Perturber, Swap
from foldwise.inspection.results import ColumnImportance, GroupImportance, Importance

MOST_COLUMNS = 60  # measured one by one
_USUAL_REPEATS = 5
_FEWEST_ROWS, _MOST_ROWS = 60, 5000  # in one repeat
_SCREENS, _BLOCKS = 3, 100
_FEWEST_SCREENED, _MOST_SCREENED = 16, 300


def importance_metric(task: Task) -> str:
    """A rank or label metric moves in steps, and R² depends on the sample, so a smooth one stands in."""
    if metrics.describe(task.metric, task).kind != "smooth":
        return "rmse" if task.is_regression else "log_loss"
    return "rmse" if task.metric == "r2" else task.metric


def permutation_importance(perturber: Perturber, repeats: int, work: float) -> Importance:
    """`work` bounds the seconds that the usual number of repeats takes."""
    names, rest = list(perturber.columns), list[str]()
    if len(names) > MOST_COLUMNS:
        names, rest = _screen(perturber, 0.3 * work)
        work *= 0.7
    groups = correlated_groups(perturber.rows, names)
    sets = [*([name] for name in names), *groups, *([rest] if rest else [])]
    size = int(np.clip(work / perturber.work / (len(sets) + 1) / _USUAL_REPEATS, _FEWEST_ROWS, _MOST_ROWS))
    batches = np.array_split(np.arange(repeats), -(-repeats // _USUAL_REPEATS))
    rises = np.concatenate([_rises(perturber, sets, size, batch.tolist()) for batch in batches]).T
    columns = [
        ColumnImportance(name, *_summary(each), True) for name, each in zip(names, rises, strict=False)
    ]
    columns += [ColumnImportance(name, *_summary(rises[-1] / len(rest)), False) for name in rest]
    together = zip(groups, rises[len(names) :], strict=False)
    return Importance(
        metric=importance_metric(perturber.rows.task),
        repeats=repeats,
        rows=min(size, len(perturber.rows)),
        columns=sorted(columns, key=lambda each: (not each.measured, -each.importance)),
        groups=sorted(
            (GroupImportance(group, *_summary(each)) for group, each in together), key=lambda g: -g.importance
        ),
    )


def _summary(rises: np.ndarray) -> tuple[float, float]:
    rises = np.nan_to_num(rises)
    return float(rises.mean()), float(rises.std(ddof=len(rises) > 1))


def _rises(perturber: Perturber, sets: list[list[str]], size: int, repeats: list[int]) -> np.ndarray:
    """(repeats, sets). A repeat has its own rows, so the spread holds the luck of the sample too."""
    task, perturbations, weights = perturber.rows.task, [], []
    for repeat in repeats:
        rng = generator(perturber.rows.seed, "importance", repeat)
        rows, weight = _sample(perturber, size, rng)
        donors = rng.choice(len(perturber.rows), len(rows), replace=False)
        perturbations.append(
            Perturbation(rows, [Swap(perturber.inputs_of(each), rng.permutation(donors)) for each in sets])
        )
        weights.append(weight)
    name = importance_metric(task)
    losses = np.array(
        [
            [
                metrics.score(name, task, perturber.rows.y[perturbation.rows], each, weight)
                for each in predictions
            ]
            for perturbation, predictions, weight in zip(
                perturbations, perturber.predict(perturbations), weights, strict=True
            )
        ]
    )
    return losses[:, 1:] - losses[:, :1]


def _sample(perturber: Perturber, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rows, favouring heavy ones and rare classes, and the weights that undo the favour."""
    rows = perturber.rows
    if len(rows) <= size:
        return np.arange(len(rows)), rows.weights
    favour = rows.weights
    if not rows.task.is_regression:
        classes = rows.y.astype(np.intp)
        favour = favour / np.sqrt(np.bincount(classes, favour))[classes]
    chance = np.minimum(size * favour / favour.sum(), 1)
    drawn = np.flatnonzero(rng.random(len(rows)) < chance)
    return drawn, rows.weights[drawn] / chance[drawn]


def _screen(perturber: Perturber, work: float) -> tuple[list[str], list[str]]:
    """The columns that move the predictions most, and the rest.

    Columns are shuffled in blocks, dealt anew for each screen. One that matters moves every block it is in.
    """
    names = np.array(list(perturber.columns), dtype=object)
    blocks = min(_BLOCKS, len(names))
    screens = _SCREENS if len(names) <= 20 * blocks else 2 * _SCREENS
    size = int(np.clip(work / perturber.work / blocks / screens, _FEWEST_SCREENED, _MOST_SCREENED))
    rng, perturbations = generator(perturber.rows.seed, "screen"), []
    dealt = [rng.permutation(len(names)) % blocks for _ in range(screens)]
    for block_of in dealt:
        rows, _ = _sample(perturber, size, rng)
        swaps = [
            Swap(
                perturber.inputs_of(names[block_of == block].tolist()),
                rng.integers(len(perturber.rows), size=len(rows)),
            )
            for block in range(blocks)
        ]
        perturbations.append(Perturbation(rows, swaps))
    moves = [
        np.abs(predictions[1:] - predictions[0]).sum(axis=2).mean(axis=1)[block_of]
        for predictions, block_of in zip(perturber.predict(perturbations), dealt, strict=True)
    ]
    # One screen's few rows can miss a rare value, so the mean counts a little too.
    order = np.argsort(-(np.min(moves, axis=0) + 0.1 * np.mean(moves, axis=0)), kind="stable")
    return names[np.sort(order[:MOST_COLUMNS])].tolist(), names[np.sort(order[MOST_COLUMNS:])].tolist()
