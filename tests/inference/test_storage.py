import json
import pickle
import shutil
import sys

import numpy as np
import pytest

import foldwise
from tests.projects import Project, make_frame

FEW_ROUNDS = {"trials": 1, "space": {"rounds": 20}}
FAMILIES = {
    "linear": {"trials": 1, "space": {"features": "polynomial"}},
    "forest": {"trials": 1, "space": {"n_estimators": 10}},
    "booster": {"trials": 1, "space": {"rounds": 20, "features": "engineered"}},
    "lightgbm": FEW_ROUNDS,
    "xgboost": FEW_ROUNDS,
}
PREDICT = """
import json, sys
import foldwise, pandas
predictions = foldwise.load("models/final").predict(pandas.read_csv("table.csv"))
print(json.dumps([predictions.tolist(), list(sys.modules)]))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project.bare(tmp_path_factory.mktemp("saved"), make_frame()).train()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.slow
def test_a_new_process_predicts_the_same_without_the_learners(tmp_path, family):
    frame = make_frame("regression", 200)
    frame["note"] = [f"the {row.colour} parcel number {row.Index % 90} came" for row in frame.itertuples()]
    project = Project.bare(tmp_path, frame, {"families": {family: FAMILIES[family]}}).train()
    predictions, modules = json.loads(project.command(sys.executable, "-c", PREDICT).stdout)
    assert predictions == project.model.predict(frame).tolist()
    assert not {"dvc", "mlflow", "lightgbm", "xgboost", "sklearn"} & set(modules)


def test_a_model_is_two_files_that_work_anywhere(project, tmp_path):
    moved = shutil.copytree(project.folder / "models/final", tmp_path / "moved")
    assert sorted(file.suffix for file in moved.iterdir()) == [".bin", ".json"]
    assert str(project.folder) not in (moved / "manifest.json").read_text()
    frame = make_frame(seed=1)
    np.testing.assert_array_equal(foldwise.load(str(moved)).predict(frame), project.model.predict(frame))


def test_a_model_that_has_predicted_can_be_sent_to_another_process(project):
    model, frame = project.model, make_frame(seed=1)
    expected = model.predict_proba(frame)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(frame), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format":2', '"format":99', "newer foldwise"), ('"threshold":0.5', '"threshold":0.6', "is damaged")],
)
def test_a_newer_or_edited_model_is_refused(project, tmp_path, old, new, message):
    manifest = shutil.copytree(project.folder / "models/final", tmp_path / "model") / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(foldwise.FoldwiseError, match=message):
        foldwise.load(manifest.parent)


@pytest.mark.parametrize(
    ("path", "message"), [("models", "no manifest"), ("data/interim/schema", "not a Model")]
)
def test_a_folder_without_a_model_is_refused(project, path, message):
    with pytest.raises(foldwise.FoldwiseError, match=message):
        foldwise.load(project.folder / path)
