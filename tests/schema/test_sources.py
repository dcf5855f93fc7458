"""However a table was saved, it is read as the same table, or refused with the cause."""

import gzip
import io
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import DataParams
from foldwise.io import limits
from foldwise.io.formats import delimited
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import check_names, ingest


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def each_line(frame, edit):
    return "\n".join(edit(at, line) for at, line in enumerate(csv(frame).splitlines())) + "\n"


SAVED = {
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "tabs": lambda f: csv(f, sep="\t"),
    "bars": lambda f: csv(f, sep="|"),
    "bom": lambda f: csv(f).encode("utf-8-sig"),
    "utf-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "cp1252": lambda f: csv(f).encode("cp1252"),
    "crlf": lambda f: csv(f, lineterminator="\r\n"),
    "cr": lambda f: csv(f, lineterminator="\r"),
    "no last line end": lambda f: csv(f).rstrip(),
    "titles": lambda f: 'Customers by y\n\n"Exported\ntoday",y\n' + csv(f),
    "padded title": lambda f: "Customers,,,,,,,,\n,,,,,,,,\n" + csv(f),
    "sep line": lambda f: "sep=;\n" + csv(f, sep=";"),
    "empty rows": lambda f: each_line(f, lambda at, line: line + ["", "\n", "\n  ", "\n,,,,,,,,"][at % 4]),
    "empty column": lambda f: each_line(f, lambda at, line: f",{line}"),
    "trailing delimiters": lambda f: each_line(f, lambda at, line: f"{line},,"),
    "trailing delimiter on rows": lambda f: each_line(f, lambda at, line: line + "," * (at > 0)),
    "trailing delimiter on header": lambda f: each_line(f, lambda at, line: line + "," * (at == 0)),
    "spaces": lambda f: csv(f).replace(",", " , "),
    "spaces before quotes": lambda f: csv(f, quoting=1).replace('","', '", "'),
    "joined parts": lambda f: csv(f[:20]) + csv(f[20:]),
    "day first": lambda f: csv(f, date_format="%d/%m/%Y"),
    "month first": lambda f: csv(f, date_format="%m/%d/%y"),
    "month names": lambda f: csv(f, date_format="%d %b %Y"),
    "currency": lambda f: csv(f.assign(income=f.income.map("${:,.2f}".format))),
    "thousands": lambda f: csv(f.assign(visits=f.visits.map("{:,}".format))),
    "thousands points": lambda f: csv(
        f.assign(visits=f.visits.map("{:,}".format).str.replace(",", ".")), sep=";", decimal=","
    ),
    "yes and no": lambda f: csv(f.assign(active=f.active.map({True: "Y", False: "no"}))),
    "letter case": lambda f: csv(f.assign(city=f.city.mask(f.index < 3, f.city.str.upper()))),
}


def assert_same(table, other):
    pd.testing.assert_frame_equal(table.frame, other.frame)
    assert [column.kind for column in table.schema.columns] == [
        column.kind for column in other.schema.columns
    ]
    assert table.schema.classes == other.schema.classes


def test_a_clean_file_has_its_values_and_kinds(read, customers):
    table = read(customers)
    pd.testing.assert_frame_equal(table.frame, customers.astype({"active": "boolean"}))
    kinds = "identifier date category category number number boolean text category"
    assert [column.kind for column in table.schema.columns] == kinds.split()


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_is_the_same_table(read, customers, way):
    assert_same(read(SAVED[way](customers)), read(customers))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "jsonl", "csv.gz", "csv.bz2", "csv.xz", "csv.zip"])
def test_every_format_gives_the_same_table(read, customers, suffix):
    customers = customers.assign(visits=customers.visits.mask(customers.index == 3), empty=None)
    assert_same(read(customers, f"table.{suffix}"), read(customers))


def test_zstandard(read, customers):
    assert_same(
        read(pa.compress(csv(customers).encode(), "zstd", asbytes=True), "t.csv.zst"), read(customers)
    )


def test_parts_are_read_in_natural_order_whatever_their_format(read, save, customers):
    save(customers[:20], "parts/part-2.csv")
    save(customers[20:40].iloc[:, ::-1], "parts/part-9.parquet")
    save(customers[:0], "parts/part-9b.csv")
    save("", "parts/_SUCCESS")
    folder = save(customers[40:], "parts/part-10.jsonl").parent
    assert_same(ingest(Declared(DataParams(path=str(folder), target="y"))), read(customers))
    save(customers.drop(columns="city"), "parts/part-11.csv")
    with pytest.raises(FoldwiseError, match=r"part-11.csv have different columns.*'city'"):
        ingest(Declared(DataParams(path=str(folder), target="y")))


