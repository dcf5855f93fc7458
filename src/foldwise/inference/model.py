"""The Model: everything that it takes to go from raw rows to predictions."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.cores import one_blas_thread, side_by_side
from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.stored import stored
from foldwise.core.task import Task
from foldwise.inference.calibrator import Calibrator
from foldwise.inference.explaining.reasons import strongest_reasons
from foldwise.inference.explaining.shapley import shapley_values
from foldwise.inference.intervals import Uncertainty
from foldwise.inference.matrix import Matrix, MatrixEncoder
from foldwise.inference.member import Member, blend
from foldwise.inference.profile import Profile
from foldwise.inference.spec import ModelSpec
from foldwise.inference.tracing.program import Untraceable
from foldwise.inference.trees.trees import HAS_NUMBA
from foldwise.io.frames import Frame
from foldwise.schema.columns import Column, Schema
from foldwise.schema.conform import conform_inputs

if TYPE_CHECKING:
    from foldwise.schema.related.tables import RelatedTables, Sources

type Related = Sources | RelatedTables | None

_CHUNK = 8192  # rows whose features stay in the processor's cache
_LEAST_CHUNK = 2048


@stored("finish")
@dataclass(frozen=True)
class Postprocessor:
    """What follows the members' average: calibration and a threshold, or clipping."""

    calibrator: Calibrator | None = None
    threshold: float = 0.5
    clip: tuple[float | None, float | None] = (None, None)

    def apply(self, blended: np.ndarray) -> np.ndarray:
        return np.clip(blended, *self.clip) if self.calibrator is None else self.calibrator.apply(blended)


class Explanation(NamedTuple):
    """`base` plus a row's contributions is its prediction, or its probability of `label`."""

    base: np.ndarray
    contributions: pd.DataFrame
    label: np.ndarray | None


