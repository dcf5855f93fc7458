import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from foldwise.inference.explaining.fits import BACKGROUND, has_paths
from foldwise.inference.kernels.paths import path_values
from foldwise.inference.model import Postprocessor
from tests.inference.models import random_trees, trained
from tests.projects import make_frame


def by_definition(worth, count):
    """(columns, ...): Shapley's formula, for `worth(the columns of a coalition)`."""
    worths = {each: worth(each) for size in range(count + 1) for each in combinations(range(count), size)}
    values = [0.0] * count
    for others, column in product(worths, range(count)):
        if column not in others:
            gain = worths[tuple(sorted([*others, column]))] - worths[others]
            values[column] += gain / (count * math.comb(count - 1, len(others)))
    return np.array(values)


@pytest.mark.parametrize("seed", range(6))
def test_paths_give_exact_values_for_any_trees(seed):
    rng, column_of, background = np.random.default_rng(seed), np.array([0, 1, 1, 2, 3, 4, 4]), 4
    trees = random_trees(rng, columns=7, outputs=1 + seed % 3)
    X = np.where(rng.random((7, 7)) < 0.2, np.nan, rng.normal(size=(7, 7))).astype(np.float32)
    values = path_values(trees, X, background, column_of, 5)
    for row in (1, 5, 6):

        def worth(coalition, row=row):
            donors = np.array(
                list(product(*([row] if c in coalition else range(background) for c in range(5))))
            )
            return trees.predict(X[donors[:, column_of], np.arange(7)]).mean(axis=0)

        np.testing.assert_allclose(values[:, :, row], by_definition(worth, 5).T, atol=2e-5)


def exact_values(model, frame, output):
    """Against every combination of the background's values, which needs few columns."""
    background, names = model.profile.sample(BACKGROUND, 0), [column.name for column in model.schema.features]

    def of_row(row):
        def worth(coalition):
            choices = [[row[n]] if at in coalition else background[n] for at, n in enumerate(names)]
            return model.values(pd.DataFrame(product(*choices), columns=names))[:, output].mean()

        return by_definition(worth, len(names))

    return np.array([of_row(row) for _, row in frame.iterrows()])


def entangled(task, seed=0):
    frame = make_frame(task, 500, seed).drop(columns="noise")
    return frame.assign(y=frame.y + 4 * frame.a * (frame.b > 9)) if task == "regression" else frame


@pytest.mark.parametrize(
    ("family", "view", "is_by_paths"), [("booster", "plain", True), ("linear", "scaled", False)]
)
def test_a_small_regression_model_gets_exact_values(family, view, is_by_paths):
    space = {"features": view, "target": "plain"} | ({"shared_trees": False} if is_by_paths else {})
    model = trained(entangled("regression"), {family: {"trials": 1, "space": space}})
    model, frame = replace(model, postprocessor=Postprocessor()), entangled("regression", 1)[:4]
    assert has_paths(model.members[0].fits[0], 3) == is_by_paths
    np.testing.assert_allclose(model.explain(frame).iloc[:, 1:], exact_values(model, frame, 0), atol=1e-3)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_an_ensemble_comes_close_to_exact_values(task):
    booster = {"trials": 2, "space": {"features": ["plain", "engineered"], "rounds": 60}}
    model = trained(entangled(task), {"booster": booster, "linear": {"trials": 2}})
    frame, label = entangled(task, 1)[:5], model.task.classes[0] if model.task.classes else None
    values, exact = model.explain(frame, label).iloc[:, 1:].to_numpy(), exact_values(model, frame, 0)
    assert np.linalg.norm(values - exact) < 0.15 * np.linalg.norm(exact)
    many = entangled(task, 1)
    np.testing.assert_allclose(model.explain(many)[300:303], model.explain(many[300:303]), atol=1e-5)
