"""A model holds statistics, never rows."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core.privacy import extremes
from foldwise.inference.steps.categories import Lookup, level_keys
from foldwise.inference.storage import load_trusted
from tests.projects import Project, make_frame

NEIGHBOURS = {"booster": {"trials": 1, "space": {"features": "neighbours", "rounds": 10}}}


@pytest.mark.parametrize("encoding", ["auto", "one_hot", "count", "target"])
def test_a_rare_level_is_treated_as_a_new_one(fit, encoding):
    rng = np.random.default_rng(0)
    shops = [f"common {n % 20}" for n in range(400)] + [f"rare {n // 4}" for n in range(40)]
    fitted = fit(
        "plain", pd.DataFrame({"shop": shops}), rng.normal(size=440), categorical={"encoding": encoding}
    )
    assert len(fitted.rows.encoder.inputs[0].levels) == 20
    assert len(fitted.apply(pd.DataFrame({"shop": ["new", *shops[400:]]})).drop_duplicates()) == 1


@pytest.mark.parametrize("seed", range(3))
def test_every_stored_key_is_on_five_rows(fit, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"a": rng.zipf(1.6, 900).clip(max=99), "b": rng.zipf(1.6, 900).clip(max=60).astype(str)}
    )
    fitted = fit("engineered", frame, (frame.a + frame.b.astype(int)) % 3 + rng.normal(size=900))
    lookups = [each for each in fitted.recipe.encoders if isinstance(each, Lookup)]
    assert any(len(each.inputs) == 2 for each in lookups)
    for lookup in lookups:
        counts = pd.Series(level_keys(fitted.rows.matrix, lookup.inputs)).value_counts()
        assert counts[lookup.keys].min() >= 5


def test_a_word_needs_five_rows(fit):
    notes = ["seen five"] * 5 + ["hidden four"] * 4 + ["other words"] * 50
    fitted = fit("plain", pd.DataFrame({"note": notes}), np.arange(59))
    assert {gram.split()[0] for gram in fitted.rows.encoder.inputs[0].levels} == {
        "seen",
        "five",
        "other",
        "words",
    }


def test_the_extremes_are_no_rows_values():
    assert extremes(np.array([np.nan, *range(99), 1000.0])) == (2, 277.2)


def test_only_common_training_levels_of_features_are_saved(tmp_path):
    frame = make_frame(rows=300).assign(day=range(300), owner=[f"secret{n // 6}" for n in range(300)])
    frame["email"] = [f"secret{n // 3}@example.org" for n in range(300)]
    frame.loc[290:, "colour"] = "secret late"
    changes = {"split.time": "day", "data.ignore": ["owner"], "data.columns.owner.nullable": False}
    project = Project.bare(tmp_path, frame, changes).train()
    assert not [name for name, content in project.contents("models").items() if b"secret" in content]
    assert not project.model.holds_rows


@pytest.mark.parametrize(
    "families",
    [NEIGHBOURS, {"svm": {"trials": 1}}, {"knn": {"estimator": "sklearn.neighbors.KNeighborsClassifier"}}],
)
def test_a_model_knows_that_it_holds_rows(tmp_path, families):
    project = Project.bare(tmp_path, make_frame(rows=150), {"families": families}).train()
    assert load_trusted(project.folder / "models/final").holds_rows


@pytest.mark.parametrize("keep_rows", [False, True])
def test_the_search_tries_neighbours_only_when_allowed(tmp_path, keep_rows):
    changes = {"families": {"booster": {"trials": 6, "space": {"rounds": 5}}}, "model.keep_rows": keep_rows}
    trials = Project.bare(tmp_path, make_frame(rows=150), changes).run("tune").search("booster").trials
    assert any(trial.settings["features"] == "neighbours" for trial in trials) == keep_rows


def test_reusing_a_model_that_holds_rows_keeps_none(tmp_path):
    project = Project.bare(tmp_path, make_frame(rows=150), {"families": NEIGHBOURS}).train()
    project.set({"search.reuse": "models/final", "families": {"booster": {}}})
    assert not project.train().model.holds_rows