@stored("model", encoder="coder", postprocessor="finish", spec="blueprint")
@dataclass(frozen=True, repr=False)
class Model:
    """A trained model, which takes raw rows. `foldwise.load` opens one, and `foldwise.fit` makes one.

    Its methods take a pandas or Polars DataFrame, or an Arrow table, with the columns of the training table.
    A model with related tables or a history needs those too, as `related={"orders": frame or path}`.

    Examples:
        >>> import foldwise
        >>> from sklearn.datasets import load_wine
        >>> frame = load_wine(as_frame=True).frame
        >>> model = foldwise.fit(frame, "target", families={"linear": {"trials": 1}}, verbose=False).model
        >>> list(model.predict_table(frame))
        ['prediction', 'probability_0', 'probability_1', 'probability_2']
        >>> model.predict_row(frame.iloc[0].to_dict())["prediction"]
        0
    """

    schema: Schema
    task: Task
    encoder: MatrixEncoder
    members: list[Member]
    postprocessor: Postprocessor
    uncertainty: Uncertainty | None  # in regression
    profile: Profile
    spec: ModelSpec
    seen: np.ndarray  # the sorted fingerprints of the rows that it learnt from, repeats included
    is_reproducible: bool = True

    def __repr__(self) -> str:
        members = ", ".join(f"{member.name} {member.weight:.0%}" for member in self.members)
        return f"<foldwise {self.task.kind} model of {self.schema.target.name!r}: {members}>"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # not what was compiled

    def parts(self) -> Iterator[Any]:
        """Every dataclass that the model holds, however deep."""
        return _dataclasses_in(self)

    @property
    def holds_rows(self) -> bool:
        """Whether a member stores training rows, as `svm` and the `neighbours` view do."""
        return any(fit.holds_rows for member in self.members for fit, _ in member.shares())

    @property
    def classes_(self) -> np.ndarray:
        if self.task.is_regression:
            raise AttributeError("A regression model has no classes_.")
        return np.array(self.task.classes, dtype=object if isinstance(self.task.classes[0], str) else None)

    def predict(self, frame: Frame, *, related: Related = None) -> np.ndarray:
        """Each row's label, as it was written in training, or its number."""
        return self._answers(self.values(self._typed(frame, related)))

    def predict_proba(self, frame: Frame, *, related: Related = None) -> np.ndarray:
        """Calibrated probabilities, with a column for each of `classes_`."""
        if self.task.is_regression:
            raise FoldwiseError("A regression model has no probabilities. Use predict or predict_table.")
        return self.values(self._typed(frame, related))

    def predict_table(self, frame: Frame, *, related: Related = None) -> pd.DataFrame:
        """The columns that `foldwise predict` writes, with the frame's index."""
        typed = self._typed(frame, related)
        return self.table(typed, self.values(typed))

    def predict_row(self, row: Mapping[str, Any], *, related: Related = None) -> dict[str, Any]:
        """The columns of `predict_table` for one row, given as a dict in which None is a blank.

        It is many times quicker than a frame of one row, and gives no warnings.
        """
        if not isinstance(row, Mapping):
            raise FoldwiseError(f"Pass one row as a dict of its columns, not a {type(row).__name__}.")
        if self._row_predictor and (result := self._row_predictor(row)):
            return result
        typed = conform_inputs(pd.DataFrame([dict(row)], dtype=object), self.schema).frame
        typed = self._with_related(typed, related)
        return records_of(self.table(typed, self.values(typed)))[0]

    def explain(self, frame: Frame, label: Any = None, *, related: Related = None) -> pd.DataFrame:
        """Shapley values, a column for each feature and `base_value`, that add up to each row's prediction.

        A classifier explains the probability of `label`: by default the positive class, or the likeliest.
        """
        base, contributions, _ = self.explanation(self._typed(frame, related), label)
        contributions.insert(0, unused_name("base_value", contributions), base)
        return contributions

    def reasons(
        self, frame: Frame, count: int = 3, label: Any = None, *, related: Related = None
    ) -> pd.DataFrame:
        """Each row's `count` largest Shapley values in words, as the columns `reason_1` and so on."""
        typed = self._typed(frame, related)
        return strongest_reasons(typed, self.explanation(typed, label), count, self.schema.target.name)

    def values(self, typed: pd.DataFrame) -> np.ndarray:
        """Probabilities or values, (rows, width), for a frame that already has the schema's types."""
        return self.postprocessor.apply(self.blended(self.encoder.encode(typed)))

    def blended(self, matrix: Matrix) -> np.ndarray:
        if not len(matrix):
            return np.empty((0, self.task.width))
        if len(matrix) <= _LEAST_CHUNK:
            return blend(self.members, matrix)
        size = min(max(-(-len(matrix) // 4), _LEAST_CHUNK), _CHUNK)  # a few, to share among the cores
        chunks = [matrix.part(start, start + size) for start in range(0, len(matrix), size)]
        with one_blas_thread:
            return np.concatenate(side_by_side(lambda chunk: blend(self.members, chunk), chunks))

    def outputs(self, values: np.ndarray, matrix: Matrix | None) -> dict[str, np.ndarray]:
        """The predicted columns by name, with a class's index for its label. Intervals need the matrix.

        The exports and `predict_row` trace this code, so it must stay plain NumPy arithmetic.
        """
        if not self.task.is_regression:
            chosen = metrics.decide(self.task, values, self.postprocessor.threshold)
            probabilities = {
                f"probability_{label}": values[:, at] for at, label in enumerate(self.task.classes)
            }
            return {"prediction": chosen, **probabilities}
        columns = {"prediction": values[:, 0]}
        if self.uncertainty is not None and matrix is not None:
            ranges = self.uncertainty.columns(matrix, values[:, 0])
            columns |= {name: np.clip(bound, *self.postprocessor.clip) for name, bound in ranges.items()}
        return columns

    def carried(self, taken: Collection[str]) -> dict[str, Column]:
        """The columns that go from the input to the output, by a name that is not `taken`."""
        columns = [
            *map(self.schema.__getitem__, self.schema.keys),
            *self.schema.with_role("identifier", "group"),
        ]
        return {unused_name(column.name, taken): column for column in columns}

    def table(self, typed: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
        columns = self.outputs(values, self.encoder.encode(typed) if self.uncertainty else None)
        if not self.task.is_regression:
            columns["prediction"] = self.classes_[columns["prediction"]]
        carried = {name: typed[c.name].array for name, c in self.carried(columns).items() if c.name in typed}
        return pd.DataFrame(carried | columns, typed.index)

    def explanation(self, typed: pd.DataFrame, label: Any = None) -> Explanation:
        features, values = typed[[column.name for column in self.schema.features]], self.values(typed)
        about = self._explained_outputs(values, label)
        base, shares = shapley_values(self, features, values, about)
        labels = None if self.task.is_regression else self.classes_[about]
        return Explanation(base, pd.DataFrame(shares, typed.index, features.columns), labels)

    @cached_property
    def _row_predictor(self) -> Callable[[Mapping[str, Any]], dict[str, Any] | None] | None:
        if HAS_NUMBA and not any(column.is_generated for column in self.schema.columns):
            from foldwise.inference.row import RowPredictor

            with suppress(Untraceable):
                return RowPredictor(self)
        return None

    def _explained_outputs(self, values: np.ndarray, label: Any) -> np.ndarray:
        if label is None:
            is_binary = self.task.kind == "binary"
            return np.full(len(values), self.task.positive) if is_binary else values.argmax(axis=1)
        if label not in self.task.classes:
            raise FoldwiseError(f"The model has no class {label!r}. {suggest(label, self.task.classes)}")
        return np.full(len(values), self.task.classes.index(label))

    def _answers(self, values: np.ndarray) -> np.ndarray:
        if self.task.is_regression:
            return values[:, 0]
        return self.classes_[metrics.decide(self.task, values, self.postprocessor.threshold)]

    def _typed(self, frame: Frame, related: Related = None) -> pd.DataFrame:
        conformed = conform_inputs(frame, self.schema)
        for notice in conformed.notices:
            warnings.warn(notice, stacklevel=3)
        return self._with_related(conformed.frame, related)

    def _with_related(self, typed: pd.DataFrame, related: Related) -> pd.DataFrame:
        if related is None and not self.schema.table_names:
            return typed
        from foldwise.schema.related.tables import RelatedTables  # with the readers of every format

        tables = related if isinstance(related, RelatedTables) else RelatedTables(self.schema, related)
        return tables.add_to(typed)


def unused_name(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name


def records_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Python's own values, with None for a blank."""
    columns = [cells.to_numpy(object, na_value=None).tolist() for _, cells in table.items()]
    return [dict(zip(table.columns, values, strict=True)) for values in zip(*columns, strict=True)]


def _dataclasses_in(value: Any) -> Iterator[Any]:
    if is_dataclass(value):
        yield value
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _dataclasses_in(item)
