import numpy as np
import pytest

from benchmarks.studies import classes
from foldwise.core.errors import FoldwiseError
from foldwise.core.metrics import score
from foldwise.core.params import ModelParams
from foldwise.core.task import Task
from foldwise.selection.threshold import check_decision_params, choose_threshold

COSTS = {"false_positive": 1, "false_negative": 4}
BINARY, Y, P, _ = classes(np.random.default_rng(0), 4000, lead=1.5)
TOO_HIGH = np.column_stack([1 - P[:, 1] ** 0.3, P[:, 1] ** 0.3])


def test_a_half_unless_asked():
    assert choose_threshold(BINARY, Y, TOO_HIGH, None, ModelParams()) == 0.5
    assert choose_threshold(BINARY, Y, P, None, ModelParams(threshold=0.3)) == 0.3


def test_costs_on_calibrated_probabilities_give_the_bayes_threshold():
    assert choose_threshold(BINARY, Y, P, None, ModelParams(costs=COSTS)) == pytest.approx(0.2)


def test_costs_follow_the_rows_when_the_probabilities_are_wrong():
    assert choose_threshold(BINARY, Y, TOO_HIGH, None, ModelParams(costs=COSTS)) == pytest.approx(
        0.2**0.3, abs=0.06
    )


def test_weights_act_like_costs():
    task = Task("binary", (0, 1), metric="accuracy")
    assert choose_threshold(task, Y, P, 1 + 3 * Y, ModelParams()) == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1"])
@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("p", [P, TOO_HIGH], ids=["calibrated", "too high"])
def test_a_label_metric_gets_close_to_its_best(name, positive, p):
    task = Task("binary", (0, 1), positive, name)
    best = max(score(name, task, Y, p, None, cut) for cut in np.linspace(0, 1, 101))
    assert score(name, task, Y, p, None, choose_threshold(task, Y, p, None, ModelParams())) > best - 0.01


def test_one_class_gives_nothing_to_tune():
    assert choose_threshold(Task("binary", (0, 1), metric="f1"), 0 * Y, P, None, ModelParams()) == 0.5


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("multiclass", {"costs": COSTS}, "model.costs is for binary"),
        ("regression", {"threshold": 0.3}, "model.threshold is for binary"),
        ("binary", {"threshold": 0.3, "costs": COSTS}, "Remove one"),
    ],
)
def test_misplaced_keys_are_refused(kind, keys, message):
    with pytest.raises(FoldwiseError, match=message):
        check_decision_params(Task(kind), ModelParams(**keys))
