"""Asking what the model would say of out-of-fold rows if some of their cells were different."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from foldwise.core.cores import side_by_side
from foldwise.evaluation.work import row_work
from foldwise.features.coding import Coded, value_bits
from foldwise.features.rows import Rows
from foldwise.model.member import Member, blend
from foldwise.model.model import Finish

_BATCH_ROWS, _BATCH_CELLS = 8192, 1_000_000


class Edit(NamedTuple):
    """Give each row the values that its donor has in these inputs."""

    inputs: list[int]
    donors: np.ndarray


class Question(NamedTuple):
    """Rows, and the edits to try on them, one at a time."""

    rows: np.ndarray
    edits: list[Edit]


@dataclass(frozen=True)
class Probe:
    """Each row is predicted by the fits of the fold that held it out."""

    rows: Rows
    folds: np.ndarray  # for each row
    members: list[Member]
    finish: Finish
    cores: int | Literal["auto"] = "auto"

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """The inputs that each of the user's columns became."""
        columns: dict[str, list[int]] = {}
        for index, item in enumerate(self.rows.coder.inputs):
            columns.setdefault(item.column, []).append(index)
        return columns

    def inputs_of(self, names: list[str]) -> list[int]:
        return [index for name in names for index in self.columns[name]]

    @cached_property
    def work(self) -> float:
        return row_work(self.members, self.rows.coder.inputs, self.rows.task.width)

    def predict(self, questions: list[Question]) -> list[np.ndarray]:
        """For each question, (1 + edits, rows, width): the predictions as they are, then after each edit."""
        values = self.rows.coded.values
        variants = [(rows, edit) for rows, edits in questions for edit in (Edit([], rows), *edits)]
        # An edit that leaves a row as it was needs no prediction, which spares most rows of a sparse column.
        changed = [np.flatnonzero(_changes(values, rows, edit)) for rows, edit in variants]
        variant = np.repeat(np.arange(len(variants)), [len(each) for each in changed])
        rows = np.concatenate([rows[at] for (rows, _), at in zip(variants, changed, strict=True)])
        donors = np.concatenate([edit.donors[at] for (_, edit), at in zip(variants, changed, strict=True)])

        def predict_batch(batch: np.ndarray) -> np.ndarray:
            edited = values.take(rows[batch], axis=1)
            numbers, starts = np.unique(variant[batch], return_index=True)
            for number, start, stop in zip(numbers, starts, [*starts[1:], len(batch)], strict=True):
                inputs = variants[number][1].inputs
                edited[inputs, start:stop] = values[np.ix_(inputs, donors[batch[start:stop]])]
            coded = Coded(edited, self.rows.coded.documents)
            return self.finish.apply(blend(self.members, coded, int(self.folds[rows[batch[0]]])))

        predictions = np.empty((len(rows), self.rows.task.width))
        batches = self._batches(self.folds[rows])
        for batch, result in zip(batches, side_by_side(predict_batch, batches, self.cores), strict=True):
            predictions[batch] = result
        pieces = zip(changed, np.split(predictions, np.cumsum([len(each) for each in changed])), strict=False)
        results = []
        for _, edits in questions:
            results.append(np.repeat(next(pieces)[1][None], 1 + len(edits), axis=0))
            for edited, (at, piece) in zip(results[-1][1:], pieces, strict=False):
                edited[at] = piece
        return results

    def _batches(self, folds: np.ndarray) -> list[np.ndarray]:
        size = int(np.clip(_BATCH_CELLS // len(self.rows.coder.inputs), 256, _BATCH_ROWS))
        by_fold = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        return [batch for rows in by_fold for batch in np.array_split(rows, -(-len(rows) // size))]


def _changes(values: np.ndarray, rows: np.ndarray, edit: Edit) -> np.ndarray:
    if not edit.inputs:
        return np.ones(len(rows), dtype=bool)
    before, after = (value_bits(values[np.ix_(np.array(edit.inputs), each)]) for each in (rows, edit.donors))
    return (before != after).any(axis=0)
