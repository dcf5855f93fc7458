"""The feature steps that learn without the target."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from foldwise.core.params import FeatureParams
from foldwise.core.seeds import draw_by_weight
from foldwise.features.unsupervised import fit_autoencoder, fit_kmeans, fit_mixture
from foldwise.features.views import VIEWS
from tests.projects import Project, make_frame

STEPS = {"kmeans": 2, "mixture": 2, "autoencoder": 1}
NAMES = [
    *("distance to cluster 1", "distance to cluster 2"),
    *("membership of component 1", "membership of component 2"),
    *("autoencoder code 1", "autoencoder error"),
]


def blobs(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    corner = rng.integers(0, 2, (rows, 2))
    return 4 * corner + rng.normal(size=(rows, 2)) / 2, corner[:, 0] ^ corner[:, 1]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    changes = {"data.columns": {"a": {"monotone": "increasing"}}}
    return Project.bare(tmp_path_factory.mktemp("rows"), make_frame(), changes).run("split").training_set.rows


def test_distances_and_memberships_are_scikit_learns():
    (train, _), (new, _) = blobs(), blobs(seed=1)
    distances = KMeans(4, random_state=0).fit(train).transform(new)
    np.testing.assert_allclose(fit_kmeans(train, 4, 0).apply(new.T).T, distances, atol=1e-6)
    mixture = GaussianMixture(3, covariance_type="diag", reg_covar=0.01, random_state=0).fit(train)
    np.testing.assert_allclose(fit_mixture(train, 3, 0).apply(new.T).T, mixture.predict_proba(new), atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_autoencoder_finds_a_line_and_flags_what_lies_off_it():
    along = np.linspace(-1.5, 1.5, 400)
    line = along[:, None] * [1, -1, 0.5]
    step = fit_autoencoder(line, 1, 0)
    code, error = step.apply(line.T)
    assert abs(np.corrcoef(code, along)[0, 1]) > 0.95
    assert step.apply(np.array([[1.0], [1.0], [0.0]]))[1, 0] > 4 * error.max()


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_view_gains_the_named_features(view, rows):
    draft = VIEWS[view](rows, FeatureParams(**STEPS))
    recipe = draft.recipe("")
    names = recipe.names(rows.encoder.inputs)
    features = recipe.apply(rows.matrix).T
    assert len(names) == len(features) == len(draft.features)
    assert (features[[names.index(name) for name in NAMES]].std(axis=1) > 0).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_monotone_column_is_no_source(rows):
    draft = VIEWS["plain"](rows, FeatureParams(**STEPS))
    assert draft.monotone.tolist() == [1] + [0] * (len(draft.features) - 1)
    values = rows.matrix.values.copy()
    values[rows.encoder.of_column("a")] += 3
    moved = draft.recipe("").apply(replace(rows.matrix, values=values))
    np.testing.assert_array_equal(moved[:, 1:], draft.features.T[:, 1:])


def test_rows_are_drawn_as_their_weights_ask():
    weight = np.array([0, 1, 0, 2.5, 0.5, 0])
    counts = np.bincount(draw_by_weight(weight, 80, np.random.default_rng(0)), minlength=6)
    assert counts.tolist() == [0, 20, 0, 50, 10, 0]


@pytest.mark.parametrize(("steps", "solves"), [({}, False), ({"kmeans": 4}, True), ({"mixture": 4}, True)])
def test_clusters_let_a_linear_model_tell_opposite_corners(steps, solves, tmp_path):
    def frame(seed):
        points, y = blobs(seed=seed)
        return pd.DataFrame({"u": points[:, 0], "v": points[:, 1], "y": y})

    linear = {"linear": {"trials": 1, "space": {"features": "scaled"}}}
    project = Project.bare(tmp_path, frame(0), {"families": linear, "features": steps}).train()
    assert ((project.model.predict(frame(1)) == frame(1).y).mean() > 0.95) == solves
    if "kmeans" in steps:
        fits = project.model.members[0].fits
        assert len({fit.recipe.transforms[0].steps[0].centres.tobytes() for fit in fits}) == len(fits)
