import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import BoostingClassifier, BoostingRegressor


@parametrize_with_checks([BoostingClassifier(), BoostingRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def shop(rows=3000):
    random = np.random.default_rng(0)
    colour, town = random.integers(4, size=rows), random.integers(100, size=rows)
    frame = pd.DataFrame(
        {
            "colour": pd.Categorical.from_codes(colour - 1, ["red", "green", "blue"]),
            "size": random.normal(size=rows),
            "town": [f"town {number}" for number in town],
            "count": pd.array(np.where(town % 7, town % 3, None), "Int64"),
            "receipt": [f"r{number}" for number in range(rows)],
            "member": random.random(rows) < 0.5,
        }
    )
    signal = np.array([2, -1, 1, -2])[colour] + random.normal(size=100)[town] + frame["size"].to_numpy()
    return frame, signal + random.normal(size=rows) / 2


def test_categories_are_learnt_and_an_identifier_is_not():
    frame, y = shop()
    model = BoostingRegressor(random_state=0).fit(frame[:2000], y[:2000])
    assert model.score(frame[2000:], y[2000:]) > 0.88
    importances = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert importances["receipt"] < 0.01 < 0.1 < importances["town"] < importances["colour"]


def test_columns_match_by_name_and_categories_by_value():
    frame, y = shop()
    labels = np.array(["low", "middle", "high"])[np.digitize(y, [-1, 1])]
    model = BoostingClassifier(n_estimators=20).fit(frame, labels)
    expected = model.predict_proba(frame)
    assert model.score(frame, labels) > 0.8
    shuffled = frame.iloc[:, ::-1].assign(extra=1, town=frame["town"].astype("category"))
    shuffled["colour"] = frame["colour"].cat.reorder_categories(["blue", "red", "green"])
    for same in (shuffled, frame.astype(object), frame.to_numpy()):
        np.testing.assert_array_equal(model.predict_proba(same), expected)
    np.testing.assert_array_equal(model.predict_proba(frame[7:8]), expected[7:8])
    assert np.isfinite(model.predict_proba(frame.assign(colour="pink", town=None))).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="town"), "lacks.*town"),
        (lambda frame: frame.assign(size="big"), "'size' must hold numbers"),
        (lambda frame: frame.assign(size=np.inf), "'size' holds infinity"),
        (lambda frame: frame.assign(size=pd.Timestamp(0)), "'size' must hold numbers"),
        (lambda frame: pd.concat([frame, frame["size"]], axis=1), "more than one column named 'size'"),
    ],
)
def test_a_wrong_frame_is_refused_by_column(change, message):
    frame, y = shop(200)
    with pytest.raises(ValueError, match=message):
        BoostingRegressor(n_estimators=1).fit(frame, y).predict(change(frame))


def test_early_stopping_keeps_the_best_round_and_the_curves():
    frame, y = shop(600)
    model = BoostingClassifier(n_estimators=500, early_stopping=True, n_iter_no_change=5, random_state=0)
    model.fit(frame[:400], y[:400] > 0, X_val=frame[400:], y_val=y[400:] > 0)
    assert len(model.train_loss_) == len(model.validation_loss_) == model.n_iter_ + 6 < 500
    loss = metrics.log_loss(y[400:] > 0, model.predict_proba(frame[400:]))
    assert model.validation_loss_.min() == pytest.approx(loss)
    assert 0 < model.fit(frame, np.append(y[:-1] > 0, 2)).n_iter_ < 500


@pytest.mark.parametrize(
    ("loss", "metric"),
    [
        ("squared", lambda *pair: metrics.mean_squared_error(*pair) / 2),
        ("absolute", metrics.mean_absolute_error),
        ("quantile", lambda *pair: metrics.mean_pinball_loss(*pair, alpha=0.9)),
        ("poisson", lambda *pair: metrics.mean_poisson_deviance(*pair) / 2),
    ],
)
def test_curves_match_scikit_learn_metrics(loss, metric):
    frame, y = shop(300)
    X, y = frame[["size"]].to_numpy(), np.abs(y).round()
    model = BoostingRegressor(loss=loss, quantile=0.9, n_estimators=5).fit(X, y, X_val=X[:90], y_val=y[:90])
    assert model.train_loss_[5] == pytest.approx(metric(y, model.predict(X)))
    assert model.validation_loss_[5] == pytest.approx(metric(y[:90], model.predict(X[:90])))


def test_monotone_constraints_go_by_name():
    frame, y = shop()
    model = BoostingRegressor(monotone={"size": 1}).fit(frame, y)
    rises = np.diff(model.predict(frame.iloc[[0] * 200].assign(size=np.linspace(-3, 3, 200))))
    assert rises.min() >= 0
    assert rises.sum() > 3
    for wrong in ("town", "sise"):
        with pytest.raises(ValueError, match=wrong):
            BoostingRegressor(monotone={wrong: 1}).fit(frame, y)


def test_n_jobs_changes_nothing():
    X = np.random.default_rng(0).normal(size=(30_000, 20))
    one, two = (BoostingRegressor(n_estimators=3, n_jobs=jobs).fit(X, X.sum(axis=1)) for jobs in (1, 2))
    np.testing.assert_array_equal(one.predict(X), two.predict(X))


@pytest.mark.parametrize("model", [BoostingClassifier(), BoostingRegressor()])
@pytest.mark.parametrize("y", [[0, np.nan, 1], [0, None, 1], pd.array([0, None, 1], "Int64")])
def test_a_missing_target_is_refused(model, y):
    with pytest.raises(ValueError, match="row 1"):
        model.fit(np.eye(3), y)


@pytest.mark.parametrize("held", [pd.DataFrame, np.asarray, lambda X: pd.DataFrame(X).astype("Int64")])
@pytest.mark.parametrize(
    ("starts", "step"), [([2001234500017, 2907654300015], 10), ([15e8, 17e8], 30), ([20190304, 20240304], 1)]
)
def test_values_that_float32_would_merge_stay_apart(held, starts, step):
    random = np.random.default_rng(0)
    later = random.integers(2, size=400)
    X = np.column_stack([later * 0, random.choice(starts, 400) + step * later])
    model = BoostingRegressor(n_estimators=30, learning_rate=0.5).fit(held(X), later)
    for new in (held(X), X):
        np.testing.assert_allclose(model.predict(new), later, atol=0.01)


def test_a_category_is_the_same_as_a_number_and_as_text():
    stores = pd.DataFrame({"store": [101, 102, 103] * 40})
    y = stores.store % 2 * 10.0
    for fitted in (stores.astype("category"), stores.astype(str)):
        model = BoostingRegressor(n_estimators=30, learning_rate=0.5).fit(fitted, y)
        for new in (stores, stores.astype(str), stores.astype(float), stores.astype(float).astype(str)):
            np.testing.assert_allclose(model.predict(new), y, atol=0.01)
