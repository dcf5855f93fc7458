import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import foldwise
from tests.projects import make_frame

SMALL = {"effort": "quick", "families": {"linear": {"trials": 1}}}


@pytest.mark.parametrize("kind", [foldwise.Classifier, foldwise.Regressor])
def test_scikit_learns_checks_pass(kind):
    results = check_estimator(kind(**SMALL), on_fail=None, on_skip=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


def test_a_frame_of_any_types_is_fitted_and_pickled():
    frame = make_frame("multiclass", 300)
    X, y = frame.drop(columns="y"), frame.y.map({"low": "10", "middle": "9", "high": "100"})
    classifier = pickle.loads(pickle.dumps(foldwise.Classifier(**SMALL).fit(X, y)))
    assert classifier.classes_.tolist() == ["10", "100", "9"] and classifier.score(X, y) > 0.65
    np.testing.assert_array_equal(
        classifier.classes_[classifier.predict_proba(X).argmax(1)], classifier.predict(X)
    )


def test_it_works_in_a_pipeline_and_a_grid_search():
    frame = make_frame("regression", 200)
    pipeline = make_pipeline(StandardScaler(), foldwise.Regressor(**SMALL))
    assert cross_val_score(pipeline, frame[["a", "b"]], frame.y, cv=2).min() > 0.6
    grid = {"regressor__data": [{"ignore": ["x0"]}, None]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(frame[["a", "b"]], frame.y).best_params_ == {
        "regressor__data": None
    }
