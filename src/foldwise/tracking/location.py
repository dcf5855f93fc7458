"""Where the runs go: the project's own store, or a server. This imports no MLflow."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from foldwise.core.params import TrackingParams
from foldwise.project import paths
from foldwise.project.params_file import read_params

DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"
CURRENT, CHAMPION = "current", "champion"
_LOGIN = re.compile(r"(?<=://)(?P<user>[^/:]*?)(?::(?P<password>.*))?@(?!.*@)")
_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Location:
    root: Path  # of the project
    experiment: str
    given: str | None = field(repr=False)  # None for the project's own store; it may hold a password

    @classmethod
    def of(cls, tracking: TrackingParams) -> Location:
        root, given = paths.project_root(), tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or None
        if given and given.startswith(_SQLITE):
            # Relative to the real project, as a temporary experiment's folder is about to go.
            file = root / unquote(given.removeprefix(_SQLITE))
            given = None if file == root / DATABASE else _SQLITE + str(root / given.removeprefix(_SQLITE))
        return cls(root, tracking.experiment, given)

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
    def database(self) -> Path:
        return self.root / DATABASE

    @property
    def uri(self) -> str:
        return self.given or sqlite_uri(self.database)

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
