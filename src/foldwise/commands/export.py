"""`foldwise export`: the model as a Python package, an ONNX graph or an SQL query."""

import sys
from pathlib import Path
from typing import Any

from foldwise import __version__
from foldwise.commands.trust import open_source
from foldwise.core.errors import FoldwiseError, import_extra, listing
from foldwise.core.files import atomic, write_text
from foldwise.inference.model import Model
from foldwise.tracking.location import Location, StoreError

_UNKNOWN = "unknown"


def run(folder: Path, form: str, model: str, table: str | None, keep: list[str], trusted: list[str]) -> None:
    if form != "sql" and (table or keep):
        raise FoldwiseError("--table and --keep are for --format sql alone.")
    if folder.is_file():
        raise FoldwiseError(f"{folder} is a file. Name a folder for the export.")
    opened, digest, _ = open_source(model, trusted)
    provenance = {"digest": digest, "run": _find_run(digest), "foldwise": __version__}
    provenance |= {"holds_training_rows": str(opened.holds_rows).lower()}
    if form == "package":
        from foldwise.export.package import write_package

        files = write_package(opened, provenance, trusted, folder)
    elif form == "onnx":
        files = [_write_onnx(opened, provenance, folder / "model.onnx")]
    else:
        from foldwise.export.sql import to_sql

        files = [folder / "model.sql"]
        header = "".join(f"-- {key}: {value}\n" for key, value in provenance.items())
        write_text(files[0], header + to_sql(opened, table or "new_rows", keep))
    print(f"Exported model {digest} (MLflow run: {provenance['run']}):", *files, sep="\n  ")
    if opened.holds_rows:
        _warn("This model holds training rows, as model.keep_rows allows. Guard it as you guard the table.")
    if form != "package" and (ruled := [column.name for column in opened.schema.inputs if column.rules]):
        _warn(f"The export cannot refuse a row, so it does not check the rules on {listing(ruled)}.")


def _write_onnx(model: Model, provenance: dict[str, Any], file: Path) -> Path:
    import_extra("onnx", "onnx")
    from foldwise.export.onnx.translation import to_onnx

    content = to_onnx(model, provenance).SerializeToString()
    with atomic(file) as partial:
        partial.write_bytes(content)
    return file


def _find_run(digest: str) -> str:
    """The id of the MLflow run that logged this model. A model that was never logged has none."""
    location = Location.here()
    if not location.may_exist:
        return _UNKNOWN
    from foldwise.tracking.registry import Registry
    from foldwise.tracking.store import connect

    try:
        with connect(location) as client:
            version = Registry(client, location.model_name).holding(digest)
    except StoreError as error:
        _warn(f"{error} The export will not name its run.")
        return _UNKNOWN
    # The id goes into a comment and a Dockerfile, and comes from a server.
    return version.run_id if version and version.run_id and version.run_id.isalnum() else _UNKNOWN


def _warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
