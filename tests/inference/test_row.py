import pickle

import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.inference.model import records_of
from foldwise.inference.trees import trees as trees_module
from tests.inference.models import (
    LINEAR,
    assert_agree,
    new_rows,
    random_trees,
    trained,
    varied_frame,
    varied_model,
)
from tests.projects import make_frame

pytestmark = pytest.mark.filterwarnings("ignore:Column")


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_dict_gets_what_a_frame_gets_by_the_quick_way(task):
    model, frame = varied_model(task), new_rows(task)
    results = [model._row_predictor(row) for row in records_of(frame)]
    assert_agree(pd.DataFrame(results), model.predict_table(frame))
    assert pickle.loads(pickle.dumps(model)).predict_row(records_of(frame)[0]) == results[0]


def outcome(predict, row):
    try:
        return {
            name: round(value, 4) if type(value) is float else value for name, value in predict(row).items()
        }
    except FoldwiseError as error:
        return str(error)


CELLS = [
    None, np.nan, pd.NA, True, 7, 19, 19.0, -3.5, 10**20, np.int64(4), np.float32(0.1), "", " red ",
    "NA", "7",
    "1,5", "$12", "yes", "2020-01-02", "2020-02-30", "2020-01-02T03:04:05+02:00", "13/02/2020", "x" * 999,
    pd.Timestamp("2020-03-04 05:06"), pd.NaT,
]  # fmt: skip


@pytest.mark.parametrize("name", ["id", "a", "b", "colour", "when", "member"])
def test_any_cell_means_what_it_means_in_a_frame(name):
    model, plain = varied_model("binary"), records_of(varied_frame("binary", 1))[0]
    for row in (plain | {name: cell} for cell in CELLS):
        expected = outcome(
            lambda one: records_of(model.predict_table(pd.DataFrame([one], dtype=object)))[0], row
        )
        assert outcome(model.predict_row, row) == expected, row[name]


def test_rules_and_missing_columns_are_refused_as_in_a_frame():
    rules = {"a": {"min": -9, "nullable": False}, "colour": {"allowed": ["red", "green", "blue"]}}
    model = trained(make_frame(), {"linear": LINEAR}, {"data.columns": rules})
    row = {"a": 1, "b": 2, "colour": "red", "noise": None}
    assert list(model.predict_row(row)) == ["prediction", "probability_no", "probability_yes"]
    assert model.predict_row(row | {"ID": "x"})["id"] == "x"
    for change, message in [({"a": -10}, "below"), ({"a": None}, "blank"), ({"colour": "pink"}, "allowed")]:
        with pytest.raises(FoldwiseError, match=message):
            model.predict_row(row | change)
    with pytest.raises(FoldwiseError, match="lacks the columns 'b'"):
        model.predict_row({"a": 1})


def test_a_model_that_cannot_be_traced_still_predicts_a_dict():
    frame = make_frame().assign(note=lambda rows: "the customer said " + rows.colour + " " + rows.id)
    model = trained(frame, {"linear": LINEAR}, {"data.columns": {"note": {"type": "text"}}})
    assert model.predict_row(records_of(frame)[0]) == records_of(model.predict_table(frame[:1]))[0]


@pytest.mark.parametrize(("outputs", "width"), [(1, 1), (3, 1), (3, 3)])
def test_trees_predict_the_same_without_numba(outputs, width, monkeypatch):
    rng = np.random.default_rng(outputs + width)
    trees = random_trees(rng, 5, outputs, width)
    X = np.where(rng.random((9000, 5)) < 0.2, np.nan, rng.normal(size=(9000, 5)))
    compiled = trees.predict(X)
    monkeypatch.setattr(trees_module, "HAS_NUMBA", False)
    np.testing.assert_allclose(trees.predict(np.asfortranarray(X)), compiled, atol=1e-12)
    np.testing.assert_array_equal(trees.first(0).predict(X[:2]), [trees.base] * 2)
