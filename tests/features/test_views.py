import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from foldwise.core import archive
from foldwise.features.views import VIEWS
from foldwise.inference.recipe import Recipe

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def numbers(rows=600, columns=6, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def mixed(rows=300):
    frame, rng = numbers(rows, 3), np.random.default_rng(1)
    return frame.assign(
        gappy=frame.x0.where(frame.x1 > 0),
        empty=np.nan,
        count=rng.integers(8, size=rows),
        colour=rng.choice(["red", "green", "blue"], rows),
        shop=[f"s{number}" for number in rng.integers(40, size=rows)],
        day=pd.date_range("2024-01-01", periods=rows),
        note=[" ".join(rng.choice(["late", "parcel", "thanks", "again"], 5)) for _ in range(rows)],
    )


@pytest.mark.parametrize("classes", [0, 2, 12])
@pytest.mark.parametrize("view", VIEWS)
def test_every_view_keeps_the_contract(fit, tmp_path, view, classes):
    frame = mixed()
    y = pd.qcut(frame.x0 * frame.x1, classes, labels=False) if classes else frame.x0 * frame.x1
    fitted = fit(view, frame, y, tuple(range(classes)))
    names, features = fitted.training.columns, fitted.apply(frame)
    assert names.is_unique
    assert not any(map(str.isdigit, names))
    assert set(features.dtypes) == {np.dtype("float32")}

    unlearnt = [name for name in names if " by " not in name and any(column in name for column in frame)]
    np.testing.assert_allclose(features[unlearnt], fitted.training[unlearnt], atol=1e-5)
    np.testing.assert_allclose(fitted.apply(frame[7:8]), features[7:8], atol=1e-5)

    wild = frame.assign(x0=1e300, x1=-np.inf, x2=0.0, empty=1.0, count=np.nan, colour="mauve", note=None)
    assert not np.isinf(fitted.apply(wild)).any(axis=None)

    archive.save(fitted.recipe, tmp_path)
    np.testing.assert_array_equal(archive.load(tmp_path, Recipe).apply(fitted.rows.matrix), features)


def test_scaling_is_scikit_learns_with_flags_for_blanks(fit):
    frame = numbers(301, 2) * [1, 500] + [0, 70]
    frame.loc[:19, "x1"] = np.nan
    found = fit("scaled", frame, frame.x0).training
    wanted = StandardScaler().fit_transform(SimpleImputer(strategy="median").fit_transform(frame))
    np.testing.assert_allclose(found[["x0", "x1"]], wanted, atol=1e-4)
    np.testing.assert_array_equal(found["x1 is blank"], frame.x1.isna())
    assert "x0 is blank" not in found


@pytest.mark.parametrize(("degree", "term"), [(2, "x1 * x4"), (3, "x1^2 * x4")])
def test_polynomial_terms_let_a_line_fit_a_curve(fit, degree, term):
    frame, new = numbers(), numbers(seed=1)

    def truth(rows):
        return rows.x1 ** (degree - 1) * rows.x4 + rows.x2.abs()

    fitted = fit("polynomial", frame, truth(frame), polynomial={"degree": degree})
    assert term in fitted.training
    assert Ridge().fit(fitted.training, truth(frame)).score(fitted.apply(new), truth(new)) > 0.97


@pytest.mark.parametrize("degree", [2, 5])
def test_a_thousand_columns_keep_only_the_useful_terms(fit, degree):
    frame = numbers(500, 1000)
    y = frame.x3 + frame.x900 + frame.x3 * frame.x900
    names = fit("polynomial", frame, y, polynomial={"degree": degree, "max_terms": 10}).training.columns
    assert "x3 * x900" in names
    assert names.str.contains(r"[*^]").sum() <= 10
    assert len(names) < 1500


def test_engineering_finds_a_ratio_and_names_it(fit):
    frame = np.exp(numbers())
    features = fit("engineered", frame, np.log(frame.x1 / frame.x4) > 0.3, (0, 1)).training
    name = "x1 / x4" if "x1 / x4" in features else "x4 / x1"
    np.testing.assert_allclose(features[name], frame.eval(name), rtol=1e-5)


def test_engineering_crosses_categories(fit):
    rng = np.random.default_rng(0)
    shop, item = rng.integers(6, size=(2, 1000))
    y = rng.normal(size=(6, 6))[shop, item]
    features = fit("engineered", pd.DataFrame({"shop": shop, "item": item}).astype(str), y).training
    crossed = features.filter(regex="by (shop and item|item and shop)").filter(like="target")
    assert crossed.corrwith(pd.Series(y)).max() > 0.95


@pytest.mark.parametrize("view", VIEWS)
def test_degree_one_bends_nothing(fit, view):
    frame = numbers()
    names = fit(view, frame, frame.x0 * frame.x1, polynomial={"degree": 1}).training.columns
    assert not names.str.contains(r"[*/^]|spline").any()


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("view", VIEWS)
def test_no_feature_knows_a_target_that_is_noise(fit, view, copies):
    groups = np.tile(np.arange(1000), copies)
    y = pd.Series(np.random.default_rng(2).normal(size=1000)[groups])
    features = fit(view, mixed(1000).iloc[groups], y, groups=groups).training
    assert features.loc[:, features.std() > 0].corrwith(y).abs().max() < 0.16  # five standard errors


def test_a_long_table_encodes_values_that_are_too_many_for_its_sample(fit):
    rng = np.random.default_rng(0)
    hour = rng.integers(4000, size=40_000)
    frame = numbers(len(hour), 2).assign(hour=hour)
    fitted = fit("engineered", frame, rng.normal(size=4000)[hour] + rng.normal(size=len(hour)))
    assert "mean target by hour" in fitted.training
