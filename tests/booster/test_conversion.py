import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble

from foldwise.booster.conversion import from_hist_boosting, from_lightgbm, from_sklearn, from_xgboost

random = np.random.default_rng(0)
X = random.normal(size=(1500, 5)).astype("f")
X[:, 4] = X[:, 4].round()
Y = np.exp((X[:, 0] * X[:, 1] + X[:, 2] + X[:, 4] + random.normal(size=1500)) / 4)
X[:, 1:3][random.random((1500, 2)) < 0.2] = np.nan
Y += np.isnan(X[:, 1])


def target(classes):
    return np.digitize(Y, [1.2, 0.8][: classes - 1]) if classes else Y


def hard_rows(trees):
    """Rows with values on each threshold, just either side of it, and missing in any column."""
    rows = X[random.integers(len(X), size=6000)]
    rows[random.random(rows.shape) < 0.05] = np.nan
    if len(splits := np.flatnonzero(np.abs(trees.threshold) < 1e30)):
        splits = random.choice(splits, len(rows))
        values = trees.threshold[splits]
        nudged = np.nextafter(values, values + random.integers(-1, 2, len(rows)).astype("f"))
        rows[np.arange(len(rows)), trees.feature[splits]] = nudged
    return rows


def assert_agree(trees, predict):
    rows = hard_rows(trees)
    np.testing.assert_allclose(
        trees.predict(rows), predict(rows).reshape(len(rows), -1), rtol=1e-5, atol=2e-6
    )


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        *[(0, {"objective": name}) for name in ("l2", "l1", "quantile", "poisson")],
        (2, {"objective": "binary"}),
        (3, {"objective": "multiclass", "num_class": 3}),
        (0, {"min_data_in_leaf": 1000}),
        (0, {"num_leaves": 400, "min_data_in_leaf": 1, "extra_trees": True}),
    ],
)
def test_lightgbm(classes, options):
    booster = lightgbm.train(
        {"verbose": -1, "num_threads": 1} | options, lightgbm.Dataset(X, target(classes)), 12
    )
    assert_agree(from_lightgbm(booster), lambda rows: booster.predict(rows, raw_score=True))


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        *[(0, {"objective": name}) for name in ("reg:squarederror", "reg:absoluteerror", "count:poisson")],
        (0, {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
        (2, {"objective": "binary:logistic"}),
        (3, {"objective": "multi:softprob", "num_class": 3}),
        (0, {"gamma": 1e9}),
        (0, {"tree_method": "exact", "gamma": 0.5}),
    ],
)
def test_xgboost(classes, options):
    booster = xgboost.train({"nthread": 1} | options, xgboost.DMatrix(X, target(classes)), 12)
    assert_agree(from_xgboost(booster), lambda rows: booster.inplace_predict(rows, predict_type="margin"))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("kind", ["RandomForest", "ExtraTrees"])
def test_forests(kind, classes):
    forest = getattr(ensemble, kind + ("Classifier" if classes else "Regressor"))(6, random_state=0)
    forest.fit(X, target(classes), random.uniform(0.5, 2, len(X)))
    assert_agree(from_sklearn(forest.estimators_), forest.predict_proba if classes else forest.predict)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_hist_boosting(classes):
    kind = ensemble.HistGradientBoostingClassifier if classes else ensemble.HistGradientBoostingRegressor
    model = kind(max_iter=4, max_leaf_nodes=12).fit(X, target(classes))
    assert_agree(from_hist_boosting(model), model.decision_function if classes else model.predict)


def test_a_large_offset_keeps_its_detail():
    forest = ensemble.RandomForestRegressor(3, random_state=0).fit(X, Y + 1e6)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, Y + 1e6), 5)
    for trees, model in ((from_sklearn(forest.estimators_), forest), (from_lightgbm(booster), booster)):
        np.testing.assert_allclose(trees.predict(X)[:, 0], model.predict(X), rtol=0, atol=1e-5)


def test_what_cannot_be_matched_is_refused():
    categories = lightgbm.Dataset(np.abs(X), Y * np.abs(X[:, 4]), categorical_feature=[4])
    with pytest.raises(ValueError, match="categorical"):
        from_lightgbm(lightgbm.train({"verbose": -1, "num_threads": 1}, categories, 2))
    with pytest.raises(ValueError, match="gbtree"):
        from_xgboost(xgboost.train({"booster": "gblinear", "nthread": 1}, xgboost.DMatrix(X, Y), 2))
