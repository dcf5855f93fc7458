"""The explain stage, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core.params import Params
from foldwise.inference.matrix import Matrix
from foldwise.inference.member import blend
from foldwise.inspection.perturbation import Perturbation, Swap
from foldwise.workflow.explain import make_perturber
from tests.projects import SMALL, SMALL_BOOSTER, Project, make_frame

PLAIN_LINEAR = {"linear": {"trials": 1, "space": {"features": "scaled", "alpha": 0.03, "target": "plain"}}}


def importance(project):
    return pd.read_csv(project.folder / "reports/importance.csv", index_col="column")


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    """y = 3 a - 2 b + 4 [red] + noise, with unit variances."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 3)).round(3), columns=["a", "b", "noise"])
    frame["colour"] = rng.choice(["red", "green", "blue"], 2000)
    frame["y"] = 3 * frame.a - 2 * frame.b + 4 * (frame.colour == "red") + rng.normal(size=2000)
    tree = {"trials": 1, "space": {"max_depth": 3}}
    changes = {"families": PLAIN_LINEAR | {"tree": tree}, "model.ensemble": False}
    return Project.bare(tmp_path_factory.mktemp("linear"), frame, changes).run("explain"), frame


def test_importance_is_the_known_rise_in_error(linear):
    variances = {"a": 9, "b": 4, "colour": 16 * 2 / 9, "noise": 0}
    expected = {name: (1 + 2 * variance) ** 0.5 - 1 for name, variance in variances.items()}
    found = importance(linear[0])
    assert found.importance.to_dict() == pytest.approx(expected, rel=0.07, abs=0.01)
    assert found.importance.is_monotonic_decreasing and (found.spread > 0).all() and found.group.isna().all()


def test_dependence_and_coefficients_recover_the_slopes(linear):
    found = linear[0].json("reports/explanation.json")
    curves = {curve["column"]: (curve["values"], curve["lines"][0]["means"]) for curve in found["dependence"]}
    assert [np.polyfit(*curves[name], 1)[0] for name in "ab"] == pytest.approx([3, -2], abs=0.1)
    by_colour = dict(zip(*curves["colour"], strict=True))
    assert by_colour["red"] - by_colour["blue"] == pytest.approx(4, abs=0.2)
    terms = {term["name"]: term["value"] for term in found["coefficients"]["terms"]}
    assert [terms["a"], terms["b"]] == pytest.approx([3, -2], abs=0.15) and terms["colour = red"] > 1


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_a_coefficient_is_for_the_unit_and_the_class_that_it_names(task, tmp_path):
    frame = make_frame(task, 1500).assign(a=lambda f: 1000 * f.a, open=lambda f: f.colour == "red")
    frame = frame.drop(columns="colour")
    project = Project.bare(tmp_path, frame, {"families": PLAIN_LINEAR}).run("explain")
    terms = {term["name"]: term for term in project.json("reports/explanation.json")["coefficients"]["terms"]}
    assert [terms[name]["unit"] for name in ("a", "open")] == ["per 1000 more", "yes against no"]
    rows = pd.DataFrame({"a": [0, 1000, 0], "b": 10, "noise": 0.0, "open": [False, False, True]})
    if task == "regression":
        scores = project.model.predict(rows)[:, None]
    else:
        scores = np.log(project.model.predict_proba(rows))
        scores -= scores.mean(axis=1, keepdims=True)
    for name, moved in zip(("a", "open"), scores[1:] - scores[0], strict=True):
        assert terms[name]["value"] == pytest.approx(moved[terms[name]["output"]], rel=0.1)


