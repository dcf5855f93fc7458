"""`data.exposure`, against scikit-learn's Poisson regression of the rate."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor

from foldwise.core.errors import FoldwiseError
from tests.projects import SMALL_BOOSTER
from tests.related.tables import fitted, ingested

RNG = np.random.default_rng(0)
CLAIMS = pd.DataFrame(
    {"a": RNG.normal(size=1500), "b": RNG.normal(size=1500), "years": RNG.uniform(0.02, 3, 1500)}
)
CLAIMS["y"] = RNG.poisson(CLAIMS.years * np.exp(0.6 * CLAIMS.a - 0.3 * CLAIMS.b - 0.5))
SPLIT = {"time": "none", "test_size": 0}


def test_the_linear_family_equals_a_weighted_poisson_regression():
    space = {"features": "scaled", "alpha": 1e-6, "l1_ratio": 0.0}
    options = {"data": {"exposure": "years"}, "search": {"metric": "poisson"}, "model": {"refit": True}}
    model = fitted(CLAIMS, {"linear": {"trials": 1, "space": space}}, SPLIT, **options).model
    oracle = PoissonRegressor(alpha=0).fit(CLAIMS[["a", "b"]], CLAIMS.y / CLAIMS.years, CLAIMS.years)
    np.testing.assert_allclose(
        model.predict(CLAIMS), oracle.predict(CLAIMS[["a", "b"]]) * CLAIMS.years, rtol=5e-3
    )


def test_predictions_are_proportional_to_any_exposure():
    result = fitted(CLAIMS, {"booster": SMALL_BOOSTER}, SPLIT, data={"exposure": "years"})
    model, rows = result.model, CLAIMS[:50]
    np.testing.assert_allclose(
        model.predict(rows.assign(years=rows.years * 1000)), model.predict(rows) * 1000, rtol=1e-5
    )
    assert result.predictions.prediction.sum() == pytest.approx(CLAIMS.y.sum(), rel=0.05)
    np.testing.assert_allclose(model.explain(rows[:5]).sum(axis=1), model.predict(rows[:5]), rtol=1e-4)
    with pytest.raises(FoldwiseError, match="lacks the column 'years'"):
        model.predict(rows.drop(columns="years"))


@pytest.mark.parametrize(
    ("value", "message"), [(0, "is 0 in 1 of the rows.*row 4"), (-1, "below the minimum"), (np.nan, "blank")]
)
def test_an_exposure_must_be_positive(value, message):
    with pytest.raises(FoldwiseError, match=message):
        ingested(
            CLAIMS.assign(years=CLAIMS.years.mask(CLAIMS.index == 3, value)),
            data={"exposure": "years"},
            time=None,
        )


def test_intervals_follow_each_rows_scale():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"a": rng.normal(size=3000), "size": rng.choice([10, 200, 5000], 3000)})
    frame["y"] = frame["size"] * (2 + frame.a / 10 + rng.normal(0, 0.1, 3000))
    model = fitted(frame[:1500], {"linear": {"trials": 1}}, SPLIT, data={"exposure": "size"}).model
    new = frame[1500:].join(model.predict_table(frame[1500:]))
    np.testing.assert_allclose(
        new.y.between(new.lower, new.upper).groupby(new["size"]).mean(), 0.9, atol=0.06
    )
    np.testing.assert_allclose(
        ((new.upper - new.lower) / new["size"]).groupby(new["size"]).mean(), 0.33, atol=0.05
    )
    assert model.predict_row(new.iloc[0].to_dict())["upper"] == pytest.approx(new.upper.iloc[0], rel=1e-5)