def test_a_partitioned_export_keeps_its_partition_column(customers, tmp_path):
    customers.to_parquet(tmp_path / "parts", partition_cols=["city"])
    frame = ingest(Declared(DataParams(path=str(tmp_path / "parts"), target="y"))).frame
    assert frame.sort_values("customer_id").city.tolist() == customers.city.tolist()


def test_a_workbook_with_notes_a_title_and_mixed_cells(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["About these figures"])
    sheet = book.create_sheet("Data")
    for row in (["Title"], [], [None, "x", "y"], [None, 1.234, 0], [None, "2,5", 1], [None, "n/a", 1]):
        sheet.append(row)
    book.save(file)
    with pytest.raises(FoldwiseError, match=r"'x'.*not a number.* of .*t.xlsx"):
        read(file.getvalue(), "t.xlsx")
    sheet["B5"] = "2.5"
    book.save(file := io.BytesIO())
    np.testing.assert_array_equal(read(file.getvalue(), "t.xlsx").frame.x, [1.234, 2.5, np.nan])
    with pytest.raises(FoldwiseError, match=r"data.sheet.*Did you mean 'Data'"):
        read(file.getvalue(), "t.xlsx", sheet="Dat")


def test_json_keys_may_be_absent_and_long_integers_stay_exact(read):
    table = read('{"id": 9007199254740993, "y": 0}\n\n{"id": 9007199254740995, "x": 2, "y": 1}\n', "t.jsonl")
    assert table.frame.id.tolist() == [9007199254740993, 9007199254740995]
    np.testing.assert_array_equal(table.frame.x, [np.nan, 2])


def test_odd_names_are_kept(read):
    names = ["a:b", "a,b", "x[0]", "größe", "a b", "a_b", "y"]
    assert list(read(pd.DataFrame(np.eye(7), columns=names)).frame) == names


def test_keys_settle_the_header_and_the_encoding(read):
    assert read("1,0\n2,1\n", header=["x", "y"]).frame.x.tolist() == [1, 2]
    assert read("y,about\nx,y\n1,0\n2,1\n", header=2).frame.x.tolist() == [1, 2]
    assert read("x,y\nŁódź,0\nb,1\n".encode("cp1250"), encoding="cp1250").frame.x[0] == "Łódź"


