"""Asking what the model would say of out-of-fold rows if some of their cells were different."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from foldwise.core.cores import side_by_side
from foldwise.features.rows import Rows
from foldwise.inference.matrix import Matrix, value_bits
from foldwise.inference.member import Member, blend
from foldwise.inference.model import Postprocessor
from foldwise.inspection.work import row_work

_BATCH_ROWS, _BATCH_CELLS = 8192, 1_000_000


class Swap(NamedTuple):
    """Give each row the values that its donor has in these inputs."""

    inputs: list[int]
    donors: np.ndarray


class Perturbation(NamedTuple):
    """Rows, and the swaps to try on them, one at a time."""

    rows: np.ndarray
    swaps: list[Swap]


@dataclass(frozen=True)
class Perturber:
    """Each row is predicted by the fits of the fold that held it out."""

    rows: Rows
    folds: np.ndarray  # for each row
    members: list[Member]
    postprocessor: Postprocessor
    cores: int | Literal["auto"] = "auto"

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """The inputs that each of the user's columns became."""
        columns: dict[str, list[int]] = {}
        for index, item in enumerate(self.rows.encoder.inputs):
            columns.setdefault(item.column, []).append(index)
        return columns

    def inputs_of(self, names: list[str]) -> list[int]:
        return [index for name in names for index in self.columns[name]]

    @cached_property
    def work(self) -> float:
        return row_work(self.members, self.rows.encoder.inputs, self.rows.task.width)

    def predict(self, perturbations: list[Perturbation]) -> list[np.ndarray]:
        """For each, (1 + swaps, rows, width): the predictions as they are, then after each swap."""
        values = self.rows.matrix.values
        variants = [(rows, swap) for rows, swaps in perturbations for swap in (Swap([], rows), *swaps)]
        # A swap that leaves a row as it was needs no prediction, which spares most rows of a sparse column.
        changed = [np.flatnonzero(_changes(values, rows, swap)) for rows, swap in variants]
        variant = np.repeat(np.arange(len(variants)), [len(each) for each in changed])
        rows = np.concatenate([rows[at] for (rows, _), at in zip(variants, changed, strict=True)])
        donors = np.concatenate([swap.donors[at] for (_, swap), at in zip(variants, changed, strict=True)])

        def predict_batch(batch: np.ndarray) -> np.ndarray:
            edited = values.take(rows[batch], axis=1)
            numbers, starts = np.unique(variant[batch], return_index=True)
            for number, start, stop in zip(numbers, starts, [*starts[1:], len(batch)], strict=True):
                inputs = variants[number][1].inputs
                edited[inputs, start:stop] = values[np.ix_(inputs, donors[batch[start:stop]])]
            matrix = Matrix(edited, self.rows.matrix.documents)
            return self.postprocessor.apply(blend(self.members, matrix, int(self.folds[rows[batch[0]]])))

        predictions = np.empty((len(rows), self.rows.task.width))
        batches = self._batches(self.folds[rows])
        for batch, result in zip(batches, side_by_side(predict_batch, batches, self.cores), strict=True):
            predictions[batch] = result
        pieces = zip(changed, np.split(predictions, np.cumsum([len(each) for each in changed])), strict=False)
        results = []
        for _, swaps in perturbations:
            results.append(np.repeat(next(pieces)[1][None], 1 + len(swaps), axis=0))
            for edited, (at, piece) in zip(results[-1][1:], pieces, strict=False):
                edited[at] = piece
        return results

    def _batches(self, folds: np.ndarray) -> list[np.ndarray]:
        size = int(np.clip(_BATCH_CELLS // len(self.rows.encoder.inputs), 256, _BATCH_ROWS))
        by_fold = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        return [batch for rows in by_fold for batch in np.array_split(rows, -(-len(rows) // size))]


def _changes(values: np.ndarray, rows: np.ndarray, swap: Swap) -> np.ndarray:
    if not swap.inputs:
        return np.ones(len(rows), dtype=bool)
    before, after = (value_bits(values[np.ix_(np.array(swap.inputs), each)]) for each in (rows, swap.donors))
    return (before != after).any(axis=0)
