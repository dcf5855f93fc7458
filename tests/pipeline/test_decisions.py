"""The keys that say what the model is for: metrics, costs, bounds and constraints."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.metrics import METRICS
from tests.projects import SMALL_BOOSTER, Project, make_frame

ROUNDS = {"trials": 1, "space": {"rounds": 60, "learning_rate": 0.15}}


def skewed(rows, seed=0):
    """A log-normal target whose mean is 1.38 times its median."""
    frame, rng = make_frame(rows=rows, seed=seed), np.random.default_rng([seed, 1])
    return frame.assign(y=np.exp(0.5 * frame.a + 0.8 * rng.normal(size=rows)))


@pytest.mark.parametrize(("name", "task"), [(m.name, task) for m in METRICS.values() for task in m.tasks])
def test_every_metric_gives_a_model_that_has_learnt(tmp_path, name, task):
    project = Project.bare(tmp_path, make_frame(task, 250), {"search.metric": name, "split.folds": 3}).run()
    scores = project.json("reports/metrics.json")
    assert name in scores["cv"] and name in scores["test"]
    assert scores["cv"]["r2" if task == "regression" else "roc_auc"] > 0.7


@pytest.mark.parametrize("family", ["linear", "booster", "lightgbm", "xgboost"])
@pytest.mark.parametrize(("metric", "quantile"), [("pinball", 0.9), ("mae", 0.5)])
def test_a_quantile_metric_gives_that_quantile(tmp_path, family, metric, quantile):
    families = {family: {"trials": 1} if family == "linear" else ROUNDS}
    changes = {"search.metric": metric, "search.quantile": quantile, "families": families}
    model, new = Project.bare(tmp_path, skewed(1000), changes).train().model, skewed(5000, seed=1)
    assert (new.y <= model.predict(new)).mean() == pytest.approx(quantile, abs=0.05)


@pytest.mark.parametrize("target", ["log", "poisson"])
def test_a_log_target_comes_back_without_bias(tmp_path, target):
    changes = {"families": {"booster": ROUNDS}, "families.booster.space.target": target}
    model, new = Project.bare(tmp_path, skewed(3000), changes).train().model, skewed(20_000, seed=1)
    table = model.predict_table(new)
    assert table.prediction.sum() / new.y.sum() == pytest.approx(1, abs=0.06)
    assert 0.87 < new.y.between(table.lower, table.upper).mean() < 0.94


def test_poisson_predictions_are_never_negative(tmp_path):
    frame = make_frame(rows=600)
    frame["y"] = np.random.default_rng(0).poisson(np.exp(2 * frame.a - 1))
    changes = {"search.metric": "poisson", "families.forest": {"trials": 1, "space": {"n_estimators": 10}}}
    model = Project.bare(tmp_path, frame, changes).train().model
    assert model.predict(frame.assign(a=frame.a - 2)).min() >= 0


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_costs_move_the_threshold_and_save_money(tmp_path, positive):
    project, new = (
        Project.bare(tmp_path, make_frame(rows=800), {"data.positive": positive}),
        make_frame(seed=1),
    )

    def cost(model):
        is_wrong = model.predict(new) != new.y
        return np.where(new.y == positive, 9, 1)[is_wrong].sum()

    even = project.train().model
    wary = project.set({"model.costs": {"false_positive": 1, "false_negative": 9}}).train().model
    assert (even.postprocessor.threshold, wary.postprocessor.threshold) == (0.5, pytest.approx(0.1, abs=0.06))
    assert cost(wary) < 0.7 * cost(even)


def test_a_fixed_threshold_decides(tmp_path):
    frame = make_frame()
    model = Project.bare(tmp_path, frame, {"model.threshold": 0.8}).train().model
    np.testing.assert_array_equal(model.predict(frame) == "yes", model.predict_proba(frame)[:, 1] >= 0.8)


def test_clip_bounds_predictions_and_intervals(tmp_path):
    frame = make_frame("regression")
    project = Project.bare(tmp_path, frame, {"model.clip": [45, None]}).train()
    table = project.model.predict_table(frame)
    assert table.prediction.min() == table.lower.min() == project.validation.prediction.min() == 45
    assert ((table.lower <= table.prediction) & (table.prediction <= table.upper)).all()


@pytest.mark.parametrize(
    ("task", "changes", "sign"),
    [
        ("binary", {"model.calibration": "isotonic"}, 1),
        ("binary", {"model.calibration": "sigmoid", "data.positive": "no", "model.refit": True}, -1),
        ("regression", {"families.booster.space.target": "log"}, 1),
        ("regression", {"search.metric": "mae"}, 1),
    ],
)
def test_monotone_holds_for_the_final_model(tmp_path, task, changes, sign):
    frame = make_frame(task, 600)
    frame["a"] = np.where(frame.a > 1, 1.3 - frame.a / 2, frame.a)  # now the truth is not monotone
    families = {"linear": {}, "forest": {}, "booster": SMALL_BOOSTER, "lightgbm": ROUNDS, "xgboost": ROUNDS}
    direction = {"data.columns.a.monotone": "increasing" if sign > 0 else "decreasing"}
    project = Project.bare(tmp_path, frame, {"families": families} | direction | changes).train()
    grid = frame.head(40).drop(columns="a").merge(pd.DataFrame({"a": np.linspace(-4, 4, 100)}), how="cross")
    table = project.model.predict_table(grid)
    column = f"probability_{changes.get('data.positive', 'yes')}" if task == "binary" else "prediction"
    steps = sign * np.diff(table[column].to_numpy().reshape(40, 100))
    assert steps.min() >= -1e-12 and steps.max() > 0.01
    assert "monotone" in project.search("forest").left_out


def test_monotone_without_a_family_that_can_comply_says_what_to_add(tmp_path):
    changes = {"data.columns.a.monotone": "increasing", "families": {"forest": {}}}
    with pytest.raises(FoldwiseError, match=r"monotone.*Add `booster"):
        Project.bare(tmp_path, make_frame(), changes).train()