def test_one_accent_far_down_decides_the_encoding(read):
    text = "x,y\n" + "cafe,0\n" * 50_000 + "café,1\n"
    for encoding in ("utf-8", "cp1252"):
        assert read(text.encode(encoding)).frame.x.iloc[-1] == "café"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,a,y\n1,2,0\n3,4,1\n", "more than one column named 'a'"),
        ("x,y\n", "header but no rows"),
        ("x,y", "header but no rows"),
        ("x,y\n\n,\n", "header but no rows"),
        ("", "is empty"),
        ("1.5,2,0\n2.5,3,1\n", "no header.*data.header"),
        ("x,why,yy\n1,2,0\n", "data.target.*Did you mean 'yy'"),
        ("x,y\n1,0\n2,1,9\n3,0\n", "line 3: the row has 3 fields"),
        ("x,y\n1,0,9\n2,1,9\n", "line 2: the row has 3 fields"),
        ('x,y\n"a\nb",0\n\nc,1\nd,1,9', "line 6: the row has 3 fields"),
        ("x,z,y\n1,1,0\n2,2,1\n3,3", "line 4: the row has 2 fields"),
        ('y,x\n0,a\n1,"b\n0,c\n1,d\n', "line 3: a quote is not closed"),
        ('y,x\n0,a\n1,"b\n0,c\n1,"d\n0,e\n', "line 3: a quote is not closed"),
        ("k,x,y\na,1,5\nb,2,6\nc,4,8\nd,3,7\nTotal,10,26\n", "row 6 .*totals"),
        ("k,x,y\na,1,5\nb,2,6\nc,4,8\nd,3,7\n,10,26\n", "row 6 .*totals"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(FoldwiseError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.jsonl", "t.csv.gz", "t.csv.xz", "t.zip"])
def test_a_file_that_is_not_what_its_extension_says_is_refused(read, name):
    with pytest.raises(FoldwiseError, match=name):
        read("x,y\n1,0\n2,1\n", name)


def test_a_wrong_encoding_names_its_key(read):
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(FoldwiseError, match=r"data\.encoding"):
            read("x,y\né,0\nb,1\n".encode("cp1252"), encoding=encoding)


def test_row_numbers_hold_across_blocks_titles_and_empty_lines(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 256)
    lines = ["Title", "x,y", *(["", " ", f"{at},{at % 2}"][min(at % 7, 2)] for at in range(500))]
    lines[400] = "oops,1"
    with pytest.raises(FoldwiseError, match=r"'oops' \(row 401 of"):
        read("\n".join(lines))


def test_limits(read, monkeypatch):
    with pytest.raises(FoldwiseError, match="20,001 columns"):
        read(",".join(f"c{at}" for at in range(20_000)) + ",y\n")
    with pytest.raises(FoldwiseError, match="longer than the limit"):
        read("x,y\n" + "a,0\n" * 5000 + "b" * 1_000_001 + ",1\n")
    with pytest.raises(FoldwiseError, match="line 2: the row is too long"):
        read("x,y\n" + "b" * 5_000_000 + ",1\n")
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 10_000)
    with pytest.raises(FoldwiseError, match="expands to more than the limit"):
        read(gzip.compress(b"x,y\n" + b"1,0\n" * 10_000), "t.csv.gz")


def test_small_files_that_would_fill_the_memory_are_refused(read, tmp_path):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(file)
    with pytest.raises(FoldwiseError, match="limit for a workbook"):
        read(file.getvalue(), "t.xlsx")
    repeated = pd.Categorical.from_codes(np.zeros(60_000, int), ["a" * 900_000])
    with pytest.raises(FoldwiseError, match="expands to more than the limit"):
        read(pd.DataFrame({"x": repeated, "y": 1}), "t.parquet")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap")
def test_a_table_past_the_limit_is_refused_in_little_memory(tmp_path):
    """Its 510 million cells would take 4 GB."""
    header, rows = ",".join(["y", *map("x{}".format, range(999))]), (b"," * 999 + b"\n") * 10_000
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(f"{header}\n".encode()) + gzip.compress(rows) * 51)
    (tmp_path / "params.yaml").write_text("data: {path: t.csv.gz, target: y}\nfamilies: {linear: {}}")
    capped = ["bash", "-c", 'ulimit -d 1500000; "$0" -m foldwise stage ingest', sys.executable]
    done = subprocess.run(capped, cwd=tmp_path, capture_output=True, text=True)
    assert "t.csv.gz expands to more than the limit" in done.stderr


def test_names_are_checked_before_the_rows_are_read(save):
    data = DataParams(path=str(save("size,y\n" + "1,0\n" * 200 + "1,2,3\n")), target="y", ignore=["sise"])
    for step in (check_names, ingest):
        with pytest.raises(FoldwiseError, match="Did you mean 'size'"):
            step(Declared(data))


@pytest.mark.parametrize("seed", range(30))
def test_awkward_cells_survive_any_dialect(read, seed):
    rng = np.random.default_rng(seed)
    sep, rows = str(rng.choice(list(",;\t|"))), int(rng.integers(4, 40))
    decimal = str(rng.choice([".", ","]))
    labels = ["a,b", "c;d", 'say "hi"', "two\nlines", "it's", "e|f", "naïve", "back\\slash", "plain"]
    frame = pd.DataFrame({f"x{at}": rng.integers(0, 900, rows) + 0.25 for at in range(rng.integers(1, 4))})
    if rng.random() < 0.7:
        frame["label"] = rng.choice(rng.choice(labels, 3), rows)
    frame.insert(int(rng.integers(0, 2)), "y", np.arange(rows) % 2)
    title = rng.choice(["", "Weekly summary, by day\n\n"])
    text = title + csv(frame, sep=sep, decimal=decimal, quoting=int(rng.integers(0, 2)))
    pd.testing.assert_frame_equal(read(text.encode(rng.choice(["utf-8", "utf-16", "cp1252"]))).frame, frame)


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_file_is_read_whole_or_refused(read, customers, seed):
    rng = np.random.default_rng(seed)
    content = bytearray(csv(customers[:12]).encode())
    content[rng.integers(70, len(content))] = rng.choice(list(b'",;\n\r\0\xff-e9 '))
    try:
        assert len(read(bytes(content)).frame) == 12
    except FoldwiseError as error:
        assert re.search(r"line \d|rows? \d|encoding", str(error))
