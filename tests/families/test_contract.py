"""What every family must do, on every task that it supports."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise.core import archive
from foldwise.families.base import BoostedFamily
from foldwise.families.registry import family_names, find_family
from foldwise.project import paths
from tests.families.jobs import fit, make_rows
from tests.projects import Project, make_frame

OWN = {
    "ridge": "sklearn.linear_model.Ridge",
    "lda": "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
}
ESTIMATORS = dict.fromkeys(family_names()) | OWN
CASES = [(name, task) for name, path in ESTIMATORS.items() for task in find_family(name, path).tasks]
QUICK = {"forest": {"n_estimators": 20}, "mlp": {"rounds": 8, "learning_rate": 0.01}}


def block(name):
    is_boosted = isinstance(find_family(name, ESTIMATORS[name]), BoostedFamily)
    space = QUICK.get(name, {"rounds": 8, "learning_rate": 0.3} if is_boosted else {})
    return {"trials": 1, "space": space, "estimator": ESTIMATORS[name]}


def misleading_frame(task):
    """Half of the rows say the opposite of the truth, so only a learner that heeds weights finds it."""
    truth, lies = make_frame(task, 400), make_frame(task, 400, seed=1)
    lies = lies.assign(a=-lies.a, b=19 - lies.b)
    return pd.concat([truth.assign(w=1 + truth.index % 3), lies.assign(w=0)]).sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    changes = {"data.weight": "w", "split.folds": 3, "split.test_size": 0, "model.calibration": "none"}
    return {
        task: Project.bare(tmp_path_factory.mktemp(task), misleading_frame(task), changes).run("split")
        for task in ("binary", "multiclass", "regression")
    }


@pytest.mark.parametrize(("name", "task"), CASES)
def test_a_family_learns_by_weight_and_gives_the_same_model_on_any_cores(name, task, split, tmp_path):
    def trained(cores):
        project = Project(shutil.copytree(split[task].folder, tmp_path / str(cores)))
        project.set({"families": {name: block(name)}, "compute.cores": cores})
        return project.run("check").train("tune")

    project = trained(1)
    assert project.contents() == trained(2).contents()

    model, new = project.model, make_frame(task, 500, seed=2)
    if task == "regression":
        assert np.mean((model.predict(new) - new.y) ** 2) < 0.5 * new.y.var()
        return
    probabilities, is_true = model.predict_proba(new), new.y.to_numpy()[:, None] == model.classes_
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert ((probabilities - is_true) ** 2).mean() < 0.72 * is_true.var(axis=0).mean()


@pytest.mark.parametrize("name", [name for name, task in CASES if task == "multiclass"])
def test_an_absent_class_keeps_its_column(name):
    train, y = make_rows("binary")
    predictor = fit(name, "multiclass", train, 2 * y, rounds=60, estimator=ESTIMATORS[name])
    probabilities = predictor.predict(train)
    assert probabilities.shape == (len(y), 3)
    assert probabilities[:, 1].mean() < 0.05
    assert (probabilities.argmax(axis=1) == 2 * y).mean() > 0.75


def test_a_new_process_predicts_with_every_family_and_imports_no_learner(tmp_path):
    steps = {"kmeans": 2, "mixture": 2, "autoencoder": 1}
    changes = {
        "families": {name: block(name) for name in family_names()},
        "features": steps,
        "split.folds": 2,
    }
    project = Project.bare(tmp_path, make_frame(), changes).train()
    fits = [archive.load(tmp_path / paths.TUNED / name / "fits", dict)[0][0] for name in family_names()]
    # A recipe's key names its view and fold, so these fits can share one member.
    model = replace(project.model, members=[replace(project.model.members[0], fits=fits, weight=1.0)])
    archive.save(model, tmp_path / "every")
    script = (
        "import sys, numpy, pandas, foldwise\n"
        "numpy.save('found', foldwise.load('every').predict_proba(pandas.read_csv('table.csv')))\n"
        "assert not {'sklearn', 'catboost', 'lightgbm', 'xgboost', 'skops'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "found.npy"), model.predict_proba(make_frame()))