def test_the_rules_select_the_rows_that_they_describe(linear):
    project, frame = linear

    def check(node, rows):
        assert node["share"] == pytest.approx(len(rows) / len(frame), abs=0.03)
        assert node["prediction"][0] == pytest.approx(rows.y.mean(), abs=0.4)
        leaves = 0
        for branch in node["branches"]:
            name, sign, value = branch["condition"].split()
            query = {"≤": f"<= {value}", ">": f"> {value}", "=": f"== {value!r}", "≠": f"!= {value!r}"}[sign]
            leaves += check(branch, rows.query(f"{name} {query}"))
        return leaves or 1

    rules = project.json("reports/explanation.json")["rules"]
    assert check(rules["root"], frame) == rules["leaves"] == 8


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_signs_follow_the_positive_class(positive, tmp_path):
    changes = {"families": {"linear": {"trials": 1}}, "data.positive": positive}
    found = Project.bare(tmp_path, make_frame(), changes).run("explain").json("reports/explanation.json")
    term, means = found["coefficients"]["terms"][0], found["dependence"][0]["lines"][0]["means"]
    assert term["name"] == "a" and (term["value"] > 0) == (means[-1] > means[0]) == (positive == "yes")


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    frame, rng = make_frame(rows=1200), np.random.default_rng(1)
    frame["copy"], frame["shade"] = -np.exp(frame.a), frame.colour.str.upper()
    frame["random"] = [f"level {number}" for number in rng.integers(0, 200, len(frame))]
    changes = {"families": {"booster": SMALL_BOOSTER}, "model.refit": True, "compute.cores": 1}
    return Project.bare(tmp_path_factory.mktemp("copies"), frame, changes).run("explain")


def test_copies_count_together_and_a_random_category_counts_for_nothing(copies):
    found = importance(copies)
    assert {frozenset(rows.index) for _, rows in found.groupby("group")} == {
        frozenset({"a", "copy"}),
        frozenset({"colour", "shade"}),
    }
    assert found.group_importance["a"] > found.importance[["a", "copy"]].sum()
    assert abs(found.importance["random"]) < 0.02 * found.group_importance["a"]


def test_the_perturber_agrees_with_predicting_each_row_by_its_own_fold(copies):
    params = Params.model_validate({"data": {"path": "", "target": "y"}, "families": SMALL["families"]})
    perturber = make_perturber(copies.training_set, copies.model, copies.validation, params)
    rng, values = np.random.default_rng(0), perturber.rows.matrix.values
    rows = rng.permutation(len(perturber.rows))[:40]
    swaps = [
        Swap(perturber.inputs_of(names), rng.permutation(rows)) for names in (["colour"], ["a", "noise"])
    ]
    _, predictions = perturber.predict([Perturbation(rows[:3], []), Perturbation(rows, swaps)])
    for swap, found in zip([Swap([], rows), *swaps], predictions, strict=True):
        for row, donor, prediction in zip(rows, swap.donors, found, strict=True):
            cells = values[:, [row]]
            cells[swap.inputs, 0] = values[swap.inputs, donor]
            blended = blend(copies.validation.fold_members, Matrix(cells, {}), perturber.folds[row])
            assert prediction == pytest.approx(copies.model.postprocessor.apply(blended)[0], abs=1e-5)


def test_the_number_of_cores_changes_nothing(copies):
    before = copies.contents("reports")
    assert copies.set({"compute.cores": 3}).run("explain", "evaluate").contents("reports") == before


def test_weights_decide_which_column_matters(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(8000, 2)).round(3), columns=["a", "b"])
    frame["side"] = rng.choice(["rare", "usual"], len(frame), p=[0.2, 0.8])
    frame["y"] = np.where(frame.side == "rare", frame.a, frame.b)
    frame["w"] = np.where(frame.side == "rare", 100, 1)
    changes = {"families": {"booster": SMALL_BOOSTER | {"trials": 1}}, "data.weight": "w"}
    found = importance(Project.bare(tmp_path, frame, changes).run("explain")).importance
    assert found["a"] > 4 * found["b"]


def test_a_wide_table_is_screened_without_losing_what_matters(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 400)).round(2)).add_prefix("c")
    vital = ["c7", "c130", "c260", "c399"]
    frame["y"] = frame[vital].to_numpy() @ [4, 3, 2, 1.5]
    changes = {"families": {"booster": SMALL_BOOSTER | {"trials": 1}}}
    found = importance(Project.bare(tmp_path, frame, changes).run("explain"))
    assert len(found) == 400 and found.measured.sum() == 60 and found.importance.notna().all()
    assert set(found.index[:4]) == set(vital)
