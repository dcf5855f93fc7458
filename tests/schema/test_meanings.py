"""Units, bounds, codes, centuries and clocks: training decides what cells mean, for new rows too."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.core.errors import FoldwiseError
from foldwise.io.cells import as_float64
from foldwise.schema.blanked import BLANKED
from foldwise.schema.conform import NEW_CURRENCY, as_new_rows, conform
from foldwise.schema.reading import read_csv_body

RNG = np.random.default_rng(0)
AMOUNTS = RNG.uniform(10, 900, 120).round(3)
SECONDS = RNG.integers(600, 30_000, 120)
DAYS = pd.Series(pd.Timestamp("2021-01-04") + pd.to_timedelta(RNG.integers(0, 1400, 120), "D"))


@pytest.fixture
def learn(read):
    """The schema of a table whose column `x` has these cells."""

    def learn(cells, name="t.csv", **keys):
        return read(pd.DataFrame({"x": cells, "k": "a", "y": np.arange(len(cells)) % 2}), name, **keys).schema

    return learn


def typed(cells, schema):
    return conform(pd.DataFrame({"x": cells, "k": "a"}), schema).frame.x.tolist()


@pytest.mark.parametrize("odd", ["1.234,5", "12,5"])
def test_one_odd_cell_does_not_rescale_the_others(read_column, learn, odd):
    cells = [f"{amount:.3f}" for amount in AMOUNTS]
    with pytest.raises(FoldwiseError, match=f"1 cell is not a number.*'{odd}'"):
        read_column([odd, *cells])
    with pytest.raises(FoldwiseError, match=f"1 cell is not a number.*'{odd}'"):
        typed([odd, *cells[:2]], learn(cells))


def test_one_odd_cell_does_not_rescale_another_column(read):
    frame = pd.DataFrame({"x": [f"{a:.3f}" for a in AMOUNTS], "n": ["12,5", *range(119)], "y": [0, 1] * 60})
    assert read(frame).frame.x.tolist() == AMOUNTS.tolist()


@pytest.mark.parametrize("odd", ["0412", "12345678901234567890"])
def test_one_odd_cell_does_not_turn_amounts_into_codes(read_column, odd):
    assert read_column([odd, *range(1000, 1100)])[1] == [float(odd), *range(1000, 1100)]


@pytest.mark.parametrize(
    ("cells", "unit", "values"),
    [
        ([f"{a}kg" for a in AMOUNTS], "kg", AMOUNTS),
        ([f"{a:.2f} m²".replace(".", ",") for a in AMOUNTS], "m²", [float(f"{a:.2f}") for a in AMOUNTS]),
        ([f"-{a} °C" for a in AMOUNTS], "°C", -AMOUNTS),
        ([f"${n:,}/hr" for n in SECONDS], "$/hr", SECONDS),
        ([f"{n} USD" for n in SECONDS] + ["$5", "7"], "$", [*SECONDS, 5, 7]),
        ([f"{n} year{'s' * (n != 1)}" for n in range(30)], "year", range(30)),
        ([f"{n // 3600}:{n // 60 % 60:02}:{n % 60:02}" for n in SECONDS], "h:mm", SECONDS),
        ([f"{n // 3600}:{n // 60 % 60:02}" for n in SECONDS], "h:mm", SECONDS // 60 * 60),
        ([f"{n // 60}:{n % 60:02}" for n in SECONDS] + ["1:00:01"], "m:ss", [*SECONDS, 3601]),
        ([f"{h % 12 or 12}:30 {'AP'[h // 12]}M" for h in range(24)], "h:mm", np.arange(24) * 3600 + 1800),
        (pd.to_timedelta(SECONDS * 9, "s").astype(str), "h:mm", SECONDS * 9),
        (["<1", ">20"] * 9 + list(range(1, 21)), "", [0.5, 20.5] * 9 + list(range(1, 21))),
        (["<0.01", "≥5", *AMOUNTS], "", [0.005, 5, *AMOUNTS]),
        ([f"{n:,}+" for n in SECONDS], "", SECONDS),
    ],
)
def test_measures_are_numbers(read_column, cells, unit, values):
    column, found = read_column(cells)
    assert (column.kind, column.unit) == ("number", unit)
    assert found == pytest.approx(list(values), rel=1e-12)


@pytest.mark.parametrize(
    "cells",
    [
        ["36 months", "60 months"] * 20,
        [*map(str, range(250, 307)), "V56", "V57", "E880"] * 3,
        [*map(str, range(85_000, 85_300)), "85123A", "85123B", "85124A"] * 2,
        [f"{row}{seat}" for row in range(1, 20) for seat in "ABCD"] * 2,
        ["1", "2", "3", "1,2", "3,1", "2,3", "2,10"] * 9,
        ["1", "2", "3", "4", "1,2", "1,2,4", "3,4"] * 9,
        [f"[{age}, {age + 5})" for age in range(0, 90, 5)] * 3,
    ],
)
def test_labels_that_look_like_numbers_stay_as_written(read_column, cells):
    column, found = read_column(cells)
    assert (column.kind, found) == ("category", cells)


@pytest.mark.parametrize(
    "cells", [["1", "1,5", "2", "2,5", "5"], ["1,2", "1,4", "1,6", "2"], ["1", "2", "2,2"]]
)
def test_short_decimals_are_no_ticked_boxes(read_column, cells):
    assert read_column(cells * 5, sep=";")[1] == [float(cell.replace(",", ".")) for cell in cells * 5]


def test_mixed_units_are_refused_and_not_dropped(read_column):
    with pytest.raises(FoldwiseError, match="in the unit 'g', but the column has the unit 'kg'"):
        read_column([f"{amount} {'g' if amount > 600 else 'kg'}" for amount in AMOUNTS])
    with pytest.raises(FoldwiseError, match=r"without the column's unit 'M'.*'950000'"):
        read_column([f"{amount}M" for amount in AMOUNTS] + ["950000"])


def test_text_without_spaces_is_text(read_column):
    words = RNG.choice(["包装", "物流", "价格", "颜色", "尺寸", "客服", "做工"], (100, 6))
    assert read_column(list(map("".join, words)))[0].kind == "text"


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.jsonl"])
def test_lists_of_numbers_keep_their_values_and_length(read, name):
    vectors = RNG.normal(size=(30, 3)).round(3)
    table = read(pd.DataFrame({"x": list(vectors), "k": "a", "y": [0, 1] * 15}), name)
    assert table.schema["x"].format == "list of 3"
    for new in (list(vectors), vectors.tolist(), list(vectors.astype(np.float32))):
        assert typed(new, table.schema) == table.frame.x.tolist()
    assert [[float(item) for item in cell[1:-1].split(",")] for cell in table.frame.x] == vectors.tolist()
    with pytest.raises(FoldwiseError, match="not numbers in the format list of 3"):
        typed([[1.0, 2.0]], table.schema)


def test_new_rows_keep_the_unit_of_training(learn):
    dollars, percent, plain = (
        learn([dress.format(a) for a in AMOUNTS / 30]) for dress in ("${}", "{}%", "{}")
    )
    assert typed(["$5", "6 USD", 7], dollars) == [5, 6, 7]
    assert typed(["0.5%", 8.9], percent) == [0.5, 8.9]
    assert conform(pd.DataFrame({"x": ["$5"], "k": "a"}), plain).counts == {("x", NEW_CURRENCY): 1}
    for cells, schema, message in [
        (["¥5"], dollars, "in the unit '¥'"),
        ([0.089, 0.12], percent, "without the column's unit '%'"),
        (["8.9%"], plain, "in the unit '%'"),
        (["5 kg"], plain, "in the unit 'kg'"),
    ]:
        with pytest.raises(FoldwiseError, match=message):
            typed(cells, schema)


def test_a_schema_that_knows_no_units_or_clocks_reads_as_it_did(learn):
    def forget(schema):
        column = replace(schema["x"], unit=None, offsets=None, last_year=2068)
        return replace(schema, columns=(column, *schema.columns[1:]))

    assert typed(["8.9%", "¥5"], forget(learn(AMOUNTS))) == [8.9, 5]
    assert typed(["2024-01-01T09:00+09:00"], forget(learn(DAYS))) == [pd.Timestamp("2024-01-01")]
    assert typed(["13/01/60"], forget(learn(DAYS))) == [pd.Timestamp("2060-01-13")]


@pytest.mark.parametrize(
    ("first", "last"), [(1945, 2002), (1925, 2007), (1940, 1966), (2019, 2031), (2015, 2050)]
)
def test_two_digit_years_stay_together(read_column, learn, first, last):
    days = pd.Series(pd.date_range(f"{first}-01-13", f"{last}-01-13", periods=200)).dt.normalize()
    short = days.dt.strftime("%d/%m/%y")
    assert read_column(short)[1] == days.tolist()
    for schema in (learn(short), learn(days)):
        assert typed(short, schema) == days.tolist()


@pytest.mark.parametrize(
    ("pattern", "start"),
    [
        ("%d%b%Y:%H:%M:%S", "D"),
        ("%d/%b/%Y:%H:%M:%S +0000", "D"),
        ("%A, %B %d, %Y", "D"),
        ("%a, %d %b %Y %H:%M:%S GMT", "D"),
        ("%a %b %d %H:%M:%S +0000 %Y", "D"),
        ("%c", "D"),
        ("%B %dth, %Y", "D"),
        ("%b. %d, %Y", "D"),
        ("%d. %m. %Y", "D"),
        ("%Y年%m月%d日", "D"),
        ("%G-W%V", "W"),
        ("%m/%Y", "M"),
        ("%b-%y", "M"),
        ("%YM%m", "M"),
        ("Q{} %Y", "Q"),
        ("%YQ{}", "Q"),
    ],
)
def test_more_spellings_of_dates(read_column, pattern, start):
    cells = [day.strftime(pattern.format(day.quarter)) for day in DAYS]
    assert read_column(cells)[1] == DAYS.dt.to_period(start).dt.start_time.tolist()


def test_times_keep_the_clock_of_training(learn, read):
    def times(*offsets):
        return [f"2024-07-01T12:00{offset}" for offset in offsets]

    noon, berlin = pd.Timestamp("2024-07-01 12:00"), DAYS.dt.tz_localize("Europe/Berlin")
    world = times("-08:00", "+01:00", "+08:00")
    assert typed(times("+05:30", "-08:00", ""), learn(world)) == [noon] * 3
    assert typed(["2024-07-01T17:00Z", *times("")], learn(times("-05:00") * 2)) == [noon] * 2
    assert typed(["2024-07-01T10:00Z"], learn(berlin, "t.parquet")) == [noon]
    assert typed(berlin, learn(berlin)) == DAYS.tolist()
    for offset, training in [("-05:00", DAYS), ("Z", berlin), ("+05:30", berlin), ("Z", world)]:
        with pytest.raises(FoldwiseError, match="another UTC offset than in training"):
            typed(times(offset), learn(training))
    ordered = read(pd.DataFrame({"x": world, "y": [0, 1, 0]}), time="x").frame.x
    assert ordered.dt.hour.tolist() == [20, 11, 4]


def test_classes_that_are_one_number_stay_apart(read):
    text = "x,y\n" + "1,2.1\n2,2.10\n3,2.2\n" * 3
    assert read(text, task="multiclass").schema.classes == ("2.1", "2.10", "2.2")
    with pytest.raises(FoldwiseError, match=r"'2.1', '2.10'.*data.task"):
        read(text)


def test_labels_that_differ_in_case_are_merged_aloud_or_kept_apart(read):
    text = "x,y\n" + "1,Mb\n2,MB\n3,kB\n" * 3
    assert "read 'Mb' as 'MB'" in read(text).notes[-1]
    table = read(text, columns={"y": {"allowed": ["Mb", "MB", "kB"]}})
    assert (table.schema.classes, len(table.notes)) == (("MB", "Mb", "kB"), 1)


def test_codes_that_a_number_has_merged_are_refused(learn):
    schema = learn(["01", "001", "02"] * 9)
    assert typed([2], schema) + typed(["001", "0002"], schema) == ["02", "001", "0002"]
    for lost in (1, 1.0, "1"):
        with pytest.raises(FoldwiseError, match=r"several codes \('001', '01'\)"):
            typed([lost], schema)
    with pytest.raises(FoldwiseError, match="a float has rounded"):
        typed([float(2**60 + 1)], learn([2**60 + 1, 2**60 + 2] * 9))


def test_a_label_that_pandas_blanks_means_the_same_either_way(learn):
    assert typed(["Full", np.nan], learn(["None", "Full"])) == ["Full", "None"]
    assert pd.isna(typed(["None"], learn([None, "Full"]))[0])
    both = learn(["NA", "EU", None] * 9)
    assert pd.isna(typed(["EU", np.nan], both)[1])
    with pytest.raises(FoldwiseError, match="keep_default_na=False"):
        typed(["EU", np.nan] * 30, both)
    assert read_csv_body(b"x,k\n" + b",a\n" * 30, both).frame.x.isna().all()


def test_typed_rows_can_be_typed_again(learn):
    for training, new in [
        ([f"{n}%" for n in range(30)], ["0.5%", None]),
        ([f"{n}M" for n in range(30)], ["1.5M"]),
        (["NA", "EU", None] * 9, [""] * 40),
    ]:
        schema = learn(training)
        once = conform(pd.DataFrame({"x": new, "k": "a"}), schema).frame
        pd.testing.assert_frame_equal(conform(as_new_rows(once, schema), schema).frame, once)


def test_the_labels_that_pandas_blanks(save):
    assert pd.read_csv(save("\n".join(["x", *BLANKED]))).x.isna().all()


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(width=32), min_size=1))
def test_a_float32_is_the_number_that_csv_would_hold(values):
    narrow = np.array(values, np.float32)
    np.testing.assert_array_equal(as_float64(narrow).astype(np.float32), narrow)
    usual = narrow[(abs(narrow) > 1e-9) & (abs(narrow) < 1e7)]
    assert as_float64(usual).tolist() == [float(str(value)) for value in usual]


def test_float32_keeps_the_rules_that_it_was_written_to(learn):
    doses = np.float32([0.1, 0.2, 0.3])
    schema = learn(doses, "t.parquet", columns={"x": {"max": 0.3, "allowed": [0.1, 0.2, 0.3]}})
    assert typed(doses, schema) == [0.1, 0.2, 0.3]


def test_no_setting_of_pandera_lifts_the_contract(learn):
    from pandera.config import config_context

    for setting in ({"validation_enabled": False}, {"validation_depth": "SCHEMA_ONLY"}):
        with config_context(**setting), pytest.raises(FoldwiseError, match="below the minimum"):
            learn([-1, 1], columns={"x": {"min": 0}})
