"""What the cross-validated scores say must hold on new rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, log_loss, mean_squared_error, roc_auc_score

from benchmarks.studies import noise_auc
from tests.projects import Project, make_frame

MEMORISER = {"forest": {"trials": 1, "space": {"n_estimators": 20, "min_samples_leaf": 1}}}


def test_pure_noise_scores_as_chance():
    families = {"linear": {"trials": 3}, "booster": {"trials": 4, "space": {"rounds": 30}}}
    scores = [noise_auc(run, 300, 8, {"families": families}) for run in range(8)]
    assert abs(np.mean(scores) - 0.5) < 0.04  # three standard errors


def test_cv_scores_match_those_of_new_rows(tmp_path):
    project, new = Project.bare(tmp_path, make_frame(rows=2000)).train(), make_frame(rows=20_000, seed=1)
    scores, p = project.validation.scores, project.model.predict_proba(new)[:, 1]
    assert scores["log_loss"] == pytest.approx(log_loss(new.y, p), abs=0.04)
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(new.y, p), abs=0.02)
    assert scores["accuracy"] == pytest.approx(accuracy_score(new.y, project.model.predict(new)), abs=0.03)


def test_a_table_exported_twice_scores_no_better(tmp_path):
    frame = make_frame("regression").drop(columns="id")
    once, twice = (
        Project.bare(tmp_path / str(times), pd.concat([frame] * times), {"families": MEMORISER})
        .set({"split.test_size": 0})
        .train()
        .validation.scores["rmse"]
        for times in (1, 2)
    )
    assert twice > 0.95 * once


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_the_users_test_rows_never_change_the_model(tmp_path, task):
    project = Project.bare(tmp_path, make_frame(task), {"data.test_path": "test.csv"})
    make_frame(task, 50, seed=1).to_csv(tmp_path / "test.csv", index=False)
    before = project.train().contents()
    other = make_frame(task, 70, seed=2).assign(a=1e6, b=np.nan, colour="mauve")
    other.to_csv(tmp_path / "test.csv", index=False)
    assert project.train().contents() == before


def test_groups_take_away_what_memorising_them_gives(tmp_path):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {"person": np.arange(100), "height": rng.normal(size=100), "y": rng.normal(size=100)}
    )
    frame = people.loc[people.index.repeat(6)].assign(visit=rng.normal(size=600))
    project = Project.bare(tmp_path, frame, {"families": MEMORISER})
    assert project.set({"split.group": "none"}).train().validation.scores["r2"] > 0.5
    for group in ("person", "auto"):
        assert project.set({"split.group": group}).train().validation.scores["r2"] < 0.1
        assert len(project.model.predict(frame.drop(columns="person"))) == 600


def test_a_date_that_was_found_trains_the_model_that_naming_it_does(tmp_path):
    frame = make_frame("regression", 600).assign(day=pd.date_range("2022-01-01", periods=600))
    frame["y"] += 20 * np.sin(frame.index / 30)
    project = Project.bare(tmp_path, frame, {"data.ignore": ["day"]})
    found = project.train().contents()
    assert project.model.profile.time == "day"
    assert project.set({"split.time": "day"}).train().contents() == found


def test_time_scores_the_future_and_the_model_learns_the_latest_rows(tmp_path):
    frame = make_frame("regression", 600).assign(day=pd.date_range("2022-01-01", periods=600))
    frame.loc[540:, "y"] += 100
    changes = {"split.time": "day", "split.test_size": 0}
    project = Project.bare(tmp_path, frame.sample(frac=1, random_state=0), changes).train()
    validation = project.validation
    assert validation.rows.min() > 0
    assert validation.prediction.max() < 110, "no fold has seen the jump"
    project.set({"families": {"booster": {"trials": 1, "space": {"rounds": 60, "early_stopping": False}}}})
    assert project.train().model.predict(frame.tail(30)).mean() > 110


@pytest.mark.parametrize(
    ("split", "fits"), [({"repeats": 2, "folds": 3}, 6), ({"folds": "leave_one_out"}, 40)]
)
def test_every_row_is_scored_once_by_fits_that_never_saw_it(tmp_path, split, fits):
    frame, changes = (
        make_frame("regression", 40),
        {"split": split | {"test_size": 0}, "model.ensemble": False},
    )
    project = Project.bare(tmp_path, frame, changes | {"families": {"linear": {"trials": 1}}}).train()
    training, member = project.training_set, project.model.members[0]
    assert len(member.fits) == fits
    held_out = np.full((fits, 40), np.nan)
    for line, fit, fold in zip(held_out, member.fits, training.folds, strict=True):
        line[fold.valid] = fit.predict(fit.recipe.apply(training.rows.matrix.take(fold.valid)))[:, 0]
    expected = mean_squared_error(frame.y, np.nanmean(held_out, axis=0)) ** 0.5
    assert project.validation.scores["rmse"] == pytest.approx(expected, rel=1e-5)


def test_leave_one_out_classifies(tmp_path):
    project = Project.bare(tmp_path, make_frame(rows=40), {"split.folds": "leave_one_out"}).train()
    assert project.validation.scores["roc_auc"] > 0.7


@pytest.mark.parametrize("family", ["linear", "forest", "booster", "lightgbm", "xgboost"])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_weights_reach_the_fits_and_the_scores(tmp_path, family, task):
    """Most rows tell the opposite of the truth, but weigh next to nothing."""
    frame, new = make_frame(task, 800), make_frame(task, seed=1)
    frame["weight"] = np.where(frame.index % 5 < 2, 1000, 1)
    frame.loc[frame.weight == 1, "a"] *= -1
    space = {"linear": {}, "forest": {"n_estimators": 20}}.get(family, {"rounds": 40, "learning_rate": 0.2})
    changes = {"data.weight": "weight", "families": {family: {"trials": 1, "space": space}}}
    project = Project.bare(tmp_path, frame, changes).train()
    rows, validation, predicted = project.training_set.rows, project.validation, project.model.predict(new)
    if task == "binary":
        assert (predicted == new.y).mean() > 0.75
        name, expected = "log_loss", log_loss(rows.y, validation.prediction, sample_weight=rows.weight)
    else:
        assert np.corrcoef(predicted, new.y)[0, 1] > 0.8
        name = "rmse"
        expected = mean_squared_error(rows.y, validation.prediction, sample_weight=rows.weight) ** 0.5
    assert validation.scores[name] == pytest.approx(expected)
