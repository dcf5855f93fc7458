"""Reading a query's rows from a database, and replacing a table of ours, in one transaction."""

import datetime
import hashlib
import secrets
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from foldwise.core.errors import FoldwiseError, listing

_BATCH_CELLS = 500_000
_TYPES: dict[str, Any] = {"f": sa.Double, "i": sa.BigInteger, "b": sa.Boolean, "M": sa.DateTime}


def parse_url(written: str) -> sa.URL:
    """No message quotes the URL, as it may hold a password."""
    try:
        url = sa.make_url(written)
    except ArgumentError, ValueError:
        raise FoldwiseError(
            "--db must be a URL, such as postgresql://user@host/shop or sqlite:///shop.db."
        ) from None
    if "@" in f"{url.host}{url.database}" and url.password:  # the rest of a password, taken for the host
        raise FoldwiseError("--db has an @ in its password. Write that one as %40.")
    if url.get_backend_name() != "sqlite":
        return url
    if not Path(url.database or "").is_file():  # SQLite would make an empty one
        raise FoldwiseError(f"--db names the SQLite file {url.database!r}, which does not exist.")
    return url.set(database=str(Path(str(url.database)).resolve()))


def without_secrets(url: sa.URL) -> str:
    """The options after the `?` go too, as some drivers take a password or a token there."""
    return sa.URL.create(
        url.drivername, url.username, None, url.host, url.port, url.database
    ).render_as_string()


@contextmanager
def transaction(url: sa.URL) -> Iterator[sa.Connection]:
    """It is committed if the block ends well."""
    # Python's SQLite driver would otherwise leave CREATE and DROP out of the transaction.
    options = {"autocommit": False} if url.get_backend_name() == "sqlite" else {}
    try:
        engine = sa.create_engine(url, connect_args=options, hide_parameters=True, poolclass=sa.NullPool)
    except (ImportError, NoSuchModuleError) as error:
        raise FoldwiseError(
            f"--db needs a driver for {url.drivername!r} ({error}). For postgresql://, run  "
            "pip install 'psycopg[binary]'"
        ) from None
    with explained(url), engine.begin() as connection:
        yield connection


@contextmanager
def explained(url: sa.URL) -> Iterator[None]:
    """The database's errors become ours, without the password."""
    try:
        yield
    except (SQLAlchemyError, pd.errors.DatabaseError) as error:
        cause = str(getattr(error, "orig", None) or error).strip()
        for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            cause = cause.replace(secret, "***")
        raise FoldwiseError(f"The database {without_secrets(url)} refused: {cause}") from None


def _as_clause(query: str) -> sa.TextClause:
    """A colon is the user's own, not the mark of a parameter. A last comment must hide nothing after it."""
    return sa.text(query.strip().rstrip(";").replace(":", r"\:") + "\n")


def column_names(connection: sa.Connection, query: str) -> list[str]:
    rows = _as_clause(query).columns().subquery("q")
    return list(connection.execute(sa.select(sa.text("*")).select_from(rows).where(sa.false())).keys())


