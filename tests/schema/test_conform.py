"""New rows, from a DataFrame or a file, are typed as the training rows were."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.io.formats import delimited
from foldwise.schema.conform import INFINITY, NEW_BLANK, NEW_CATEGORY, conform
from foldwise.schema.reading import read_batches
from foldwise.schema.target import encode_target

HELD = {
    "as it is": lambda f: f,
    "objects": lambda f: f.astype(object),
    "text": lambda f: f.astype(str),
    "categories": lambda f: f.astype({name: "category" for name in f if name != "customer_id"}),
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "reordered with extras": lambda f: f.iloc[:, ::-1].assign(extra=1),
    "codes as numbers": lambda f: f.assign(zip=f.zip.astype(float), active=f.active.astype(int)),
    "zoned": lambda f: f.assign(signup=f.signup.dt.tz_localize("UTC")),
    "days": lambda f: f.assign(signup=f.signup.dt.date),
    "shouted": lambda f: f.assign(city=f.city.str.upper()).rename(columns=str.upper),
}


def read_all(path, schema):
    return pd.concat([batch.frame for batch in read_batches(path, schema)])


@pytest.mark.parametrize("way", HELD)
def test_any_dtypes_give_the_training_values(read, customers, way):
    table = read(customers)
    conformed = conform(HELD[way](customers)[::-2], table.schema)
    expected = table.frame.astype({"visits": float})[::-2]
    pd.testing.assert_frame_equal(conformed.frame.astype({"customer_id": "str"}), expected)
    assert conformed.notices == []


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT, ""])
def test_a_row_of_blanks_keeps_the_types(read, customers, blank):
    schema = read(customers).schema
    names = [column.name for column in schema.features]
    frame = conform(pd.DataFrame({name: [blank] for name in names}), schema).frame
    assert frame.isna().all(axis=None)
    assert frame.dtypes.equals(conform(customers[names][:0], schema).frame.dtypes)
    assert frame.dtypes.equals(conform(customers[names], schema).frame.dtypes)


def test_surprises_are_counted_and_never_refused(read, customers):
    schema = read(customers.assign(empty=None)).schema
    new = customers[:3].assign(
        city=["Rome", "Rome", "oslo"],
        visits=[None, 1, 2],
        income=[np.inf, -1e9, 0],
        active="maybe",
        empty=None,
    )
    before = new.copy()
    conformed = conform(new, schema)
    assert conformed.counts == {
        ("city", NEW_CATEGORY): 2,
        ("income", INFINITY): 1,
        ("visits", NEW_BLANK): 1,
        ("active", NEW_CATEGORY): 3,
    }
    assert (
        conformed.notices[0] == "Column 'city': 2 rows have a category that is new, or was rare in training."
    )
    assert conformed.frame.city.tolist() == ["Rome", "Rome", "Oslo"]
    assert np.isnan(conformed.frame.income[0])
    assert conform(new.assign(empty="word"), schema).counts["empty", NEW_CATEGORY] == 3
    pd.testing.assert_frame_equal(new, before)


def test_what_cannot_be_scored_is_refused(read, customers):
    schema = read(customers, columns={"visits": {"min": 0}, "y": {"nullable": False}}).schema
    with pytest.raises(FoldwiseError, match="lacks the column 'income'"):
        conform(customers.drop(columns="income"), schema)
    with pytest.raises(FoldwiseError, match=r"(?s)'lots' \(row 7 of.*below the minimum 0"):
        conform(customers[7:8].assign(income="lots", visits=-1), schema)
    with pytest.raises(FoldwiseError, match="more than one column named 'city'"):
        conform(pd.concat([customers, customers.city], axis=1), schema)
    with pytest.raises(FoldwiseError, match="'maybe'"):
        encode_target(conform(customers.assign(y="maybe"), schema).frame, schema)
    assert np.isnan(encode_target(conform(customers.assign(y=None), schema).frame, schema)).all()


def test_identifiers_come_back_as_given(read, save):
    schema = read("id,x,y\n1,1,0\n2,1,1\n").schema
    for ids in ([2**60 + 1, 5], ["007", "A-1"], ["1", "2"]):
        new = pd.DataFrame({"id": ids, "x": 1})
        assert conform(new, schema).frame.id.tolist() == ids
        assert read_all(save(new, "new.parquet"), schema).id.tolist() == ids
    assert read_all(save("id,x\n007,1\n8,1\n", "new.csv"), schema).id.tolist() == ["007", "8"]


@pytest.mark.parametrize("name", ["new.csv", "new.parquet", "new.xlsx", "new.jsonl", "new.csv.gz"])
def test_a_file_in_any_format_gives_the_training_values(read, save, customers, name):
    table = read(customers.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"))
    frame = read_all(save(customers.drop(columns="y"), name), table.schema)
    pd.testing.assert_frame_equal(frame, table.frame.drop(columns="y").astype({"visits": float}))


@pytest.mark.parametrize(
    ("new", "x", "day"),
    [
        ("x;z;day\n1.234;1;01/02/2024\n", 1234, "2024-02-01"),  # as remembered
        ("x;z;day\n1.234;1;01-02-2024\n", 1234, "2024-02-01"),
        ("x,z,day\n1.234,1,2024-01-02\n", 1.234, "2024-01-02"),  # saved with commas
        ("x;z;day\n1.234;0.5;01/02/2024\n1;1;01/13/2024\n", 1.234, "2024-01-02"),  # told by other cells
    ],
)
def test_an_ambiguous_cell_follows_its_file_and_then_the_training_file(read, save, new, x, day):
    schema = read("x;z;day;y\n1.234,5;0,5;13/01/2024;0\n2;1;14/01/2024;1\n").schema
    first = read_all(save(new, "new.csv"), schema).iloc[0]
    assert (first.x, first.day) == (x, pd.Timestamp(day))


def test_a_date_that_nothing_settles_is_refused(read, save):
    schema = read("day,y\n2024-01-13,0\n2024-01-14,1\n").schema
    with pytest.raises(FoldwiseError, match="'day' is ambiguous"):
        read_all(save("day\n01/02/2024\n", "new.csv"), schema)


def test_batches_agree_even_when_the_last_row_decides(read, save, monkeypatch):
    schema = read("id,day,k,y\n1,13/01/2024,a,0\n2,14/01/2024,b,1\n").schema
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 512)
    path = save("id,day,k\n" + "5,01/02/2024,new\n" * 200 + "x6,01/13/2024,a\n", "new.csv")
    batches = list(read_batches(path, schema))
    frame = pd.concat([batch.frame for batch in batches])
    assert len(batches) > 3 and frame.index.tolist() == list(range(201))
    assert (frame.day[0], frame.id[0]) == (pd.Timestamp("2024-01-02"), "5")
    assert sum((batch.counts for batch in batches), Counter()) == {("k", NEW_CATEGORY): 200}


def test_the_layout_of_training_is_only_a_fallback(read, save):
    schema = read("Łódź,0\nb,1\n".encode("cp1250"), encoding="cp1250", header=["x", "y"]).schema
    for content in ("Łódź,0\n".encode("cp1250"), "Łódź\n", "y,x\n0,Łódź\n"):
        assert read_all(save(content, "new.csv"), schema).x.tolist() == ["Łódź"]


def test_imports_stay_light():
    code = (
        "import sys, foldwise.schema.columns; assert 'pandas' not in sys.modules;"
        "import foldwise.schema.reading, foldwise.checks.running;"
        "assert not {'pandera', 'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_skipped_rows_are_told(read, save):
    (batch,) = read_batches(save("x,z\n1,2\n,\nx,z\n3,4\n", "new.csv"), read("x,z,y\n1,2,0\n3,4,1\n").schema)
    assert batch.frame.x.tolist() == [1, 3]
    assert batch.notices[0].startswith("2 rows have no data")


def test_rules_hold_for_identifiers_of_either_type(read):
    schema = read("id,x,y\n1,1,0\n2,1,1\n", columns={"id": {"min": 1, "allowed": [1, 2, 3]}}).schema
    assert conform(pd.DataFrame({"id": [3], "x": 1}), schema).frame.id.tolist() == [3]
    with pytest.raises(FoldwiseError, match="breaks 2 rules"):
        conform(pd.DataFrame({"id": ["A-1", "2"], "x": 1}), schema)


def test_typed_frames_can_be_changed_without_touching_the_input(read, customers):
    table = read(customers)
    for frame in (table.frame, conform(customers, table.schema).frame):
        frame.loc[0, ["income", "signup"]] = [0.5, pd.Timestamp("2000-01-01")]
    assert customers.income[0] != 0.5


def test_rarer_types_of_parquet_and_pandas_agree(read):
    frame = pd.DataFrame({"month": pd.period_range("2020-01", periods=2, freq="M"), "y": [0, 1]})
    frame = frame.assign(price=[Decimal("1.234"), Decimal(5)], wait=pd.to_timedelta([1, 2], "min"))
    table = read(frame, "t.parquet")
    for typed in (table.frame, conform(frame, table.schema).frame):
        assert typed.iloc[0].tolist() == [pd.Timestamp("2020-01-01"), 0, 1.234, 60]


def test_names_may_be_respelt_as_words(read, save):
    schema = read("order_id,unit_price,unit price,y\nA1,1,5,0\nA2,2,6,1\n").schema
    path = save("Order Id,Unit Price,UNIT_PRICE\nB7,8,3\n", "new.csv")
    assert next(read_batches(path, schema)).frame.to_dict("records") == [
        {"order_id": "B7", "unit_price": 3, "unit price": 8}
    ]


def test_rare_labels_get_a_notice_only_when_they_are_commoner_than_in_training(read):
    schema = read("k,y\na,0\nb,1\n").schema
    schema = replace(schema, columns=(replace(schema["k"], pooled_share=0.1), schema.target))
    for rare, rows, is_told in [(1, 1, False), (110, 1000, False), (300, 1000, True), (8, 8, True)]:
        frame = pd.DataFrame({"k": ["rare"] * rare + ["a"] * (rows - rare)})
        assert bool(conform(frame, schema).notices) == is_told
