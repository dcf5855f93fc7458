"""Models with every kind of column, and rows that try their edges, for whatever must agree with `predict`."""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.inference.trees.trees import Trees
from tests.projects import Project, make_frame

ODD_NAME = 'it\'s "odd"; --'
LEVELS = ["O'Brien", 'say "hi"', "a\\b", "x'); DROP TABLE rows; --", "Zürich", "007", "100%"]
BOOSTER = {"trials": 1, "space": {"features": "engineered", "rounds": 30, "learning_rate": 0.2}}
LINEAR = {"trials": 1, "space": {"features": "polynomial"}}


def trained(frame, families, changes=None):
    with tempfile.TemporaryDirectory() as folder:
        settings = {"families": families, "split.folds": 3, "split.time": "none", "split.group": "none"}
        return Project.bare(Path(folder), frame, settings | (changes or {})).train().model


def varied_frame(task, rows=600, seed=0):
    rng, frame = np.random.default_rng(seed), make_frame(task, rows, seed)
    shop, odd = rng.integers(0, 20, rows), rng.integers(0, len(LEVELS), rows)
    when = pd.Timestamp("2019-11-03") + pd.to_timedelta(rng.integers(0, 900 * 86400, rows), "s")
    is_member = rng.random(rows) < 0.4
    return frame.assign(
        a=(frame.a - shop % 3 - odd % 2 - (when.day_of_week > 3) - when.hour / 12 - is_member).round(3),
        shop=[f"shop {number}" for number in shop],
        when=when.strftime("%Y-%m-%d %H:%M:%S"),
        member=np.where(is_member, "yes", "no"),
        **{ODD_NAME: np.array(LEVELS)[odd]},
    )


def new_rows(task, rows=120):
    """With blanks, new levels, other spellings and far values."""
    rng, frame = np.random.default_rng(5), varied_frame(task, rows, seed=1).drop(columns="y")
    frame.loc[:7, "colour"] = ["purple", "RED", "Green", "blue"] * 2
    frame.loc[8:11, "a"] = [1e30, -1e6, 0.0, np.inf]
    frame.loc[12:14, "when"] = ["2020-02-29 00:00:00", "2100-03-01 23:59:59", "1969-12-31 01:00:00"]
    frame.loc[15:16, ODD_NAME] = ["7", "zürich"]
    frame.loc[17:18, "member"] = ["TRUE", "0"]
    return frame.mask(rng.random(frame.shape) < 0.1 * (frame.index >= 20)[:, None] * (frame.columns != "id"))


@cache
def varied_model(task):
    """An ensemble that is sure to hold both a linear member and a booster."""
    changes = {"model.calibration": {"binary": "isotonic", "multiclass": "temperature"}.get(task, "auto")}
    changes["data.columns"] = {"b": {"missing": [19]}}
    booster, linear = (
        trained(varied_frame(task), f, changes) for f in ({"booster": BOOSTER}, {"linear": LINEAR})
    )
    members = [replace(model.members[0], weight=0.5) for model in (booster, linear)]
    return replace(booster, members=members)


def random_trees(rng, columns, outputs, width=1):
    sizes = rng.integers(0, 14, 4 * outputs)
    splits = int(sizes.sum())
    return Trees(
        columns, rng.normal(size=outputs), sizes, rng.integers(0, columns, splits), rng.normal(size=splits),
        rng.random(splits) < 0.5, [rng.integers(0, made + 1) for size in sizes for made in range(size)],
        rng.normal(size=(splits + len(sizes), width)),
    )  # fmt: skip


def assert_agree(actual, expected, tolerance=1e-5):
    assert list(actual) == list(expected)
    for name, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(actual[name], values, rtol=tolerance, atol=tolerance, err_msg=name)
        else:
            assert list(actual[name]) == list(values), name
