"""Segments that differ by chance alone are rarely reported, also when rows come in groups."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from foldwise.core.task import Task
from foldwise.monitoring.gate import PairedRows
from foldwise.monitoring.movement import moved_segments
from foldwise.schema.columns import Column

NAMES = list("abcde")
MODEL = SimpleNamespace(schema=SimpleNamespace(features=[Column(name, "number") for name in NAMES]))


def simulate(seed, group_size, worse_where_a_is_high=0.0):
    rng, rows = np.random.default_rng(seed), 1000
    groups = np.arange(rows) // group_size
    frame = pd.DataFrame(rng.normal(size=(rows, len(NAMES)))[groups], columns=NAMES)
    first, second = rng.normal(size=(2, rows))[:, groups]
    second = second + worse_where_a_is_high * (frame.a > 0.9).to_numpy()
    return PairedRows(
        Task("regression", metric="rmse"), frame=frame, champion_frame=frame, y=np.zeros(rows),
        weight=np.ones(rows), current=second[:, None], champion=first[:, None], thresholds=(0.5, 0.5),
        groups=groups, times=None, seen_rows=0,
    )  # fmt: skip


@pytest.mark.parametrize("group_size", [1, 10])
def test_chance_rarely_moves_a_segment(group_size):
    assert sum(bool(moved_segments(simulate(seed, group_size), MODEL)) for seed in range(200)) <= 10


def test_a_segment_that_got_worse_is_named():
    found = moved_segments(simulate(0, 1, worse_where_a_is_high=2), MODEL)[0]
    assert found.column == "a" and found.value.startswith("over") and found.after > 2 * found.before - 0.3
