from contextlib import chdir
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from foldwise.project.searches import load_fits, save_search
from tests.projects import Project, make_frame


def with_trials(folder, task, make, count, changes=None):
    """A project trained on made-up trials. `make(y, number)` gives their out-of-fold predictions."""
    changes = {"families": {"linear": {"trials": 1}}, "split.test_size": 0} | (changes or {})
    project = Project.bare(folder, make_frame(task, 500), changes).run("tune")
    training, search = project.training_set, project.search("linear")
    y, trials = training.rows.y[training.scored], []
    for number in range(count):
        predictions = make(y, number)
        trial = replace(search.trials[0], number=number, predictions=predictions, chosen=0)
        trials.append(replace(trial, checkpoints=[0] * len(predictions)))
    with chdir(project.folder):
        fits = load_fits("linear")[0]
        save_search(replace(search, trials=trials), dict.fromkeys(range(count), fits))
    return project.train(start="train"), trials


def coin_tosses(y, number):
    p = np.random.default_rng(number).uniform(0.4, 0.6, (3, len(y)))
    return np.stack([1 - p, p], axis=2)


def test_the_best_single_trial_is_chosen_without_the_rows_that_score_it(tmp_path):
    def guesses(y, number):
        return (y + np.random.default_rng(number).normal(size=(2, len(y))))[..., None]

    project, trials = with_trials(tmp_path, "regression", guesses, 10, {"model.ensemble": False})
    training = project.training_set
    y = training.rows.y[training.scored]
    fold_of_row = np.concatenate([[at] * len(fold.valid) for at, fold in enumerate(training.folds)])
    options, naive = np.concatenate([trial.predictions[..., 0] for trial in trials]), np.empty(len(y))
    for fold in range(len(training.folds)):
        held = fold_of_row == fold
        naive[held] = options[np.square(options - y)[:, ~held].mean(axis=1).argmin(), held]
    np.testing.assert_allclose(project.validation.prediction[training.scored, 0], naive)
    assert project.validation.scores["rmse"] == pytest.approx(root_mean_squared_error(y, naive))
    best = min(trials, key=lambda trial: root_mean_squared_error(y, trial.out_of_fold))
    assert [member.number for member in project.model.members] == [best.number]


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc", "accuracy"])
def test_a_hundred_lucky_tries_score_as_chance(tmp_path, metric):
    changes = {"search.metric": metric, "model.calibration": "none"}
    project, trials = with_trials(tmp_path, "binary", coin_tosses, 100, changes)
    blended = sum(member.weight * trials[member.number].out_of_fold for member in project.model.members)
    on_the_rows_that_chose = roc_auc_score(project.training_set.truth()[0], blended[:, 1])
    assert project.validation.scores["roc_auc"] < 0.55 < on_the_rows_that_chose


def test_an_under_confident_trial_is_calibrated(tmp_path):
    def timid(y, number):
        log_odds = 2 * (2 * y - 1 + np.random.default_rng(0).normal(size=len(y)))
        p = 1 / (1 + np.exp(-log_odds / 4))
        return np.c_[1 - p, p][None]

    project, _ = with_trials(tmp_path, "binary", timid, 1)
    repaired = project.validation.scores["log_loss"]
    assert project.model.postprocessor.calibrator.method != "none"
    project.set({"model.calibration": "none"}).train(start="train")
    assert repaired < 0.8 * project.validation.scores["log_loss"]
