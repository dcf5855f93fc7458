import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.export import sql
from foldwise.inference.model import records_of
from tests.inference.models import ODD_NAME, assert_agree, new_rows, trained, varied_frame, varied_model
from tests.postgres import postgres  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:Column")


@pytest.fixture(params=["duckdb", "sqlite", "postgresql"])
def select(request):
    """Runs a query on a frame, which is the table `new rows`."""
    if request.param == "postgresql":
        connection = pytest.importorskip("psycopg").connect(request.getfixturevalue("postgres"))
    else:
        connection = (
            duckdb.connect(config={"threads": 1}) if request.param == "duckdb" else sqlite3.connect("")
        )

    def run(query, frame):
        types = {name: "DOUBLE PRECISION" if frame[name].dtype.kind in "if" else "TEXT" for name in frame}
        types["when"] = "TIMESTAMP"
        columns = ", ".join(f'"{name.replace('"', '""')}" {kind}' for name, kind in types.items())
        places = ", ".join(["%s" if request.param == "postgresql" else "?"] * len(types))
        cursor = connection.cursor()
        cursor.execute(f'CREATE TABLE "new rows" ({columns})')
        cursor.executemany(
            f'INSERT INTO "new rows" VALUES ({places})', [[*r.values()] for r in records_of(frame)]
        )
        rows = cursor.execute(query).fetchall()
        return pd.DataFrame(rows, columns=[column[0] for column in cursor.description]).sort_values("id")

    with closing(connection):
        yield run


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_query_agrees_with_the_model(select, task):
    model, frame = varied_model(task), new_rows(task)
    result = select(sql.to_sql(model, "new rows", [ODD_NAME]), frame)
    assert result.pop(ODD_NAME).fillna("").tolist() == frame[ODD_NAME].fillna("").tolist()
    assert_agree(result, model.predict_table(frame))


def test_an_additive_model_with_quotes_in_its_labels(select):
    frame = varied_frame("binary", 300).replace({"y": {"yes": 'it\'s "on"', "no": "'; --"}})
    model = trained(frame, {"additive": {"trials": 1, "space": {"rounds": 30}}}, {"model.refit": True})
    assert_agree(
        select(sql.to_sql(model, "new rows"), new_rows("binary")), model.predict_table(new_rows("binary"))
    )


def test_a_wide_model_takes_its_fits_in_turn_and_a_huge_one_is_refused(monkeypatch):
    model, frame = varied_model("binary"), new_rows("binary")
    monkeypatch.setattr(sql, "_MOST_COLUMNS", sql._Query(sql.traced_for("SQL", model), False).width - 1)
    with closing(sqlite3.connect("")) as connection:
        frame.to_sql("rows", connection)
        assert_agree(pd.read_sql(sql.to_sql(model, "rows"), connection), model.predict_table(frame))
    monkeypatch.setattr(sql, "MOST_TERMS", 100)
    with pytest.raises(FoldwiseError, match=r"splits and weights.*model\.refit"):
        sql.to_sql(model, "rows")


def test_arithmetic_rounds_to_float32_as_numpy_does():
    a, b = np.random.default_rng(0).normal(size=(2, 100_000)).round(2).astype(np.float32)
    values = np.concatenate([a.astype(float) + b, a.astype(float) * b])  # sums are often exact ties
    rows = duckdb.from_df(pd.DataFrame({"x": values})).select(sql._FORMS["single"].format("x"))
    np.testing.assert_array_equal(rows.df().iloc[:, 0], values.astype(np.float32))
