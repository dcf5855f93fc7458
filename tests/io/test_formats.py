"""Encodings, dialects, workbooks, folders and the formats of other programs."""

import csv
import io
import pickle
import sqlite3
import unicodedata
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import DataParams
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import ingest
from foldwise.schema.reading import read_csv_body

ROWS = pd.DataFrame({"x": np.arange(24) + 0.25, "y": [0, 1] * 12})


def read_path(path, **keys):
    return ingest(Declared(DataParams(path=str(path), target="y", **keys)))


def with_labels(*labels):
    return ROWS.assign(label=np.resize(labels, len(ROWS)))


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1250", ["Łódź", "Gdańsk", "Płock"]),
        ("cp1251", ["Казань", "Самара"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("gb18030", ["北京", "上海", "广州"]),
        ("cp932", ["東京", "さいたま"]),
        ("cp949", ["서울", "부산"]),
        ("cp1252", ["España", "Genève"]),
        ("cp1252", ["naïve", "12°C", "in €"]),
        ("utf-16-le", ["Oslo", "北京"]),
    ],
)
def test_the_encoding_is_found_and_holds_for_a_single_new_row(read, encoding, labels):
    frame = with_labels(*labels)
    table = read(frame.to_csv(index=False).encode(encoding))
    assert (table.frame.label.tolist(), table.schema.layout.encoding) == (frame.label.tolist(), encoding)
    for saved_as in (encoding, "utf-8"):
        body = frame[:1].to_csv(index=False).encode(saved_as)
        assert read_csv_body(body, table.schema).frame.label.tolist() == labels[:1]


@pytest.mark.parametrize("delimiter", ["^", "\x01", "§", " "])
def test_any_delimiter_can_be_set_and_holds_for_new_rows(read, delimiter):
    frame = with_labels("a,b", "c d")
    text = frame.to_csv(index=False, sep=delimiter)
    table = read(text, delimiter=delimiter)
    pd.testing.assert_frame_equal(table.frame, frame)
    assert read_csv_body(text.encode(), table.schema).frame.label.tolist() == frame.label.tolist()


def test_columns_aligned_with_spaces(read):
    rows = "".join(f'{x:7}   {y}\t"car {y}"\n' for x, y in ROWS.itertuples(index=False))
    for table in (read(rows, header=["x", "y", "label"]), read("x  y  label\n" + rows)):
        pd.testing.assert_frame_equal(table.frame, with_labels("car 0", "car 1"))


@pytest.mark.parametrize("rows_before", [0, 300])
def test_quotes_escaped_by_a_backslash_and_backslashes_that_escape_nothing(read, rows_before):
    labels = ["lid"] * rows_before + ['12" pan', 'the "big", red pot', 'size 9"', "C:\\data\\"]
    frame = pd.DataFrame({"label": labels, "y": np.arange(len(labels)) % 2})
    spark = frame.to_csv(index=False, doublequote=False, escapechar="\\", quoting=csv.QUOTE_NONNUMERIC)
    for text in (spark, frame.to_csv(index=False, quoting=csv.QUOTE_ALL)):
        assert read(text).frame.label.tolist() == labels
    assert read('x,y\n"a \\"b\\" c",0\nC:\\data,1\n').frame.x.tolist() == ['a "b" c', "C:\\data"]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("units", [["mm", "", ""], ["[m/s2]", "flag", "text"], ["%", "-", "-"]])
def test_a_row_of_units_is_skipped_aloud(read, name, units):
    frame = with_labels("a", "b")
    table = read(pd.concat([pd.DataFrame([units], columns=frame.columns), frame]), name)
    pd.testing.assert_frame_equal(table.frame, frame)
    assert "row 2" in table.notes[-1]


def test_a_stray_cell_in_the_first_row_is_no_row_of_units(read):
    with pytest.raises(FoldwiseError, match="'oops'"):
        read(ROWS.assign(x=["oops", *ROWS.x[1:]]))


