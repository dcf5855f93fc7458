"""The user's own scikit-learn transformer, as a feature step."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.matrix import Input, Matrix, MatrixEncoder
from foldwise.inference.recipe import Recipe
from foldwise.inference.saved_estimator import SavedEstimator

if TYPE_CHECKING:
    from pandas import DataFrame


@stored("custom")
@dataclass(frozen=True)
class Custom(SavedEstimator):
    """What the transformer makes is a small table of numbers or labels, which is encoded as any table is."""

    columns: dict[str, int]  # the input that holds each column's original values
    outputs: list[str]
    encoder: MatrixEncoder
    recipe: Recipe
    holds_rows: bool
    untraceable = "your own transformer", "Remove it from features.custom"

    def apply(self, matrix: Matrix) -> np.ndarray:
        made = self.estimator.transform(transformer_input(self.estimator, matrix, self.columns))
        return self.recipe.apply(self.encoder.encode(as_table(made).set_axis(self.outputs, axis=1))).T

    def names(self, inputs: list[Input]) -> list[str]:
        return self.recipe.names(self.encoder.inputs)


def transformer_input(transformer: Any, matrix: Matrix, columns: dict[str, int]) -> Any:
    """A DataFrame or, for a vectoriser of text, the one column without blanks."""
    from pandas import DataFrame
    from sklearn.utils import get_tags

    frame = DataFrame({name: matrix.documents[at].cells(matrix.values[at]) for name, at in columns.items()})
    first = transformer[0] if hasattr(transformer, "steps") else transformer
    return frame if get_tags(first).input_tags.two_d_array else frame.iloc[:, 0].fillna("")


def as_table(made: Any) -> DataFrame:
    """Columns of numbers, and of text for all else."""
    from pandas import DataFrame

    table = DataFrame(made.toarray() if hasattr(made, "toarray") else made).infer_objects()
    return table.astype({name: "str" for name, kind in table.dtypes.items() if kind.kind not in "iufb"})
