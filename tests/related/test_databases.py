"""`init --db` and `predict --db`, on SQLite and on a real PostgreSQL."""

import datetime
import subprocess
import uuid
from contextlib import chdir
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from foldwise.cli import run
from foldwise.io import database
from foldwise.project.table_file import load_table
from tests.postgres import postgres  # noqa: F401
from tests.projects import Project
from tests.related.tables import LINEAR

PASSWORD = "s3cr#t-pass"
QUERY = "SELECT * FROM customers WHERE code NOT LIKE '%:x' ORDER BY id; "
ODD = 'scores"; DROP TABLE customers; -- 5%'
NOON = datetime.datetime(2024, 3, 1, 12, tzinfo=datetime.timezone(datetime.timedelta(hours=9)))


def execute(url, *statements):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        results = [connection.execute(sa.text(statement)) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def url(request, tmp_path_factory):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path_factory.mktemp('db')}/shop.db"
    else:
        server, name = request.getfixturevalue("postgres"), f"shop_{uuid.uuid4().hex}"
        with sa.create_engine(
            server, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
        ).connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
            connection.exec_driver_sql(f"ALTER DATABASE {name} SET timezone = 'Europe/Berlin'")
        url = sa.make_url(server).set(password=PASSWORD, database=name).render_as_string(hide_password=False)
    kinds = "id BIGINT, code TEXT, price NUMERIC(12, 3), seen TIMESTAMPTZ, visits INTEGER, y FLOAT"
    execute(url, f"CREATE TABLE customers ({kinds})")
    rng, as_stored = np.random.default_rng(0), str if request.param == "sqlite" else lambda value: value
    rows = [
        {
            "id": 2**60 + at,
            "code": ["007", "010", "NA"][at % 3],
            "price": as_stored(price := Decimal(int(rng.integers(1000, 9999))) / 1000),
            "seen": as_stored(NOON + datetime.timedelta(hours=37 * at)),
            "visits": None if at % 4 == 0 else at % 7,
            "y": float(price) * 3 + at % 3 + rng.normal(0, 0.01),
        }
        for at in range(120)
    ]
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.execute(
            sa.text("INSERT INTO customers VALUES (:id, :code, :price, :seen, :visits, :y)"), rows
        )
    return url


@pytest.fixture(scope="module")
def project(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects") / "shop"
    assert run(["init", str(folder), "--db", url, "--query", QUERY, "--target", "y"]) == 0
    return Project(folder).set({"families": LINEAR, "split.time": "none", "split.group": "none"}).train()


def predict(project, url, table, *words, query=QUERY):
    with chdir(project.folder):
        return run(["predict", "--db", url, "--query", query, "--out-table", table, *words])


def test_types_reach_the_table_and_no_password_reaches_git(project):
    with chdir(project.folder):
        table = load_table()
    assert table.schema["code"].levels == ("007", "010", "NA")
    assert [table.schema[name].kind for name in ("id", "price", "seen")] == ["identifier", "number", "date"]
    assert table.frame.visits.isna().sum() == 30
    history = subprocess.run(["git", "log", "-p"], cwd=project.folder, capture_output=True, text=True).stdout
    assert "table.csv.dvc" in history
    assert "s3cr" not in history
    assert "config.local" not in project.command("git", "status", "--short", "--untracked-files=all").stdout


def test_scores_go_back_with_the_types_of_their_columns(project, url, monkeypatch, capsys):
    monkeypatch.setattr(database, "_BATCH_CELLS", 300)
    assert (
        predict(project, url, "scores", "--keep", "code", "price", "seen", "visits", "--report", "r.json")
        == 0
    )
    columns = "SELECT id, code, price, seen, visits FROM {} ORDER BY id"
    assert repr(execute(url, columns.format("scores"))) == repr(execute(url, columns.format("customers")))
    from_file = project.model.predict(
        pd.read_csv(project.folder / "data/raw/table.csv", dtype=str, keep_default_na=False)
    )
    np.testing.assert_allclose(np.ravel(execute(url, "SELECT prediction FROM scores ORDER BY id")), from_file)
    assert "s3cr" not in capsys.readouterr().out + (project.folder / "r.json").read_text()


def test_our_own_table_is_replaced_and_keeps_its_views(project, url):
    assert predict(project, url, ODD) == 0
    quoted = '"' + ODD.replace('"', '""') + '"'
    execute(url, f"CREATE VIEW latest AS SELECT * FROM {quoted}")
    assert predict(project, url, ODD, query="SELECT * FROM customers WHERE visits = 2 -- few") == 0
    assert execute(url, "SELECT count(*) FROM latest") == execute(
        url, "SELECT count(*) FROM customers WHERE visits = 2"
    )
    assert predict(project, url, ODD, query="SELECT * FROM customers WHERE id < 0") == 0
    assert execute(url, "SELECT count(*) FROM latest") == [(0,)]


def test_another_table_is_replaced_only_when_asked(project, url, capsys):
    assert predict(project, url, "ours") == 0
    execute(url, "CREATE TABLE archive AS SELECT * FROM ours LIMIT 3")
    assert predict(project, url, "archive") == 1
    assert "--replace" in capsys.readouterr().err
    assert execute(url, "SELECT count(*) FROM archive") == [(3,)]
    assert predict(project, url, "archive", "--replace", "--keep", "code") == 0
    assert execute(url, "SELECT count(code) FROM archive") == [(120,)]


def test_a_failure_in_a_late_batch_leaves_the_old_table(project, url, monkeypatch, capsys):
    monkeypatch.setattr(database, "_BATCH_CELLS", 100)
    assert predict(project, url, "kept") == 0
    tables, before = (
        sa.inspect(sa.create_engine(url, poolclass=sa.NullPool)).get_table_names,
        execute(url, "SELECT * FROM kept"),
    )
    price = f"CASE WHEN id = {2**60 + 119} THEN 'dear' ELSE CAST(price AS TEXT) END AS price"
    assert (
        predict(
            project, url, "kept", query=f"SELECT id, code, seen, visits, {price} FROM customers ORDER BY id"
        )
        == 1
    )
    assert "row 120 of the query's result" in capsys.readouterr().err
    assert execute(url, "SELECT * FROM kept") == before
    assert not [name for name in tables() if "staged" in name]


def test_dvc_update_refreshes_the_snapshot(project, url):
    execute(url, "UPDATE customers SET code = '000' WHERE visits = 6")
    project.command("dvc", "update", "data/raw/table.csv.dvc")
    assert ",000," in (project.folder / "data/raw/table.csv").read_text()


@pytest.mark.parametrize(
    ("query", "message"),
    [("SELECT * FROM absent", "absent"), ("SELECT id, code FROM customers", "data.target")],
)
def test_init_names_a_mistake_and_makes_nothing(url, tmp_path, capsys, query, message):
    assert run(["init", str(tmp_path / "new"), "--db", url, "--query", query, "--target", "y"]) == 1
    error = capsys.readouterr().err
    assert message in error
    assert "s3cr" not in error
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "url", [f"//ana:{PASSWORD}", f"nosuch://ana:{PASSWORD}@127.0.0.1/x", "sqlite:///absent.db"]
)
def test_a_bad_url_is_refused_without_its_password(url, tmp_path, capsys):
    assert run(["init", str(tmp_path / "new"), "--db", url, "--query", QUERY, "--target", "y"]) == 1
    error = capsys.readouterr().err
    assert "--db" in error
    assert "s3cr" not in error
