"""Shapes and scorecards, on tables whose terms are known."""

import numpy as np
import pandas as pd
import pytest

from foldwise.evaluation.plain import restore
from foldwise.inspection.results import Inspection
from tests.projects import Project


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
    families = {"additive": {"trials": 1, "space": {"pairs": 0}}}
    changes = {"families": families, "model.calibration": "none", "data.task": task}
    project = Project.bare(folder, frame, changes).train().run("explain", "explain")
    return restore(Inspection, project.json("reports/explanation.json")).glass_box, project.model, frame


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


def test_a_pair_is_on_the_card_and_the_page_says_what_is_given_up(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (2000, 5))).add_prefix("x")
    frame["y"] = 4 * frame.x0 * frame.x1 + 3 * (frame.x2 ^ frame.x3 ^ frame.x4) + rng.normal(0, 0.3, 2000)
    tree = {"trials": 1, "space": {"max_depth": 8, "ccp_alpha": 0}}
    additive = {"trials": 1, "space": {"rounds": 500, "early_stopping": False}}
    changes = {"families": {"additive": additive, "tree": tree}}
    project = Project.bare(tmp_path, frame, changes).run("report")
    card = project.json("reports/explanation.json")["glass_box"]["scorecard"]
    pair = next(item["points"] for item in card["items"] if item["name"] == "x0; x1")
    (both,), (first,), (second,), (neither,) = (pair[key] for key in ("1; 1", "1; 0", "0; 1", "0; 0"))
    assert (both - first - second + neither) * card["per_point"] == pytest.approx(4, abs=0.4)
    given_up = project.json("reports/evaluation.json")["glass_box"]
    assert given_up["score"] == pytest.approx(1.53, abs=0.1) and given_up["standing"] == "worse"
    page = (tmp_path / "reports/index.html").read_text(encoding="utf-8")
    assert f"it gives up {-given_up['gain']['value']:.1f} (95%" in page and "<h3>Scorecard</h3>" in page
