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