def read_query(connection: sa.Connection, query: str) -> Generator[pd.DataFrame]:
    """At least one batch, with every value as the driver gives it, indexed by the row's number from 1."""
    with connection.execute(_as_clause(query), execution_options={"stream_results": True}) as result:
        names, start = list(result.keys()), 1
        if repeated := {name for name in names if names.count(name) > 1}:
            raise FoldwiseError(
                f"--query gives more than one column named {listing(repeated)}. Rename one with AS."
            )
        while (rows := result.fetchmany(_BATCH_CELLS // len(names) + 1)) or start == 1:
            yield pd.DataFrame(map(tuple, rows), pd.RangeIndex(start, start + len(rows)), names, dtype=object)
            start += len(rows) or 1


def as_in_snapshot(rows: pd.DataFrame) -> pd.DataFrame:
    """Times with a zone are in UTC in a project's snapshot, whichever zone the session is in."""

    def is_zoned(values: pd.Series) -> bool:
        first = values.get(values.first_valid_index())
        return isinstance(first, datetime.datetime) and first.tzinfo is not None

    zoned = [name for name, values in rows.items() if is_zoned(values)]
    return rows.assign(**{name: pd.to_datetime(rows[name], utc=True) for name in zoned})


class OutputTable:
    """Rows go into a new table, which takes the place of the old one only in `finish`.

    A table that we wrote has an index that is named after it. A copy or a renamed table has none such.
    """

    def __init__(self, connection: sa.Connection, name: str, query: str, may_replace: bool) -> None:
        self._connection, self._query = connection, query
        inspector = sa.inspect(connection)
        schema, _, rest = name.partition(".")
        self._schema: str | None = schema if rest and inspector.has_schema(schema) else None
        self._name: str = rest if self._schema else name
        self._mark = f"foldwise_{hashlib.sha256(self._name.encode()).hexdigest()[:12]}_"
        self._staged: sa.TableClause | None = None
        self._exists = inspector.has_table(self._name, self._schema)
        if self._exists and not (may_replace or self._is_marked()):
            raise FoldwiseError(
                f"--out-table {name!r} exists, and foldwise did not write it. Choose another name, or pass "
                "--replace to overwrite it."
            )

    def write(self, rows: pd.DataFrame, copied: Mapping[str, str]) -> None:
        """`copied` names the query's column for each that comes from there, and so keeps its SQL type."""
        if self._staged is None:
            self._staged = self._create(rows, copied)
        if len(rows):
            cells = rows.astype(object).where(rows.notna(), None).itertuples(index=False, name=None)
            slots = [f"v{at}" for at in range(len(rows.columns))]
            values: dict[Any, Any] = {
                column: sa.bindparam(slot) for column, slot in zip(self._staged.c, slots, strict=True)
            }
            self._connection.execute(
                self._staged.insert().values(values), [dict(zip(slots, row, strict=True)) for row in cells]
            )

    def finish(self) -> None:
        """With the same columns the old table stays, and so do the views and grants that rest on it."""
        staged, connection = self._staged, self._connection
        assert staged is not None
        names = [column.name for column in staged.c]
        table = self._table(self._name, names)
        if self._exists and self._columns(self._name) == self._columns(staged.name):
            connection.execute(table.delete())
            connection.execute(table.insert().from_select(list(table.c), staged.select()))
            self._table(staged.name, []).drop(connection)
        else:
            if self._exists:
                table.drop(connection)
            quoting = connection.dialect.identifier_preparer
            connection.exec_driver_sql(
                f"ALTER TABLE {quoting.format_table(staged)} RENAME TO {quoting.quote_identifier(self._name)}"
            )
        if not self._is_marked():
            sa.Index(self._mark + secrets.token_hex(4), table.c["prediction"]).create(connection)

    def _create(self, rows: pd.DataFrame, copied: Mapping[str, str]) -> sa.TableClause:
        sources: dict[str, Any] = {name: sa.column(_quoted(name)) for name in copied.values()}
        source = _as_clause(self._query).columns(*sources.values()).subquery("q")

        def column(name: str) -> Any:
            if name in copied:
                return source.c[copied[name]]
            return sa.cast(sa.null(), _TYPES.get(rows[name].dtype.kind, sa.Text))

        shape = sa.select(*(column(name).label(_quoted(name)) for name in rows)).where(sa.false())
        name = f"foldwise_staged_{secrets.token_hex(6)}"
        self._connection.execute(shape.into(name, schema=self._schema))
        return sa.table(name, *(sa.column(_quoted(each)) for each in rows), schema=self._schema)

    def _table(self, name: str, columns: list[str]) -> sa.Table:
        return sa.Table(
            _quoted(name), sa.MetaData(), *(sa.Column(_quoted(c)) for c in columns), schema=self._schema
        )

    def _columns(self, name: str) -> list[tuple[str, str]]:
        return [
            (c["name"], repr(c["type"])) for c in sa.inspect(self._connection).get_columns(name, self._schema)
        ]

    def _is_marked(self) -> bool:
        indexes = sa.inspect(self._connection).get_indexes(self._name, self._schema)
        return any(str(index["name"]).startswith(self._mark) for index in indexes)


def _quoted(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)
