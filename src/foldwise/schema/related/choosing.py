"""Which features to make from a table of events. No choice here looks at the target."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd

from foldwise.core.privacy import FEWEST_ROWS
from foldwise.core.wording import amount, counted
from foldwise.schema.columns import Column
from foldwise.schema.related.description import DAY, Aggregate, Statistic, Window
from foldwise.schema.related.events import Events

_SPANS = DAY * np.array([1 / 1440, 1 / 24, 1 / 4, 1, 7, 30, 90, 365, 1095, 3650])
_NUMBER_SPANS = np.outer(10.0 ** np.arange(-3, 13), [1, 3]).ravel()
_MOST_SPANS = 4
_TELLING_SHARE = 0.1  # of the rows must have events inside a window, and as many outside it
_SAMPLE_ROWS = 2000
_MOST_SHARES = 5
_MOST_LEVELS = 200  # of a column whose last value is a feature
_EVER, _LAST, _FEW, _SEVERAL = Window(), Window(latest=1), Window(latest=3), Window(latest=10)
_TITLES = {
    "count": "count",
    "times": "distinct times",
    "recency": "{unit} since the last",
    "age": "{unit} since the first",
    "gap": "mean {unit} apart",
    "overdue": "wait over the usual wait",
    "sum": "sum of {column}",
    "mean": "mean {column}",
    "trend": "trend of {column}",
    "lowest": "lowest {column}",
    "highest": "highest {column}",
    "last": "last {column}",
    "distinct": "distinct {column}",
    "share": "share of {column} = {level}",
}


def choose_spans(
    keys: np.ndarray, times: np.ndarray, row_keys: np.ndarray, cutoffs: np.ndarray, is_date: bool
) -> list[Window]:
    """Round lengths of time that part the rows' recent events from their older ones."""
    sample = np.unique(np.linspace(0, len(row_keys) - 1, _SAMPLE_ROWS).astype(np.intp))
    is_near = np.isin(keys, row_keys[sample])
    asked = [Aggregate("recency"), Aggregate("age")]
    recency, age = Events(keys[is_near], times[is_near], {}).aggregate(
        row_keys[sample], cutoffs[sample], asked
    )
    least = max(_TELLING_SHARE * np.isfinite(age).sum(), 1)
    ladder = _SPANS if is_date else _NUMBER_SPANS
    spans = [span for span in ladder.tolist() if min((recency <= span).sum(), (age > span).sum()) >= least]
    spread = np.linspace(0, len(spans) - 1, min(len(spans), _MOST_SPANS)).round().astype(np.intp)
    return [Window(spans[at]) for at in spread]


def _common_levels(values: pd.Series, keys: np.ndarray) -> list[str]:
    """The commonest levels, each on a fiftieth of the events and shared by several keys."""
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    common = counts.index[counts >= max(FEWEST_ROWS, len(values) / 50)][:_MOST_SHARES]
    # The level of one customer among many is private. Where the keys are few, they are places or the like.
    fewest = FEWEST_ROWS if len(pd.unique(keys)) > 4 * FEWEST_ROWS else 1
    shared = [level for level in common if len(pd.unique(keys[(values == level).to_numpy()])) >= fewest]
    return shared[: len(counts) - 1]  # the last level's share follows from the others'


def choose_aggregates(
    events: pd.DataFrame,
    keys: np.ndarray,
    columns: Sequence[Column],
    spans: list[Window],
    has_ties: bool,
    most: int,
) -> list[Aggregate]:
    """The likeliest to help come first, so a wide table gets the plainer aggregates of every column."""
    numbers = [column.name for column in columns if column.kind in ("number", "boolean")]
    labels = [column for column in columns if column.name not in numbers]
    categories = [column.name for column in labels if column.kind == "category"]
    levels = {name: _common_levels(events[name], keys) for name in categories}
    recent = spans[(len(spans) - 1) // 2] if spans else _SEVERAL

    def of_numbers(statistic: Statistic, *windows: Window) -> Iterator[Aggregate]:
        return (Aggregate(statistic, name, window) for window in windows for name in numbers)

    def shares(window: Window) -> Iterator[Aggregate]:
        return (Aggregate("share", name, window, level) for name in levels for level in levels[name])

    tiers = chain(
        [Aggregate("count", None, window) for window in (_EVER, *spans)],
        [Aggregate("recency"), Aggregate("age"), Aggregate("gap"), Aggregate("overdue")],
        [Aggregate("times", None, window) for window in (_EVER, *spans) if has_ties],
        of_numbers("mean", _LAST, _EVER),
        of_numbers("sum", recent, _EVER),
        [Aggregate("last", name) for name in categories if events[name].nunique() <= _MOST_LEVELS],
        [Aggregate("distinct", column.name) for column in labels],
        of_numbers("mean", _FEW),
        of_numbers("highest", _EVER),
        shares(_EVER),
        of_numbers("sum", *spans),
        of_numbers("mean", _SEVERAL),
        of_numbers("lowest", _EVER),
        of_numbers("trend", _FEW),
        shares(recent),
        of_numbers("mean", *spans),
        of_numbers("highest", _SEVERAL),
        of_numbers("lowest", _SEVERAL),
        of_numbers("sum", *[_LAST] * has_ties),
        [Aggregate("distinct", column.name, recent) for column in labels],
        [Aggregate("gap", None, _FEW)],
        of_numbers("trend", recent),
    )
    return list(islice(dict.fromkeys(tiers), most))


def name_of(aggregate: Aggregate, is_date: bool) -> str:
    """Such as `sum of amount, last 30 days`."""
    statistic, window = aggregate.statistic, aggregate.window
    title = _TITLES["last" if (statistic, window) == ("mean", _LAST) else statistic]
    if statistic == "distinct" and window != _EVER:
        title = "new values of {column}"
    title = title.format(column=aggregate.column, level=aggregate.level, unit="days" if is_date else "time")
    if window.span:
        return f"{title}, last {_length(window.span) if is_date else amount(window.span)}"
    if window.latest and (statistic, window) != ("mean", _LAST):
        return f"{title}, last {'time' if window == _LAST else f'{window.latest} times'}"
    return title


def _length(span: float) -> str:
    units = {"year": 365 * DAY, "day": DAY, "hour": DAY / 24, "minute": DAY / 1440}
    unit = next(unit for unit, size in units.items() if span >= size * 0.999)
    return counted(round(span / units[unit]), unit).removeprefix("1 ")
