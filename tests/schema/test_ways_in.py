"""The same rows give the same predictions, whichever way they come in."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import DataParams
from foldwise.schema.conform import conform
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import ingest
from foldwise.schema.reading import read_batches, read_csv_body
from foldwise.tracking.pyfunc import ServedModel
from tests.projects import Project

seeded = settings(derandomize=True, database=None, deadline=None)


def shop(rows, seed):
    """Columns that a careless reader changes, and a target that depends on each."""
    rng = np.random.default_rng(seed)
    cover, branch = rng.choice(["None", "Basic", "Full"], rows), rng.choice(["007", "012", "A1"], rows)
    price, rate, hour = rng.uniform(5, 3000, rows), rng.uniform(2, 25, rows), rng.integers(0, 24, rows)
    barcode = rng.choice([2001234500017, 2001234500027, 2907654300015], rows)
    weight, member = rng.uniform(1, 90, rows), rng.random(rows) < 0.5
    columns = {
        "cover": cover,
        "branch": branch,
        "price": [f"${each:,.2f}" for each in price],
        "rate": [f"{each:.1f}%" for each in rate],
        "weight": np.where(rng.random(rows) < 0.1, None, [f"{each:.1f}kg" for each in weight]),
        "seen": [f"2024-03-{1 + at % 28:02}T{each:02}:30:00-05:00" for at, each in enumerate(hour)],
        "barcode": barcode,
        "member": member,
    }
    y = 5 * (cover == "None") + 3 * (branch == "007") + price / 500 + rate / 3 + weight / 20 + hour / 4
    return pd.DataFrame(columns), y + barcode % 100 / 5 + member


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    frame, y = shop(300, 0)
    changes = {"families": {"linear": {"trials": 1}}, "split.folds": 2}
    return Project.bare(tmp_path_factory.mktemp("shop"), frame.assign(y=y), changes).train()


@settings(seeded, max_examples=8)
@given(st.integers(1, 30), st.integers(1, 1000))
def test_every_way_in_gives_the_same_predictions(project, rows, seed):
    model, (frame, _) = project.model, shop(rows, seed)
    served, csv = ServedModel(model), frame.to_csv(index=False)

    def from_typed(typed):
        return model.values(typed)[:, 0]

    def from_file(name, write):
        write(project.folder / name)
        return np.concatenate(
            [from_typed(b.frame) for b in read_batches(project.folder / name, model.schema)]
        )

    with warnings.catch_warnings(action="ignore"):
        expected = from_file("new.csv", lambda path: path.write_text(csv))
        ways = {
            "Parquet": from_file("new.parquet", frame.to_parquet),
            "Excel": from_file("new.xlsx", lambda path: frame.to_excel(path, index=False)),
            "JSON Lines": from_file(
                "new.jsonl", lambda path: frame.to_json(path, orient="records", lines=True)
            ),
            "pandas": model.predict(frame),
            "pandas, from CSV": model.predict(pd.read_csv(io.StringIO(csv))),
            "pandas, in UTC": model.predict(frame.assign(seen=pd.to_datetime(frame.seen, utc=True))),
            "Polars": model.predict(pl.from_pandas(frame)),
            "row by row": np.concatenate([model.predict(frame[at : at + 1]) for at in range(rows)]),
            "CSV body": from_typed(read_csv_body(csv.encode(), model.schema).frame),
            "pyfunc, JSON": served.predict(json.loads(frame.to_json(orient="records"))).prediction,
            "pyfunc, CSV": served.predict(served.wrap_csv(io.StringIO(csv))).prediction,
        }
    for way, found in ways.items():
        np.testing.assert_allclose(found, expected, rtol=1e-6, err_msg=way)


PIECES = [
    "1",
    "07",
    "30",
    "2024",
    ".",
    ",",
    ":",
    "-",
    "+",
    " ",
    "<",
    "%",
    "$",
    "kg",
    "Q",
    "[",
    "]",
    "NA",
    "T",
    "Z",
    "é",
]
shapes = st.lists(st.sampled_from([*PIECES, "{}", "{}"]), max_size=6).map("".join)


@settings(seeded, max_examples=120)
@given(shapes, st.lists(shapes, max_size=3))
def test_any_column_is_typed_alike_in_training_and_later_or_is_refused(shape, others):
    cells = [each.replace("{}", str(at)) for each in [shape] * 9 + others for at in (10, 25, 31)]
    cells += [shape.replace("{}", str(at)) for at in range(10, 40)]
    frame = pd.DataFrame({"x": cells, "k": 1.5, "y": np.arange(len(cells)) % 2})
    try:
        table = ingest(Declared(DataParams(path="unused", target="y")), frame)
    except FoldwiseError as error:
        assert "'x'" in str(error)
        return
    if table.schema["x"].role == "feature":
        pd.testing.assert_series_equal(conform(frame, table.schema).frame.x, table.frame.x, check_dtype=False)
