"""Weighting trials by greedy selection, with replacement, on out-of-fold predictions (Caruana, 2004).

On few rows, the best-looking trial is partly lucky. So a blend also pays for how far its weights are from an
even spread. That cost is fixed for the table, and matters less with every row.
"""

import numpy as np

from foldwise.core import metrics
from foldwise.core.task import Task

_STEPS = 30
_MOST_MEMBERS = 10
_SHORTLIST = 6
_NOTHING = 2e-4  # a relative change in loss that is not worth a member


class Blends:
    """Losses of weighted averages of (trials, rows, width) predictions.

    Log loss and squared error need one number for each trial and row, so all trials are tried at once.
    For other metrics those make a shortlist.
    """

    def __init__(
        self,
        task: Task,
        y: np.ndarray,
        weight: np.ndarray | None,
        predictions: list[np.ndarray],
        prior: np.ndarray | None,
    ) -> None:
        self._task, self._y, self._weight, self._predictions = task, y, weight, predictions
        self._shares = (metrics.weights_or_ones(weight, len(y)) / len(y)).astype(np.float32)
        self._is_direct = task.metric in ("log_loss", "rmse", "r2")
        self._prior = prior
        if task.is_regression:
            lines = np.array([prediction[:, 0] - y for prediction in predictions]) / (y.std() or 1)
        else:
            own = np.arange(len(y)) * task.width + y.astype(np.intp)
            lines = np.array([prediction.take(own) for prediction in predictions]).clip(min=1e-7)
        self._lines = lines.astype(np.float32)
        self._known: dict[bytes, float] = {}

    def loss(self, counts: np.ndarray) -> float:
        """Each blend is scored once, since the user's own metric may be slow."""
        key = (counts / counts.sum()).tobytes()
        if key not in self._known:
            self._known[key] = self._score(counts)
        return self._known[key]

    def _score(self, counts: np.ndarray) -> float:
        used = np.flatnonzero(counts)
        shares = (counts[used] / counts.sum()).tolist()
        if self._is_direct:
            line = np.einsum("t,tr->r", shares, self._lines[used])
            return float(self._penalised(self._quick_losses(line[None]), counts[None])[0])
        blended = np.sum(
            [share * self._predictions[at] for at, share in zip(used, shares, strict=True)], axis=0
        )
        return float(np.nan_to_num(metrics.loss(self._task, self._y, blended, self._weight)))

    def best_addition(self, counts: np.ndarray) -> int:
        used = np.flatnonzero(counts)
        tried = self._lines + np.einsum("t,tr->r", counts[used].astype(np.float32), self._lines[used])
        losses = self._quick_losses(tried / np.float32(counts.sum() + 1))
        order = np.argsort(self._penalised(losses, counts + np.eye(len(counts))), kind="stable").tolist()
        order = [at for at in order if counts[at] or len(used) < _MOST_MEMBERS]
        if self._is_direct:
            return order[0]
        shortlist = order[:_SHORTLIST] if counts.any() else order
        return min(shortlist, key=lambda at: self.loss(counts + (np.arange(len(counts)) == at)))

    def _penalised(self, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The weights' relative entropy is taken from the log likelihood of all the rows."""
        if self._prior is None:
            return losses
        weights = counts / counts.sum(axis=1, keepdims=True)
        entropy = (weights * np.log(weights.clip(min=1e-12) / self._prior)).sum(axis=1) / len(self._y)
        return losses * np.exp(entropy) if self._task.is_regression else losses + entropy

    def _quick_losses(self, lines: np.ndarray) -> np.ndarray:
        if self._task.is_regression:
            return np.sqrt(np.einsum("tr,tr,r->t", lines, lines, self._shares))
        return -np.einsum("tr,r->t", np.log(lines), self._shares)


def select(
    task: Task,
    y: np.ndarray,
    weight: np.ndarray | None,
    predictions: list[np.ndarray],
    families: list[str] | None = None,
) -> np.ndarray:
    """A weight for each trial. They add up to 1. Without `families`, the loss alone decides."""
    if len(predictions) == 1:
        return np.ones(1)
    # A family's trials are much alike, so each counts for less the more it has.
    prior = np.array([families.count(family) ** -0.5 for family in families]) if families else None
    blends = Blends(task, y, weight, predictions, None if prior is None else prior / prior.sum())
    counts, path = np.zeros(len(predictions)), []
    for _ in range(_STEPS):
        counts[blends.best_addition(counts)] += 1
        path.append(counts.copy())
    counts = _pruned(blends, min(reversed(path), key=blends.loss))
    return counts / counts.sum()


def _pruned(blends: Blends, counts: np.ndarray) -> np.ndarray:
    full = blends.loss(counts)
    for member in sorted(np.flatnonzero(counts), key=lambda at: counts[at])[:-1]:
        without = np.where(np.arange(len(counts)) == member, 0, counts)
        if blends.loss(without) <= full + _NOTHING * abs(full):
            counts = without
    return counts
