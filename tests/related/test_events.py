"""The query, against pandas on each row's own events."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.schema.related import events as module
from foldwise.schema.related.description import Aggregate, Window
from foldwise.schema.related.events import Events
from foldwise.schema.sql import database, render

WINDOWS = [Window(), Window(span=5), Window(span=20), Window(latest=1), Window(latest=3)]
EVERY = [
    *(Aggregate(s, None, w) for s in ("count", "times", "recency", "age", "gap", "overdue") for w in WINDOWS),
    *(Aggregate(s, "x", w) for s in ("sum", "mean", "trend") for w in WINDOWS),
    *(Aggregate(s, "x", w) for s in ("lowest", "highest") for w in (Window(), Window(latest=3))),
    *(Aggregate("share", "X", w, level) for w in WINDOWS for level in ("b", "never seen")),
    *(Aggregate("distinct", "X", w) for w in WINDOWS),
    Aggregate("last", "X"),
]


def make_events(rng, count):
    x = np.where(rng.random(count) < 0.2, np.nan, rng.normal(size=count) * 10.0 ** rng.integers(-3, 9, count))
    labels = pd.Series(rng.choice(["a", "b", "c", None], count), dtype="str")
    return pd.DataFrame(
        {"key": rng.integers(-1, 6, count), "time": rng.integers(0, 50, count) * 1.0, "x": x, "X": labels}
    )


def aggregated(events, keys, cutoffs, cores=1):
    table = Events(events.key.to_numpy(), events.time.to_numpy(), {"x": events.x, "X": events.X})
    return pd.DataFrame(dict(enumerate(table.aggregate(keys, cutoffs, EVERY, cores))))


def by_hand(past, cutoff, aggregate):
    window = aggregate.window
    own = past[past.time >= cutoff - (window.span or np.inf)]
    own = own[own.time.isin(sorted(set(own.time))[-(window.latest or 0) :])]
    gap = pd.Series(sorted(set(own.time)), dtype=float).diff().mean()
    return {
        "count": lambda: len(own),
        "times": own.time.nunique,
        "recency": lambda: cutoff - own.time.max(),
        "age": lambda: cutoff - own.time.min(),
        "gap": lambda: gap,
        "overdue": lambda: (cutoff - own.time.max()) / gap,
        "sum": own.x.sum,
        "mean": own.x.mean,
        "trend": lambda: own.x.mean() - past.x.mean(),
        "lowest": own.x.min,
        "highest": own.x.max,
        "share": own.X.eq(aggregate.level).mean,
        "distinct": lambda: past.X.nunique() - past.drop(own.index).X.nunique(),
        "last": own[own.time == own.time.max()].X.max,
    }[aggregate.statistic]()


def test_every_aggregate_equals_pandas():
    rng = np.random.default_rng(0)
    events, keys, cutoffs = make_events(rng, 150), np.arange(-1, 7), rng.integers(10, 60, 8) * 1.0
    found = aggregated(events, keys, cutoffs)
    for row, (key, cutoff) in enumerate(zip(keys, cutoffs, strict=True)):
        past = events[(events.key == key) & (events.key >= 0) & (events.time < cutoff)]
        for at, aggregate in enumerate(EVERY):
            expected = by_hand(past, cutoff, aggregate)
            expected = expected if isinstance(expected, str) else pytest.approx(expected, 1e-9, 1e-6, True)
            assert found[at][row] == expected, (row, aggregate)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 50), st.integers(0, 200))
def test_no_event_at_or_after_a_rows_time_changes_a_bit_of_its_features(seed, cutoff, added):
    rng = np.random.default_rng(seed)
    events, others = make_events(rng, 200), make_events(rng, added)
    others = others.assign(time=cutoff + others.time // 10, x=others.x * 1e12, X=others.X.replace("a", "0"))
    changed = pd.concat([events[events.time < cutoff], others]).sample(frac=1, random_state=seed)
    keys, cutoffs = np.arange(6).repeat(2), np.tile([cutoff, cutoff / 2], 6)
    pd.testing.assert_frame_equal(
        aggregated(events, keys, cutoffs), aggregated(changed, keys, cutoffs), check_exact=True
    )


def test_a_row_does_not_depend_on_its_batch_or_on_the_cores(monkeypatch):
    rng = np.random.default_rng(1)
    events, keys, cutoffs = make_events(rng, 9000), rng.integers(0, 6, 50), rng.random(50) * 50
    together = aggregated(events, keys, cutoffs)
    monkeypatch.setattr(module, "_CHUNK_CELLS", 60_000)
    pd.testing.assert_frame_equal(aggregated(events, keys, cutoffs, cores=2), together, check_exact=True)
    pd.testing.assert_frame_equal(aggregated(events, keys[:1], cutoffs[:1]), together[:1], check_exact=True)


def test_one_long_series_keeps_its_order():
    rng = np.random.default_rng(2)
    times, x = rng.permutation(300_000) * 1.0, np.arange(300_000.0)
    events = Events(np.zeros(len(x), int), times, {"x": pd.Series(x)})
    cutoffs = np.array([7.0, 150_001.0, 299_999.0])
    (sums,) = events.aggregate(np.zeros(3, int), cutoffs, [Aggregate("sum", "x", Window(span=1000))])
    assert sums.tolist() == [x[(times < cutoff) & (times >= cutoff - 1000)].sum() for cutoff in cutoffs]


def test_a_template_quotes_names_and_binds_values():
    name, value = 'a" , 2 AS "b', "'; --"
    query, values = render(t"SELECT {[t'{value} AS {name:name}', t'{3} AS c']}")
    rows = database().cursor().sql(query, params=values).to_arrow_table()
    assert rows.to_pylist() == [{name: value, "c": 3}]
