import pandas as pd
import pytest

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from tests.commands.running import foldwise
from tests.inference.models import LINEAR, assert_agree, new_rows, trained, varied_frame, varied_model
from tests.projects import Project, make_frame

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore:Column")


def export(model):
    from foldwise.export.onnx.translation import to_onnx

    graph = to_onnx(model, {"digest": "abc"})
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def run(session, frame):
    """As docs/export.md has it."""
    inputs = {
        port.name: frame[port.name].to_numpy(float)
        if port.type == "tensor(double)"
        else frame[port.name].astype("str").fillna("").to_numpy(object)
        for port in session.get_inputs()
    }
    names = [port.name for port in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, inputs), strict=True)))


def assert_same(model, frame):
    assert_agree(run(export(model), frame), model.predict_table(frame).drop(columns="id"))


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_graph_agrees_with_the_model(task):
    assert_same(varied_model(task), new_rows(task))


@pytest.mark.parametrize(
    ("family", "task"),
    [
        ("forest", "multiclass"), ("mlp", "regression"), ("naive_bayes", "binary"),
        ("bayes_net", "multiclass"), ("svm", "binary"), ("additive", "binary"),
    ],
)  # fmt: skip
def test_every_kind_of_predictor_is_covered(family, task):
    changes = {"model.keep_rows": True, "model.refit": True}
    changes |= {"features.kmeans": 3, "model.quantiles": [0.2]} if family == "mlp" else {}
    assert_same(trained(varied_frame(task, 300), {family: {"trials": 1}}, changes), new_rows(task))


def test_the_command_writes_the_graph_with_the_models_digest(tmp_path):
    model = varied_model("binary")
    archive.save(model, tmp_path / "models/final")
    assert foldwise(Project(tmp_path), "export out --format onnx") == 0
    session = onnxruntime.InferenceSession(tmp_path / "out/model.onnx")
    assert session.get_modelmeta().custom_metadata_map["digest"] == archive.digest(model)
    assert [port.name for port in session.get_inputs()] == [column.name for column in model.schema.inputs]


def test_dates_are_read_in_every_iso_form_and_no_other():
    model, frame = varied_model("regression"), new_rows("regression")[:4]
    session = export(model)
    plain = frame.assign(when=["2020-03-01 00:00:00", *["2020-03-01 18:30:00"] * 3])
    others = frame.assign(
        when=["2020-03-01", "2020-03-01T18:30", "20200301T183000", "2020-03-01T18:30:00.000"]
    )
    assert_agree(run(session, others), run(session, plain), 1e-12)
    with pytest.raises(Exception, match="stod"):
        run(session, frame.assign(when="01/03/2020"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data.columns": {"note": {"type": "text"}}}, "the text column 'note'. Add 'note' to data.ignore"),
        (
            {"data.ignore": ["note"], "features.derived": {"twice": "2 * a"}},
            "'twice'.*remove features.derived",
        ),
    ],
)
def test_what_a_graph_cannot_hold_is_refused_by_name(changes, message):
    frame = make_frame().assign(note=lambda rows: "the customer said " + rows.colour + " " + rows.id)
    with pytest.raises(FoldwiseError, match=message):
        export(trained(frame, {"linear": LINEAR}, changes))
