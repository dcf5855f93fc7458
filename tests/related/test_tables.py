"""`data.related`, from params to predictions."""

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.core.errors import FoldwiseError
from foldwise.schema.conform import conform
from foldwise.schema.related.tables import RelatedTables
from tests.projects import Project
from tests.related.tables import LINEAR, ORDERS, fitted, ingested, make_shop

ROWS, EVENTS = make_shop()
SPENT = "orders: sum of amount, last 30 days"
PEOPLE = pd.DataFrame(
    {"id": ROWS.customer.unique()[1:], "age": np.arange(79) + 20, "sex": ["f", "m"] * 39 + ["f"]}
)
LOOKUP = {"people": {"key": {"customer": "id"}}}


def with_orders(rows=ROWS, orders=EVENTS, block=None, **options):
    return ingested(
        rows, {"orders": orders}, data={"related": {"orders": ORDERS["orders"] | (block or {})}}, **options
    )


@pytest.fixture(scope="module")
def result():
    return fitted(ROWS, data={"related": ORDERS}, related={"orders": EVENTS})


def test_the_model_finds_the_aggregate_that_decides(result):
    assert result.metrics["test"]["r2"] > 0.98
    assert result.importance.column[0] == SPENT


def test_prediction_makes_the_features_of_training():
    table = with_orders()
    typed = conform(ROWS[::-1], table.schema).frame
    again = RelatedTables(table.schema, {"orders": EVENTS[::-1]}).add_to(typed).sort_index()
    names = [column.name for column in table.schema.features]
    pd.testing.assert_frame_equal(again[names], table.frame[names], check_exact=True)


def test_a_saved_model_predicts_from_the_tables_passed_in(result, tmp_path):
    result.save(tmp_path)
    model, (rows, orders) = foldwise.load(tmp_path), make_shop(seed=1)
    assert np.corrcoef(model.predict(rows.drop(columns="y"), related={"orders": orders}), rows.y)[0, 1] > 0.99
    newcomer = pd.DataFrame({"customer": ["C999"], "date": ["2024-06-01"]})
    assert np.isfinite(model.predict(newcomer, related={"orders": orders[:0]})).all()


def test_the_model_holds_no_event(tmp_path):
    rare = np.where(EVENTS.customer == "C007", "secret", EVENTS.channel)
    orders = EVENTS.assign(
        channel=np.where(EVENTS.index % 700 == 0, "hidden", rare),
        note=[f"note{n % 900}" for n in EVENTS.index],
    )
    orders = orders[(orders.channel != "secret") | (orders["at"] < "2024-07-01")]
    model = fitted(ROWS[ROWS.date > "2024-07-01"], data={"related": ORDERS}, related={"orders": orders}).model
    stored = repr(model.schema)
    assert "web" in stored
    assert not any(word in stored for word in ("secret", "hidden", "note1"))


def test_the_targets_choose_nothing():
    shuffled = with_orders(ROWS.assign(y=ROWS.y.to_numpy()[::-1]))
    assert shuffled.schema.related == with_orders().schema.related


def test_a_lookup_adds_its_columns_but_no_protected_one():
    rows = ROWS.assign(sex=["f", "m"] * 200)
    table = ingested(rows, {"people": PEOPLE}, data={"related": LOOKUP}, evaluate={"protected": "sex"})
    expected = rows.merge(PEOPLE, "left", left_on="customer", right_on="id").age
    np.testing.assert_array_equal(table.frame["people: age"], expected)
    assert "people: sex" not in table.frame


def test_a_key_of_two_columns_and_of_any_number_type():
    rows = pd.DataFrame({"a": [1, 1, 2, 2, None], "b": ["x", "y", "x", "y", "x"], "y": [1.5, 2, 3, 4, 5]})
    prices = pd.DataFrame({"a": ["2.0", "1", "1", None], "b": ["x", "y", "x", "x"], "price": [5, 6, 7, 8]})
    table = ingested(rows, {"p": prices}, data={"related": {"p": {"key": ["a", "b"]}}}, time=None)
    np.testing.assert_array_equal(table.frame["p: price"], [7, 6, 5, np.nan, np.nan])


def test_events_with_no_time_of_day_count_from_the_next_day():
    daily = EVENTS.assign(at=EVENTS["at"].dt.floor("D"))
    at_noon = with_orders(ROWS.assign(date=ROWS.date + pd.Timedelta(hours=12)), daily)
    assert at_noon.frame["orders: count"].equals(with_orders(ROWS, daily).frame["orders: count"])


