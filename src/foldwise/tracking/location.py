"""Where the runs go: the project's own store, or a server. This imports no MLflow."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from foldwise.core.errors import FoldwiseError
from foldwise.core.params import TrackingParams
from foldwise.project import paths
from foldwise.project.params_file import read_params

DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"
CURRENT, CHAMPION = "current", "champion"
_LOGIN = re.compile(r"(?<=://)(?P<user>[^/:]*?)(?::(?P<password>.*))?@(?!.*@)")
_SQLITE = "sqlite:///"
_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")


class StoreError(FoldwiseError):
    """The store is down, or refused a request."""


@dataclass(frozen=True)
class Location:
    root: Path  # the folder of mlflow.db and mlruns
    experiment: str
    given: str | None = field(repr=False)  # None for mlflow.db; it may hold a password

    @classmethod
    def at(cls, root: Path, experiment: str, uri: str | None) -> Location:
        """A relative SQLite file is taken from `root`, as a temporary experiment's folder is about to go."""
        if uri and uri.startswith(_SQLITE):
            file = uri.removeprefix(_SQLITE)
            is_own = root / unquote(file) == root / DATABASE
            uri = None if is_own else uri if Path(file).is_absolute() else f"{sqlite_uri(root)}/{file}"
        return cls(root, experiment, uri or None)

    @classmethod
    def of(cls, tracking: TrackingParams) -> Location:
        """Where the project logs to."""
        uri = tracking.uri or os.environ.get("MLFLOW_TRACKING_URI")
        return cls.at(paths.project_root(), tracking.experiment, uri)

    @classmethod
    def here(cls) -> Location:
        """Outside a project, MLFLOW_TRACKING_URI can still name a server."""
        return cls.of(read_params().tracking if paths.PARAMS.is_file() else TrackingParams())

    @property
    def model_name(self) -> str:
        """The experiment's name, but for the two characters that the registry refuses."""
        return re.sub("[/:]", "-", self.experiment).strip("-")

    @property
    def is_local(self) -> bool:
        return self.given is None

    @property
    def is_http(self) -> bool:
        return (self.given or "").lower().startswith(("http://", "https://"))

    @property
    def is_database(self) -> bool:
        """Whether no server stands before the store, which leaves it to us to keep the artifacts."""
        return self.uri.startswith(_DATABASES)

    @property
    def database(self) -> Path | None:
        """The file of a SQLite store."""
        is_sqlite = self.uri.startswith(_SQLITE)
        return Path(unquote(self.uri.removeprefix(_SQLITE).partition("?")[0])) if is_sqlite else None

    @property
    def may_exist(self) -> bool:
        """False for a SQLite store that has not been made yet."""
        return self.database is None or self.database.is_file()

    @property
    def artifacts(self) -> Path:
        return self.root / ARTIFACTS

    @property
    def uri(self) -> str:
        return self.given or sqlite_uri(self.root / DATABASE)

    @property
    def login(self) -> tuple[str, str] | None:
        found = None if self.uri.startswith(_SQLITE) else _LOGIN.search(self.uri)
        return (unquote(found["user"]), unquote(found["password"] or "")) if found else None

    def __str__(self) -> str:
        """Safe to print."""
        if self.given is None:
            return DATABASE
        return (_LOGIN.sub("", self.given, count=1) if self.login else self.given).partition("?")[0]

    def scrub(self, message: str) -> str:
        """A library's message, without the credentials."""
        message = message.replace(self.uri, str(self)) if self.given else message
        secret = self.login and (self.login[1] or self.login[0])
        return message.replace(secret, "***").replace(quote(secret, safe=""), "***") if secret else message


def sqlite_uri(file: Path) -> str:
    return _SQLITE + file.as_posix().replace("%", "%25").replace("?", "%3F")
