import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from tests.projects import Project, make_frame

TASKS = ["binary", "multiclass", "regression"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {
        task: Project.bare(tmp_path_factory.mktemp(task), make_frame(task)).train().model for task in TASKS
    }


def outputs(model, frame):
    return model.predict(frame)[:, None] if model.task.is_regression else model.predict_proba(frame)


@pytest.mark.parametrize(
    ("task", "added"),
    [
        ("binary", ["probability_no", "probability_yes"]),
        ("multiclass", ["probability_high", "probability_low", "probability_middle"]),
        ("regression", ["lower", "upper"]),
    ],
)
def test_the_table_keeps_rows_order_and_identifiers(models, task, added):
    frame = make_frame(task, 50, seed=1).set_axis([7, 3] * 25)
    table = models[task].predict_table(frame)
    assert list(table) == ["id", "prediction", *added]
    pd.testing.assert_series_equal(table["id"], frame["id"])
    np.testing.assert_array_equal(table.prediction, models[task].predict(frame))
    assert list(models[task].predict_table(frame[:0])) == list(table)


@pytest.mark.parametrize("task", TASKS)
def test_the_model_is_the_weighted_mean_of_its_fits(models, task):
    model, frame = models[task], make_frame(task, 50, seed=1)
    matrix = model.encoder.encode(frame)
    by_member = [
        member.correction.apply(
            np.average(
                [fit.predict(fit.recipe.apply(matrix)) for fit in [*member.fits, member.whole]],
                axis=0,
                weights=[(1 - member.whole_share) / 5] * 5 + [member.whole_share],
            )
        )
        for member in model.members
    ]
    mean = np.average(by_member, axis=0, weights=[member.weight for member in model.members])
    np.testing.assert_allclose(outputs(model, frame), model.postprocessor.apply(mean))


@pytest.mark.parametrize("task", TASKS)
def test_a_row_scores_the_same_in_any_batch(models, task):
    frame = make_frame(task, 20_000, seed=1)
    together = outputs(models[task], frame)
    for row in (0, 8191, 8192, 19_999):
        np.testing.assert_allclose(outputs(models[task], frame[row : row + 1])[0], together[row], rtol=1e-9)


@pytest.mark.parametrize("task", TASKS)
def test_reasons_add_up_to_the_prediction(models, task):
    model, frame = models[task], make_frame(task, 20, seed=1)
    reasons, values = model.explain(frame), outputs(model, frame)
    assert list(reasons) == ["base_value", "a", "b", "colour", "noise"]
    np.testing.assert_allclose(reasons.sum(axis=1), values[:, 1] if task == "binary" else values.max(axis=1))
    assert reasons.a.abs().mean() > 3 * reasons.noise.abs().mean()
    assert model.explain(frame[:0]).shape == (0, 5)


def test_reasons_can_be_about_any_class(models):
    model, frame = models["multiclass"], make_frame(rows=20, seed=1).drop(columns="y")
    np.testing.assert_allclose(model.explain(frame, "low").sum(axis=1), model.predict_proba(frame)[:, 1])
    with pytest.raises(FoldwiseError, match="Did you mean 'middle'"):
        model.explain(frame, "midle")


def test_the_target_column_plays_no_part_in_predicting(models):
    frame = make_frame("regression", 20, seed=1)
    expected = models["regression"].predict(frame)
    np.testing.assert_array_equal(models["regression"].predict(frame.assign(y="unknown yet")), expected)


def test_regression_has_no_classes_or_probabilities(models):
    assert not hasattr(models["regression"], "classes_")
    with pytest.raises(FoldwiseError, match="no probabilities"):
        models["regression"].predict_proba(make_frame("regression"))
