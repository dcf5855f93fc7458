"""Unusual tables and params all end in a report with no holes in it."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.projects import SMALL_BOOSTER, Project, make_frame

LINEAR = {"families": {"linear": {"trials": 1}}}
ADDITIVE = {"trials": 1, "space": {"rounds": 40}}
TREES = {"families": {"booster": SMALL_BOOSTER | {"trials": 1}, "tree": {"trials": 1}, "additive": ADDITIVE}}


def dated(task):
    frame = make_frame(task)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta((50 * frame.a).round(), "D")
    words = np.where(frame.b > 9, "the parcel came late and was torn", "it was all just fine for us")
    note = [f"{text}, order {number} of the day" for number, text in enumerate(words)]
    return frame.assign(a=day, b=note, shop=np.arange(len(frame)) % 40, open=frame.colour == "red")


def rare(task, label, rows):
    frame = make_frame(task, 120)
    frame["y"] = frame.y.mask(frame.index < rows, label) if task == "multiclass" else frame.index < rows
    return frame


def scaled(factor):
    frame = make_frame("regression", 150)
    return frame.assign(y=frame.y * factor, a=frame.a * factor)


def profit(y_true, y_pred):
    return np.where(y_true == "yes", 10, -3)[y_pred == "yes"].sum()


def sharpness(y_true, probabilities):
    return probabilities[np.arange(len(y_true)), np.searchsorted(["high", "low", "middle"], y_true)].mean()


def worst_miss(y_true, y_pred):
    return np.abs(y_true - y_pred).max()


def own(metric):
    return {"search.metric": f"{__name__}.{metric}", "evaluate.by": ["colour"]}


CASES = {
    "time": (dated("regression"), TREES | {"split.time": "a", "evaluate.by": ["a", "noise", "y", "open"]}),
    "groups": (dated("binary"), TREES | {"split.group": "shop", "search.metric": "f1", "split.repeats": 2}),
    "no test": (dated("multiclass"), TREES | {"split.test_size": 0, "search.metric": "roc_auc"}),
    "no test, regression": (scaled(1e12), TREES | {"split.test_size": 0, "search.metric": "r2"}),
    "tiny values": (scaled(1e-9), LINEAR | {"search.metric": "pinball", "search.quantile": 0.9}),
    "leave one out": (
        make_frame(rows=14),
        LINEAR | {"split.folds": "leave_one_out", "importance.repeats": 1},
    ),
    "one test row": (make_frame("regression", 12), LINEAR | {"split.test_size": 0.08, "model.refit": "all"}),
    "no positive to test": (rare("binary", True, 2), TREES | {"search.metric": "average_precision"}),
    "a class of one": (rare("multiclass", "odd", 1), LINEAR | {"importance.repeats": 7}),
    "perfect": (make_frame().assign(y=lambda f: f.b > 9), TREES | {"checks.fail_on": []}),
    "mostly zero": (scaled(1).assign(y=lambda f: (f.y - 75).clip(0)), TREES | {"search.metric": "wape"}),
    "one column": (make_frame()[["colour", "y"]], TREES | {"search.metric": "accuracy"}),
    "top tenth": (
        make_frame(),
        LINEAR | {"search.metric": "precision_at_top", "model.threshold": {"top": 0.1}},
    ),
    "own metric of labels": (make_frame(rows=150), TREES | own("profit")),
    "own metric of probabilities": (make_frame("multiclass", 150), LINEAR | own("sharpness")),
    "own metric of values": (scaled(1), TREES | own("worst_miss")),
    "protected": (dated("multiclass"), LINEAR | {"evaluate.protected": ["a", "noise", "id", "open"]}),
    "taken names": (make_frame().rename(columns={"id": "fold", "a": "prediction", "b": "row"}), LINEAR),
}


@pytest.mark.parametrize("case", CASES)
def test_a_report_is_written(case, tmp_path):
    Project.bare(tmp_path, *CASES[case]).run("report")
    page = (tmp_path / "reports/index.html").read_text(encoding="utf-8")
    assert page.count("<svg") >= 3
    card = (tmp_path / "reports/model_card.md").read_text(encoding="utf-8")
    assert not re.search(r"\b(nan|None|inf)\b", page + card)
