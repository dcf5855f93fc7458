"""Shapes and scorecards, on tables whose terms are known."""

from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

from foldwise.inspection.additive import glass_box
from foldwise.project.searches import load_fits
from tests.projects import Project

STUMPS = {"features": "plain", "max_leaves": 2, "learning_rate": 0.3, "early_stopping": False}


def inspect(folder, task):
    """The score is sin(2 a) + [b > 4] + 1.5 [red]."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(-2, 2, 3000).round(2), "b": rng.integers(0, 8, 3000)})
    frame["colour"] = rng.choice(["red", "green", "blue"], 3000)
    score = np.sin(2 * frame.a) + (frame.b > 4) + 1.5 * (frame.colour == "red")
    frame["y"] = {
        "regression": 100 + 10 * score + rng.normal(size=3000),
        "binary": np.where(score > rng.logistic(1, size=3000), "no", "yes"),
        "multiclass": (np.outer(score, [1, 0, -1]) + rng.gumbel(size=(3000, 3))).argmax(axis=1),
    }[task]
    space = STUMPS | {
        "rounds": 800 if task == "regression" else 150
    }  # labels are noisier, and overfit sooner
    changes = {"families": {"booster": {"trials": 1, "space": space}}, "model.calibration": "none"}
    project = Project.bare(folder, frame, changes | {"data.task": task}).train()
    with chdir(folder):
        fits = load_fits("booster")[0]
    model = project.model
    return (
        glass_box(project.search("booster").best, fits, project.training_set.rows, model.schema),
        model,
        frame,
    )


def total_points(card, frame):
    """Added up as a person would, from the names of the card's lines."""
    total = np.tile(np.array(card.base, float), (len(frame), 1))
    for item in card.items:
        cells, is_done = frame[item.name], np.zeros(len(frame), bool)
        for name, points in item.points.items():
            if item.name == "colour":
                inside = cells == name
            else:
                inside = cells <= (np.inf if name.startswith(("over", "from")) else float(name.split()[-1]))
            total[inside & ~is_done] += points
            is_done |= inside
    return total


def test_the_shapes_are_the_true_terms(tmp_path):
    box, model, frame = inspect(tmp_path, "regression")
    shapes = {shape.column: (shape.values, np.array(shape.lines[0].means)) for shape in box.shapes}
    (a, by_a), (b, by_b) = shapes["a"], shapes["b"]
    assert by_a == pytest.approx(10 * np.sin(2 * np.array(a)), abs=1)
    assert by_b - by_b[0] == pytest.approx(10 * (np.array(b) > 4), abs=0.5)
    assert dict(zip(*shapes["colour"], strict=True)) == pytest.approx(
        {"red": 10, "green": -5, "blue": -5}, abs=0.5
    )
    added, predictions = (
        total_points(box.scorecard, frame)[:, 0] * box.scorecard.per_point,
        model.predict(frame),
    )
    assert 1 - np.mean((added - predictions) ** 2) / predictions.var() == pytest.approx(
        box.scorecard.fidelity, abs=0.02
    )
    assert box.scorecard.fidelity > 0.9


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_twenty_points_double_the_odds(task, tmp_path):
    box, model, frame = inspect(tmp_path, task)
    odds = 2 ** (total_points(box.scorecard, frame) / 20)
    if task == "binary":
        odds = np.insert(odds, 1 - model.task.positive, 1, axis=1)
    assert np.abs(odds / odds.sum(axis=1, keepdims=True) - model.predict_proba(frame)).mean() < 0.04
