"""The Model: everything that it takes to go from raw rows to predictions."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foldwise.core import metrics
from foldwise.core.archive import stored
from foldwise.core.cores import side_by_side
from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.task import Task
from foldwise.inference.calibrator import Calibrator
from foldwise.inference.intervals import Uncertainty
from foldwise.inference.matrix import Matrix, MatrixEncoder
from foldwise.inference.member import Member, blend
from foldwise.inference.profile import Profile
from foldwise.inference.shapley import shapley_values
from foldwise.inference.spec import ModelSpec
from foldwise.schema.columns import Schema
from foldwise.schema.conform import conform_inputs

_CHUNK = 8192  # rows whose features stay in the processor's cache
_BACKGROUND = 32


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

    @property
    def holds_rows(self) -> bool:
        """Whether a member stores training rows, as `svm` and the `neighbours` view do."""
        return any(fit.holds_rows for member in self.members for fit, _ in member.shares())

    @property
    def classes_(self) -> np.ndarray:
        if self.task.is_regression:
            raise AttributeError("A regression model has no classes_.")
        return np.array(self.task.classes, dtype=object if isinstance(self.task.classes[0], str) else None)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Labels as they were written, or numbers."""
        return self._answers(self.values(self._typed(frame)))

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        """A column for each of `classes_`."""
        if self.task.is_regression:
            raise FoldwiseError("A regression model has no probabilities. Use predict or predict_table.")
        return self.values(self._typed(frame))

    def predict_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that `foldwise predict` writes, with the frame's index."""
        typed = self._typed(frame)
        return self.table(typed, self.values(typed))

    def explain(self, frame: pd.DataFrame, label: Any = None) -> pd.DataFrame:
        """Shapley values, a column for each feature and `base_value`, that add up to each row's prediction.

        A classifier explains the probability of `label`: by default the positive class, or the likeliest.
        """
        base, contributions, _ = self.explanation(self._typed(frame), label)
        contributions.insert(0, _unused("base_value", contributions), base)
        return contributions

    def values(self, typed: pd.DataFrame) -> np.ndarray:
        """Probabilities or values, (rows, width), for a frame that already has the schema's types."""
        return self.postprocessor.apply(self.blended(self.encoder.encode(typed)))

    def blended(self, matrix: Matrix) -> np.ndarray:
        if not len(matrix):
            return np.empty((0, self.task.width))
        chunks = [matrix.part(start, start + _CHUNK) for start in range(0, len(matrix), _CHUNK)]
        return np.concatenate(side_by_side(lambda chunk: blend(self.members, chunk), chunks))

    def table(self, typed: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
        columns: dict[str, Any] = {"prediction": self._answers(values)}
        columns |= {f"probability_{label}": values[:, at] for at, label in enumerate(self.task.classes)}
        if self.uncertainty is not None:
            bounds = self.uncertainty.bounds(self.encoder.encode(typed), values[:, 0])
            columns["lower"], columns["upper"] = np.clip(bounds, *self.postprocessor.clip)
        carried = [c.name for c in self.schema.with_role("identifier", "group") if c.name in typed]
        return pd.DataFrame(
            {_unused(name, columns): typed[name].array for name in carried} | columns, typed.index
        )

    def explanation(self, typed: pd.DataFrame, label: Any = None) -> Explanation:
        features = typed[[column.name for column in self.schema.features]]
        base, shares = shapley_values(self.values, features, self.profile.sample(_BACKGROUND, 0), seed=0)
        about = self._explained_outputs(base + shares.sum(axis=1), label)
        contributions = pd.DataFrame(shares[np.arange(len(typed)), :, about], typed.index, features.columns)
        return Explanation(
            base[about], contributions, None if self.task.is_regression else self.classes_[about]
        )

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

    def _typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        conformed = conform_inputs(frame, self.schema)
        for notice in conformed.notices:
            warnings.warn(notice, stacklevel=3)
        return conformed.frame


def _unused(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name
