"""Columns that SQL expressions compute from one row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.schema.conform import conform
from foldwise.schema.reading import read_batches, read_csv_body

DERIVED = {
    "spend": "income / visits",
    "large": "SPEND > 1",
    "area": "zip[1:2] || lower(city)",
    "due": "signup + INTERVAL 30 DAY",
    "last": "right(customer_id, 1)",
}


def test_derived_columns_have_their_values_on_every_way_in(read, save, customers):
    test_path = str(save(customers[40:], "test.csv"))
    table = read(customers[:40], derived=DERIVED, ignore=["visits"], test_path=test_path)
    spend = customers.income / customers.visits
    expected = pd.DataFrame(
        {
            "spend": spend,
            "large": (spend > 1).astype("boolean"),
            "area": customers.zip.str[:2] + customers.city.str.lower(),
            "due": customers.signup + pd.Timedelta(days=30),
            "last": customers.customer_id.str[-1],
        }
    )
    new = save(customers.drop(columns="y"), "new.csv")
    for frame in (
        table.frame,
        conform(customers, table.schema).frame,
        conform(customers.assign(spend="stale"), table.schema).frame,
        next(read_batches(new, table.schema)).frame,
        read_csv_body(new.read_bytes(), table.schema).frame,
    ):
        pd.testing.assert_frame_equal(frame[list(DERIVED)], expected)
    assert [table.schema[name].role for name in ("visits", "customer_id")] == ["source", "identifier"]
    for source in ("visits", "customer_id"):
        with pytest.raises(FoldwiseError, match=f"lacks the column '{source}'"):
            conform(customers.drop(columns=source), table.schema)


def test_blanks_and_division_by_zero_give_blanks(read):
    table = read("a,b,y\n1,2,0\n1,0,1\n0,0,0\n,3,1\n", derived={"ratio": "a / b"})
    np.testing.assert_array_equal(table.frame.ratio, [0.5, np.nan, np.nan, np.nan])


def test_the_lists_of_data_may_name_a_derived_column(read, customers):
    derived = {"spend": "income / visits", "double": "2 * spend"}
    keys = {"features": ["double"], "ignore": ["spend"], "columns": {"double": {"monotone": "increasing"}}}
    schema = read(customers, derived=derived, **keys).schema
    assert [(column.name, column.monotone) for column in schema.features] == [("double", 1)]
    assert [column.name for column in schema.inputs] == ["income", "visits"]
    with pytest.raises(FoldwiseError, match="no key but monotone"):
        read(customers, derived=derived, columns={"spend": {"min": 0}})
    with pytest.raises(FoldwiseError, match="has a column of that name"):
        read(customers, derived={"Income": "visits"})


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("Y = 'yes'", "'y', which is the target"),
        ("city = 'Oslo'", "evaluate.protected"),
        ("income - avg(income) OVER ()", "other rows"),
        ("avg(income)", "aggregate"),
        ("unnest([income, visits])", "cannot be computed"),
        ("income + (SELECT 1)", "other rows"),
        ("income + (SELECT count(*) FROM read_csv('table.csv'))", "other rows"),
        ("read_csv('table.csv') || note", "cannot be computed"),
        ("COLUMNS(*)", "other rows"),
        ("income * random()", "random, which changes"),
        ("current_date - signup", "current_date, which changes"),
        ("year(age(signup))", "age, which changes"),
        ("signup - signup", "is an interval"),
        ("income +", "not an SQL expression"),
        ("incme", "Did you mean 'income'"),
        ("income / vists", "vists"),
    ],
)
def test_an_expression_that_one_row_does_not_settle_is_refused(read, customers, expression, message):
    with pytest.raises(FoldwiseError, match=f"(?s)features.derived.new.*{message}"):
        read(customers, derived={"new": expression}, protected=("city",))


def test_a_saved_expression_is_checked_when_it_runs(read, customers):
    schema = read(customers, derived={"new": "income + 1"}).schema
    edited = replace(schema["new"], expression="income - avg(income) OVER ()")
    with pytest.raises(FoldwiseError, match="other rows"):
        conform(customers, replace(schema, columns=(*schema.columns[:-1], edited)))
