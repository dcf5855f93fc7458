"""The families that grow by rounds: hist_boosting and catboost."""

import sys

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from foldwise.core.errors import FoldwiseError
from foldwise.families.registry import find_family
from tests.families.jobs import fit, make_job, make_rows

LOSSES = [("binary", None), ("multiclass", None)] + [
    ("regression", loss) for loss in ("squared", "absolute", "quantile", "poisson")
]


def library_prediction(name, run, valid):
    if name == "catboost":
        return run.valid_prediction()  # the sum of CatBoost's own raw scores
    return getattr(run.estimator, "predict_proba", run.estimator.predict)(valid).reshape(len(valid), -1)


@pytest.mark.parametrize("name", ["hist_boosting", "catboost"])
@pytest.mark.parametrize(("kind", "loss"), LOSSES)
def test_converted_trees_agree_with_the_library_at_each_checkpoint(name, kind, loss):
    (train, y), (valid, _) = make_rows(kind, blanks=True), make_rows(kind, seed=1, blanks=True)
    valid[::7, 2] = np.nan  # never blank in training
    train[:, 3] = np.nan
    valid = np.concatenate([valid, train])
    family = find_family(name)
    run = family.start(make_job(family, kind, train, np.exp(y) if loss == "poisson" else y, valid, loss=loss))
    run.grow(4)
    early = library_prediction(name, run, valid).copy()
    run.grow(5)
    np.testing.assert_allclose(
        run.predictor().predict(valid), library_prediction(name, run, valid), atol=1e-5
    )
    np.testing.assert_allclose(run.predictor().first(4).predict(valid), early, atol=1e-5)


def test_hist_boosting_in_steps_equals_one_fit():
    train, y = make_rows("binary")
    family = find_family("hist_boosting")
    job = make_job(family, "binary", train, y)
    run = family.start(job)
    run.grow(4)
    run.grow(6)
    whole = HistGradientBoostingClassifier(max_iter=10, random_state=0, **job.settings).fit(train, y)
    np.testing.assert_allclose(run.valid_prediction(), whole.predict_proba(train), atol=1e-6)


def test_catboost_in_steps_equals_one_fit_when_nothing_is_random():
    from catboost import CatBoostRegressor

    train, y = make_rows("regression")
    family = find_family("catboost")
    job = make_job(family, "regression", train, y, random_strength=0, bootstrap_type="No")
    run = family.start(job)
    run.grow(4)
    run.grow(6)
    quiet = {"silent": True, "allow_writing_files": False, "thread_count": 1}
    whole = CatBoostRegressor(iterations=10, boost_from_average=False, **quiet, **job.settings).fit(train, y)
    np.testing.assert_allclose(run.predictor().predict(train)[:, 0], whole.predict(train), atol=1e-5)


def test_hist_boosting_keeps_a_column_monotone():
    train, y = make_rows("regression")
    predictor = fit("hist_boosting", "regression", train, y, monotone=(0, -1, 0, 0))
    assert (predictor.predict(train + np.float32([0, 1, 0, 0])) <= predictor.predict(train) + 1e-6).all()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    monkeypatch.delitem(sys.modules, "foldwise.families.catboost", raising=False)
    with pytest.raises(FoldwiseError, match=r"pip install .*\[catboost\]"):
        find_family("catboost")
