import csv
import io

import numpy as np
import pandas as pd
import pytest

from foldwise.io.spreadsheet import write_csv


def written(*chunks):
    file = io.BytesIO()
    for at, chunk in enumerate(chunks):
        write_csv(chunk, file, header=at == 0)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_formulas_stay_text_in_cells_and_names(dtype):
    texts = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "-1\n=2"]
    rows = written(pd.DataFrame({"=name": pd.Series(texts, dtype=dtype)}))
    assert rows == [["'=name"], *([f"'{text}"] for text in texts)]


def test_everything_else_is_untouched():
    texts = ["-1", "+2.5e3", "-", "+", "a=b", 'é, "q"', "one\r=two", "007"]
    rows = written(pd.DataFrame({"text": texts, "number": -1.5, "blank": pd.Series([None] * 8, dtype="str")}))
    assert rows[1:] == [[text, "-1.5", ""] for text in texts]


def test_chunks_with_any_index_and_repeated_names_join_up():
    chunk = pd.DataFrame([[-1, "=x"], [np.nan, "y"]], columns=["a", "a"], index=[5, 5], dtype=object)
    assert written(chunk, chunk[:0], chunk) == [["a", "a"], *[["-1", "'=x"], ["", "y"]] * 2]
