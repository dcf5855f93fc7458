"""How MLflow opens a logged model. Every logged model names this module, so it must keep its name."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.inference.storage import load_trusted


class ServedModel:
    """It has no MLflow signature, which would refuse integers, blanks and categories that it can read."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self.model.predict_table(_as_frame(rows))
        except FoldwiseError as error:
            # The scoring server passes on the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def get_raw_model(self) -> Model:
        return self.model


def _as_frame(rows: Any) -> pd.DataFrame:
    """Records, one record, or columns by name."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if not isinstance(rows, dict):
        return pd.DataFrame(rows)
    return pd.DataFrame({name: list(map(_unwrapped, np.atleast_1d(cells))) for name, cells in rows.items()})


def _unwrapped(cell: Any) -> Any:
    """In a column with a blank, the scoring server puts each cell in an array of its own."""
    return cell.tolist() if isinstance(cell, np.ndarray) else cell


def _load_pyfunc(folder: str) -> ServedModel:
    # MLflow runs whatever code a model's folder names, so whoever loads one has chosen to trust it.
    return ServedModel(load_trusted(folder))
