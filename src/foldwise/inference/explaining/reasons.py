"""A row's strongest contributions, as sentences."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foldwise.io.cells import write

if TYPE_CHECKING:
    from foldwise.inference.model import Explanation

_LONGEST = 60  # characters of a value
_NEGLIGIBLE = 1e-6  # of a row's largest contribution


def strongest_reasons(typed: pd.DataFrame, explanation: Explanation, count: int, target: str) -> pd.DataFrame:
    """`reason_1` to `reason_{count}`, which are blank once the columns that had an effect run out."""
    names, shares = list(explanation.contributions), explanation.contributions.to_numpy()
    cells = [typed[name].tolist() for name in names]
    reasons = np.full((len(typed), count), None)
    for row, columns in enumerate(np.argsort(-np.abs(shares), axis=1, kind="stable")[:, :count]):
        about = target if explanation.label is None else f"the probability of {write(explanation.label[row])}"
        for rank, column in enumerate(columns):
            share = shares[row, column]
            if abs(share) > _NEGLIGIBLE * abs(shares[row, columns[0]]):
                effect = f"{'raises' if share > 0 else 'lowers'} {about} by {_rounded(abs(share), 3)}"
                reasons[row, rank] = f"{names[column]} is {_worded(cells[column][row])}, which {effect}"
    return pd.DataFrame(reasons, typed.index, [f"reason_{rank + 1}" for rank in range(count)], dtype="str")


def _worded(cell: Any) -> str:
    text = write(cell)
    if text is None:
        return "blank"
    if isinstance(cell, float) and not cell.is_integer():
        return _rounded(cell, 7)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def _rounded(number: float, digits: int) -> str:
    return np.format_float_positional(number, digits, fractional=False, trim="-")
