"""The Tweedie and gamma losses, against scikit-learn's generalised linear models."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from foldwise.families.base import BoostedFamily
from foldwise.families.registry import find_family
from tests.families.jobs import make_job


def claims(power):
    """Two flags act on the mean, but not as a product, so each loss has its own best additive fit."""
    rng = np.random.default_rng(0)
    flags = np.asfortranarray(rng.integers(2, size=(4000, 2)), np.float32)
    mean = np.array([[0.2, 1], [0.5, 6]])[*flags.T.astype(int)]
    y = mean * rng.gamma(4, 1 / 4, 4000) * (1 if power == 2 else 2 * rng.integers(2, size=4000))
    return flags, y / y.mean()


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.6), ("gamma", 2)])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("linear", {"alpha": 1e-6}),
        ("booster", {"max_leaves": 2, "subsample": 1.0, "max_features": 1.0, "learning_rate": 0.3}),
        (
            "lightgbm",
            {"num_leaves": 2, "bagging_fraction": 1.0, "feature_fraction": 1.0, "learning_rate": 0.3},
        ),
        ("xgboost", {"max_depth": 1, "subsample": 1.0, "learning_rate": 0.3}),
    ],
)
def test_an_additive_fit_is_the_glm(name, settings, loss, power):
    family, (flags, y) = find_family(name), claims(power)
    job = make_job(family, "regression", flags, y, loss=loss, **settings)
    job.task = replace(job.task, power=power)
    if isinstance(family, BoostedFamily):
        (run := family.start(job)).grow(150)
    found = (run.predictor() if isinstance(family, BoostedFamily) else family.fit(job)).predict(flags)[:, 0]
    expected = TweedieRegressor(power=power, link="log", alpha=0, tol=1e-8).fit(flags, y).predict(flags)
    np.testing.assert_allclose(found, expected, rtol=0.01)
    assert mean_tweedie_deviance(y, found, power=power) < mean_tweedie_deviance(y, np.ones(4000), power=power)
