"""How fast a fitted model predicts. Foldwise and its peers are timed by this same code."""

import timeit
from collections.abc import Callable
from statistics import median

import numpy as np
import pandas as pd

BATCH_ROWS = 10_000


def latency(predict: Callable[[pd.DataFrame], object], rows: pd.DataFrame) -> dict[str, float]:
    """Milliseconds, with the model warm in memory."""
    batch, one = rows.iloc[np.arange(BATCH_ROWS) % len(rows)].reset_index(drop=True), rows.iloc[:1]
    return {
        "batch_ms": 1e3 * min(timeit.repeat(lambda: predict(batch), repeat=2, number=1)),
        "row_ms": 1e3 * median(timeit.repeat(lambda: predict(one), repeat=7, number=1)),
    }
