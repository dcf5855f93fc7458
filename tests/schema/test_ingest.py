"""Kinds, formats, roles, the target and the contract of a training table."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.project import paths
from foldwise.project.table_file import load_table, save_table
from foldwise.schema.target import encode_target

DAY = pd.Timestamp


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1.5", "?", " ", "NA"], "number", [1.5, None, None, None]),
        (["8.90%", "12%"], "number", [8.9, 12]),
        (["1.234", "2.500"], "number", [1.234, 2.5]),
        (["1,234", "950"], "number", [1234, 950]),
        (["1,234", "2,5"], "number", [1.234, 2.5]),
        (["1", "inf"], "number", [1, None]),
        (["007", "12"], "category", ["007", "12"]),
        (["NA", "None", "EU", ""], "category", ["NA", "None", "EU", None]),
        (["New York", "new  york", "New York", "Oslo"], "category", ["New York"] * 3 + ["Oslo"]),
        (["0", "1", "2", "3+", "3+"], "category", ["0", "1", "2", "3+", "3+"]),
        (["F", "F"], "category", ["F", "F"]),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
        (["9007199254740993", "9007199254740992"], "category", ["9007199254740993", "9007199254740992"]),
        (["Yes", "n", "TRUE", "?"], "boolean", [True, False, True, None]),
        (["01/02/2024", "13/02/2024 10:30"], "date", [DAY("2024-02-01"), DAY("2024-02-13 10:30")]),
        (["1/2/2024", "2/13/2024"], "date", [DAY("2024-01-02"), DAY("2024-02-13")]),
        (
            ["2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00"],
            "date",
            [DAY(2024, 3, 31, 1), DAY(2024, 3, 31, 3)],
        ),
    ],
)
def test_kinds_and_values(read_column, cells, kind, values):
    column, typed = read_column(cells)
    assert (column.kind, typed) == (kind, values)


def test_late_cells_decide_for_the_whole_column(read_column):
    assert read_column(["01/02/2024"] * 5000 + ["01/13/2024"])[1][0] == DAY("2024-01-02")
    assert read_column(["1,234"] * 5000 + ["1,5"] * 500, sep=";")[1][0] == 1.234
    assert read_column(["912"] * 4001 + ["012", "013"] + ["913"] * 4000)[1][4001] == "012"


@pytest.mark.parametrize(
    ("cells", "pattern", "first"),
    [
        (["1,234", "5,678"], "1.234,5", 1.234),
        (["1.234", "5.678"], "1.234,5", 1234),
        (["01/02/2024", "03/04/2024"], "%m/%d/%Y", DAY("2024-01-02")),
        (["01/02/2024 10:30", "03/04/2024 11:00"], "%d/%m/%Y %H:%M", DAY("2024-02-01 10:30")),
    ],
)
def test_an_ambiguous_column_is_refused_until_its_format_is_set(read_column, cells, pattern, first):
    with pytest.raises(FoldwiseError, match=r"ambiguous.*data.columns.x.format"):
        read_column(cells, sep=";")
    assert read_column(cells, sep=";", format=pattern)[1][0] == first


@pytest.mark.parametrize(
    ("stray", "rest"),
    [
        ("twelve", "{}.5"),
        ("1,5", "{}.5"),
        ("€5", "${}"),
        ("31/01/2024", "2024-01-{}"),
        ("soon", "2024-01-{}"),
    ],
)
def test_a_stray_cell_is_refused_with_its_row(read_column, stray, rest):
    cells = [rest.format(at) for at in range(10, 30)]
    with pytest.raises(FoldwiseError, match=rf"'{stray}' \(row 5 of"):
        read_column([*cells[:3], stray, *cells[3:]])
    assert read_column([*cells[:3], stray, *cells[3:]], missing=[stray])[1][3] is None


def test_an_ignored_column_never_stops_the_run(read):
    frame = pd.DataFrame({"x": range(20), "day": "01/02/2024", "z": [*range(19), "oops"], "y": [0, 1] * 10})
    assert read(frame, ignore=["day", "z"]).frame.z.iloc[-1] == "oops"


def test_only_good_cause_makes_an_identifier(read):
    n = np.arange(50)
    frame = pd.DataFrame(
        {"x": n, "paid": n * 7, "orderID": n + 2**53, "store_id": n % 5, "index": n * 9, "y": n % 2}
    )
    frame["token"] = [f"t{at}" for at in n]
    table = read(frame.to_csv())
    assert [c.name for c in table.schema.with_role("identifier")] == ["Unnamed: 0", "orderID", "token"]
    assert table.frame.orderID.tolist() == frame.orderID.tolist()
    assert read(frame, features=["token"]).schema["token"].role == "feature"


def test_roles(read, customers):
    customers = customers.assign(old=0.5)
    schema = read(
        customers, weight="visits", ignore=["note"], group="zip", time="signup", baseline="old"
    ).schema
    roles = "identifier feature feature group feature weight feature ignored target baseline"
    assert [column.role for column in schema.columns] == roles.split()
    schema = read(customers, features=["city"], time="signup").schema
    assert ([column.name for column in schema.features], schema["signup"].role) == (["city"], "time")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"weight": "vists"}, "data.weight.*Did you mean 'visits'"),
        ({"ignore": ["City"]}, "data.ignore.*Did you mean 'city'"),
        ({"features": ["incme"]}, "data.features.*Did you mean 'income'"),
        ({"columns": {"zipp": {}}}, "data.columns.*Did you mean 'zip'"),
        ({"group": "citty"}, "split.group.*Did you mean 'city'"),
        ({"time": "city"}, "split.time.*date or number"),
        ({"baseline": "y"}, "data.target and evaluate.baseline"),
        ({"features": ["y"]}, "never a feature"),
        ({"features": []}, "no column left"),
        ({"weight": "income"}, "data.weight.*negative in rows"),
        ({"columns": {"city": {"monotone": "increasing"}}}, "monotone needs numbers"),
        ({"target": "city", "columns": {"income": {"monotone": "increasing"}}}, "not multiclass"),
        ({"columns": {"city": {"min": 3}}}, "city.min needs numbers or dates"),
        ({"columns": {"signup": {"min": "soon"}}}, "signup.min must be a date"),
        ({"columns": {"signup": {"format": "dd/mm/yyyy"}}}, "signup.format cannot be"),
        ({"target": "note"}, "free text"),
        ({"target": "customer_id"}, "free text"),
        ({"target": "signup"}, "holds dates"),
        ({"target": "city", "task": "binary"}, "has 3 classes"),
        ({"target": "city", "task": "regression"}, "not a number"),
    ],
)
def test_a_wrong_key_is_named(read, customers, keys, message):
    with pytest.raises(FoldwiseError, match=message):
        read(customers, **keys)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(
    ("labels", "task", "classes"),
    [
        ([True, False], "binary", (False, True)),
        (["yes", "no", None], "binary", ("no", "yes")),
        (["yes", "no", "NA"], "binary", ("no", "yes")),
        (["Good", "Good", "good ", "Bad"], "binary", ("Bad", "Good")),
        ([4, 2, None], "binary", (2, 4)),
        ([10, 2, 1], "multiclass", (1, 2, 10)),
        (["b", "NA", "a"], "multiclass", ("NA", "a", "b")),
        ([3, 4, 5, 9], "regression", ()),
        ([0, 1, 2.5, np.inf], "regression", ()),
    ],
)
def test_the_task_and_its_classes(read, name, labels, task, classes):
    schema = read(pd.DataFrame({"x": 1, "y": labels * 10}), name).schema
    assert (schema.task, repr(schema.classes)) == (task, repr(classes))


def test_blank_and_infinite_targets_stay_in_the_table_without_a_value(read):
    table = read("x,y\n1,7\n2,\n3,inf\n4,3\n5,-200\n", columns={"y": {"missing": -200}})
    np.testing.assert_array_equal(encode_target(table.frame, table.schema), [1, np.nan, np.nan, 0, np.nan])


def test_a_target_with_too_few_or_too_many_classes_is_refused(read):
    with pytest.raises(FoldwiseError, match="only one class"):
        read("x,y\n1,a\n2,A\n3,\n")
    with pytest.raises(FoldwiseError, match="501 classes"):
        read(pd.DataFrame({"x": 1, "y": np.arange(2004) % 501}), task="multiclass")


def test_every_broken_rule_is_listed_at_once(read):
    rules = {
        "age": {"type": "number", "min": 18, "max": 99, "nullable": False, "missing": [-200]},
        "plan": {"allowed": ["basic", "PRO"]},
        "id": {"unique": True},
        "day": {"min": "2024-01-01"},
    }
    rows = "17,Basic,1,2023-12-31,0\n-200,pro,,,1\nold,gold,1,2024-01-01,0\n120,,,2024-01-02,1\n3,pro,2,,1\n"
    with pytest.raises(FoldwiseError) as error:
        read("Title\nage,plan,id,day,y\n" + rows, columns=rules)
    expected = [
        "breaks 7 rules",
        "'age': 1 cell is not a number, such as 'old' (row 5 of",
        "'age': 1 cell is blank (row 4 of",
        "'age': 2 cells are below the minimum 18, such as '17', '3' (rows 3, 7 of",
        "'age': 1 cell is above the maximum 99, such as '120' (row 6 of",
        "'plan': 1 cell is not among the allowed values ('basic', 'PRO'), such as 'gold' (row 5 of",
        "'id': 2 cells are not unique, such as '1' (rows 3, 5 of",
        "'day': 1 cell is below the minimum 2024-01-01, such as '2023-12-31' (row 3 of",
    ]
    assert [line for line in expected if line not in str(error.value)] == []


def test_a_missing_marker_is_a_blank_however_it_is_written(read_column):
    assert read_column(["1,5", "-200,0", "-200"], sep=";", missing=[-200])[1] == [1.5, None, None]
    assert read_column(["a", "Unknown", "b"], missing=["unknown"])[1] == ["a", None, "b"]


def test_own_test_rows_come_last_and_leave_the_schema_alone(read, save, customers):
    train, test = (
        customers[:40],
        customers[40:].assign(city="Rome", income=np.nan).drop(columns="customer_id"),
    )
    table = read(train, test_path=str(save(test.to_csv(sep=";", index=False), "test.csv")))
    assert (table.schema, table.own_test_rows) == (read(train).schema, 20)
    assert table.frame.city.tolist() == [*train.city, *test.city]
    assert table.frame.signup.tolist() == customers.signup.tolist()
    with pytest.raises(FoldwiseError, match=r"'maybe' in rows 2, 3.* of .*test.csv"):
        read(train, test_path=str(save(test.assign(y="maybe"), "test.csv")))
    with pytest.raises(FoldwiseError, match=r"data.test_path.*'y'"):
        read(train, test_path=str(save(test.drop(columns="y"), "test.csv")))


def test_a_saved_table_comes_back_and_has_the_same_bytes(read, save, customers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = {"test_path": str(save(customers[:5], "test.csv")), "columns": {"visits": {"min": 0}}}
    save_table(table := read(customers, **keys))
    first, loaded = paths.TABLE.read_bytes(), load_table()
    pd.testing.assert_frame_equal(loaded.frame, table.frame)
    assert (loaded.schema, loaded.own_test_rows) == (table.schema, 5)
    save_table(read(customers, "table.parquet", **keys))
    assert paths.TABLE.read_bytes() == first


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_declared_types_override_inference_in_every_format(read, name):
    frame = pd.DataFrame(
        {"day": [20240131, 20240201], "code": [7, 8], "id": [1, 2], "on": [1, 0], "y": [3, 5]}
    )
    kinds = {"day": "date", "code": "category", "id": "number", "on": "boolean", "y": "category"}
    table = read(frame, name, columns={column: {"type": kind} for column, kind in kinds.items()})
    assert table.frame.iloc[0].tolist() == [DAY("2024-01-31"), "7", 1, True, 3]
    assert (len(table.schema.features), table.schema.classes) == (4, (3, 5))


def test_a_wide_table_is_loaded_in_a_few_reads(read, tmp_path, monkeypatch):
    """Each read parses every column's description, so a read for each column takes quadratic time."""
    monkeypatch.chdir(tmp_path)
    table = read(pd.DataFrame(np.arange(1200).reshape(4, 300)).add_prefix("x").assign(y=[0, 1, 0, 1]))
    save_table(table)
    reads, read_columns = [], pq.ParquetFile.read
    monkeypatch.setattr(pq.ParquetFile, "read", lambda *given: reads.append(given) or read_columns(*given))
    pd.testing.assert_frame_equal(load_table().frame, table.frame)
    assert 1 < len(reads) <= 40
