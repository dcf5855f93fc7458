"""Predictions that can be true."""

import numpy as np
import pandas as pd
import pytest

from tests.projects import Project

LINE = {"families": {"linear": {"trials": 2, "space": {"target": "plain"}}}, "data.task": "regression"}


def trained(folder, frame, changes=None):
    return Project.bare(folder, frame, LINE | (changes or {})).train().model


@pytest.mark.parametrize(
    ("shape", "low", "high"),
    [
        (lambda x, rng: rng.poisson(3 * np.maximum(x, 0.01)), 0, np.inf),
        (lambda x, rng: -rng.gamma(2, np.exp(x)), -np.inf, 0),
        (lambda x, rng: 1 / (1 + np.exp(-3 * x + rng.normal(size=len(x)))), 0, 1),
        (lambda x, rng: (3 + 2 * x + rng.normal(size=len(x))).round().clip(1, 5), 1, 5),
    ],
    ids=["count", "loss", "share", "rating"],
)
def test_predictions_and_bounds_stay_in_the_targets_domain(tmp_path, shape, low, high):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=400)})
    model = trained(tmp_path, frame.assign(y=shape(frame.x, rng)))
    table = model.predict_table(pd.DataFrame({"x": np.linspace(-6, 6, 50)})).to_numpy()
    assert low <= table.min() < table.max() <= high


def test_a_written_bound_replaces_the_inferred_one(tmp_path):
    frame = pd.DataFrame({"x": np.linspace(1, 9, 200), "z": np.tile([0, 1.5], 100)})
    model = trained(tmp_path, frame.assign(y=frame.x + frame.z), {"model.clip": [-50, None]})
    assert model.predict(pd.DataFrame({"x": [-2], "z": [0]}))[0] < 0


@pytest.mark.parametrize("refit", [False, "all"])
def test_a_trend_goes_on_but_a_far_date_does_not(tmp_path, refit):
    rng, day = np.random.default_rng(0), np.arange(600)
    frame = pd.DataFrame({"day": np.datetime64("2020-01-01") + day, "y": 100 + day + rng.normal(0, 20, 600)})
    families = {"linear": {"trials": 1, "space": {"alpha": 0.03}}}
    model = trained(tmp_path, frame, {"split.time": "day", "model.refit": refit, "families": families})
    soon, far = model.predict(pd.DataFrame({"day": ["2022-06-19", "9999-12-31"]}))  # day 900
    assert soon == pytest.approx(1000, abs=25)
    assert soon < far < 1400
