import numpy as np
import pandas as pd
import pytest

from foldwise.core.params import DataParams
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import ingest


@pytest.fixture
def customers():
    """A clean table with a column of each kind."""
    rng, n = np.random.default_rng(0), 60
    words = ["late", "parcel", "thanks", "refund", "broken", "quick", "again"]
    return pd.DataFrame(
        {
            "customer_id": [f"C{at:04}" for at in range(n)],
            "signup": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "city": rng.choice(["Zürich", "New York", "Oslo"], n),
            "zip": rng.choice(["00701", "01234", "98133"], n),
            "income": rng.normal(3000, 2500, n).round(2),
            "visits": rng.integers(0, 5000, n),
            "active": rng.random(n) > 0.5,
            "note": [" ".join(rng.choice(words, 6)) for _ in range(n)],
            "y": rng.choice(["yes", "no"], n),
        }
    )


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or a DataFrame to a file."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, pd.DataFrame):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".jsonl":
            content.to_json(path, orient="records", lines=True, date_format="iso")
        else:
            method = {".parquet": "to_parquet", ".xlsx": "to_excel"}.get(path.suffix, "to_csv")
            getattr(content, method)(path, index=False)
        return path

    return save


@pytest.fixture
def read(save):
    """Ingests content as a file. Keywords are the keys of `data`, and group, time and baseline."""

    def read(
        content, name="table.csv", group=None, time=None, baseline=None, protected=(), derived=(), **keys
    ):
        data = DataParams(**{"path": str(save(content, name)), "target": "y", **keys})
        return ingest(Declared(data, group, time, baseline, protected, dict(derived)))

    return read


@pytest.fixture
def read_column(read):
    """Ingests cells as the column `x` of a CSV file, and gives its Column and values."""

    def read_column(cells, sep=",", name="x", **declared):
        frame = pd.DataFrame({name: cells, "k": "a", "y": np.arange(len(cells)) % 2})
        table = read(frame.to_csv(index=False, sep=sep), columns={name: declared})
        return table.schema[name], [None if pd.isna(value) else value for value in table.frame[name]]

    return read_column
