"""The `mlp` family. Its gradients and optimizers are tested in tests/network."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core import archive
from foldwise.core.params import Params
from foldwise.core.progress import Console
from foldwise.families.registry import find_family
from foldwise.inference.predictors.network import NetworkPredictor
from foldwise.inference.predictors.perceptrons import PerceptronPredictor
from foldwise.inference.row import RowPredictor
from foldwise.inference.spec import MemberSpec, ModelSpec
from foldwise.inference.steps.network import Network
from foldwise.network.inputs import Inputs
from foldwise.workflow.tune import tune
from tests.families.jobs import fit, make_job, make_rows
from tests.projects import Project, make_frame

SMALL = {"batch_size": 32, "units": 32, "layers": 1, "bins": 8}


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "silu"])
@pytest.mark.parametrize("optimizer", ["adam", "momentum", "sgd", "rmsprop", "adagrad"])
def test_it_learns_with_each_activation_and_optimizer(activation, optimizer):
    (train, y), (valid, truth) = make_rows("regression"), make_rows("regression", 101, seed=1)
    family = find_family("mlp")
    options = SMALL | {"activation": activation, "optimizer": optimizer, "members": 2}
    run = family.start(make_job(family, "regression", train, y, valid, **options))
    run.grow(4)
    early = run.valid_prediction()
    run.grow(30)
    assert np.mean((run.valid_prediction()[:, 0] - truth) ** 2) < 0.45 * truth.var()

    kept = run.predictor().first(4)
    assert kept.rounds == [4]
    np.testing.assert_allclose(kept.predict(valid), early, atol=3e-3)


def test_weight_decay_shrinks_the_network():
    train, y = make_rows("binary")
    networks = [
        fit("mlp", "binary", train, y, weight_decay=decay, **SMALL).checkpoints[-1] for decay in (0, 5)
    ]
    assert np.abs(networks[1].weights[0]).mean() < 0.5 * np.abs(networks[0].weights[0]).mean()


def test_embeddings_learn_a_jagged_number_and_a_category():
    rng = np.random.default_rng(0)
    number, level = rng.uniform(-2, 2, 3000), rng.integers(0, 60, 3000)
    y = (np.sin(9 * number) + rng.choice([-0.7, 0.7], 60)[level]).astype(np.float64)
    features = np.column_stack([number, level]).astype(np.float32)

    def error(bins):
        predictor = fit("mlp", "regression", features[:2000], y[:2000], **SMALL | {"bins": bins})
        return np.mean((predictor.predict(features[2000:])[:, 0] - y[2000:]) ** 2)

    assert error(64) < 0.05 < 0.2 < error(0) < 0.6  # each of the two has a variance of 0.5


@pytest.mark.parametrize(("loss", "expected"), [("absolute", np.log(2)), ("poisson", 1), ("squared", 1)])
def test_each_loss_finds_its_own_centre(loss, expected):
    rng = np.random.default_rng(0)
    train, y = rng.normal(size=(4000, 2)).astype(np.float32), rng.exponential(size=4000)
    assert fit("mlp", "regression", train, y, loss=loss, **SMALL).predict(train).mean() == pytest.approx(
        expected, abs=0.07
    )


def test_a_saved_network_predicts_a_row_alone_as_in_a_batch(tmp_path):
    train, y = make_rows("multiclass", 600)
    archive.save(fit("mlp", "multiclass", train, y, rounds=4, members=2), tmp_path / "saved")
    predictor = archive.load(tmp_path / "saved", PerceptronPredictor)
    train[:2] *= 1000  # far past the knots
    alone = np.concatenate([predictor.predict(train[at : at + 1]) for at in range(0, 600, 50)])
    np.testing.assert_allclose(alone, predictor.predict(train)[::50], atol=1e-12)
    assert predictor.predict(train[:0]).shape == (0, 3)


def test_no_knot_is_the_value_of_one_row():
    train = make_rows("regression")[0]
    inputs = Inputs.of(train, bins=500)
    assert len(inputs.knots) == 4
    assert not np.isin(np.concatenate(inputs.knots), train).any()


def test_the_network_of_earlier_models_still_predicts():
    network = Network([np.array([[1.0, -1.0]]), np.ones((2, 1))], [np.zeros(2), np.ones(1)], "relu")
    predicted = NetworkPredictor([4], [network], "identity").predict(np.array([[-3.0], [2.0]]))
    assert predicted.tolist() == [[4], [3]]


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_the_traced_row_predictor_agrees_on_the_network_and_the_smoother(task, tmp_path):
    frame = make_frame(task).assign(shop=[f"s{number % 30}" for number in range(400)])
    spaces = {
        "mlp": {"rounds": 8, "members": 2, "units": 16},
        "booster": {"rounds": 20, "features": "smooth"},
    }
    for name, space in spaces.items():
        changes = {"families": {name: {"trials": 1, "space": space}}, "split.folds": 2}
        model = Project.bare(tmp_path / name, frame, changes).train().model
        rows, expected = frame.drop(columns="y")[:20].to_dict("records"), model.predict_table(frame[:20])
        traced = pd.DataFrame(map(RowPredictor(model), rows)).select_dtypes("number")
        np.testing.assert_allclose(traced, expected[traced.columns], atol=1e-5)


@pytest.mark.parametrize("setting", [{"dropout": 1.0}, {"members": 0}, {"units": 0}])
def test_a_setting_that_cannot_work_is_named(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))}=.* must be"):
        fit("mlp", "binary", *make_rows("binary"), **setting)


def test_a_reused_member_from_before_the_embeddings_gets_their_settings(tmp_path):
    training = Project.bare(tmp_path, make_frame()).run("split").training_set
    params = Params.model_validate({"data": {"path": "table.csv", "target": "y"}, "families": {"mlp": {}}})
    earlier = {
        "features": "squashed", "rounds": 8, "early_stopping": False, "units": 16, "layers": 1,
        "activation": "relu", "optimizer": "sgd", "learning_rate": 0.006, "weight_decay": 0.2,
        "dropout": 0.05, "batch_size": 40,
    }  # fmt: skip
    search, _ = tune("mlp", params, training, Console(), ModelSpec([], {}, [MemberSpec("mlp", earlier, 1.0)]))
    assert search.best.settings == earlier | {"members": 1, "bins": 24}
