"""The user's own metric and transformers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, mean_absolute_error, roc_auc_score
from sklearn.pipeline import make_pipeline

import foldwise
from foldwise.core import metrics
from tests.projects import make_frame

LINE = {"families": {"linear": {"trials": 1}}, "verbose": False}


class Square(TransformerMixin, BaseEstimator):
    """The square of a chessboard that a point lies on, as a label."""

    sizes = []

    def fit(self, X, y=None):
        Square.sizes.append(len(X))
        return self

    def transform(self, X):
        return pd.DataFrame(
            {"square": X.east.astype(int).astype(str) + "/" + X.north.astype(int).astype(str)}
        )


def profit(y_true, y_pred):
    return np.where(y_true == "yes", 9, -1)[y_pred == "yes"].sum()


def test_a_metric_of_labels_sets_the_threshold():
    result = foldwise.fit(make_frame(rows=1500), "y", search={"metric": profit}, **LINE)
    assert 0.03 < result.model.postprocessor.threshold < 0.22  # a yes breaks even at 0.1
    test = result.predictions[result.predictions.fold == "test"]
    assert result.metrics["test"][result.model.task.metric] == profit(test.y, test.prediction)


@pytest.mark.parametrize(
    ("task", "function", "ours"),
    [
        ("binary", roc_auc_score, "roc_auc"),
        ("binary", f1_score, "f1"),
        ("regression", mean_absolute_error, "mae"),
    ],
)
def test_scikit_learns_metrics_agree_with_ours(task, function, ours):
    frame = make_frame(task, 150).assign(w=np.tile([1, 2, 0.5], 50))
    result = foldwise.fit(frame, "y", search={"metric": function}, data={"weight": "w"}, **LINE)
    name = result.model.task.metric
    assert (
        metrics.describe(name, result.model.task).higher_is_better == metrics.METRICS[ours].higher_is_better
    )
    assert result.metrics["cv"][name] == pytest.approx(result.metrics["cv"][ours])
    assert function.__name__ in result._repr_html_()


def test_a_metric_drives_the_search():
    def undershoot(y_true, y_pred):
        return np.mean(np.where(y_pred > y_true, 10, 1) * np.abs(y_pred - y_true))

    frame = make_frame("regression", 300)
    families = {
        "linear": {"trials": 1},
        "low": {
            "estimator": "sklearn.linear_model.QuantileRegressor",
            "space": {"quantile": 0.1, "alpha": 0},
        },
    }
    models = [
        foldwise.fit(frame, "y", search={"metric": m}, families=families, verbose=False).model
        for m in ("rmse", undershoot)
    ]
    assert [max(model.members, key=lambda member: member.weight).family for model in models] == [
        "linear",
        "low",
    ]


def test_a_saved_model_runs_its_metric_only_when_trusted(tmp_path):
    result = foldwise.fit(make_frame(rows=100), "y", search={"metric": profit}, **LINE)
    result.save(tmp_path)
    name = result.model.task.metric
    assert name not in metrics.reported_metrics(foldwise.load(tmp_path).task)
    assert name in metrics.reported_metrics(foldwise.load(tmp_path, trusted=[name]).task)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("absent.function", "cannot be imported"),
        (lambda y, labels: (labels == 1).mean(), "cannot rank"),
        (lambda y, labels: y / 2, "failed"),
    ],
)
def test_a_metric_that_cannot_work_is_refused(metric, message):
    with pytest.raises(foldwise.FoldwiseError, match=message):
        foldwise.fit(make_frame(rows=100), "y", search={"metric": metric}, **LINE)


def test_a_transformer_is_fitted_in_each_fold_saved_and_trusted(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 3, (500, 2)), columns=["east", "north"])
    frame["y"] = (frame.east.astype(int) + frame.north.astype(int)) % 2
    custom = {"board": {"transformer": Square, "columns": ["east", "north"]}}
    result = foldwise.fit(frame, "y", features={"custom": custom}, **LINE)
    assert result.metrics["test"]["accuracy"] > 0.98 and result.importance.importance.min() > 0.1
    assert sorted(Square.sizes) == [320] * 10 + [400]
    result.save(tmp_path)
    with pytest.raises(foldwise.FoldwiseError, match="Square"):
        foldwise.load(tmp_path)
    loaded = foldwise.load(tmp_path, trusted=[f"{__name__}.Square"])
    np.testing.assert_array_equal(loaded.predict_proba(frame), result.model.predict_proba(frame))


def test_a_pipeline_of_a_vectoriser_gets_the_text():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    frame = pd.DataFrame({"code": [f"{'qz' if each else 'xk'}{rng.integers(10**6)}" for each in y], "y": y})
    letters = make_pipeline(TfidfVectorizer(analyzer="char"), TruncatedSVD(4))
    features = {"custom": {"letters": {"transformer": letters, "columns": ["code"]}}}
    result = foldwise.fit(
        frame, "y", data={"columns": {"code": {"type": "category"}}}, features=features, **LINE
    )
    assert result.metrics["test"]["accuracy"] > 0.95 and "<svg" in result._report.page


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"transformer": "sklearn.decomposition.PCA", "columns": ["y"]}, "not among the features"),
        ({"transformer": "sklearn.decomposition.PCA", "columns": ["colour"]}, "features.custom.own failed"),
        (
            {"transformer": "sklearn.decomposition.PCA", "columns": ["a"], "params": {"size": 1}},
            "cannot be made",
        ),
        ({"transformer": "sklearn.svm.SVC", "columns": ["a"]}, "TransformerMixin"),
    ],
)
def test_a_transformer_that_cannot_work_is_refused(block, message):
    with pytest.raises(foldwise.FoldwiseError, match=message):
        foldwise.fit(make_frame(rows=100), "y", features={"custom": {"own": block}}, **LINE)
