"""A family of the user's own, and the trust that its saved model asks for."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

import foldwise
from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.families.estimator import family_of
from tests.families.jobs import fit, make_rows
from tests.projects import Project, make_frame

MODULE = """
from sklearn.neighbors import KNeighborsClassifier

class Neighbours(KNeighborsClassifier):
    pass
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "own_learners.py").write_text(MODULE)
    block = {"estimator": "own_learners.Neighbours", "space": {"n_neighbors": [15, 25]}}
    changes = {"families": {"knn": block}, "split.folds": 2, "model.refit": "all"}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield Project.bare(folder, make_frame(), changes).run("persist")


def test_the_stages_need_no_trust_and_reuse_kept_trials(project):
    before = project.contents()
    assert sorted(trial.settings["n_neighbors"] for trial in project.search("knn").trials) == [15, 25]
    assert project.train("tune").contents() == before


def test_loading_names_each_type_to_trust(project):
    folder = project.folder / "models/final"
    with pytest.raises(FoldwiseError, match=r"own_learners\.Neighbours.*KDTree") as refusal:
        foldwise.load(folder)
    with pytest.raises(FoldwiseError, match=r"safe list: sklearn\."):
        foldwise.load(folder, trusted=["own_learners.Neighbours"])
    named = re.findall(r"'([\w.]+)'", str(refusal.value))
    new = make_frame(seed=1)
    assert (foldwise.load(folder, trusted=named).predict(new) == new.y).mean() > 0.75


def test_a_refusal_imports_nothing_that_the_file_names(project):
    script = (
        "import sys, foldwise\n"
        "try: foldwise.load('models/candidate')\n"
        "except foldwise.FoldwiseError: sys.exit('own_learners' in sys.modules)\n"
        "sys.exit(2)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=project.folder).returncode == 0


def test_an_estimator_outside_the_members_needs_trust_too(project, tmp_path):
    model = archive.load(project.folder / "models/final", object)
    archive.save(replace(model, members=[], uncertainty=model.members[0].fits[0].predictor), tmp_path)
    with pytest.raises(FoldwiseError, match="own_learners"):
        foldwise.load(tmp_path)


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        ("sklearn.ensemble.AdaBoostClassifier", {"n_estimators": 5}),
        ("sklearn.neighbors.KNeighborsClassifier", {}),
        ("sklearn.neural_network.MLPClassifier", {"max_iter": 3, "hidden_layer_sizes": [4]}),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_same_fit_saves_the_same_bytes(path, settings):
    train, y = make_rows("binary")
    first, second = (fit("own", "binary", train, y, estimator=path, **settings) for _ in range(2))
    assert archive.digest(first) == archive.digest(second)


def test_margins_stand_in_for_probabilities():
    train, y = make_rows("multiclass")
    predictor = fit("own", "multiclass", train, y, estimator="sklearn.linear_model.RidgeClassifier")
    assert np.array_equal(
        predictor.predict(train).argmax(axis=1), RidgeClassifier().fit(train, y).predict(train)
    )


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("sklearn.svm.Missing", "cannot be imported"),
        ("not a path", "cannot be imported"),
        ("pathlib.Path", "not a class that extends"),
        ("sklearn.cluster.KMeans", "neither a classifier nor a regressor"),
        ("sklearn.ensemble.StackingClassifier", "required argument: 'estimators'"),
    ],
)
def test_a_wrong_path_is_explained(path, message):
    with pytest.raises(FoldwiseError, match=message):
        family_of(path)
