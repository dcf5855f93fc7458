from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from benchmarks.studies import mixed_table
from foldwise.inference import shapley
from foldwise.inference.shapley import shapley_values


def numbers(rows, columns, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def tangled(frame):
    x = frame.to_numpy()
    return np.column_stack([x[:, 0] * x[:, 1] * x[:, 2] + np.tanh(x[:, 0] + x[:, 3]), x[:, :4].max(axis=1)])


def brute_force(row, background):
    """The mean gain of each column over every order of the columns."""
    gains = []
    for order in permutations(range(len(row))):
        mixed, gain = background.copy(), np.zeros((len(row), 2))
        for column in order:
            before = tangled(mixed).mean(axis=0)
            mixed.iloc[:, column] = row[column]
            gain[column] = tangled(mixed).mean(axis=0) - before
        gains.append(gain)
    return np.mean(gains, axis=0)


def test_few_columns_are_exact():
    frame, background = numbers(3, 4, 0), numbers(8, 4, 1)
    base, values = shapley_values(tangled, frame, background, 0)
    np.testing.assert_allclose(base, tangled(background).mean(axis=0))
    np.testing.assert_allclose(values, [brute_force(row, background) for row in frame.to_numpy()], atol=1e-12)


@pytest.mark.parametrize(("effort", "error"), [(1, 0.1), (16, 0.025)])
def test_sampling_converges_and_gives_unused_columns_nothing(effort, error, monkeypatch):
    monkeypatch.setattr(shapley, "_SAMPLING_BUDGET", effort * shapley._SAMPLING_BUDGET)
    frame, background = numbers(20, 12, 0), numbers(16, 12, 1)
    _, exact = shapley_values(tangled, frame.iloc[:, :4], background, 0)
    _, values = shapley_values(tangled, frame, background, 0)
    assert abs(values[:, :4] - exact).mean() < error * abs(exact).mean()
    assert not values[:, 4:].any()


@pytest.mark.parametrize("columns", [4, 12, 300])
def test_values_add_up_and_ignore_other_rows_and_batches(columns, monkeypatch):
    frame, background = numbers(3, columns, 0), numbers(16, columns, 1)
    base, values = shapley_values(tangled, frame, background, 0)
    np.testing.assert_allclose(base + values.sum(axis=1), tangled(frame), atol=1e-12)

    def bounded(batch):
        assert len(batch) <= 200
        return tangled(batch)

    monkeypatch.setattr(shapley, "_BATCH_ROWS", 200)
    np.testing.assert_allclose(
        shapley_values(bounded, frame.iloc[2:], background, 0)[1], values[2:], atol=1e-12
    )


def test_the_model_sees_typed_columns():
    frame = mixed_table(np.random.default_rng(0), 20)

    def predict(batch):
        assert batch.dtypes.equals(frame.dtypes)
        return (batch.region == "1").to_numpy(float)[:, None]

    base, values = shapley_values(predict, frame, frame.iloc[:8], 0)
    np.testing.assert_allclose(values[:, frame.columns.get_loc("region")], predict(frame) - base)
    assert shapley_values(predict, frame.iloc[:0], frame, 0)[1].shape == (0, 7, 1)
