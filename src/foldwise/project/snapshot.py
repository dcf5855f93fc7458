"""A project whose table is a database's answer to a query, kept by `dvc import-db`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa

from foldwise.io.database import column_names, explained, transaction, without_secrets

_CONNECTION = "source"


@dataclass(frozen=True)
class Snapshot:
    PATH: ClassVar[Path] = Path("data/raw/table.csv")

    url: sa.URL
    query: str

    def column_names(self) -> list[str]:
        with transaction(self.url) as connection:
            return column_names(connection, self.query)

    def add_to(self, repo: Any) -> None:
        """Git gets the address. The password goes into .dvc/config.local, which git ignores."""
        url, query = self.url, self.query
        with repo.config.edit() as config:
            config["db"][_CONNECTION] = {"url": without_secrets(url)}
        if url.password or url.query:
            Path(repo.config.files["local"]).touch(mode=0o600)
            with repo.config.edit("local") as config:
                config["db"][_CONNECTION] = {"url": url.render_as_string(hide_password=False)}
        # DVC hands the query straight to the driver, and some drivers take a % for the mark of a parameter.
        if sa.create_engine(url).dialect.paramstyle in ("format", "pyformat"):
            query = query.replace("%", "%%")
        self.PATH.parent.mkdir(parents=True, exist_ok=True)
        with explained(url):
            repo.imp_db(sql=query, out=str(self.PATH), connection=_CONNECTION)