def test_times_are_compared_on_one_clock():
    rows = ROWS.assign(date=ROWS.date.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    orders = EVENTS.assign(at=EVENTS["at"].dt.tz_localize("UTC").dt.tz_convert("America/Lima"))
    assert with_orders(rows, orders).frame[SPENT].equals(with_orders().frame[SPENT])


def test_an_events_other_dates_and_ignored_features_stay_out():
    data = {"related": ORDERS, "ignore": [SPENT, "customer"]}
    table = ingested(ROWS, {"orders": EVENTS.assign(shipped=EVENTS["at"] + pd.Timedelta(days=9))}, data=data)
    assert not [name for name in table.frame if "shipped" in name or name == SPENT]
    assert [column.name for column in table.schema.inputs] == ["customer", "date"]


def test_one_cutoff_for_all_rows_needs_no_time_split():
    rows = ROWS[ROWS.date == ROWS.date.max()]
    assert fitted(rows, data={"related": ORDERS}, related={"orders": EVENTS}).model.profile.time is None


def test_times_may_be_numbers():
    rows, orders = ROWS.assign(date=ROWS.date.dt.day_of_year), EVENTS.assign(at=EVENTS["at"].dt.day_of_year)
    table = with_orders(rows, orders)
    np.testing.assert_array_equal(
        table.frame["orders: sum of amount"], with_orders().frame["orders: sum of amount"]
    )


NUMBERED = EVENTS.assign(customer=EVENTS.customer.str[1:].astype(int))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"orders": NUMBERED}, "differs in type.*text.*numbers"),
        (
            {"rows": ROWS.assign(customer=ROWS.customer.str[2:]), "orders": NUMBERED},
            "differs in type.*leading zeros",
        ),
        ({"orders": EVENTS.assign(customer="X" + EVENTS.customer)}, "matches nothing"),
        ({"block": {"time": None}}, "lookup.*repeated"),
        ({"block": {"time": "when"}}, "data.related.orders.time.*when"),
        ({"block": {"key": "client"}}, "data.related.orders.key.*client"),
        ({"block": {"time": "amount"}}, "must both be dates"),
        ({"block": {"key": {"y": "amount"}}}, "never a feature"),
        (
            {"block": {"columns": {"amount": {"max": 50}}}},
            "above the maximum.*data.related.orders.columns.amount.max",
        ),
        ({"orders": EVENTS.assign(at=EVENTS["at"] + pd.Timedelta(days=999))}, "no event before"),
        ({"rows": ROWS.assign(date=ROWS.date.mask(ROWS.index == 3))}, "'date' is blank in 1 of"),
        ({"test": ROWS.drop(columns="customer")}, "lack.*'customer'"),
        ({"time": None}, "Set split.time"),
    ],
)
def test_a_mistake_in_training_is_named(changes, message):
    with pytest.raises(FoldwiseError, match=message):
        with_orders(**changes)


@pytest.mark.parametrize(
    ("related", "message"),
    [
        (None, "needs the related table 'orders'"),
        ({"order": EVENTS}, "Did you mean 'orders'"),
        ({"orders": "absent.csv"}, "does not exist"),
        ({"orders": EVENTS.drop(columns="amount")}, "'orders'.*lacks the column 'amount'"),
        ({"orders": NUMBERED}, "differs in type"),
        ({"orders": EVENTS.assign(customer="X" + EVENTS.customer)}, "matches nothing"),
    ],
)
def test_a_mistake_in_prediction_is_named(result, related, message):
    with pytest.raises(FoldwiseError, match=message):
        result.model.predict(ROWS, related=related)


def test_a_project_reads_the_files_and_notices_a_change(tmp_path, monkeypatch):
    from foldwise.cli import run

    changes = {"data.related": {"orders": ORDERS["orders"] | {"path": "orders.csv"}}, "split.time": "date"}
    project = Project.bare(tmp_path, ROWS, changes | {"families": LINEAR, "split.folds": 3})
    EVENTS.to_csv(tmp_path / "orders.csv", index=False, sep=";", decimal=",")
    stamp = project.train().json("data/interim/stamps/ingest.json")
    monkeypatch.chdir(tmp_path)
    assert run(["predict", "table.csv", "--out", "out.csv", "--related", "orders=orders.csv"]) == 0
    assert np.corrcoef(pd.read_csv("out.csv").prediction, ROWS.y)[0, 1] > 0.99
    EVENTS[1:].to_csv("orders.csv", index=False)
    assert project.run("check").json("data/interim/stamps/ingest.json") != stamp
