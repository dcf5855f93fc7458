"""A file that is typed batch by batch gives the table that its whole text gives."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import DataParams
from foldwise.core.progress import SILENT
from foldwise.io.cells import is_text
from foldwise.io.formats import delimited
from foldwise.io.header import Layout, Request
from foldwise.schema import streaming
from foldwise.schema.declared import Declared

ROWS = 3000


@pytest.fixture
def short_batches(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 2**13)


def csv_ending_in(*last):
    rng = np.random.default_rng(0)
    cells = [f"{value:06.2f}" for value in rng.uniform(1, 999, ROWS - len(last))]
    columns = {"x": [*cells, *last], "z": rng.normal(size=ROWS), "y": rng.integers(2, size=ROWS)}
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("last", "declared"),
    [
        (["1.5"], {}),
        (["", "NA", "nan", "inf", "7"], {}),
        (["1,234.5", "(40)"], {}),
        (["V56.0", "V27.10", "E880.9"] * 20, {}),
        (["unknown", "-999"], {"missing": ["unknown", -999]}),
        (["1.50"], {"type": "category"}),
    ],
)
def test_the_table_is_that_of_the_whole_text(read, short_batches, monkeypatch, last, declared):
    streamed = read(csv_ending_in(*last), columns={"x": declared})
    monkeypatch.setattr(streaming, "_find_decimals", lambda *_: set())
    whole = read(csv_ending_in(*last), columns={"x": declared})
    assert streamed.schema == whole.schema
    pd.testing.assert_frame_equal(streamed.frame, whole.frame, check_exact=True)


def test_a_late_stray_cell_is_refused_with_its_row(read, short_batches):
    with pytest.raises(FoldwiseError, match=f"'x'.*'twelve'.*row {ROWS + 1} "):
        read(csv_ending_in("twelve"))


def test_only_the_text_that_is_needed_is_held(save, short_batches):
    path = save(csv_ending_in("V56.0"), "table.csv")
    declared = Declared(DataParams(path=str(path), target="y"))
    cells = streaming.read_streaming(path, Request("y", Layout()), declared, len, SILENT)
    assert [name for name in cells.columns if is_text(cells[name])] == ["x", "y"]


@pytest.mark.parametrize("piece", ["long ", "line\n"])
def test_a_row_may_be_longer_than_a_usual_block(read, piece):
    cell = (piece * 190_000).strip()
    frame = pd.DataFrame({"a": ["short", cell] * 3, "b": ["brief", cell] * 3, "y": [0, 1] * 3})
    table = read(frame.to_csv(index=False), columns={"a": {"type": "text"}, "b": {"type": "text"}})
    assert table.frame["b"].tolist() == frame["b"].tolist()