@pytest.mark.parametrize(("in_file", "in_params"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_names_match_however_their_accents_are_stored(read, in_file, in_params):
    target = unicodedata.normalize(in_params, "résilié")
    frame = ROWS.rename(columns={"y": unicodedata.normalize(in_file, target)})
    assert read(frame, target=target).frame[target].tolist() == ROWS.y.tolist()


def test_a_hidden_sheet_gives_way_and_merged_cells_fill_their_rows(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    draft, sheet = book.active, book.create_sheet("Orders")
    for row in (["x", "y", "region", "more"], [1, 0], [2, 1]):
        draft.append(row)
    for row in (["y", "Details"], [None, "x", "region"], [0, 5, "north"], [1, 6], [0, 7, "south"], [1, 8]):
        sheet.append(row)
    for area in ("A1:A2", "B1:C1", "C3:C4"):
        sheet.merge_cells(area)
    draft.sheet_state, book.active = "hidden", 1
    book.save(file)
    assert read(file.getvalue(), "t.xlsx").frame.region.fillna("").tolist() == ["north", "north", "south", ""]
    assert read(file.getvalue(), "t.xlsx", sheet=draft.title).frame.x.tolist() == [1, 2]


def test_int96_times_past_2262(tmp_path):
    frame = ROWS.assign(ends=np.datetime64("9999-12-31", "us"))
    frame.to_parquet(tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert set(read_path(tmp_path / "t.parquet").frame.ends) == {pd.Timestamp("9999-12-31")}


def test_every_part_of_a_folder_is_read_once(save, tmp_path):
    save(ROWS[:8], "parts/a.csv")
    save("", "parts/a0.parquet")
    save("\n", "parts/a1.csv")
    ROWS[8:16].to_parquet(tmp_path / "parts/b.parquet.gzip", compression="gzip")
    (tmp_path / "parts/c").symlink_to(save(ROWS[16:], "archive/c.csv").parent)
    (tmp_path / "archive/back").symlink_to(tmp_path / "parts")
    pd.testing.assert_frame_equal(read_path(tmp_path / "parts").frame, ROWS)


def test_partitions_are_text_until_they_are_typed(save, tmp_path):
    for value in ("007", "a%2Fb", "__HIVE_DEFAULT_PARTITION__"):
        save(ROWS[:2], f"parts/shop%20code={value}/0.csv")
    assert set(read_path(tmp_path / "parts").frame["shop code"].fillna("")) == {"007", "a/b", ""}


@pytest.mark.parametrize(
    ("log", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_whose_log_says_which_files_count_is_refused(save, tmp_path, log, name):
    save(ROWS, "table/part-0.parquet")
    save("{}", f"table/{log}")
    with pytest.raises(FoldwiseError, match=name):
        read_path(tmp_path / "table")


def write_arff(frame, path):
    head = "% cars\n@relation t\n@attribute x numeric\n@attribute y {0,1}\n@attribute label string\n@data\n"
    path.write_text(head + frame.to_csv(index=False, header=False, na_rep="?", quotechar="'"), "utf-8")


WRITERS = {
    "arff": write_arff,
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path)),
    "dta": lambda frame, path: frame.astype({"label": "category"}).to_stata(
        path, write_index=False, version=118
    ),
    "sav": lambda frame, path: pyreadstat.write_sav(
        frame, str(path), variable_value_labels={"x": {0.25: "low"}}
    ),
    "feather": lambda frame, path: frame.to_feather(path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_formats_of_other_programs(tmp_path, suffix):
    frame = with_labels("Zürich", "a,b").assign(x=ROWS.x.mask(ROWS.index == 3))
    WRITERS[suffix](frame, path := tmp_path / f"t.{suffix}")
    pd.testing.assert_frame_equal(read_path(path).frame, frame)
    path.write_text("x,y\n1,0\n2,1\n")
    with pytest.raises(FoldwiseError, match=path.name):
        read_path(path)


def test_other_binary_files_are_named(read, tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        ROWS.to_sql("rows", database)
    for content, name in [
        ((tmp_path / "t.db").read_bytes(), "an SQLite database"),
        (pickle.dumps(ROWS), "a Python pickle"),
        (ROWS.to_parquet(), "a Parquet file"),
        (np.arange(300.0).tobytes(), "a binary file"),
    ]:
        with pytest.raises(FoldwiseError, match=name):
            read(content, "t.bin")
