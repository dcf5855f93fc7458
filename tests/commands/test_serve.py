import sys
import time
from dataclasses import replace

import pytest

from foldwise.core import archive
from foldwise.inference.model import records_of
from tests.commands.server import Server
from tests.inference.models import ODD_NAME, assert_agree, new_rows, varied_model

pytestmark = pytest.mark.filterwarnings("ignore:Column")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    archive.save(varied_model("binary"), folder / "models/final")
    with Server(folder, sys.executable, "-m", "foldwise", "serve") as server:
        yield server


FRAME = new_rows("binary")
ROWS = records_of(FRAME)


@pytest.mark.parametrize(
    "body",
    [
        {"dataframe_records": ROWS},
        {"dataframe_records": ROWS[:1]},
        {"instances": ROWS},
        {"inputs": {name: [row[name] for row in ROWS] for name in FRAME}, "params": {}},
        {"inputs": ROWS[0]},
        {"dataframe_split": {"columns": list(FRAME), "data": [[*row.values()] for row in ROWS]}},
    ],
)
def test_each_of_mlflows_layouts_gets_the_models_table(server, body):
    answer = server.predict(body)
    assert len(answer) in (1, len(FRAME))
    assert_agree(answer, varied_model("binary").predict_table(FRAME)[: len(answer)])


def test_csv_is_read_as_a_file_is(server):
    frame = FRAME[:5].assign(id=["007", "NA", "1e3", "x", "y"])
    answer = server.predict(frame.to_csv(index=False, sep=";").encode(), "text/csv; charset=utf-8")
    assert_agree(answer, varied_model("binary").predict_table(frame))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"dataframe_records": [ROWS[0] | {"a": "SECRET"}]}, "Column 'a': 1 cell is not a number"),
        ({"dataframe_records": [ROWS[0], ROWS[1] | {"when": "SECRET"}]}, "row 1 of the request"),
        ({"dataframe_records": [ROWS[0] | {"b": {"SECRET": 1}}]}, "Column 'b'"),
        ({"dataframe_records": [ROWS[0] | {"colour": "\ud800"}]}, "Unicode"),
        ({"dataframe_records": [{"a": 1}]}, "lacks the columns 'b'"),
        ({"dataframe_split": {"columns": ["a"], "data": [[1, 2]]}}, "Row 0 has 2 values"),
        ({"instances": [[1, 2]]}, "a list of objects"),
        (ROWS[:1], "exactly one of"),
        ("{SECRET", "not valid JSON"),
        pytest.param("[" * 500_000, "not valid JSON", id="deep"),
    ],
)
def test_a_bad_request_is_told_why_and_is_not_logged(server, body, words):
    logged = server.log.read_text()
    status, answer = server.ask("/invocations", body)
    assert (status, words in answer["message"]) == (400, True), answer
    assert server.log.read_text() == logged


def test_too_much_is_refused_before_it_is_read(server):
    assert server.ask("/invocations", b"", **{"Content-Length": "9999999999"})[0] == 413
    assert server.ask("/invocations", iter([b" " * 1_000_001]))[0] == 413
    assert server.ask("/invocations", {"instances": [{str(name): 0} for name in range(5000)]})[0] == 413
    assert server.ask("/invocations", "a", "text/plain")[0] == 415
    assert server.ask("/invocations", {"instances": []}) == (200, {"predictions": []})


def test_openapi_describes_the_columns_and_its_example_works(server):
    openapi = server.ask("/openapi.json")[1]
    schemas = openapi["components"]["schemas"]
    assert schemas["Row"]["required"] == [name for name in FRAME if name != "id"]
    example = openapi["paths"]["/invocations"]["post"]["requestBody"]["content"]["application/json"][
        "example"
    ]
    assert {*server.predict(example), "id"} == set(schemas["Prediction"]["properties"])
    page = server.ask("/docs")[1]
    assert ODD_NAME not in page
    assert "it&#x27;s &quot;odd&quot;" in page


def test_a_new_model_takes_over_with_no_request_lost_and_a_damaged_one_never(server):
    final, old = server.folder / "models/final", varied_model("binary")
    new = replace(old, members=[replace(old.members[0], weight=1.0)])

    def ask_until(words):
        deadline = time.monotonic() + 120
        while words not in server.log.read_text():
            assert time.monotonic() < deadline
            server.predict({"inputs": ROWS[0]})

    (final / archive.MANIFEST).write_text("{")
    ask_until("Still serving")
    archive.save(new, final)
    ask_until("Now serving")
    assert server.ask("/health") == (200, {"status": "ready", "model": archive.digest(new)})
    assert_agree(server.predict({"inputs": ROWS[0]}), new.predict_table(FRAME[:1]))
