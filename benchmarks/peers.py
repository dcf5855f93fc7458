"""Fit one peer on one table. accuracy.py runs this in the peers' own environment.

    python benchmarks/peers.py PEER TABLE SECONDS OUT

The folder OUT gets scored.parquet, with the columns that `foldwise predict` writes, and times.json.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from latency import latency

Predict = Callable[[pd.DataFrame], pd.DataFrame]


def autogluon(X: pd.DataFrame, y: pd.Series, task: str, seconds: int, out: Path, preset: str) -> Predict:
    """Bagged without stacking, with folds in sequence, which suits two cores and a short budget best."""
    from autogluon.tabular import TabularPredictor

    metric = "root_mean_squared_error" if task == "regression" else "log_loss"
    predictor = TabularPredictor(y.name, task, metric, path=str(out / "autogluon"), verbosity=0)
    predictor.fit(
        X.join(y), presets=preset, time_limit=seconds, dynamic_stacking=False, num_stack_levels=0,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )  # fmt: skip
    predictor.persist()
    return (
        (lambda rows: predictor.predict(rows).to_frame()) if task == "regression" else predictor.predict_proba
    )


def flaml(X: pd.DataFrame, y: pd.Series, task: str, seconds: int, out: Path) -> Predict:
    from flaml import AutoML

    kind, metric = ("regression", "rmse") if task == "regression" else ("classification", "log_loss")
    automl = AutoML()
    automl.fit(X, y, task=kind, metric=metric, time_budget=seconds, seed=0, verbose=0)
    return _predictions_of(automl, task)


def randomized_search(X: pd.DataFrame, y: pd.Series, task: str, seconds: int, out: Path) -> Predict:
    """The textbook way: 20 draws and five folds over four families, however long that takes."""
    import lightgbm
    import xgboost
    from scipy.stats import loguniform, randint, uniform
    from sklearn import compose, ensemble, impute, linear_model, model_selection, pipeline, preprocessing

    is_regression = task == "regression"
    kind = "Regressor" if is_regression else "Classifier"
    numbers = pipeline.make_pipeline(impute.SimpleImputer(add_indicator=True), preprocessing.StandardScaler())
    flags = preprocessing.OneHotEncoder(handle_unknown="ignore", max_categories=50, sparse_output=False)
    encode = compose.ColumnTransformer(
        [("numbers", numbers, list(X.select_dtypes("number")))], remainder=flags
    )
    boosted = {"learning_rate": loguniform(0.02, 0.2), "n_estimators": randint(100, 600)}
    boosted |= {"colsample_bytree": uniform(0.4, 0.6)}
    spaces = {
        linear_model.Ridge() if is_regression else linear_model.LogisticRegression(max_iter=500): {
            "alpha" if is_regression else "C": loguniform(0.01, 100)
        },
        getattr(ensemble, f"RandomForest{kind}")(200, random_state=0): {
            "max_features": uniform(0.2, 0.6),
            "min_samples_leaf": randint(1, 10),
        },
        getattr(lightgbm, f"LGBM{kind}")(n_jobs=1, verbose=-1): boosted | {"num_leaves": randint(8, 128)},
        getattr(xgboost, f"XGB{kind}")(n_jobs=1): boosted | {"max_depth": randint(3, 10)},
    }
    search = model_selection.RandomizedSearchCV(
        pipeline.Pipeline([("encode", encode), ("model", next(iter(spaces)))]),
        [{"model": [m]} | {f"model__{key}": v for key, v in space.items()} for m, space in spaces.items()],
        n_iter=20, n_jobs=-1, random_state=0,
        scoring="neg_root_mean_squared_error" if is_regression else "neg_log_loss",
    )  # fmt: skip
    if is_regression:
        return _predictions_of(search.fit(X, y), task)
    codes, labels = pd.factorize(y)
    search.fit(X, codes)
    return lambda rows: pd.DataFrame(search.predict_proba(rows), columns=labels)


def _predictions_of(model: object, task: str) -> Predict:
    if task == "regression":
        return lambda rows: pd.DataFrame(model.predict(rows))
    return lambda rows: pd.DataFrame(model.predict_proba(rows), columns=model.classes_)


PEERS = {
    "autogluon_best": partial(autogluon, preset="best_quality"),
    "autogluon_best_v150": partial(autogluon, preset="best_quality_v150"),
    "flaml": flaml,
    "textbook": randomized_search,
}


def main(peer: str, folder: Path, seconds: int, out: Path) -> None:
    about = json.loads((folder / "table.json").read_text())
    train, test = (pd.read_parquet(folder / f"{side}.parquet") for side in ("train", "test"))
    y, test = train.pop(about["target"]), test.drop(columns=about["target"])
    started = time.perf_counter()
    predict = PEERS[peer](train, y, about["task"], seconds, out)
    wall = time.perf_counter() - started
    scored = predict(test)
    is_regression = about["task"] == "regression"
    scored.columns = ["prediction"] if is_regression else [f"probability_{str(c).strip()}" for c in scored]
    scored.to_parquet(out / "scored.parquet", index=False)
    (out / "times.json").write_text(json.dumps({"wall": wall} | latency(predict, test)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
