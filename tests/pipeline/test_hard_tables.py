"""Tables that have broken other tools, from the file to `foldwise.load`."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from tests.projects import SMALL_BOOSTER, Project, make_frame

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
FEW_ROUNDS = {"trials": 1, "space": {"rounds": 20}}
EVERY_FAMILY = {
    "families": {
        "linear": {"trials": 2},
        "forest": {"trials": 1, "space": {"n_estimators": 10}},
        "booster": SMALL_BOOSTER,
        "lightgbm": FEW_ROUNDS,
        "xgboost": FEW_ROUNDS,
    }
}


def run(folder, frame, changes=None, until="persist"):
    project = Project.bare(folder, frame, EVERY_FAMILY | (changes or {})).run(until)
    trials = [trial for family in EVERY_FAMILY["families"] for trial in project.search(family).trials]
    assert [trial.error for trial in trials if trial.error] == []
    return project


def finding(project, check):
    return next(each["message"] for each in project.json("reports/checks.json") if each["check"] == check)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Project.bare(tmp_path_factory.mktemp("hard"), make_frame()).train().model


def test_odd_names_train_and_are_shown_as_written(tmp_path):
    names = ["a:b", "a,b", "x[0]", "größe", "a b", "a_b"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6)), columns=names)
    project = run(tmp_path, frame.assign(y=frame.sum(axis=1) > 0), until="explain")
    assert list(project.model.explain(frame.head(2))) == ["base_value", *names]
    assert set(pd.read_csv(tmp_path / "reports/importance.csv").column) == set(names)
    assert list(pd.read_parquet(tmp_path / "data/interim/table.parquet")) == [*names, "y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,a,y\n1,2,0\n3,4,1\n", "'a'"),
        ("a,y\n" + "1,yes\n2,yes\n" * 20, "only one class"),
        ("a,y\n", "no rows"),
        ("a,y\n" + "1,0\n2,1\n" * 20 + "3,1,9\n4,0\n", "42"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, text, message):
    project = Project.bare(tmp_path, make_frame(rows=1))
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(FoldwiseError, match=message):
        project.train()


@pytest.mark.parametrize("counts", [(30, 27, 3), (30, 29, 1)])
def test_a_rare_class_is_named_and_gets_a_probability(tmp_path, counts):
    frame = make_frame(rows=60).sort_values("a").assign(y=np.repeat(["common", "usual", "rare"], counts))
    project = run(tmp_path, frame)
    assert "'rare'" in finding(project, "rare_class")
    assert project.model.classes_.tolist() == ["common", "rare", "usual"]
    probabilities = project.model.predict_proba(frame)
    assert ((probabilities > 0) & (probabilities < 1)).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_blank_and_infinite_targets_are_left_out_and_counted(tmp_path):
    frame = make_frame("regression", 200)
    frame.loc[:6, "y"] = [np.nan] * 4 + [np.inf, np.inf, -np.inf]
    project = run(tmp_path, frame, {"split.test_size": 0})
    assert "7 of 200" in finding(project, "missing_target")
    assert project.training_set.rows.y.tolist() == frame.y[7:].tolist()


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_empty_and_nearly_empty_columns_train(tmp_path, task):
    frame = make_frame(task, 200).assign(empty=np.nan, once=np.nan, word=None, no_number=np.nan, same=3)
    frame.loc[5, ["once", "word"]] = [1.5, "only"]
    project = run(tmp_path, frame, {"split.test_size": 0, "data.columns.no_number.type": "number"})
    assert "'empty'" in finding(project, "empty_column")
    filled = frame.assign(empty=1.0, no_number=1.0)
    with pytest.warns(UserWarning, match="'empty'"):
        pd.testing.assert_frame_equal(project.model.predict_table(filled), project.model.predict_table(frame))


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), ("01", "02"), (0.5, 1.5)])
def test_labels_come_back_as_written(tmp_path, labels):
    frame = make_frame(rows=200)
    frame["y"] = np.where(frame.y == "yes", labels[1], labels[0])
    predicted = Project.bare(tmp_path, frame).train().model.predict(frame)
    assert {type(label) for label in predicted.tolist()} == {type(labels[0])}
    assert (predicted == frame.y).mean() > 0.75


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("column", ["a", "colour", "note", "day", "flag", "constant"])
@pytest.mark.slow
def test_one_column_of_any_type_is_enough(tmp_path, task, column):
    frame = make_frame(task, 100)
    frame["note"] = [f"the {row.colour} parcel of {row.b} came" for row in frame.itertuples()]
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.b * 9, "D")
    frame = frame.assign(flag=frame.a > 0, constant="same")[[column, "y"]]
    assert run(tmp_path, frame).model.predict_table(frame).notna().all(axis=None)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_dozen_rows_train(tmp_path, task):
    frame = make_frame(task, 12).drop(columns="id")
    assert len(run(tmp_path, frame).model.predict(frame)) == 12


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e12)])
def test_the_size_of_the_numbers_makes_no_difference(tmp_path, scale, offset):
    frame = make_frame("regression", 300)
    frame[["a", "y"]] = frame[["a", "y"]] * scale + offset
    project = run(tmp_path, frame)
    table = project.model.predict_table(frame)
    assert project.validation.scores["r2"] > 0.75
    assert 0.85 < frame.y.between(table.lower, table.upper).mean() < 0.99


def test_reordered_and_extra_columns_give_the_same_predictions(model):
    frame = make_frame(seed=1)
    moved = frame.iloc[:, ::-1].drop(columns=["id", "y"]).assign(extra=1)
    np.testing.assert_array_equal(model.predict_proba(moved), model.predict_proba(frame))


def test_an_absent_column_is_named(model):
    with pytest.raises(FoldwiseError, match="lacks the column 'colour'"):
        model.predict(make_frame().drop(columns="colour"))


def test_surprises_are_scored_and_counted(model):
    frame = make_frame(seed=1).astype({"b": float})
    frame.loc[:2, "colour"], frame.loc[:1, "b"], frame.loc[0, "a"] = "mauve", np.nan, np.inf
    with pytest.warns(UserWarning, match="Column") as warned:
        assert np.isfinite(model.predict_proba(frame)).all()
    said = " ".join(str(warning.message) for warning in warned)
    for part in (
        "'colour': 3 rows have a category",
        "'b': 2 rows have a blank",
        "'a': 1 row has an infinity",
    ):
        assert part in said
