"""The tree, the Bayes families and the SVM, against scikit-learn or a known truth."""

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from foldwise.families.base import Shape
from foldwise.families.registry import find_family
from tests.families.jobs import fit, make_rows
from tests.projects import Project, make_frame


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_the_tree_is_scikit_learns(criterion):
    train, y = make_rows("multiclass", blanks=True)
    settings = {"criterion": criterion, "max_depth": 6, "min_samples_leaf": 2, "ccp_alpha": 0.01}
    predictor = fit("tree", "multiclass", train, y, **settings)
    theirs = DecisionTreeClassifier(random_state=0, **settings).fit(train, y)
    assert predictor.trees.sizes.tolist() == [theirs.get_n_leaves() - 1]
    np.testing.assert_allclose(predictor.predict(train), theirs.predict_proba(train), atol=1e-6)


def test_naive_bayes_multiplies_smoothed_counts_and_normal_densities():
    numbers, y = make_rows("multiclass", rows=900)
    levels = (numbers[:, :2] > 0).astype(np.float32) + (numbers[:, :2] > 1)
    mixed = np.hstack([levels, numbers])
    counted, normal = CategoricalNB(alpha=1).fit(levels, y), GaussianNB().fit(numbers, y)
    expected = counted.predict_proba(levels) * normal.predict_proba(numbers) / normal.class_prior_
    predicted = fit("naive_bayes", "multiclass", mixed, y, numbers="gaussian").predict(mixed)
    np.testing.assert_allclose(predicted, expected / expected.sum(axis=1, keepdims=True), atol=0.01)


@pytest.mark.parametrize("name", ["naive_bayes", "bayes_net"])
def test_a_blank_that_training_never_saw_says_nothing(name):
    train, y = make_rows("multiclass")
    blank = np.full((1, 4), np.nan, dtype=np.float32)
    shares = np.bincount(y.astype(int)) / len(y)
    np.testing.assert_allclose(fit(name, "multiclass", train, y).predict(blank)[0], shares)


def test_the_network_finds_the_chain_that_made_the_data():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 2000)
    chain = [rng.integers(0, 2, 2000)]
    for _ in range(4):
        chain.append(chain[-1] ^ y ^ (rng.random(2000) < 0.2))
    train = np.array(chain, dtype=np.float32)[[0, 3, 1, 4, 2]].T
    network, naive = (fit(name, "binary", train, y) for name in ("bayes_net", "naive_bayes"))
    assert network.parents.tolist() == [-1, 4, 0, 1, 2]
    assert log_loss(y, network.predict(train)) < 0.3 < 0.65 < log_loss(y, naive.predict(train))


def test_a_bayes_family_takes_an_unknown_level_and_sits_out_a_regression(tmp_path):
    families = {"families": {"bayes_net": {"trials": 1}, "tree": {"trials": 1}}, "split.folds": 2}
    project = Project.bare(tmp_path / "r", make_frame("regression"), families).run("tune")
    assert "regression" in project.search("bayes_net").left_out

    project = Project.bare(tmp_path / "b", make_frame(), families | {"families": {"naive_bayes": {}}}).train()
    row = make_frame(rows=1).assign(a=0.0, b=10)
    with pytest.warns(UserWarning, match="a category that is new"):
        yes = [project.model.predict_proba(row.assign(colour=c))[0, 1] for c in ("blue", "pink", "red")]
    assert yes == sorted(yes)


def test_the_exact_svm_has_scikit_learns_margins():
    train, y = make_rows("regression")
    gamma = 1 / train.var(axis=0).sum()
    expected = SVR(gamma=gamma).fit(train, y).predict(train)
    np.testing.assert_allclose(fit("svm", "regression", train, y).predict(train)[:, 0], expected, atol=5e-3)

    margins = SVC(gamma=gamma).fit(train, y > 0).decision_function(train)
    probabilities = fit("svm", "binary", train, 1.0 * (y > 0)).predict(train)
    assert np.corrcoef(margins, np.log(probabilities[:, 1] / probabilities[:, 0]))[0, 1] > 0.9999


@pytest.mark.parametrize("kind", ["multiclass", "regression"])
def test_the_approximate_kernel_is_nearly_as_good_and_beats_a_linear_one(kind):
    (train, y), (valid, truth) = make_rows(kind, 600), make_rows(kind, 2500, seed=1)

    def loss(**settings):
        predicted = fit("svm", kind, train, y, **settings).predict(valid)
        return np.mean((predicted[:, 0] - truth) ** 2) if kind == "regression" else log_loss(truth, predicted)

    approximate = loss(centres=200)
    assert approximate < 1.1 * loss()
    assert approximate < 0.9 * loss(kernel="linear")


def test_a_refit_on_many_more_rows_keeps_the_kernel_within_memory(monkeypatch):
    monkeypatch.setattr("foldwise.families.svm._MOST_CELLS", 45_000)
    assert len(fit("svm", "binary", *make_rows("binary", rows=300)).centres) == 150


def test_the_kernel_is_approximated_only_on_a_large_table():
    family, settings = find_family("svm"), {"kernel": "rbf", "centres": None}
    assert family.adapt(settings, Shape(1000, 20, 1), allowance=1) == {}
    assert family.adapt(settings, Shape(100_000, 20, 1), allowance=1)["centres"] <= 1000
