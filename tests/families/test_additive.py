import numpy as np
import pandas as pd
import pytest

import foldwise
from tests.families.jobs import fit, make_rows


def features_by_tree(trees):
    return {frozenset(used.tolist()) for used in np.split(trees.feature, trees.sizes.cumsum())}


def test_it_finds_the_one_pair_that_interacts():
    features, y = make_rows("regression", 3000)
    fresh, truth = make_rows("regression", 3000, seed=1)
    alone, paired = (fit("additive", "regression", features, y, rounds=1500, pairs=n) for n in (0, 1))
    assert max(map(len, features_by_tree(alone.trees))) == 1
    assert {used for used in features_by_tree(paired.trees) if len(used) > 1} == {frozenset({1, 2})}
    errors = [np.mean((each.predict(fresh)[:, 0] - truth) ** 2) for each in (alone, paired)]
    assert errors[0] == pytest.approx(0.25, abs=0.03) and errors[1] < 0.11  # the noise is 0.077


@pytest.mark.parametrize("name", ["additive", "linear"])
@pytest.mark.parametrize("kind", ["binary", "regression"])
def test_a_constraint_against_the_data_holds_and_spares_the_rest(name, kind):
    features, y = make_rows(kind, 600)
    y = y if kind == "binary" else y + features[:, 3]
    predictor = fit(name, kind, features, y, rounds=600, monotone=(-1, 0, 0, 1))
    before = predictor.predict(features)[:, -1]
    first, last = (predictor.predict(features + np.eye(4, dtype="f")[at])[:, -1] - before for at in (0, 3))
    assert first.max() <= 1e-9 and last.min() >= -1e-9
    assert kind == "binary" or last.mean() > 0.7


def test_a_pair_is_found_where_no_single_column_helps():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(1500, 5))).add_prefix("x")
    frame["y"] = 4 * (frame.x0 ^ frame.x1) + rng.normal(0, 0.3, 1500)
    result = foldwise.fit(frame, "y", families={"additive": {"trials": 1}}, verbose=False)
    assert result.metrics["test"]["rmse"] < 0.4
