"""A table in memory is read as the same table in a file would be."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import DataParams
from foldwise.schema.conform import conform, conform_inputs
from foldwise.schema.declared import Declared, FeatureListError
from foldwise.schema.ingest import ingest
from foldwise.schema.reading import read_csv_body

KINDS = {"pandas": lambda frame: frame, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}


def in_memory(rows, test_rows=None, **keys):
    return ingest(Declared(DataParams(**{"path": "unused", "target": "y", **keys})), rows, test_rows)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_frame_gives_the_table_and_schema_of_its_file(read, save, customers, kind, suffix):
    frame = customers.assign(
        day=customers.signup.dt.date,
        seen=(customers.signup + pd.to_timedelta(customers.visits, "s")).dt.tz_localize("UTC"),
        price=customers.income.map("${:,.2f}".format),
        level=customers.city.astype("category"),
        dose=customers.income.astype("float32"),
        count=customers.visits.astype("Int64").mask(customers.active),
    )
    before = frame.copy()
    table = in_memory(KINDS[kind](frame[:40]), KINDS[kind](frame[40:]))
    saved = read(frame[:40], f"t.{suffix}", test_path=str(save(frame[40:], f"test.{suffix}")))
    pd.testing.assert_frame_equal(table.frame, saved.frame, check_exact=True)
    assert (table.schema, table.own_test_rows) == (saved.schema, 20)
    typed = conform(KINDS[kind](frame), table.schema).frame
    pd.testing.assert_frame_equal(typed, table.frame, check_dtype=False)
    table.frame.loc[0, ["income", "visits", "signup"]] = [0.5, -1, pd.Timestamp("2000-01-01")]
    pd.testing.assert_frame_equal(frame, before)


def test_names_that_are_no_text_become_text():
    frame = pd.DataFrame([[1.5, 0], [2.5, 1]])
    table = in_memory(frame, target=1)
    assert list(table.frame) == ["0", "1"]
    assert conform(frame, table.schema).frame["0"].tolist() == [1.5, 2.5]


def test_mistakes_name_the_dataframe(customers):
    with pytest.raises(FoldwiseError, match="the DataFrame has no column 'why'"):
        in_memory(customers, target="why")
    with pytest.raises(FoldwiseError, match=r"rows C0000, .* of the DataFrame"):
        in_memory(customers.set_index("customer_id"), columns={"visits": {"max": -1}})
    for wrong in (customers.to_numpy(), customers.y, pl.Series([1])):
        with pytest.raises(FoldwiseError, match="named columns"):
            in_memory(wrong)


def test_a_csv_body_is_typed_as_the_frame_is(read, customers):
    schema = read(customers).schema
    body = customers.assign(y="to come").to_csv(index=False, sep=";", decimal=",").encode("cp1252")
    pd.testing.assert_frame_equal(read_csv_body(body, schema).frame, conform_inputs(customers, schema).frame)
    for empty in (b"", body.splitlines()[0]):
        with pytest.raises(FoldwiseError, match="the CSV"):
            read_csv_body(empty, schema)


def test_a_protected_column_is_never_a_feature(read, customers):
    schema = read(customers, protected=("city", "customer_id")).schema
    assert [column.name for column in schema.with_role("ignored")] == ["customer_id", "city"]
    with pytest.raises(FoldwiseError, match=r"evaluate.protected.*Did you mean 'city'"):
        read(customers, protected=("citty",))
    with pytest.raises(FeatureListError, match=r"'city', which is in evaluate.protected"):
        read(customers, protected=("city",), features=["city", "zip"])
