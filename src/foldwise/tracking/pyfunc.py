"""How MLflow opens a logged model.

Each model carries a copy of this module, which may thus import only the runtime. Models logged by 0.1.0 carry
none, and load this one by its name.
"""

import sys
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import Model
from foldwise.inference.storage import load_trusted
from foldwise.schema.reading import read_csv_body

_SCORING_SERVER = "mlflow.pyfunc.scoring_server"


@dataclass(frozen=True)
class _CsvBody:
    content: bytes = field(repr=False)  # MLflow puts its input in error messages


class ServedModel:
    """Raw rows in, and the columns of `foldwise predict` out."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self._predict_with_tables(rows) if self.model.schema.table_names else self._predict(rows)
        except FoldwiseError as error:
            # The scoring server passes on the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def wrap_csv(self, csv_input: StringIO | str, schema: Any = None) -> pd.DataFrame:
        """Carry a request's body, or the file of `mlflow models predict`, to `predict` in one cell."""
        content = Path(csv_input).read_bytes() if isinstance(csv_input, str) else csv_input.read().encode()
        return pd.DataFrame({self.model.schema.inputs[0].name: [_CsvBody(content)]})

    def get_raw_model(self) -> Model:
        return self.model

    def _predict(self, rows: Any) -> pd.DataFrame:
        if isinstance(rows, pd.DataFrame) and rows.size == 1 and isinstance(rows.iat[0, 0], _CsvBody):
            typed = read_csv_body(rows.iat[0, 0].content, self.model.schema).frame
            return self.model.table(typed, self.model.values(typed))
        return self.model.predict_table(_as_frame(rows))

    def _predict_with_tables(self, given: Any) -> pd.DataFrame:
        """The tables come as values. A path is refused, or a request could read the server's files."""
        parts = {name: _unwrapped(part) for name, part in given.items()} if isinstance(given, dict) else {}
        related = parts.get("related")
        tables = [parts.get("rows"), *related.values()] if isinstance(related, dict) else [None]
        if not all(isinstance(table, pd.DataFrame | list | dict) for table in tables):
            wanted = ", ".join(f'"{name}": TABLE' for name in self.model.schema.table_names)
            raise FoldwiseError(
                f'The model needs related tables. Pass {{"rows": TABLE, "related": {{{wanted}}}}}, where '
                "each TABLE is a DataFrame, a list of records, or columns by name."
            )
        rows, *others = map(_as_frame, tables)
        return self.model.predict_table(rows, related=dict(zip(parts["related"], others, strict=True)))


def _as_frame(rows: Any) -> pd.DataFrame:
    """Records, one record, or columns by name."""
    if isinstance(rows, pd.DataFrame):
        # MLflow takes columns that are all lists of text for a single row.
        is_packed = len(rows) == 1 and rows.size and all(isinstance(cell, list) for cell in rows.iloc[0])
        return pd.DataFrame(rows.iloc[0].to_dict()) if is_packed else rows
    if not isinstance(rows, dict):
        return pd.DataFrame(rows)
    return pd.DataFrame({name: list(map(_unwrapped, np.atleast_1d(cells))) for name, cells in rows.items()})


def _unwrapped(cell: Any) -> Any:
    """In a column with a blank, the scoring server puts each cell in an array of its own."""
    return cell.tolist() if isinstance(cell, np.ndarray) else cell


def _load_pyfunc(folder: str) -> ServedModel:
    # MLflow runs whatever code a model's folder names, so whoever loads one has chosen to trust it.
    served = ServedModel(load_trusted(folder))
    # MLflow's server guesses a CSV's types with pandas, which turns 007 into 7 and NA into a blank. It has no
    # hook for another reader. It serves one model, and a logged model pins its MLflow release.
    if _SCORING_SERVER in sys.modules:
        sys.modules[_SCORING_SERVER].parse_csv_input = served.wrap_csv  # type: ignore[attr-defined]
    return served
