"""The features that stand in for a protected column, so that leaving it out does not hide it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from foldwise.core.seeds import generator
from foldwise.evaluation.results import Proxy
from foldwise.evaluation.segments.association import chi_squared, cramers_v, cross_table
from foldwise.evaluation.segments.cutting import cut
from foldwise.evaluation.segments.fairness import protected_groups
from foldwise.schema.columns import Column

_LEAST_ASSOCIATION = 0.2
_FALSE_ALARMS = 0.01  # over all the columns
_MOST_ROWS, _MOST_CELLS = 20_000, 3_000_000
_RANGES, _LEVELS, _WORDS = 10, 1000, 100
_SHOWN = 10


def find_proxies(
    frame: pd.DataFrame, rows: np.ndarray, protected: str, features: list[Column]
) -> list[Proxy]:
    """The features that each, alone, tell much about the group of these rows. The strongest is first."""
    most = min(_MOST_ROWS, max(_MOST_CELLS // len(features), 2000))
    frame = frame.iloc[np.sort(generator("proxies").permutation(rows)[:most])]
    groups = protected_groups(frame[protected]).of_row
    tables = [(c.name, cross_table(codes, groups)) for c in features for codes in _codes(frame[c.name], c)]
    found: dict[str, float] = {}
    for name, table in tables:
        freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
        if freedom and chdtrc(freedom, chi_squared(table)) < _FALSE_ALARMS / len(tables):
            found[name] = max(found.get(name, 0), cramers_v(table, min(table.shape)))
    strongest = sorted(found, key=lambda name: -found[name])[:_SHOWN]
    return [Proxy(name, found[name]) for name in strongest if found[name] >= _LEAST_ASSOCIATION]


def _codes(cells: pd.Series, column: Column) -> Iterator[np.ndarray]:
    """The ways to part the rows by a column: by its value, or for a text by each of its commonest words."""
    if column.kind != "text":
        yield cut(cells, _RANGES, _LEVELS).of_row
        return
    words = cells.reset_index(drop=True).str.slice(stop=1000).str.lower().str.findall(r"\w+").explode()
    codes, _ = words.factorize()
    for code in np.argsort(-np.bincount(codes + 1)[1:], kind="stable")[:_WORDS]:
        yield np.bincount(words.index[codes == code], minlength=len(cells)).clip(max=1)
